package frame

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/survey"
)

// decode reads a science image with its weights and mask, in nanomaggies.
func (l *layer) decode(p *survey.Profile) (*Frame, error) {
	c := l.calibration
	f := &Frame{
		Width: l.width(), Height: l.height(), WCS: l.wcs,
		MJD: c.mjd, ZeroPoint: c.zeroPoint, Gain: c.gain, Saturation: c.saturation,
	}
	scale := nanomaggies(c.zeroPoint)
	var err error
	if f.Pixels, err = l.pixels(func(at int, run []float32) { f.finishPixels(at, run, float32(scale)) }); err != nil {
		return nil, err
	}
	if l.noise != nil {
		if f.InvVar, err = l.noise.pixels(func(at int, run []float32) { f.finishWeights(at, run, l.noise.kind, scale) }); err != nil {
			return nil, err
		}
	}
	if l.flags != nil {
		values, err := l.flags.hdu.Bits(l.flags.plane, nil)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.flags.input.label(), err)
		}
		meaning, err := maskMeaning(p.Mask, l.flags.header)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.flags, err)
		}
		for i, v := range values {
			if v != 0 {
				f.flag(i, meaning(v))
			}
		}
	}
	return f, nil
}

func (l *layer) pixels(finish func(at int, run []float32)) ([]float32, error) {
	pixels, err := l.hdu.VisitPlane(l.plane, planes.Spare(l.width()*l.height()), finish)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.input.label(), err)
	}
	return pixels, nil
}

func (f *Frame) flag(i int, bits uint8) {
	if bits == 0 {
		return
	}
	if f.Mask == nil {
		f.Mask = make([]uint8, f.Width*f.Height)
	}
	f.Mask[i] |= bits
}

// finishPixels scales the run of pixels from index at, blanks those that are
// infinite and flags those that are saturated.
func (f *Frame) finishPixels(at int, run []float32, scale float32) {
	limit := float32(math.MaxFloat32)
	if f.Saturation > 0 {
		limit = min(limit, float32(f.Saturation/float64(scale))*scale)
	}
	if scale != 1 {
		lanes.Scale(run, scale)
	}
	for i := lanes.FirstBeyond(run, limit); i < len(run); i += 1 + lanes.FirstBeyond(run[i+1:], limit) {
		if v := run[i]; v-v != 0 {
			run[i] = float32(math.NaN())
		} else if v > 0 {
			f.flag(at+i, MaskSaturated)
		}
	}
}

// finishWeights turns a run of the given kind, in the file's units, into
// inverse variances. A pixel with none that is positive and finite is bad.
func (f *Frame) finishWeights(at int, run []float32, kind survey.Plane, scale float64) {
	factor := 1 / (scale * scale)
	for i, stored := range run {
		v := float64(stored)
		switch kind {
		case survey.Variance:
			v = 1 / v
		case survey.Sigma:
			v = 1 / (v * math.Abs(v))
		}
		weight := float32(v * factor)
		if !(weight > 0 && weight <= math.MaxFloat32) {
			weight = 0
			f.flag(at+i, MaskBad)
		}
		run[i] = weight
	}
}

// maskMeaning returns the Mask bits of a value, other than zero, of a mask plane.
func maskMeaning(m survey.Mask, h *fits.Header) (func(int32) uint8, error) {
	// Such a mask also flags good pixels, as it does those of every source.
	if len(m.Bad) == 0 && h.Has("MP_DETECTED") {
		m = survey.PipelineMask()
	}
	bad, saturated := flagNumbers(m.Bad, h), flagNumbers(m.Saturated, h)
	if len(m.Bad) > 0 && len(bad) == 0 {
		return nil, fmt.Errorf("the mask's header does not say which bit is %s (card MP_%[1]s): give bit numbers in the survey's mask setting", m.Bad[0])
	}
	matches := func(v int32, flags []int32) bool {
		if m.Codes {
			return slices.Contains(flags, v)
		}
		return slices.ContainsFunc(flags, func(bit int32) bool { return v>>uint32(bit)&1 != 0 })
	}
	// Equal values come in runs.
	var last int32
	var bits uint8
	return func(v int32) uint8 {
		if v != last {
			last, bits = v, 0
			if matches(v, saturated) {
				bits = MaskSaturated
			}
			if matches(v, bad) || len(bad) == 0 && bits == 0 {
				bits |= MaskBad
			}
		}
		return bits
	}, nil
}

func flagNumbers(flags []string, h *fits.Header) (numbers []int32) {
	for _, flag := range flags {
		if n, err := strconv.ParseInt(flag, 10, 32); err == nil {
			numbers = append(numbers, int32(n))
		} else if n, ok := h.Int("MP_" + flag); ok {
			numbers = append(numbers, int32(n))
		}
	}
	return numbers
}
