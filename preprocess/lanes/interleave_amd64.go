//go:build goexperiment.simd

package lanes

import "simd/archsimd"

// interleaveWide transposes squares of 8 values, which package simd cannot.
// Each result is stored whole, and the next overwrites what lies beyond count.
func interleaveWide(dst, src []float32, stride, count int) (done int) {
	if count > 8 || !archsimd.X86.AVX2() {
		return 0
	}
	n := len(dst) / count
	row := func(k int) []float32 { return src[min(k, count-1)*stride:][:n:n] }
	s0, s1, s2, s3, s4, s5, s6, s7 := row(0), row(1), row(2), row(3), row(4), row(5), row(6), row(7)
	var last [8 * 8]float32 // for the square whose overhang dst has no room for
	for ; done+8 <= n; done += 8 {
		out, spills := dst[done*count:], (done+7)*count+8 > len(dst)
		if spills {
			out = last[:]
		}
		a0, a1, a2, a3 := transposeHalves(s0[done:done+8], s1[done:done+8], s2[done:done+8], s3[done:done+8])
		b0, b1, b2, b3 := transposeHalves(s4[done:done+8], s5[done:done+8], s6[done:done+8], s7[done:done+8])
		a0.ConcatPermute128Scalars(0, 2, b0).Store(out)
		a1.ConcatPermute128Scalars(0, 2, b1).Store(out[count:])
		a2.ConcatPermute128Scalars(0, 2, b2).Store(out[2*count:])
		a3.ConcatPermute128Scalars(0, 2, b3).Store(out[3*count:])
		a0.ConcatPermute128Scalars(1, 3, b0).Store(out[4*count:])
		a1.ConcatPermute128Scalars(1, 3, b1).Store(out[5*count:])
		a2.ConcatPermute128Scalars(1, 3, b2).Store(out[6*count:])
		a3.ConcatPermute128Scalars(1, 3, b3).Store(out[7*count:])
		if spills {
			Settle()
			copy(dst[done*count:], last[:8*count])
		}
	}
	Settle()
	return done
}

// transposeHalves transposes the left and the right square of four rows of 8.
func transposeHalves(s0, s1, s2, s3 []float32) (a, b, c, d archsimd.Float32x8) {
	a, b, c, d = archsimd.LoadFloat32x8(s0), archsimd.LoadFloat32x8(s1), archsimd.LoadFloat32x8(s2), archsimd.LoadFloat32x8(s3)
	ab0, ab1 := a.ConcatPermuteScalarsGrouped(0, 1, 4, 5, b), a.ConcatPermuteScalarsGrouped(2, 3, 6, 7, b)
	cd0, cd1 := c.ConcatPermuteScalarsGrouped(0, 1, 4, 5, d), c.ConcatPermuteScalarsGrouped(2, 3, 6, 7, d)
	return ab0.ConcatPermuteScalarsGrouped(0, 2, 4, 6, cd0), ab0.ConcatPermuteScalarsGrouped(1, 3, 5, 7, cd0),
		ab1.ConcatPermuteScalarsGrouped(0, 2, 4, 6, cd1), ab1.ConcatPermuteScalarsGrouped(1, 3, 5, 7, cd1)
}
