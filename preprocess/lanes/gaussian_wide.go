//go:build goexperiment.simd

package lanes

import "simd"

// 2^e is found as 2^n·p(e-n). Adding roundOff leaves the nearest integer n in
// the low bits of the sum, and p is the minimax cubic for 2^f on [-1/2, 1/2].
// Both loops spell that out, since a function for it would not be inlined.
const (
	roundOff                       = 3 << 22
	cubic0, cubic1, cubic2, cubic3 = 0.9999281, 0.693261, 0.2426111, 0.0551716
)

func addGaussiansWide(dst, x, y []float32, cx, cy float32, terms []Gaussian) (done int) {
	x0, y0, k := simd.BroadcastFloat32s(cx), simd.BroadcastFloat32s(cy), simd.BroadcastFloat32s(toPower)
	lowest, round := simd.BroadcastFloat32s(lowestPower), simd.BroadcastFloat32s(roundOff)
	c0, c1 := simd.BroadcastFloat32s(cubic0), simd.BroadcastFloat32s(cubic1)
	c2, c3 := simd.BroadcastFloat32s(cubic2), simd.BroadcastFloat32s(cubic3)
	n := x0.Len()
	for term := range terms {
		g := &terms[term]
		xx, xy, yy := simd.BroadcastFloat32s(g.XX).Mul(k), simd.BroadcastFloat32s(g.XY).Mul(k.Add(k)), simd.BroadcastFloat32s(g.YY).Mul(k)
		peak, end := simd.BroadcastFloat32s(g.Peak), g.end(len(dst))
		dst, x, y := dst[:end:end], x[:end:end], y[:end:end]
		for i := g.From; i+n <= end; i += n {
			dx, dy := simd.LoadFloat32s(x[i:i+n]).Sub(x0), simd.LoadFloat32s(y[i:i+n]).Sub(y0)
			e := dx.MulAdd(xx, dy.Mul(xy)).MulAdd(dx, dy.Mul(yy).MulAdd(dy, peak)).Max(lowest)
			t := e.Add(round)
			f := e.Sub(t.Sub(round))
			p := f.MulAdd(c3, c2).MulAdd(f, c1).MulAdd(f, c0)
			p.ToBits().Add(t.ToBits().ShiftAllLeft(23)).BitsToFloat32().Add(simd.LoadFloat32s(dst[i : i+n])).Store(dst[i : i+n])
		}
	}
	Settle()
	return len(dst) / n * n
}

func shapeSlopesWide(dst *[4][]float32, x, y []float32, cx, cy float32, terms []Gaussian) (done int) {
	x0, y0, k := simd.BroadcastFloat32s(cx), simd.BroadcastFloat32s(cy), simd.BroadcastFloat32s(-toPower)
	lowest, round := simd.BroadcastFloat32s(lowestPower), simd.BroadcastFloat32s(roundOff)
	c0, c1 := simd.BroadcastFloat32s(cubic0), simd.BroadcastFloat32s(cubic1)
	c2, c3 := simd.BroadcastFloat32s(cubic2), simd.BroadcastFloat32s(cubic3)
	n := x0.Len()
	for term := range terms {
		g := &terms[term]
		// With the matrix negated, each slope is two multiply-adds.
		xx, xy, yy := simd.BroadcastFloat32s(g.XX).Neg(), simd.BroadcastFloat32s(g.XY).Neg(), simd.BroadcastFloat32s(g.YY).Neg()
		peak, growth, end := simd.BroadcastFloat32s(g.Peak), simd.BroadcastFloat32s(g.Growth), g.end(len(x))
		x, y := x[:end:end], y[:end:end]
		m, a, b, c := dst[0][:end:end], dst[1][:end:end], dst[2][:end:end], dst[3][:end:end]
		for i := g.From; i+n <= end; i += n {
			dx, dy := simd.LoadFloat32s(x[i:i+n]).Sub(x0), simd.LoadFloat32s(y[i:i+n]).Sub(y0)
			ux, uy := dx.MulAdd(xx, dy.Mul(xy)), dy.MulAdd(yy, dx.Mul(xy))
			e := dx.MulAdd(ux, uy.Mul(dy)).MulAdd(k, peak).Max(lowest)
			t := e.Add(round)
			f := e.Sub(t.Sub(round))
			p := f.MulAdd(c3, c2).MulAdd(f, c1).MulAdd(f, c0)
			v := p.ToBits().Add(t.ToBits().ShiftAllLeft(23)).BitsToFloat32()
			v.Add(simd.LoadFloat32s(m[i : i+n])).Store(m[i : i+n])
			v = v.Mul(growth)
			ux.MulAdd(ux, xx).MulAdd(v, simd.LoadFloat32s(a[i:i+n])).Store(a[i : i+n])
			ux.MulAdd(uy, xy).MulAdd(v, simd.LoadFloat32s(b[i:i+n])).Store(b[i : i+n])
			uy.MulAdd(uy, yy).MulAdd(v, simd.LoadFloat32s(c[i:i+n])).Store(c[i : i+n])
		}
	}
	Settle()
	return len(x) / n * n
}
