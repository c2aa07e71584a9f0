package convergence

import (
	"math"
	"math/rand/v2"
	"sync"

	"nightshift/preprocess/fft"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/patch"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/vec"
)

// A flat map is a periodic square of four patches. Its pixels, of 3.1 arcmin,
// alias about as much as those of nside 1024.
const (
	FlatSide    = 384
	FlatDegrees = 2 * patch.Degrees

	fundamental = 360.0 / FlatDegrees
)

type flatWork struct {
	square *fft.Square
	modes  vec.Complex
}

var flatWorks = sync.Pool{New: func() any { return &flatWork{fft.NewSquare(FlatSide), vec.NewComplex(FlatSide * FlatSide)} }}

// Flat draws a flat map with no noise.
func (f *Field) Flat(rng *rand.Rand) *patch.Image {
	const n = FlatSide
	m := &patch.Image{Width: n, Height: n, Pixels: make([]float32, n*n), Scale: FlatDegrees * sky.Degree / n}
	w := flatWorks.Get().(*flatWork)
	defer flatWorks.Put(w)
	// Two slabs at a time are the real and imaginary parts of one transform.
	for first := 0; first < len(f.slabs); first += 2 {
		pair := f.slabs[first:min(first+2, len(f.slabs))]
		variance := f.drawModes(w.modes, pair, rng)
		w.square.Inverse(w.modes)
		for i, g := range [][]float32{w.modes.Re, w.modes.Im}[:len(pair)] {
			f.add(m.Pixels, g, pair[i], variance[i])
		}
	}
	return m
}

// add adds a slab's convergence, given its Gaussian field.
func (f *Field) add(dst, g []float32, s slab, variance float64) {
	if f.gaussian {
		lanes.AddScaled(dst, g, 1)
	} else {
		vec.AddExp(dst, g, float32(-variance/2), float32(s.depth))
	}
}

// drawModes returns the variance of each slab's field.
func (f *Field) drawModes(dst vec.Complex, pair []slab, rng *rand.Rand) (variance [2]float64) {
	const n, side = FlatSide, FlatDegrees * sky.Degree
	// The deviation of each part of a mode, at every quarter of the fundamental.
	top := int(float64(f.maxEll) / fundamental)
	deviations := make([][2]float64, 4*top+2)
	for i := range deviations {
		for j, s := range pair {
			// The mean stands for every wave that is longer than the map.
			deviations[i][j] = f.amplitude(s, max(float64(i)/4, 0.4)*fundamental) / side / math.Sqrt2
		}
	}
	dst.Clear()
	for x := 0; x <= top; x++ {
		for y := -top; y <= top; y++ {
			if x*x+y*y > top*top || x == 0 && y < 0 {
				continue
			}
			at := 4 * math.Sqrt(float64(x*x+y*y))
			low, high, part := deviations[int(at)], deviations[int(at)+1], at-math.Floor(at)
			a, b := low[0]+part*(high[0]-low[0]), low[1]+part*(high[1]-low[1])
			if at == 0 {
				dst.Re[0], dst.Im[0] = float32(math.Sqrt2*a*rng.NormFloat64()), float32(math.Sqrt2*b*rng.NormFloat64())
				variance[0], variance[1] = variance[0]+2*a*a, variance[1]+2*b*b
				continue
			}
			ar, ai, br, bi := a*rng.NormFloat64(), a*rng.NormFloat64(), b*rng.NormFloat64(), b*rng.NormFloat64()
			here, mirror := x*n+(y+n)%n, (n-x)%n*n+(n-y)%n
			dst.Re[here], dst.Im[here], dst.Re[mirror], dst.Im[mirror] = float32(ar-bi), float32(ai+br), float32(ar+bi), float32(br-ai)
			variance[0], variance[1] = variance[0]+4*a*a, variance[1]+4*b*b
		}
	}
	return variance
}
