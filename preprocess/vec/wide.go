//go:build goexperiment.simd

package vec

import (
	"math"
	"simd"

	"nightshift/preprocess/lanes"
)

// Abs sets dst[i] = |a[i]|.
func Abs(dst, a []float32) {
	for i, n := 0, simd.BroadcastFloat32s(0).Len(); i < len(dst); i += n {
		simd.LoadFloat32s(a[i:]).Abs().Store(dst[i:])
	}
	lanes.Settle()
}

// Dot returns the sum of a[i]·b[i].
func Dot(a, b []float32) float64 {
	sum := simd.BroadcastFloat32s(0)
	n, i, s1, s2, s3 := sum.Len(), 0, sum, sum, sum
	// Four sums hide the latency of each.
	for ; i+4*n <= len(a); i += 4 * n {
		x, y := a[i:][:4*n], b[i:][:4*n]
		sum = simd.LoadFloat32s(x).MulAdd(simd.LoadFloat32s(y), sum)
		s1 = simd.LoadFloat32s(x[n:]).MulAdd(simd.LoadFloat32s(y[n:]), s1)
		s2 = simd.LoadFloat32s(x[2*n:]).MulAdd(simd.LoadFloat32s(y[2*n:]), s2)
		s3 = simd.LoadFloat32s(x[3*n:]).MulAdd(simd.LoadFloat32s(y[3*n:]), s3)
	}
	for ; i < len(a); i += n {
		sum = simd.LoadFloat32s(a[i:]).MulAdd(simd.LoadFloat32s(b[i:]), sum)
	}
	sum = sum.Add(s1).Add(s2.Add(s3))
	var parts [Block]float32
	sum.Store(parts[:])
	lanes.Settle()
	total := 0.0
	for _, v := range parts[:n] {
		total += float64(v)
	}
	return total
}

// Soften sets dst[i] = x/(1 + k·x²) for x = a[i] - centre: an odd function that is bounded.
func Soften(dst, a []float32, centre, k float32) {
	one, ks, centres := simd.BroadcastFloat32s(1), simd.BroadcastFloat32s(k), simd.BroadcastFloat32s(centre)
	for i, n := 0, one.Len(); i < len(dst); i += n {
		x := simd.LoadFloat32s(a[i:]).Sub(centres)
		x.Div(x.Mul(x).MulAdd(ks, one)).Store(dst[i:])
	}
	lanes.Settle()
}

// AddExp adds scale·(exp(a[i] + shift) - 1) to dst[i]. The exponential is
// right to 1e-6 for arguments from -80 to 80.
func AddExp(dst, a []float32, shift, scale float32) {
	// Adding roundOff leaves the nearest integer in the low bits of the sum.
	const roundOff = 3 << 22
	shifts, scales, round, one := simd.BroadcastFloat32s(shift), simd.BroadcastFloat32s(scale), simd.BroadcastFloat32s(roundOff), simd.BroadcastFloat32s(1)
	log2e, minusLn2 := simd.BroadcastFloat32s(math.Log2E), simd.BroadcastFloat32s(-math.Ln2)
	c2, c3, c4, c5, c6 := simd.BroadcastFloat32s(1.0/2), simd.BroadcastFloat32s(1.0/6), simd.BroadcastFloat32s(1.0/24), simd.BroadcastFloat32s(1.0/120), simd.BroadcastFloat32s(1.0/720)
	for i, n := 0, one.Len(); i < len(dst); i += n {
		x := simd.LoadFloat32s(a[i:]).Add(shifts)
		rounded := x.MulAdd(log2e, round)
		x = rounded.Sub(round).MulAdd(minusLn2, x)
		p := x.MulAdd(c6, c5).MulAdd(x, c4).MulAdd(x, c3).MulAdd(x, c2).MulAdd(x, one).MulAdd(x, one)
		p.ToBits().Add(rounded.ToBits().ShiftAllLeft(23)).BitsToFloat32().Sub(one).MulAdd(scales, simd.LoadFloat32s(dst[i:])).Store(dst[i:])
	}
	lanes.Settle()
}

// Recur runs p[k+1] = step[k]·x·p[k] + p[k-1] from p[0] = start and p[-1] = 0,
// for each x, and sums re[k]·p[k] and im[k]·p[k] over even and over odd k.
// sums holds len(x) values of each in turn: even re, even im, odd re, odd im.
// step, re and im have one length, which need only be even.
func Recur(sums, x, start, step, re, im []float64) {
	zero := simd.BroadcastFloat64s(0)
	n, count := zero.Len(), len(x)
	re, im = re[:len(step)], im[:len(step)]
	// Two vectors at a time hide the latency of the recurrence.
	for i := 0; i < count; i += 2 * n {
		xa, xb := simd.LoadFloat64s(x[i:]), simd.LoadFloat64s(x[i+n:])
		pa, pb, qa, qb := simd.LoadFloat64s(start[i:]), simd.LoadFloat64s(start[i+n:]), zero, zero
		era, eia, ora, oia, erb, eib, orb, oib := zero, zero, zero, zero, zero, zero, zero, zero
		for k := 1; k < len(step); k += 2 {
			r, m, s := simd.BroadcastFloat64s(re[k-1]), simd.BroadcastFloat64s(im[k-1]), simd.BroadcastFloat64s(step[k-1])
			era, eia, erb, eib = pa.MulAdd(r, era), pa.MulAdd(m, eia), pb.MulAdd(r, erb), pb.MulAdd(m, eib)
			qa, qb = xa.Mul(s).MulAdd(pa, qa), xb.Mul(s).MulAdd(pb, qb)
			r, m, s = simd.BroadcastFloat64s(re[k]), simd.BroadcastFloat64s(im[k]), simd.BroadcastFloat64s(step[k])
			ora, oia, orb, oib = qa.MulAdd(r, ora), qa.MulAdd(m, oia), qb.MulAdd(r, orb), qb.MulAdd(m, oib)
			pa, pb = xa.Mul(s).MulAdd(qa, pa), xb.Mul(s).MulAdd(qb, pb)
		}
		era.Store(sums[i:])
		erb.Store(sums[i+n:])
		eia.Store(sums[count+i:])
		eib.Store(sums[count+i+n:])
		ora.Store(sums[2*count+i:])
		orb.Store(sums[2*count+i+n:])
		oia.Store(sums[3*count+i:])
		oib.Store(sums[3*count+i+n:])
	}
	lanes.Settle()
}

// Affine sets dst[i] = scale·a[i] + shift.
func Affine(dst, a []float32, scale, shift float32) {
	scales, shifts := simd.BroadcastFloat32s(scale), simd.BroadcastFloat32s(shift)
	for i, n := 0, scales.Len(); i < len(dst); i += n {
		simd.LoadFloat32s(a[i:]).MulAdd(scales, shifts).Store(dst[i:])
	}
	lanes.Settle()
}

// MulComplex sets dst[i] = a[i]·b[i].
func MulComplex(dst, a, b Complex) {
	for i, n := 0, simd.BroadcastFloat32s(0).Len(); i < len(dst.Re); i += n {
		ar, ai, br, bi := simd.LoadFloat32s(a.Re[i:]), simd.LoadFloat32s(a.Im[i:]), simd.LoadFloat32s(b.Re[i:]), simd.LoadFloat32s(b.Im[i:])
		ar.Mul(br).Sub(ai.Mul(bi)).Store(dst.Re[i:])
		ar.MulAdd(bi, ai.Mul(br)).Store(dst.Im[i:])
	}
	lanes.Settle()
}
