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
	for n := x0.Len(); done+n <= len(dst); done += n {
		dx, dy := simd.LoadFloat32s(x[done:]).Sub(x0), simd.LoadFloat32s(y[done:]).Sub(y0)
		xx, xy, yy := dx.Mul(k).Mul(dx), dx.Mul(k).Mul(dy.Add(dy)), dy.Mul(k).Mul(dy)
		sum := simd.LoadFloat32s(dst[done:])
		for i := range terms {
			g := &terms[i]
			e := simd.BroadcastFloat32s(g.XX).MulAdd(xx, simd.BroadcastFloat32s(g.Peak))
			e = simd.BroadcastFloat32s(g.XY).MulAdd(xy, e)
			e = simd.BroadcastFloat32s(g.YY).MulAdd(yy, e).Max(lowest)
			t := e.Add(round)
			f := e.Sub(t.Sub(round))
			p := f.MulAdd(c3, c2).MulAdd(f, c1).MulAdd(f, c0)
			sum = sum.Add(p.ToBits().Add(t.ToBits().ShiftAllLeft(23)).BitsToFloat32())
		}
		sum.Store(dst[done:])
	}
	Settle()
	return done
}

func shapeSlopesWide(dst *[4][]float32, x, y []float32, cx, cy float32, terms []Gaussian) (done int) {
	x0, y0, k := simd.BroadcastFloat32s(cx), simd.BroadcastFloat32s(cy), simd.BroadcastFloat32s(toPower)
	lowest, round := simd.BroadcastFloat32s(lowestPower), simd.BroadcastFloat32s(roundOff)
	c0, c1 := simd.BroadcastFloat32s(cubic0), simd.BroadcastFloat32s(cubic1)
	c2, c3 := simd.BroadcastFloat32s(cubic2), simd.BroadcastFloat32s(cubic3)
	for n := x0.Len(); done+n <= len(x); done += n {
		dx, dy := simd.LoadFloat32s(x[done:]).Sub(x0), simd.LoadFloat32s(y[done:]).Sub(y0)
		var m, a, b, c simd.Float32s
		for i := range terms {
			g := &terms[i]
			xx, xy, yy := simd.BroadcastFloat32s(g.XX), simd.BroadcastFloat32s(g.XY), simd.BroadcastFloat32s(g.YY)
			ux, uy := xx.MulAdd(dx, xy.Mul(dy)), yy.MulAdd(dy, xy.Mul(dx))
			e := ux.MulAdd(dx, uy.Mul(dy)).MulAdd(k, simd.BroadcastFloat32s(g.Peak)).Max(lowest)
			t := e.Add(round)
			f := e.Sub(t.Sub(round))
			p := f.MulAdd(c3, c2).MulAdd(f, c1).MulAdd(f, c0)
			v := p.ToBits().Add(t.ToBits().ShiftAllLeft(23)).BitsToFloat32()
			m = m.Add(v)
			v = v.Mul(simd.BroadcastFloat32s(g.Growth))
			a = ux.Mul(ux).Sub(xx).MulAdd(v, a)
			b = ux.Mul(uy).Sub(xy).MulAdd(v, b)
			c = uy.Mul(uy).Sub(yy).MulAdd(v, c)
		}
		m.Store(dst[0][done:])
		a.Store(dst[1][done:])
		b.Store(dst[2][done:])
		c.Store(dst[3][done:])
	}
	Settle()
	return done
}
