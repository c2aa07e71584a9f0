//go:build goexperiment.simd

package lanes

import "simd/archsimd"

// The portable vectors cannot change their precision, so this loop is for AVX2.
func dequantizeWide(dst []float32, values []int32, dither []float32, scale, zero float64) (done int) {
	if !archsimd.X86.AVX2() {
		return 0
	}
	half, step, base := archsimd.BroadcastFloat64x4(0.5), archsimd.BroadcastFloat64x4(scale), archsimd.BroadcastFloat64x4(zero)
	values, dither = values[:len(dst)], dither[:len(dst)]
	for ; done+4 <= len(dst); done += 4 {
		v := archsimd.LoadInt32x4(values[done : done+4]).ConvertToFloat64()
		r := archsimd.LoadFloat32x4(dither[done : done+4]).ConvertToFloat64()
		v.Sub(r).Add(half).Mul(step).Add(base).ConvertToFloat32().Store(dst[done : done+4])
	}
	Settle()
	return done
}
