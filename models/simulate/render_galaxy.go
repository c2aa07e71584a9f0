// Package simulate draws galaxies: one to a stamp, for training, or many to a
// whole tile with its stars and sky.
package simulate

import (
	"math"
	"math/rand/v2"

	"nightshift/preprocess/mixture"
	"nightshift/preprocess/survey"
)

// Galaxy is one object to draw.
type Galaxy struct {
	// Mag and MagErr are dereddened, in the order of the survey's bands. A band
	// whose magnitude is NaN gets no light.
	Mag, MagErr []float64
	Redshift    float64
	// PetroRadius is in arcseconds. Zero or NaN means unknown.
	PetroRadius float64
	// Shape is the zero value until DrawShape fills it in.
	Shape Shape
}

// Shape is the form of a galaxy's light before the atmosphere blurs it.
type Shape struct {
	Profile mixture.Profile
	// Radius is the half-light semi-major axis, in arcseconds.
	Radius float64
	// AxisRatio is the minor axis over the major.
	AxisRatio float64
	// Angle turns the major axis from +x towards +y, in radians.
	Angle float64
}

// DrawShape returns g with a random Shape, and with the PetroRadius that this
// has in typical seeing. If g has a PetroRadius already, the shape is scaled to
// match that instead.
//
// The shape depends on the reference band's magnitude and on nothing else,
// unless plantLink is set. Then every galaxy is a well resolved disc whose
// axis ratio is PlantedAxisRatio of its redshift.
func (g Galaxy) DrawShape(p *survey.Profile, rng *rand.Rand, plantLink bool) Galaxy {
	g.Shape = drawShape(g.Mag[p.ReferenceIndex()], rng)
	if plantLink {
		g.Shape.Profile = mixture.Exponential
		g.Shape.Radius = p.PixelScale * (6 + 2*rng.Float64())
		g.Shape.AxisRatio = PlantedAxisRatio(g.Redshift)
	}
	psf := mixture.Seeing(typicalSeeing)
	terms := make(mixture.Mixture, 0, 24)
	petrosian := func() float64 { return g.Shape.convolved(terms, p, psf).Petrosian() * p.PixelScale }
	if !(g.PetroRadius > 0) || plantLink {
		g.PetroRadius = petrosian()
		return g
	}
	// Squared sizes add roughly, so this converges in a few steps.
	blur := math.Pow(psf.Petrosian()*p.PixelScale, 2)
	wanted := max(min(g.PetroRadius*g.PetroRadius, 1e4)-blur, blur/50)
	for range 3 {
		g.Shape.Radius *= math.Sqrt(wanted / max(math.Pow(petrosian(), 2)-blur, blur/500))
	}
	return g
}

// PlantedAxisRatio is the planted link. It falls from 1 at z = 0 to 0.15 at
// z = 0.25, rises to 1 at z = 0.5, and so on: steep enough to tell more than
// colours do, which in turn tell the branches apart.
func PlantedAxisRatio(redshift float64) float64 {
	if math.IsNaN(redshift) {
		return 1
	}
	return 1 - 0.85*math.Abs(math.Remainder(redshift/0.25, 2))
}

// drawShape follows SDSS galaxies: a median half-light radius of 2.8" at
// magnitude 17 and 0.9" at 21, with 0.2 dex of scatter, and discs that are
// flatter than spheroids.
func drawShape(mag float64, rng *rand.Rand) Shape {
	if math.IsNaN(mag) {
		mag = 21
	}
	mag = min(max(mag, 12), 25)
	s := Shape{
		Radius: 2.8 * math.Pow(10, -0.125*(mag-17)+0.2*min(max(rng.NormFloat64(), -2.5), 2.5)),
		Angle:  math.Pi * rng.Float64(),
	}
	if rng.Float64() < 0.5 {
		s.Profile, s.AxisRatio = mixture.Exponential, 0.2+0.75*rng.Float64()
	} else {
		s.Profile, s.AxisRatio = mixture.DeVaucouleurs, 0.3+0.68*math.Sqrt(rng.Float64())
	}
	return s
}

// convolved returns the shape as seen through psf, in pixels, reusing terms.
func (s Shape) convolved(terms mixture.Mixture, p *survey.Profile, psf mixture.Mixture) mixture.Mixture {
	return s.Profile.Convolved(terms[:0], mixture.Ellipse(s.Radius/p.PixelScale, s.AxisRatio, s.Angle), psf)
}

// flux returns the galaxy's observed nanomaggies in a band, at least zero.
func (g Galaxy) flux(p *survey.Profile, band int, ebv float64) float64 {
	b := p.Bands[band]
	if f := b.Flux(g.Mag[band] + b.Extinction*ebv); f > 0 {
		return min(f, 1e9)
	}
	return 0
}
