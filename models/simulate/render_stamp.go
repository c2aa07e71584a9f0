package simulate

import (
	"math"
	"math/rand/v2"
	"sync"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/mixture"
	"nightshift/preprocess/survey"
)

// StampOptions controls RenderStamp.
type StampOptions struct {
	// EBV is the E(B-V) that dims the stamp, for cutout.Normalize to take out.
	EBV float64
	// PlantLink is passed to DrawShape for a galaxy that has no Shape.
	PlantLink bool
}

// RenderStamp fills dst with a stamp (see package cutout) of g, as a random
// night would show it: seeing and sky noise that differ by band, photon noise,
// chance neighbours, and a slightly wrong centre and sky level.
//
// A galaxy with no Shape gets a fresh one from DrawShape. Call that beforehand
// to keep the shape, and the PetroRadius that goes with it. RenderStamp is safe
// for concurrent use with separate generators.
func RenderStamp(dst []float32, p *survey.Profile, g Galaxy, rng *rand.Rand, opts StampOptions) {
	if g.Shape == (Shape{}) {
		if g.PetroRadius > 0 || opts.PlantLink {
			g = g.DrawShape(p, rng, opts.PlantLink)
		} else {
			g.Shape = drawShape(g.Mag[p.ReferenceIndex()], rng)
		}
	}
	const margin = 8 // pixels beyond the stamp from which neighbours shine in
	const span = cutout.Side + 2*margin
	objects := []placed{{g, cutout.Centre + 0.15*rng.NormFloat64(), cutout.Centre + 0.15*rng.NormFloat64()}}
	for _, kind := range []population{stars, fieldGalaxies} {
		for range kind.count(p, span*span, rng) {
			o := placed{kind.draw(p, rng), span*rng.Float64() - margin, span*rng.Float64() - margin}
			// Anything closer would have been measured as part of the galaxy.
			if math.Hypot(o.x-cutout.Centre, o.y-cutout.Centre) > 2*typicalSeeing {
				objects = append(objects, o)
			}
		}
	}

	c := canvases.Get().(*canvas)
	defer canvases.Put(c)
	night := drawConditions(p, rng)
	noise := whiteNoise()
	views := make([]cutout.View, len(night))
	for b := range views {
		// Cutting the noise as a real stamp is cut gives it the same grain.
		at := func() float64 { return span/2 + float64(noise.Width-span)*rng.Float64() }
		views[b] = cutout.View{Frame: noise, Place: cutout.Shift(at(), at()), Sky: 0.03 * rng.NormFloat64()}
	}
	cutout.Cut(dst, views)
	for b, band := range night {
		clear(c.pixels)
		for _, o := range objects {
			c.paint(o.Shape.convolved(c.terms, p, band.psf), o.flux(p, b, opts.EBV), o.x, o.y, band.noise/30)
		}
		for i := range c.deviates {
			c.deviates[i] = dst[i*len(night)+b]
		}
		lanes.AddNoisy(c.pixels, c.pixels, c.deviates[:], float32(band.noise*band.noise), float32(1/band.gain))
		for i, v := range c.pixels {
			dst[i*len(night)+b] = v
		}
	}
}

// placed is an object at a pixel.
type placed struct {
	Galaxy
	x, y float64
}

// whiteNoise is a fixed frame of unit normal deviates.
var whiteNoise = sync.OnceValue(func() *frame.Frame {
	const side = 1024
	rng := rand.New(rand.NewPCG(1, 2))
	f := &frame.Frame{Width: side, Height: side, Pixels: make([]float32, side*side)}
	for i := range f.Pixels {
		f.Pixels[i] = float32(rng.NormFloat64())
	}
	return f
})

// canvas is an image that objects are added to.
type canvas struct {
	width, height int
	pixels        []float32

	deviates    [cutout.Plane]float32
	x, y, light []float32
	terms       mixture.Mixture
	kernel      []lanes.Gaussian
}

var canvases = sync.Pool{New: func() any { return newCanvas(cutout.Side, cutout.Side) }}

func newCanvas(width, height int) *canvas {
	row := lanes.Padded(width)
	c := &canvas{
		width: width, height: height, pixels: make([]float32, width*height),
		x: make([]float32, row), y: make([]float32, row), light: make([]float32, row),
		terms: make(mixture.Mixture, 0, 32),
	}
	for i := range c.x {
		c.x[i] = float32(i)
	}
	return c
}

// paint adds flux times m at (x, y), out to where it is fainter than floor.
func (c *canvas) paint(m mixture.Mixture, flux, x, y, floor float64) {
	if !(flux > 0) {
		return
	}
	reach := m.Reach(floor / flux)
	left, right := max(int(x-reach), 0), min(int(x+reach)+2, c.width)
	if reach == 0 || left >= right {
		return
	}
	c.kernel = m.Kernel(c.kernel[:0], flux)
	lowest := float32(math.Log2(floor / 10))
	light := c.light[:lanes.Padded(right-left)]
	for row := max(int(y-reach), 0); row < min(int(y+reach)+2, c.height); row++ {
		// Narrow terms do not reach the outer rows.
		dy, terms := float32(float64(row)-y), c.kernel
		for len(terms) > 1 && terms[0].Peak-math.Log2E/2*(terms[0].YY-terms[0].XY*terms[0].XY/terms[0].XX)*dy*dy < lowest {
			terms = terms[1:]
		}
		clear(light)
		lanes.AddGaussians(light, c.x, c.y, float32(x-float64(left)), -dy, terms)
		lanes.AddScaled(c.pixels[row*c.width:][left:right], light, 1)
	}
}
