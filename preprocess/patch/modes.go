package patch

import (
	"math"
	"math/rand/v2"
	"slices"

	"nightshift/preprocess/fft"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/vec"
)

// ModeSide is the side of a grid that holds every mode up to MaxEll.
const ModeSide = Side / 2

// maxSquare is the largest kx² + ky² that is kept.
const maxSquare = MaxEll * MaxEll / (Fundamental * Fundamental)

// Modes is a patch's Fourier transform up to MaxEll, as fft.Square lays out
// ModeSide x ModeSide. The inverse transform is the tapered patch, and a mode's
// squared modulus times SolidAngle is its C_ℓ.
type Modes struct{ vec.Complex }

// SolidAngle is a patch's area in steradians.
const SolidAngle = Side * Pixel * Side * Pixel

// NewModes returns zeros.
func NewModes() Modes { return Modes{vec.NewComplex(ModeSide * ModeSide)} }

// mode is one of a pair of conjugate modes, on the small grid and on the patch's own.
type mode struct{ at, mirror, full, fullMirror, square int32 }

var modes = func() (list []mode) {
	index := func(x, y, n int) int32 { return int32((x+n)%n*n + (y+n)%n) }
	for x := range ModeSide / 2 {
		for y := -ModeSide / 2; y < ModeSide/2; y++ {
			if square := x*x + y*y; square <= maxSquare && (x > 0 || y > 0) {
				list = append(list, mode{index(x, y, ModeSide), index(-x, -y, ModeSide), index(x, y, Side), index(-x, -y, Side), int32(square)})
			}
		}
	}
	return list
}()

// Radial is a function of multipole, at each of the Modes.
type Radial [ModeSide * ModeSide]float32

// NewRadial tabulates f.
func NewRadial(f func(ell float64) float64) *Radial {
	var values [maxSquare + 1]float32
	for _, square := range squares {
		values[square] = float32(f(Fundamental * math.Sqrt(float64(square))))
	}
	r := new(Radial)
	for _, k := range modes {
		r[k.at], r[k.mirror] = values[k.square], values[k.square]
	}
	return r
}

// squares lists each kx² + ky² once.
var squares = func() (list []int32) {
	for _, k := range modes {
		list = append(list, k.square)
	}
	slices.Sort(list)
	return slices.Compact(list)
}()

// Filter sets m to other, filtered.
func (m Modes) Filter(other Modes, filter *Radial) {
	lanes.Multiply(m.Re, other.Re, filter[:])
	lanes.Multiply(m.Im, other.Im, filter[:])
}

// Add adds a multiple of other.
func (m Modes) Add(other Modes, factor float64) {
	lanes.AddScaled(m.Re, other.Re, float32(factor))
	lanes.AddScaled(m.Im, other.Im, float32(factor))
}

func (m Modes) set(k mode, re, im float32) {
	m.Re[k.at], m.Im[k.at], m.Re[k.mirror], m.Im[k.mirror] = re, im, re, -im
}

// MeanPower sets dst[b] to the mean C_ℓ of the modes whose band is b.
func (m Modes) MeanPower(dst []float64, band *Radial) {
	clear(dst)
	counts := make([]float64, len(dst))
	for _, k := range modes {
		if b := int(band[k.at]); b < len(dst) {
			dst[b] += float64(m.Re[k.at])*float64(m.Re[k.at]) + float64(m.Im[k.at])*float64(m.Im[k.at])
			counts[b]++
		}
	}
	for b := range dst {
		dst[b] *= SolidAngle / counts[b]
	}
}

// Multipoles yields the multipole of each independent mode.
func Multipoles(yield func(ell float64) bool) {
	for _, k := range modes {
		if !yield(Fundamental * math.Sqrt(float64(k.square))) {
			return
		}
	}
}

// taper takes a patch to zero over its outer 8 pixels, so that its edges do
// not spill large scales into small ones.
var taper = func() []float32 {
	edge := func(i int) float64 {
		return (1 - math.Cos(math.Pi*min(1, (float64(min(i, Side-1-i))+0.5)/8))) / 2
	}
	t := make([]float32, Side*Side)
	for y := range Side {
		for x := range y + 1 {
			t[y*Side+x] = float32(edge(x) * edge(y))
			t[x*Side+y] = t[y*Side+x]
		}
	}
	return t
}()

// Transformer takes patches to Modes and back. It is not safe for concurrent use.
type Transformer struct {
	full, small *fft.Square
	work        vec.Complex
}

// NewTransformer returns a Transformer.
func NewTransformer() *Transformer {
	return &Transformer{fft.NewSquare(Side), fft.NewSquare(ModeSide), vec.NewComplex(Side * Side)}
}

// Forward sets dst to the modes of a patch less its mean, which shear cannot measure.
func (t *Transformer) Forward(dst Modes, p *Patch) {
	copy(t.work.Re, p.Pixels)
	clear(t.work.Im)
	t.transform(dst, p, t.work.Re)
}

// ForwardWithNoise also sets noise to the modes of white noise of unit C_ℓ
// under the patch's mask, so that any amount of it can be added.
func (t *Transformer) ForwardWithNoise(dst, noise Modes, p *Patch, rng *rand.Rand) {
	// Noise far larger than the signal would leak into it by rounding.
	const deviation = 0.01
	copy(t.work.Re, p.Pixels)
	for i := range t.work.Im {
		t.work.Im[i] = deviation * float32(rng.NormFloat64())
	}
	for i := 0; i < Side*Side && !p.Whole; i++ {
		if c := p.Cover[i]; c <= 0 {
			t.work.Im[i] = 0
		} else if c != 1 {
			t.work.Im[i] *= float32(math.Sqrt(float64(c)))
		}
	}
	t.transform(dst, p, t.work.Re, t.work.Im)
	const scale = 0.5 / (Side * Side) / deviation / Pixel
	for _, k := range modes {
		noise.set(k, scale*(t.work.Im[k.full]+t.work.Im[k.fullMirror]), scale*(t.work.Re[k.fullMirror]-t.work.Re[k.full]))
	}
}

// transform centres and tapers the given parts of work, and sets dst to the modes of the real part.
func (t *Transformer) transform(dst Modes, p *Patch, parts ...[]float32) {
	cover := p.Cover
	if p.Whole {
		cover = ones
	}
	for _, part := range parts {
		mean := float32(vec.Dot(part, taper) / vec.Dot(cover, taper))
		lanes.AddScaled(part, cover, -mean)
		lanes.Multiply(part, part, taper)
	}
	t.full.Forward(t.work)
	const scale = 0.5 / (Side * Side)
	for _, k := range modes {
		dst.set(k, scale*(t.work.Re[k.full]+t.work.Re[k.fullMirror]), scale*(t.work.Im[k.full]-t.work.Im[k.fullMirror]))
	}
}

// Image sets dst, of Side x Side pixels, to the filtered patch.
func (t *Transformer) Image(dst []float32, m Modes, filter *Radial) {
	t.work.Clear()
	for _, k := range modes {
		re, im := filter[k.at]*m.Re[k.at], filter[k.at]*m.Im[k.at]
		t.work.Re[k.full], t.work.Im[k.full], t.work.Re[k.fullMirror], t.work.Im[k.fullMirror] = re, im, re, -im
	}
	t.full.Inverse(t.work)
	copy(dst, t.work.Re)
}

// Convolve sets the two parts of dst, of ModeSide x ModeSide pixels, to the
// patch under two filters.
func (t *Transformer) Convolve(dst vec.Complex, m Modes, first, second *Radial) {
	vec.MulComplex(dst, m.Complex, vec.Complex{Re: first[:], Im: second[:]})
	t.small.Inverse(dst)
}
