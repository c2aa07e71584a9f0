package lensing

import (
	"math"

	"nightshift/baseline/powerspectrum"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/patch"
	"nightshift/preprocess/vec"
)

// The default network's first layers are fixed: isotropic convolutions at six
// scales, pointwise non-linearities, and a mean over the patch. So it is blind
// to shifts, turns and mirrors by construction, and only its dense layers learn.

// scaleElls are the widths of the Gaussian filters, as fractions of the largest multipole.
var scaleElls = [...]float64{math.Inf(1), 0.54, 0.3, 0.16, 0.09, 0.05}

// thresholds, in deviations, are where the distribution of each scale's pixels is probed.
var thresholds = [...]float32{-2, -1, 0, 1, 2, 3.5}

const (
	scales = len(scaleElls)
	// shapeFeatures counts what shapes gives.
	shapeFeatures = scales*(1+len(thresholds)) + (scales - 1) + 3*(scales*(scales+1)/2-1) + (scales-1)*(scales-2)/2
	modePixels    = patch.ModeSide * patch.ModeSide
)

// inBands returns a Gaussian filter of the given deviation that passes only the first bands.
func inBands(bands int, deviation float64) *patch.Radial {
	return patch.NewRadial(func(ell float64) float64 {
		if ell < powerspectrum.Edges[0] || ell >= powerspectrum.Edges[bands] {
			return 0
		}
		return math.Exp(-ell * ell * deviation * deviation / 2)
	})
}

func filterBank(bands int) (bank [scales]*patch.Radial) {
	for j, width := range scaleElls {
		bank[j] = inBands(bands, 1/(width*powerspectrum.Edges[bands]))
	}
	return bank
}

// scaleMaps is the memory that shapes works in.
type scaleMaps struct {
	smooth, soft      [scales][]float32
	detail            [scales - 1][]float32
	weighted, product []float32
}

func newScaleMaps() *scaleMaps {
	next := func() []float32 { return make([]float32, modePixels) }
	s := &scaleMaps{weighted: next(), product: next()}
	for j := range scales {
		s.smooth[j], s.soft[j] = next(), next()
	}
	for j := range s.detail {
		s.detail[j] = next()
	}
	return s
}

// shapes appends statistics that do not depend on the patch's amplitude: the
// distribution of its pixels at each scale, and how the strength of the detail
// at one scale follows the density at larger ones. That is what gravity adds
// to a Gaussian field.
func (s *scaleMaps) shapes(dst []float32, t *patch.Transformer, m patch.Modes, bank *[scales]*patch.Radial, weight []float32) []float32 {
	add := func(v float64) { dst = append(dst, float32(math.Asinh(2*v))) }
	standardize := func(v []float32) {
		mean := vec.Dot(v, weight)
		scale := 1 / math.Sqrt(max(lanes.Dot(v, v, weight)-mean*mean, 1e-30))
		vec.Affine(v, v, float32(scale), float32(-mean*scale))
	}
	for j := 0; j < scales; j += 2 {
		t.Convolve(vec.Complex{Re: s.smooth[j], Im: s.smooth[j+1]}, m, bank[j], bank[j+1])
	}
	for j, z := range s.smooth {
		if j < len(s.detail) {
			copy(s.detail[j], z)
			lanes.AddScaled(s.detail[j], s.smooth[j+1], -1)
			standardize(s.detail[j])
			vec.Abs(s.detail[j], s.detail[j])
		}
		standardize(z)
		lanes.Multiply(s.weighted, z, weight)
		add(lanes.Dot(s.weighted, z, z))
		for _, centre := range thresholds {
			vec.Soften(s.product, z, centre, 1)
			add(vec.Dot(s.product, weight))
		}
		vec.Soften(s.soft[j], z, -0.5, 0.25)
	}
	for i, strength := range s.detail {
		lanes.Multiply(s.weighted, strength, weight)
		mean := vec.Dot(strength, weight)
		add(mean)
		lanes.Multiply(s.product, s.weighted, strength)
		lanes.AddScaled(s.weighted, weight, float32(-mean))
		for j := i; j < scales; j++ {
			add(vec.Dot(s.weighted, s.smooth[j]))
			add(vec.Dot(s.weighted, s.soft[j]))
			add(vec.Dot(s.product, s.smooth[j]))
			if j > i && j < len(s.detail) {
				add(vec.Dot(s.weighted, s.detail[j]))
			}
		}
	}
	return dst
}
