package photoz

import (
	"math"
	"math/rand/v2"
	"slices"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/reuse"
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
	buffers reuse.Pool[float32]
}

func newStamps(p *survey.Profile) *stamps { return &stamps{profile: p} }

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
// It reports whether the stamp holds a galaxy; if not, the image is zeros.
func (s *stamps) whole(dst []float32, stamp StampFunc, i int, ebv float64, rng *rand.Rand) (bool, error) {
	t, n := randomTurn(rng, 4), len(s.profile.Bands)
	pixels := s.buffers.Get(cutout.Plane * n)
	defer s.buffers.Put(pixels)
	if err := stamp(i, pixels); err != nil {
		return false, err
	}
	lit := func(v float32) bool { return v != 0 }
	if slices.ContainsFunc(pixels, lit) { // or the paper's extinction would give it a pedestal
		cutout.Normalize(pixels, pixels, s.profile, ebv, cutout.Paper)
	}
	for at := range cutout.Plane {
		copy(dst[n*t.index(at%cutout.Side, at/cutout.Side, cutout.Side):], pixels[n*at:n*at+n])
	}
	return slices.ContainsFunc(pixels, lit), nil
}

// views is whole for the default's image, with all 8 turns. Its normalization
// is linear, and so can follow the binning.
func (s *stamps) views(dst []float32, stamp StampFunc, i int, ebv float64, rng *rand.Rand) (bool, error) {
	t, n := randomTurn(rng, 8), len(s.profile.Bands)
	line, viewLine := cutout.Side*n, viewSide*n
	buffer := s.buffers.Get(cutout.Plane*n + 2*viewSide*viewLine + 2*line)
	defer s.buffers.Put(buffer)
	pixels, views, sums := buffer[:cutout.Plane*n], buffer[cutout.Plane*n:len(buffer)-2*line], buffer[len(buffer)-2*line:]
	if err := stamp(i, pixels); err != nil {
		return false, err
	}
	centre, binned := views[:len(views)/2], views[len(views)/2:]
	for y := range viewSide {
		copy(centre[y*viewLine:][:viewLine], pixels[(viewMargin+y)*line+viewMargin*n:])
		down, across := sums[:line], sums[line:2*line-(binning-1)*n]
		lanes.Convolve(down, pixels[binning*y*line:], line, []float32{1, 1, 1})
		lanes.Convolve(across, down, n, []float32{binnedGain, binnedGain, binnedGain})
		for x := range viewSide {
			out := binned[y*viewLine+x*n:][:n]
			copy(out, across[binning*x*n:][:n])
		}
	}
	cutout.Channels(views, views, s.profile, ebv, cutout.Default)
	gain := cutout.Gain(centre, viewSide)
	for y := range viewSide {
		for x := range viewSide {
			at, out := y*viewLine+x*n, dst[2*n*t.index(x, y, viewSide):][:2*n]
			for k, v := range centre[at:][:n] {
				out[k], out[n+k] = stretch(gain*v), stretch(gain*binned[at+k])
			}
		}
	}
	return gain > 0, nil
}

// stretch lifts the faint outskirts against the core, and levels off so that
// a bright neighbour stays within ±2. A pixel that is not finite becomes 0.
func stretch(v float32) float32 {
	v = 2 * v / (0.5 + math.Float32frombits(math.Float32bits(v)&^(1<<31)))
	if v > -3 { // false for NaN
		return v
	}
	return 0
}
