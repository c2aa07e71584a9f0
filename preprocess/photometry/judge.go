package photometry

import (
	"math"

	"nightshift/preprocess/source"
)

// Class is what an object is taken to be.
type Class uint8

// The classes.
const (
	// Faint objects are too weak to measure, or to tell from stars or from
	// the light that they lie on.
	Faint Class = iota
	Star
	Galaxy
)

const (
	// leastSN is the signal-to-noise ratio that a galaxy's reference flux needs.
	leastSN = 7
	// leastExtension is the fall in χ², from a point to the better profile, that
	// a galaxy needs. Noise gives a star as much about once in 50 times.
	leastExtension = 7
	// leastConcentration is SDSS's bound on a galaxy's PSF magnitude less its
	// model magnitude.
	leastConcentration = 0.145
	// worstMisfit bounds χ² a cell; see patch.misfit.
	worstMisfit = 3
)

// judge classifies an object and sets the flags of its fit.
func (s *Scene) judge(o *Object) {
	ref := &o.Bands[s.ref]
	var point, model, misfit float64
	for band := range o.Bands {
		l := &o.Bands[band]
		if math.IsNaN(l.Flux + l.Err) {
			o.Flags |= source.MissingBand
		} else if l.Flux > 0 && !math.IsNaN(l.pointFlux) {
			weight := l.Flux / (l.Err*l.Err + 1e-4*l.Flux*l.Flux)
			point, model, misfit = point+weight*l.pointFlux, model+weight*l.Flux, max(misfit, l.misfit)
		}
	}
	switch {
	case o.diffuse, !(ref.Flux > leastSN*ref.Err):
		o.Flags |= source.BadFit
	case o.extended && point < model*math.Pow(10, -0.4*leastConcentration):
		o.Class = Galaxy
	default:
		o.Flags |= source.StarLike
		// Below this a typical galaxy would not have shown its extension.
		if ref.Flux > 10*ref.Err {
			o.Class = Star
		}
	}
	if o.Pass > 0.2*o.Height || o.overlaps(s.ref, 0.05) {
		o.Flags |= source.Blended
	}
	if misfit > worstMisfit || o.overgrown() || o.overlaps(s.ref, 2) || s.Bands[s.ref].PSF.Stars == 0 {
		o.Flags |= source.BadFit
	}
	if s.onlyInReference(o) {
		o.Flags |= source.Artifact
	}
}

// onlyInReference reports whether the bands on both sides of the reference are
// darker than any spectrum allows: something passed during one exposure.
func (s *Scene) onlyInReference(o *Object) bool {
	dark := func(band int) bool {
		return band >= 0 && band < len(o.Bands) && o.Bands[band].Flux+2*o.Bands[band].Err < 0.3*o.Bands[s.ref].Flux
	}
	return dark(s.ref+1) && (s.ref == 0 || dark(s.ref-1))
}

// PixelFlags returns what the pixels say against an object at (x, y) with the
// given Petrosian radius, which may be NaN. It does not need Measure.
func (s *Scene) PixelFlags(x, y, petrosian float64) (flags source.Flags) {
	ref := s.Bands[s.ref]
	radius := 3 * math.Sqrt(ref.PSF.size)
	if petrosian > radius {
		radius = min(petrosian, maxRadius/2)
	}
	for _, b := range s.Bands {
		if b != nil {
			flags |= s.bandFlags(b, x, y, radius)
		}
	}
	o := s.objectAt(x, y)
	if s.outshone(o, x, y) {
		flags |= source.NearBright
	}
	if o != nil && o.Streak {
		flags |= source.Artifact
	}
	return flags
}

// outshone reports whether (x, y) lies in a large object's glare, or the object
// there, if any, on the slope of a far brighter one.
func (s *Scene) outshone(o *Object, x, y float64) bool {
	return s.glare(x, y) > s.Bands[s.ref].Sky.NoiseAt(x, y) || o != nil && o.IslandLight > 30*o.Light && o.Pass > 0.3*o.Height
}

// bandFlags judges the pixels of one band within a radius. Masked means that
// holes take a tenth of the weight of a Gaussian half as wide.
func (s *Scene) bandFlags(b *Band, x, y, radius float64) (flags source.Flags) {
	p, place := s.patch, b.Place(x, y)
	radius *= math.Sqrt(math.Abs(place.Det()))
	if !place.Near(b.Frame, -2*radius) { // the Petrosian aperture
		flags |= source.Edge
	}
	if !place.Near(b.Frame, 0) {
		return flags
	}
	p.gather(b, place.X, place.Y, radius)
	var lost float64
	for _, h := range p.holes {
		switch r, side := float64(p.radius[h.cell])/radius, float64(p.side[h.cell]); h.fault {
		case saturated:
			flags |= source.Saturated
		case masked:
			lost += side * side * math.Exp(-2*r*r) * 2 / (math.Pi * radius * radius)
		}
	}
	if lost > 0.1 {
		flags |= source.Masked
	}
	return flags
}
