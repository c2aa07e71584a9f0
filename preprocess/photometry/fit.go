package photometry

import (
	"math"

	"nightshift/preprocess/lanes"
	"nightshift/preprocess/mixture"
)

// form is a half-light ellipse e^size·[[1+e1, e2], [e2, 1-e1]], in which the
// fit is much closer to linear than in the matrix's own elements.
type form struct{ size, e1, e2 float64 }

func formOf(shape mixture.Cov) form {
	mean := shape.Mean()
	return form{math.Log(mean), (shape.XX - shape.YY) / (2 * mean), shape.XY / mean}
}

func (f form) shape() mixture.Cov {
	return mixture.Cov{XX: 1 + f.e1, XY: f.e2, YY: 1 - f.e1}.Times(math.Exp(f.size))
}

// bounded keeps the axis ratio above 0.05, and the half-light radius between
// a tenth of a pixel and largest.
func (f form) bounded(largest float64) form {
	const flattest = 0.995
	e := math.Hypot(f.e1, f.e2)
	if e > flattest {
		f.e1, f.e2, e = f.e1*flattest/e, f.e2*flattest/e, flattest
	}
	f.size = min(max(f.size, math.Log(0.01)), math.Log(largest*largest/(1+e)))
	return f
}

// trial is a profile of one form, with its best flux.
type trial struct {
	form form
	flux float64
	// gain is the fall in χ² from an empty sky.
	gain float64
	// step holds the normal equations for a change of flux and form.
	step system
}

// try evaluates one form against the data, with fitWeight.
func (p *patch) try(profile mixture.Profile, f form, psf mixture.Mixture) trial {
	n, shape := len(p.data), f.shape()
	if p.faint {
		p.terms = profile.Rough(p.terms[:0], shape, psf)
	} else {
		p.terms = profile.Convolved(p.terms[:0], shape, psf)
	}
	lanes.ShapeSlopes(&p.slopes, p.x[:n], p.y[:n], float32(p.cx), float32(p.cy), p.centred(p.terms))
	// The model and its derivatives by size, e1 and e2 are these sums of slopes.
	s := shape.Mean()
	mix := [4][4]float64{{1}, {0, shape.XX / 2, shape.XY, shape.YY / 2}, {0, s / 2, 0, -s / 2}, {0, 0, s, 0}}
	products, withData := lanes.Products(&p.slopes, p.data, p.fitWeight)
	t := trial{form: f}
	for i, u := range mix {
		var row [4]float64
		for k, uk := range u {
			t.step.b[i] += uk * withData[k]
			for l := range row {
				row[l] += uk * products[k][l]
			}
		}
		for j, v := range mix[:i+1] {
			t.step.a[i][j] = row[0]*v[0] + row[1]*v[1] + row[2]*v[2] + row[3]*v[3]
		}
	}
	if t.step.b[0] > 0 && t.step.a[0][0] > 0 {
		t.flux = t.step.b[0] / t.step.a[0][0]
		t.gain = t.flux * t.step.b[0]
	}
	for i := range mix {
		t.step.b[i] -= t.flux * t.step.a[i][0]
	}
	return t
}

// fit finds a profile's best form by the Levenberg-Marquardt method.
func (p *patch) fit(profile mixture.Profile, start form, psf mixture.Mixture) trial {
	largest := float64(p.radius[len(p.data)-1])
	best := p.try(profile, start.bounded(largest), psf)
	// Damping is the inverse variance of a prior on each step.
	for tries, damping := 0, 2.0; tries < 15 && best.flux > 0; tries++ {
		s := best.step
		for i := 1; i < 4; i++ {
			s.a[i][i] += damping / (best.flux * best.flux)
		}
		x, ok := s.solve(4)
		if !ok {
			break
		}
		scale := 1 / max(best.flux, math.Abs(x[1]), 2*math.Hypot(x[2], x[3]))
		f := form{best.form.size + scale*x[1], best.form.e1 + scale*x[2], best.form.e2 + scale*x[3]}.bounded(largest)
		// A last small step is taken on trust.
		if promise := x[1]*s.b[1] + x[2]*s.b[2] + x[3]*s.b[3]; promise < 0.3+3e-6*best.gain {
			best.form, best.gain = f, best.gain+promise
			break
		}
		next := p.try(profile, f, psf)
		change := next.gain - best.gain
		if change > 0 {
			best = next
		} else {
			damping = 8*damping + 0.005*best.gain
		}
		if math.Abs(change) < 0.1+3e-6*best.gain { // near the rounding of float32 sums
			break
		}
	}
	return best
}

// soften sets fitWeight for an object whose light is flux times model.
func (p *patch) soften(model []float32, flux float64) {
	light := p.scratch[:len(model)]
	copy(light, model)
	lanes.Scale(light, float32(max(flux, 0)))
	lanes.Reweight(p.fitWeight[:len(model)], p.weight, light, p.softening, p.band.perElectron())
}

// plainFlux returns the amplitude of a model, weighted by the sky noise alone.
func (p *patch) plainFlux(model []float32) (flux, err float64) {
	norm, sum := lanes.Match(model, p.weight, p.data)
	if !(norm > 0) {
		return math.NaN(), math.NaN()
	}
	return sum / norm, 1 / math.Sqrt(norm)
}

// amplitude is the flux of a model of fixed form.
type amplitude struct {
	flux, err float64
	// overlap is the flux that the neighbours would have added.
	overlap float64
}

// amplitude fits a model's flux with softened weights w. The softening is no
// real noise, so the variance is (Σ w m² - f² Σ s w² m⁴)/(Σ w m²)².
func (p *patch) amplitude(model []float32) amplitude {
	rough, _ := p.plainFlux(model)
	if math.IsNaN(rough) {
		return amplitude{flux: rough, err: rough}
	}
	p.soften(model, rough)
	norm, sum := lanes.Match(model, p.fitWeight, p.data)
	a := amplitude{flux: sum / norm}
	if len(p.others) > 0 {
		a.overlap = lanes.Dot(model, p.fitWeight, p.others) / norm
	}
	core := p.scratch[:min(len(model), p.count(8))] // flux times model
	lanes.Multiply(core, core, model)
	lanes.Multiply(core, core, p.fitWeight)
	a.err = p.band.Sky.Correlation * math.Sqrt(max(norm-lanes.Dot(core, core, p.softening), norm/1e4)) / norm
	return a
}

// misfit returns χ² a cell within a radius, allowing the model to be wrong by
// a quarter, as real galaxies are.
func (p *patch) misfit(model []float32, flux, radius float64) float64 {
	n := min(p.count(radius), len(model))
	residual, weight := p.scratch[:n], p.fitWeight[:n]
	copy(residual, model)
	lanes.Scale(residual, float32(max(flux, 0)))
	lanes.Reweight(weight, p.weight, residual, p.tolerance, p.band.perElectron())
	lanes.AddScaled(residual, p.data, -1)
	return lanes.Dot(residual, residual, weight) / float64(n)
}

// petrosian returns the Petrosian radius of the data, with holes and the cells
// that neighbours outshine filled from the model, or NaN if it is not inside
// the patch.
func (p *patch) petrosian(model []float32, flux, from float64) float64 {
	const perPixel = 2
	var enclosed [perPixel*(maxRadius+8) + 2]float64
	n := len(p.data)
	reach, fullTrust := float64(p.radius[n-1])-1, 1.5*p.noise*p.noise
	for i, v := range p.data {
		side := float64(p.side[i])
		light := side * side * float64(v)
		if trusted := float64(p.weight[i]) * fullTrust; trusted < side*side {
			light = trusted*float64(v) + (side*side-trusted)*flux*float64(model[i])
		}
		// A cell's light is spread evenly in radius over its own width.
		dx, dy := float64(p.x[i])-p.cx, float64(p.y[i])-p.cy
		inner := max(math.Sqrt(dx*dx+dy*dy)-side/2, 0) * perPixel
		if at, width := int(inner), perPixel*int(p.side[i]); at+width+1 < len(enclosed) {
			slope, part := light/float64(width), inner-float64(at)
			enclosed[at] += slope * (1 - part)
			enclosed[at+1] += slope * part
			enclosed[at+width] -= slope * (1 - part)
			enclosed[at+width+1] -= slope * part
		}
	}
	var slope, sum float64
	for i, change := range enclosed[:int(perPixel*reach)+3] {
		enclosed[i] = sum
		slope += change
		sum += slope
	}
	return mixture.Petrosian(func(radius float64) float64 {
		at := int(radius * perPixel)
		return enclosed[at] + (radius*perPixel-float64(at))*(enclosed[at+1]-enclosed[at])
	}, min(from, reach/2), reach/1.25)
}
