package photoz

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/survey"
)

// StampFunc writes the stamp of source i (see package cutout) to dst. A stamp
// of zeros means that the source has none. It must be safe for concurrent use.
type StampFunc func(i int, dst []float32) error

// The default's image is two views of a stamp, as channels side by side: the
// centre at full resolution, and the whole binned 3x3. That is 2/9 of the values.
const (
	binning    = 3
	viewSide   = cutout.Side / binning
	viewMargin = (cutout.Side - viewSide) / 2
	// binnedGain scales the sum of a bin.
	binnedGain = 0.25
)

// stamps makes network inputs from the stamps of one survey.
type stamps struct {
	profile *survey.Profile
	buffers sync.Pool
}

func newStamps(p *survey.Profile) *stamps {
	return &stamps{profile: p, buffers: sync.Pool{New: func() any { return new(make([]float32, cutout.Plane*len(p.Bands))) }}}
}

// load gives use the normalized channels of stamp i, and reports whether the
// stamp holds a galaxy: all finite and not all zero. If not, they are zeros.
func (s *stamps) load(stamp StampFunc, i int, ebv float64, method cutout.Method, use func([]float32)) (bool, error) {
	buffer := s.buffers.Get().(*[]float32)
	defer s.buffers.Put(buffer)
	pixels := *buffer
	if err := stamp(i, pixels); err != nil {
		return false, err
	}
	present := slices.ContainsFunc(pixels, func(v float32) bool { return v != 0 })
	if present {
		cutout.Normalize(pixels, pixels, s.profile, ebv, method)
		present = slices.ContainsFunc(pixels, func(v float32) bool { return v != 0 })
	}
	use(pixels)
	return present, nil
}

// turn is one of the 8 symmetries of a square: bit 0 flips x, bit 1 flips y
// and bit 2 exchanges them.
type turn int

// randomTurn returns one of the first n turns, or none without a generator.
func randomTurn(rng *rand.Rand, n int) turn {
	if rng == nil {
		return 0
	}
	return turn(rng.IntN(n))
}

// index returns where the pixel (x, y) of a square goes.
func (t turn) index(x, y, side int) int {
	if t&1 != 0 {
		x = side - 1 - x
	}
	if t&2 != 0 {
		y = side - 1 - y
	}
	if t&4 != 0 {
		x, y = y, x
	}
	return y*side + x
}

// whole writes the paper's image: stamp i, flipped at random with a generator.
func (s *stamps) whole(dst []float32, stamp StampFunc, i int, ebv float64, rng *rand.Rand) (bool, error) {
	t, n := randomTurn(rng, 4), len(s.profile.Bands)
	return s.load(stamp, i, ebv, cutout.Paper, func(pixels []float32) {
		for at := range cutout.Plane {
			copy(dst[n*t.index(at%cutout.Side, at/cutout.Side, cutout.Side):], pixels[n*at:n*at+n])
		}
	})
}

// views writes the default's image of stamp i, turned at random with a generator.
func (s *stamps) views(dst []float32, stamp StampFunc, i int, ebv float64, rng *rand.Rand) (bool, error) {
	t, n := randomTurn(rng, 8), len(s.profile.Bands)
	line := cutout.Side * n
	return s.load(stamp, i, ebv, cutout.Default, func(pixels []float32) {
		for y := range viewSide {
			centre := pixels[(viewMargin+y)*line+viewMargin*n:]
			a, b, c := pixels[binning*y*line:][:line], pixels[(binning*y+1)*line:][:line], pixels[(binning*y+2)*line:][:line]
			for x := range viewSide {
				out := dst[2*n*t.index(x, y, viewSide):][:2*n]
				for k := range n {
					p := binning*x*n + k
					q, r := p+n, p+2*n
					out[k] = stretch(centre[x*n+k])
					out[n+k] = stretch((a[p] + b[p] + c[p] + (a[q] + b[q] + c[q]) + (a[r] + b[r] + c[r])) * binnedGain)
				}
			}
		}
	})
}

// stretch lifts the faint outskirts against the core, and levels off so that
// a bright neighbour stays within ±2. A pixel that is not finite becomes 0.
func stretch(v float32) float32 {
	v = 2 * v / (0.5 + math.Float32frombits(math.Float32bits(v)&^(1<<31)))
	if math.IsNaN(float64(v)) {
		return 0
	}
	return v
}
