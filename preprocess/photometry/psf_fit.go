package photometry

import (
	"cmp"
	"math"
	"slices"

	"nightshift/preprocess/background"
	"nightshift/preprocess/mixture"
)

// ring is one annulus about a star.
type ring struct{ light, weight, radius2 float64 }

const rings = 18

// star is one measurement of the PSF.
type star struct {
	x, y float64
	moments
	// offsetX and offsetY are its centre less the expected one.
	offsetX, offsetY float64
	adrift           bool         // no expected centre is known
	profile          *[rings]ring // for unit flux, or nil
}

// ringOf gives the ring at each 40th of the aperture's radius.
var ringOf = func() (table [40]int) {
	for i := range table {
		table[i] = min(i, int(8+5.9*math.Log(max(float64(i), 8)/8)))
	}
	return table
}()

// measureStar measures the star near (x, y), whose size is roughly known.
func (p *patch) measureStar(b *Band, x, y, size float64, withProfile bool) (s star, ok bool) {
	radius := 6 * math.Sqrt(size)
	if withProfile {
		radius = aperture(size)
	}
	p.gather(b, x, y, radius)
	for _, h := range p.holes {
		if h.fault != masked || float64(p.radius[h.cell]) < 3*math.Sqrt(size) {
			return s, false
		}
	}
	if s.moments, ok = p.adapt(mixture.Round(size), 2); !ok || s.sn < 8 {
		return s, false
	}
	s.x, s.y = float64(p.x0)+p.cx, float64(p.y0)+p.cy
	s.offsetX, s.offsetY = s.x-x, s.y-y
	if !withProfile {
		return s, true
	}
	s.profile = new([rings]ring)
	step := float64(len(ringOf)) / radius
	for i, v := range p.data {
		dx, dy := float64(p.x[i])-p.cx, float64(p.y[i])-p.cy
		r2 := dx*dx + dy*dy
		if at := int(math.Sqrt(r2) * step); at < len(ringOf) {
			r, w := &s.profile[ringOf[at]], float64(p.weight[i])
			r.light, r.weight, r.radius2 = r.light+w*float64(v), r.weight+w, r.radius2+w*r2
		}
	}
	for i, r := range s.profile {
		if r.weight > 0 {
			s.profile[i] = ring{r.light / r.weight / s.flux, r.weight * s.flux * s.flux, r.radius2 / r.weight}
		}
	}
	return s, true
}

// sizeWeight is the inverse variance of a star's size, relative to the size.
func (s *star) sizeWeight() float64 { return 1 / (4/(s.sn*s.sn) + 0.02*0.02) }

// fitPSF fits the stars of a frame, or returns nil if they hold too little light.
func fitPSF(stars []star, width, height int) *PSF {
	var power float64
	for i := range stars {
		power += stars[i].sn * stars[i].sn
	}
	if power < 30*30 {
		return nil
	}
	p := &PSF{plane: plane{float64(width), float64(height)}}
	stars = p.fitTrend(stars)
	p.Stars = len(stars)
	if stars = slices.DeleteFunc(stars, func(s star) bool { return s.profile == nil }); len(stars) == 0 {
		return nil
	}
	p.size = 0
	var total float64
	for i := range stars {
		s, w := &stars[i], stars[i].sizeWeight()
		total += w
		p.size += w * s.cov.Mean()
	}
	p.size /= total
	if p.mean = fitProfile(stack(stars, p.size), p.size); p.mean == nil {
		return nil
	}
	return p
}

func medianOf(stars []star, value func(*star) float64) float64 {
	values := make([]float64, len(stars))
	for i := range stars {
		values[i] = value(&stars[i])
	}
	return background.Quantile(values, 0.5)
}

// fitTrend fits the change of the moments over the frame, and returns the
// stars that agree with it. The terms have priors of a few percent, so that
// few stars give a constant.
func (p *PSF) fitTrend(stars []star) []star {
	p.size = medianOf(stars, func(s *star) float64 { return s.cov.Mean() })
	p.trend = [6]mixture.Cov{mixture.Round(p.size)}
	var kept []star
	for pass, slack := range [...]float64{0.08, 0.04, 0.02, 0.01} {
		kept = slices.DeleteFunc(append(kept[:0], stars...), func(s star) bool {
			d := s.cov.Plus(-1, p.moments(s.x, s.y)).Times(1 / p.size)
			shear := (d.XX-d.YY)*(d.XX-d.YY)/4 + d.XY*d.XY
			return d.Mean()*d.Mean()+shear*float64(min(pass, 1)) > 11*(1/s.sizeWeight()+slack*slack)
		})
		xx := withPriors([6]float64{10, 0.06, 0.06, 0.04, 0.04, 0.04})
		xy, yy := xx, xx
		for i := range kept {
			s := &kept[i]
			basis, w := p.basis(s.x, s.y), s.sizeWeight()
			xx.add(basis[:], s.cov.XX, w)
			xy.add(basis[:], s.cov.XY, w)
			yy.add(basis[:], s.cov.YY, w)
		}
		// The priors make all three solvable.
		a, _ := xx.solve(6)
		b, _ := xy.solve(6)
		c, _ := yy.solve(6)
		for i := range p.trend {
			p.trend[i] = mixture.Cov{XX: a[i], XY: b[i], YY: c[i]}
		}
	}
	return kept
}

// stack averages the stars' profiles. No star counts for better than 4% in any
// ring, and one that a neighbour has pushed off the median is left out.
func stack(stars []star, size float64) (profile [rings]ring) {
	typical := guessedPSF(size).mean
	var parts []ring
	for i := range profile {
		parts = parts[:0]
		var total float64
		for k := range stars {
			if r := stars[k].profile[i]; r.weight > 0 {
				floor := 0.04 * typical.At(math.Sqrt(r.radius2), 0)
				r.weight = 1 / (1/r.weight + floor*floor + 4e-12/(size*size))
				parts, total = append(parts, r), total+r.weight
			}
		}
		slices.SortFunc(parts, func(a, b ring) int { return cmp.Compare(a.light, b.light) })
		var median, below float64
		for _, r := range parts {
			if below < total/2 {
				median, below = r.light, below+r.weight
			}
		}
		var sum ring
		for _, r := range parts {
			if d := r.light - median; d*d < 9/r.weight+0.04*median*median {
				sum = ring{sum.light + r.weight*r.light, sum.weight + r.weight, sum.radius2 + r.weight*r.radius2}
			}
		}
		if sum.weight > 0 {
			profile[i] = ring{sum.light / sum.weight, sum.weight, sum.radius2 / sum.weight}
		}
	}
	return profile
}

// fitProfile fits four Gaussians of fixed relative width to a stacked profile,
// trying a range of overall widths, and scales them to unit flux within the
// aperture. A weak prior settles the wings where the stars are too faint to.
func fitProfile(profile [rings]ring, size float64) (best mixture.Mixture) {
	widths, usual, spread := [4]float64{1, 2.3, 8, 38}, [4]float64{0.6, 0.35, 0.13, 0.04}, [4]float64{0.5, 0.5, 0.08, 0.025}
	least := math.Inf(1)
	for core := 0.4 * size; core < 1.02*size; core *= 1.04 {
		var s system
		for j := range widths {
			s.a[j][j] = 1 / (spread[j] * spread[j])
			s.b[j] = usual[j] * s.a[j][j]
		}
		for _, r := range profile {
			var basis [4]float64
			for j, w := range widths {
				basis[j] = math.Exp(-r.radius2/(2*w*core)) / (2 * math.Pi * w * core)
			}
			s.add(basis[:], r.light, r.weight)
		}
		// Terms that come out negative are held at zero.
		fluxes, ok := s.solve(4)
		for j := slices.Index(fluxes[:4], slices.Min(fluxes[:4])); ok && fluxes[j] < -1e-6; j = slices.Index(fluxes[:4], slices.Min(fluxes[:4])) {
			s.a[j][j] *= 1e12
			fluxes, ok = s.solve(4)
		}
		var m mixture.Mixture
		var chi2 float64 // less a constant
		for j, w := range widths {
			if chi2 -= fluxes[j] * s.b[j]; fluxes[j] > 1e-4 {
				m = append(m, mixture.Term{Flux: fluxes[j], Cov: mixture.Round(w * core)})
			}
		}
		if ok && m != nil && chi2 < least {
			best, least = m, chi2
		}
	}
	inside := best.Enclosed(aperture(size))
	for j := range best {
		best[j].Flux /= inside
	}
	return best
}
