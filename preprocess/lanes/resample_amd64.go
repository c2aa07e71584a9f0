//go:build goexperiment.simd

package lanes

import "simd/archsimd"

// resampleWide adds across the lanes of eight results at once, which package simd cannot.
func resampleWide(dst, src []float32, stride int, next, step fixed, kernels *Kernels) (done int) {
	if !archsimd.X86.AVX2() {
		return 0
	}
	var columns [8]archsimd.Float32x8
	for ; done+len(columns) <= len(dst); done += len(columns) {
		for i := range columns {
			at, phaseX, phaseY := next.split(stride)
			next.x, next.y = next.x+step.x, next.y+step.y
			ky := &kernels[phaseY]
			sum := archsimd.LoadFloat32x8(src[at : at+8]).Mul(archsimd.BroadcastFloat32x8(ky[0]))
			sum = archsimd.LoadFloat32x8(src[at+stride:at+stride+8]).MulAdd(archsimd.BroadcastFloat32x8(ky[1]), sum)
			sum = archsimd.LoadFloat32x8(src[at+2*stride:at+2*stride+8]).MulAdd(archsimd.BroadcastFloat32x8(ky[2]), sum)
			sum = archsimd.LoadFloat32x8(src[at+3*stride:at+3*stride+8]).MulAdd(archsimd.BroadcastFloat32x8(ky[3]), sum)
			sum = archsimd.LoadFloat32x8(src[at+4*stride:at+4*stride+8]).MulAdd(archsimd.BroadcastFloat32x8(ky[4]), sum)
			sum = archsimd.LoadFloat32x8(src[at+5*stride:at+5*stride+8]).MulAdd(archsimd.BroadcastFloat32x8(ky[5]), sum)
			columns[i] = sum.Mul(archsimd.LoadFloat32x8Array(&kernels[phaseX]))
		}
		low := columns[0].ConcatAddPairsGrouped(columns[1]).ConcatAddPairsGrouped(columns[2].ConcatAddPairsGrouped(columns[3]))
		high := columns[4].ConcatAddPairsGrouped(columns[5]).ConcatAddPairsGrouped(columns[6].ConcatAddPairsGrouped(columns[7]))
		low.ConcatPermute128Scalars(0, 2, high).Add(low.ConcatPermute128Scalars(1, 3, high)).Store(dst[done:])
	}
	Settle()
	return done
}
