package photometry

import (
	"math"
	"slices"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/mixture"
)

// Measure fits every object. Each is fitted with the present models of its
// neighbours taken out, brightest first, and those that overlap others are
// fitted again until they have shared out the light.
func (s *Scene) Measure() {
	lights := make([]Light, len(s.Objects)*len(s.Bands))
	for i := range lights {
		lights[i].Flux, lights[i].Err = math.NaN(), math.NaN()
	}
	for i, o := range s.Objects {
		o.Bands = lights[i*len(s.Bands):][:len(s.Bands)]
		s.guess(o)
	}
	// Each sweep is for objects with at least this share of foreign light.
	for sweep, overlap := range [...]float64{0, 0.01, 0.06, 0.15} {
		for _, o := range s.Objects {
			if sweep == 0 || o.overlaps(s.ref, overlap) {
				s.fitShape(o, sweep == 0)
			}
		}
	}
	todo := s.galaxiesAndNeighbours()
	for band, b := range s.Bands {
		if b == nil {
			continue
		}
		for _, o := range todo {
			s.project(o, band)
		}
		for sweep, overlap := range [...]float64{0, 0.003, 0.03, 0.1} {
			for _, o := range todo {
				// Fainter neighbours have no flux yet in the first sweep, so the
				// reference band tells who overlaps.
				if sweep == 0 || band != s.ref && o.overlaps(s.ref, overlap) || sweep > 1 && o.overlaps(band, 5*overlap) {
					s.fitFlux(o, band)
				}
			}
		}
	}
	for _, o := range s.Objects {
		s.judge(o)
	}
}

func (o *Object) overlaps(band int, share float64) bool {
	l := &o.Bands[band]
	return l.overlap > share*max(l.Flux, l.Err)
}

// overgrown reports whether the half-light radius has reached that of the fit.
func (o *Object) overgrown() bool {
	major, _ := o.Shape.Eigen()
	return math.Sqrt(major) > 0.9*o.radius
}

// guess makes an object a point with the light that stands above its pass.
func (s *Scene) guess(o *Object) {
	p, b, l := s.patch, s.Bands[s.ref], &o.Bands[s.ref]
	s.project(o, s.ref)
	o.radius, o.limit = 3.5*math.Sqrt(b.PSF.size), maxRadius
	// A knot on a large galaxy must not grow to take in the galaxy.
	if s.outshone(o, o.X, o.Y) && (o.Light < o.IslandLight || o.Height < 100) {
		o.limit = min(4*o.radius, maxRadius)
	}
	p.gather(b, o.X, o.Y, o.radius)
	l.Flux, l.Err = p.plainFlux(p.render(l.model, len(p.data)))
	if o.pinned {
		l.Flux = 0
	} else {
		l.Flux *= 1 - o.Pass/o.Height
	}
}

// project draws up an object's model in a band.
func (s *Scene) project(o *Object, band int) {
	b, l := s.Bands[band], &o.Bands[band]
	if l.place = b.Place(o.X, o.Y); !l.place.Near(b.Frame, 1) {
		return
	}
	var psf [4]mixture.Term
	s.patch.terms = o.Profile.Convolved(s.patch.terms[:0], transform(o.Shape, l.place), b.PSF.At(psf[:0], l.place.X, l.place.Y))
	l.model = append(l.model[:0], s.patch.terms...)
}

// transform returns J·c·Jᵀ for the linear part J of a map.
func transform(c mixture.Cov, j cutout.Affine) mixture.Cov {
	xx, xy, yx, yy := j.XX*c.XX+j.XY*c.XY, j.XX*c.XY+j.XY*c.YY, j.YX*c.XX+j.YY*c.XY, j.YX*c.XY+j.YY*c.YY
	return mixture.Cov{XX: xx*j.XX + xy*j.XY, XY: xx*j.YX + xy*j.YY, YY: yx*j.YX + yy*j.YY}
}

// isolate gathers the patch about an object, less its neighbours.
func (s *Scene) isolate(o *Object, band int, radius float64) {
	p, place := s.patch, o.Bands[band].place
	p.gather(s.Bands[band], place.X, place.Y, radius*math.Sqrt(math.Abs(place.Det())))
	for other := range s.near(o.X, o.Y, radius) {
		if l := &other.Bands[band]; other != o && l.Flux > 0 {
			p.addOther(l.model, l.Flux, l.place.X, l.place.Y)
		}
	}
	p.subtractOthers()
}

// fitShape finds an object's centre, profile and shape in the reference band.
func (s *Scene) fitShape(o *Object, first bool) {
	p, b, l := s.patch, s.Bands[s.ref], &o.Bands[s.ref]
	if o.diffuse || first && !o.pinned && !(l.Flux > 3.5*l.Err) {
		return
	}
	star := b.PSF.moments(o.X, o.Y)
	start, gathered := o.seen.cov, o.radius
	if start == (mixture.Cov{}) {
		start, gathered = star.Times(1.5), max(min(0.9*o.reach, o.limit), 6*math.Sqrt(star.Mean()))
	}
	s.isolate(o, s.ref, gathered)
	roam := 0.0
	if !o.pinned {
		roam = 1.5 + 0.3*math.Sqrt(max(o.Extent.Mean(), 0))
		// The peak may be that of a cosmic ray on the object's flank.
		if len(p.holes) > 0 && p.holes[0].fault == masked && p.radius[p.holes[0].cell] < 2.5 {
			roam += 4
		}
	}
	seen, ok := p.adapt(start, roam)
	if !ok && roam > 0 {
		seen, ok = p.adapt(start, 0)
	}
	o.X, o.Y, o.seen = float64(p.x0)+p.cx, float64(p.y0)+p.cy, seen
	l.place = cutout.Shift(o.X, o.Y)
	o.Profile, o.Shape, o.extended = mixture.Point, mixture.Cov{}, false
	if !ok {
		o.seen = moments{}
	} else if seen.sn > 5 && seen.cov.Mean() > 1.06*star.Mean() {
		major, _ := seen.cov.Eigen()
		if o.radius = min(math.Sqrt(major)*(3.2+0.55*math.Log(seen.sn))+1, o.limit); o.radius > 1.1*gathered {
			s.isolate(o, s.ref, o.radius)
		}
		p.shrink(o.radius)
		s.fitProfiles(o, star)
		if o.diffuse = o.overgrown() && (o.Pass > 0 || o.limit < maxRadius); o.diffuse {
			o.Profile, o.Shape, o.extended = mixture.Point, mixture.Cov{}, false
		}
	}
	s.project(o, s.ref)
	a := p.amplitude(p.render(l.model, len(p.data)))
	l.Flux, l.Err, l.overlap = a.flux, a.err, a.overlap
}

// fitProfiles fits both galaxy profiles to the patch, with the same weights,
// and keeps the better.
func (s *Scene) fitProfiles(o *Object, star mixture.Cov) {
	p := s.patch
	p.faint = o.seen.sn < 12
	var terms [4]mixture.Term
	psf := s.Bands[s.ref].PSF.At(terms[:0], o.X, o.Y)
	p.soften(p.render(append(p.terms[:0], mixture.Term{Flux: 1, Cov: o.seen.cov}), len(p.data)), o.seen.flux)
	excess := o.seen.cov.Plus(-1, star)
	major, _ := excess.Eigen()
	start := formOf(excess.Clamped(major/10, major).Times(1.4))
	var best trial
	for _, profile := range [...]mixture.Profile{mixture.Exponential, mixture.DeVaucouleurs} {
		if o.forms[profile] != (form{}) {
			start = o.forms[profile]
		}
		t := p.fit(profile, start, psf)
		if t.gain > best.gain {
			best, o.Profile, o.Shape = t, profile, t.form.shape()
		}
		o.forms[profile], start = t.form, t.form
		start.size += 0.7 // a de Vaucouleurs fit to the same light is larger
	}
	o.extended = best.gain-p.try(mixture.Point, best.form, psf).gain > leastExtension*p.band.Sky.Correlation*p.band.Sky.Correlation
}

// galaxiesAndNeighbours returns the objects to measure in every band.
func (s *Scene) galaxiesAndNeighbours() []*Object {
	needed := map[*Object]bool{}
	for _, o := range s.Objects {
		if l := &o.Bands[s.ref]; o.wanted || o.extended && l.Flux > 0.8*leastSN*l.Err {
			for other := range s.near(o.X, o.Y, o.radius) {
				needed[other] = true
			}
			needed[o] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Objects), func(o *Object) bool { return !needed[o] })
}

// fitFlux fits the amplitude of an object's model in one band.
func (s *Scene) fitFlux(o *Object, band int) {
	p, l := s.patch, &o.Bands[band]
	if l.model == nil {
		return
	}
	s.isolate(o, band, o.radius)
	model := p.render(l.model, len(p.data))
	a := p.amplitude(model)
	l.Flux, l.Err, l.overlap, l.pointFlux = a.flux, a.err, a.overlap, a.flux
	if !o.extended && !o.wanted {
		return
	}
	size := p.band.PSF.size
	l.misfit = p.misfit(model, a.flux, 2.5*math.Sqrt(max(o.seen.cov.Mean(), size)))
	if band == s.ref {
		if o.Petrosian = p.petrosian(model, a.flux, 1.2*math.Sqrt(size)); math.IsNaN(o.Petrosian) {
			o.Petrosian = l.model.Petrosian()
		}
	}
	p.terms = p.band.PSF.At(p.terms[:0], l.place.X, l.place.Y)
	l.pointFlux, _ = p.plainFlux(p.render(p.terms, min(p.count(5*math.Sqrt(size)), len(p.data))))
}
