// Package photometry measures the objects of a tile as the SDSS pipeline does.
// It fits a PSF-convolved exponential and a de Vaucouleurs profile in the
// reference band, keeps the better, and fits only its amplitude in each band.
// Neighbours are taken out by their own models. Lengths are in pixels of the
// reference band, and fluxes in nanomaggies.
package photometry

import (
	"iter"
	"math"

	"nightshift/preprocess/background"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/detect"
	"nightshift/preprocess/mixture"
	"nightshift/preprocess/source"
)

// Scene is the objects of one tile. It is not safe for concurrent use.
type Scene struct {
	// Bands has nil for a band that is missing.
	Bands   []*Band
	Objects []*Object

	ref   int
	patch *patch
	glare func(x, y float64) float64
	// grid lists, for each square, the objects whose light reaches it.
	grid    [][]*Object
	columns int
	visit   int
}

// Object is a star or galaxy. Before Measure only its Peak is known.
type Object struct {
	detect.Peak
	Profile mixture.Profile
	// Shape is the half-light ellipse.
	Shape mixture.Cov
	// Bands holds what was measured in each band, for objects that may be
	// galaxies or were asked for.
	Bands []Light
	// Petrosian is the Petrosian radius.
	Petrosian float64
	Class     Class
	// Flags are those of the fit. PixelFlags gives the rest.
	Flags source.Flags

	wanted, pinned bool // asked for by position, and not moved from it
	// reach is how far its light goes, and radius, at most limit, how far it is fitted.
	reach, radius, limit float64
	seen                 moments
	forms                [3]form // the last fit of each profile
	diffuse              bool    // a ripple on a larger light, with no size of its own
	extended             bool    // beyond doubt, by χ²
	visit                int
}

// Light is an object's measurement in one band.
type Light struct {
	// Flux and Err are the model's, or NaN.
	Flux, Err float64

	pointFlux, overlap, misfit float64
	place                      cutout.Affine
	model                      mixture.Mixture // nil until it is first needed
}

// NewScene places the peaks, which are in the pixels of the band ref, and finds
// the PSF of each band from them. With forFluxes it first gives each band a sky
// that is free of their light, which Measure needs and PixelFlags does not.
func NewScene(bands []*Band, ref int, peaks []detect.Peak, forFluxes bool) *Scene {
	f := bands[ref].Frame
	s := &Scene{Bands: bands, ref: ref, patch: newPatch(), glare: bands[ref].Sky.Glare(), columns: f.Width/square + 1}
	s.grid = make([][]*Object, s.columns*(f.Height/square+1))
	for _, peak := range peaks {
		s.add(peak)
	}
	for _, b := range bands {
		if b != nil && forFluxes {
			b.Sky = b.Sky.Without(b.Frame, s.discs(b))
		}
	}
	s.findPSFs()
	return s
}

// discs returns, in a band, the objects that the deepest bands clip from
// their sky. Fainter ones stay in, as they do in the sky of the SDSS pipeline,
// whose magnitudes these must match.
func (s *Scene) discs(b *Band) (discs []background.Disc) {
	const clippedHeight, largest = 15, 48 // at that height a peak's pixel is three sigma
	for _, o := range s.Objects {
		if place := b.Registration.At(o.X, o.Y); o.Height > clippedHeight && place.Near(b.Frame, largest) {
			// The detected light ends at two deviations; a bright object's wings go on.
			radius := min((2+0.6*math.Log(o.Height/clippedHeight))*math.Sqrt(max(o.Extent.Mean(), 0)), largest) * math.Sqrt(math.Abs(place.Det()))
			discs = append(discs, background.Disc{X: place.X, Y: place.Y, Radius: radius})
		}
	}
	return discs
}

const square = 32

func (s *Scene) add(peak detect.Peak) *Object {
	// The detected light ends at about two deviations of its extent.
	major, _ := peak.Extent.Eigen()
	o := &Object{Peak: peak, reach: min(5*math.Sqrt(max(major, 0))+3, 2*maxRadius), Petrosian: math.NaN()}
	s.Objects = append(s.Objects, o)
	for at := range s.squares(o.X, o.Y, o.reach) {
		s.grid[at] = append(s.grid[at], o)
	}
	return o
}

func (s *Scene) squares(x, y, radius float64) iter.Seq[int] {
	return func(yield func(int) bool) {
		rows := len(s.grid) / s.columns
		for j := max(int(y-radius)/square, 0); j <= min(int(y+radius)/square, rows-1); j++ {
			for i := max(int(x-radius)/square, 0); i <= min(int(x+radius)/square, s.columns-1); i++ {
				if !yield(j*s.columns + i) {
					return
				}
			}
		}
	}
}

// near yields, once each, the objects whose light comes within a radius of
// (x, y). Calls must not be nested.
func (s *Scene) near(x, y, radius float64) iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		s.visit++
		for at := range s.squares(x, y, radius) {
			for _, o := range s.grid[at] {
				dx, dy, limit := o.X-x, o.Y-y, o.reach+radius
				if o.visit != s.visit && dx*dx+dy*dy < limit*limit {
					if o.visit = s.visit; !yield(o) {
						return
					}
				}
			}
		}
	}
}

// objectAt returns the nearest object whose centre could be (x, y), or nil.
func (s *Scene) objectAt(x, y float64) (found *Object) {
	least := math.Inf(1)
	for o := range s.near(x, y, 3) {
		d := math.Hypot(o.X-x, o.Y-y)
		if d < least && d < math.Sqrt(s.Bands[s.ref].PSF.size)+0.25*math.Sqrt(max(o.Extent.Mean(), 0)) {
			found, least = o, d
		}
	}
	return found
}

// Want asks Measure for the object at a pixel of the frame, however faint or
// star-like. It is the detected one if there is one there.
func (s *Scene) Want(x, y float64) *Object {
	o := s.objectAt(x, y)
	if o == nil {
		o = s.add(detect.Peak{X: x, Y: y, Extent: s.Bands[s.ref].PSF.moments(x, y)})
		o.pinned = true
	}
	o.wanted = true
	return o
}
