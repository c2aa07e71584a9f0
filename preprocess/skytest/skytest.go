// Package skytest paints frames of known content, for tests.
package skytest

import (
	"math"
	"math/rand/v2"

	"nightshift/preprocess/frame"
	"nightshift/preprocess/mixture"
	"nightshift/preprocess/wcs"
)

// Noise is the deviation of a sky pixel, in nanomaggies: that of SDSS in r.
const Noise = 0.03

// Frame returns a frame of noise with SDSS's pixel scale, turned by angle
// degrees, in which RA 150, Dec 30 lies (dx, dy) pixels from the centre.
func Frame(width, height int, dx, dy, angle float64, seed uint64) *frame.Frame {
	projection, err := wcs.NewTAN(150, 30, float64(width-1)/2+dx, float64(height-1)/2+dy, wcs.CD(0.396, angle))
	if err != nil {
		panic(err)
	}
	f := &frame.Frame{Width: width, Height: height, Pixels: make([]float32, width*height), WCS: projection, MJD: 60000, ZeroPoint: 22.5}
	rng := rand.New(rand.NewPCG(seed, 0))
	for i := range f.Pixels {
		f.Pixels[i] = float32(Noise * rng.NormFloat64())
	}
	return f
}

// Object is a star, or a galaxy if it has a Profile and Shape.
type Object struct {
	X, Y, Flux float64
	Profile    mixture.Profile
	Shape      mixture.Cov
}

// Paint adds objects to a frame, as seen with a FWHM of so many pixels.
func Paint(f *frame.Frame, fwhm float64, objects ...Object) {
	for _, o := range objects {
		m := o.Profile.Convolved(nil, o.Shape, mixture.Seeing(fwhm))
		reach := m.Reach(Noise / 100 / o.Flux)
		for y := max(int(o.Y-reach), 0); y < min(int(o.Y+reach)+1, f.Height); y++ {
			for x := max(int(o.X-reach), 0); x < min(int(o.X+reach)+1, f.Width); x++ {
				f.Pixels[y*f.Width+x] += float32(o.Flux * m.At(float64(x)-o.X, float64(y)-o.Y))
			}
		}
	}
}

// Stars returns a dozen bright stars on a circle.
func Stars(x, y, radius float64) (stars []Object) {
	for i := range 12 {
		sin, cos := math.Sincos(float64(i) * math.Pi / 6)
		stars = append(stars, Object{X: x + radius*cos, Y: y + radius*sin, Flux: 100 + 20*float64(i)})
	}
	return stars
}

// Trail adds a straight line of light through (x, y), with the given peak.
func Trail(f *frame.Frame, x, y, angle, peak float64) {
	const variance = 2.5
	sin, cos := math.Sincos(angle)
	for i := range f.Pixels {
		if d := (float64(i/f.Width)-y)*cos - (float64(i%f.Width)-x)*sin; d*d < 30*variance {
			f.Pixels[i] += float32(peak * math.Exp(-d*d/(2*variance)))
		}
	}
}
