package patch

import (
	"math"
	"slices"
	"sync"

	"nightshift/preprocess/fft"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/vec"
)

var ones = slices.Repeat([]float32{1}, Side*Side)

// Rings is the length of a Window's Power.
const Rings = 2 * 115

// Window describes what a patch is multiplied by: its taper and its mask.
type Window struct {
	Footprint
	// Power[i] is the window's power at i/2 times the Fundamental. For a mask
	// with no finer detail it sums to Noise.
	Power [Rings]float64
	// Noise is the share of white noise's power that passes.
	Noise float64
	// Weight, of ModeSide x ModeSide pixels, sums to 1 and favours those that are far from any gap.
	Weight []float32
}

// WholeWindow returns the Window of a patch that has no gaps.
var WholeWindow = sync.OnceValue(func() *Window { return NewTransformer().window(ones) })

// ringOf gives each of a patch's modes its index in Power.
var ringOf = sync.OnceValue(func() []uint8 {
	rings := make([]uint8, Side*Side)
	for i := range rings {
		x, y := fft.Frequency(i/Side, Side), fft.Frequency(i%Side, Side)
		rings[i] = uint8(min(2*math.Sqrt(float64(x*x+y*y))+0.5, Rings))
	}
	return rings
})

var weightBlur = sync.OnceValue(func() *Radial {
	return NewRadial(func(ell float64) float64 { return math.Exp(-ell * ell / (2 * 700 * 700)) })
})

// Window returns a patch's Window, which must not be changed.
func (t *Transformer) Window(p *Patch) *Window {
	if p.Whole {
		return WholeWindow()
	}
	return t.window(p.Cover)
}

func (t *Transformer) window(cover []float32) *Window {
	w := &Window{}
	lanes.Multiply(t.work.Re, cover, taper)
	clear(t.work.Im)
	for i := 0; i < Side*Side; i += block {
		b := i/Side/block*blocks + i%Side/block
		var covered, weight float32
		for j := i; j < i+block; j++ {
			covered, weight = covered+cover[j], weight+t.work.Re[j]*taper[j]
		}
		w.cover[b], w.weight[b] = w.cover[b]+covered/(block*block), w.weight[b]+weight/(block*block)
	}
	w.Noise = vec.Dot(w.weight[:], ones) / (blocks * blocks)
	t.full.Forward(t.work)
	for i, ring := range ringOf() {
		if ring < Rings {
			w.Power[ring] += float64(t.work.Re[i]*t.work.Re[i]+t.work.Im[i]*t.work.Im[i]) / (Side * Side * Side * Side)
		}
	}
	blurred, blur := NewModes(), weightBlur()
	blurred.Re[0] = t.work.Re[0]
	for _, k := range modes {
		blurred.set(k, blur[k.at]*t.work.Re[k.full], blur[k.at]*t.work.Im[k.full])
	}
	t.small.Inverse(blurred.Complex)
	w.Weight = blurred.Re
	lanes.Multiply(w.Weight, w.Weight, w.Weight)
	lanes.Multiply(w.Weight, w.Weight, w.Weight)
	vec.Affine(w.Weight, w.Weight, float32(1/vec.Dot(w.Weight, ones)), 0)
	return w
}

// Share returns how much of a whole patch's weight the window keeps.
func (w *Window) Share() float64 { return w.Noise / WholeWindow().Noise }

// Roughness returns the share of the window's power, beyond a whole patch's,
// that is in gaps of degrees, of tens of arcminutes, and of arcminutes.
func (w *Window) Roughness() (rough [3]float64) {
	whole := WholeWindow()
	for i := range 2 * MaxEll / Fundamental {
		extra := w.Power[i]/w.Noise - whole.Power[i]/whole.Noise
		rough[2] -= extra
		if i >= 28 {
			rough[1] += extra
		} else if i >= 7 {
			rough[0] += extra
		}
	}
	return rough
}
