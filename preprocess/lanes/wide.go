//go:build goexperiment.simd

package lanes

import (
	"math"
	"simd"
)

var ramp = [Block]float32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

func subtractLineWide(dst, src []float32, level, slope float32) (done int) {
	limit := simd.BroadcastFloat32s(largest)
	n := limit.Len()
	line := simd.LoadFloat32s(ramp[:]).MulAdd(simd.BroadcastFloat32s(slope), simd.BroadcastFloat32s(level))
	step := simd.BroadcastFloat32s(slope * float32(n))
	for ; done+n <= len(dst); done += n {
		v := simd.LoadFloat32s(src[done : done+n])
		v.Sub(line).Masked(v.Abs().Less(limit)).Store(dst[done : done+n])
		line = line.Add(step)
	}
	return done
}

func convolveWide(dst, src []float32, stride int, taps []float32) (done int) {
	var zero simd.Float32s
	n := zero.Len()
	for ; done+4*n <= len(dst); done += 4 * n {
		a, b, c, d := zero, zero, zero, zero
		for k, tap := range taps {
			s, t := src[done+k*stride:][:4*n], simd.BroadcastFloat32s(tap)
			a = simd.LoadFloat32s(s).MulAdd(t, a)
			b = simd.LoadFloat32s(s[n:]).MulAdd(t, b)
			c = simd.LoadFloat32s(s[2*n:]).MulAdd(t, c)
			d = simd.LoadFloat32s(s[3*n:]).MulAdd(t, d)
		}
		out := dst[done:][:4*n]
		a.Store(out)
		b.Store(out[n:])
		c.Store(out[2*n:])
		d.Store(out[3*n:])
	}
	for ; done+n <= len(dst); done += n {
		a := zero
		for k, tap := range taps {
			a = simd.LoadFloat32s(src[done+k*stride:]).MulAdd(simd.BroadcastFloat32s(tap), a)
		}
		a.Store(dst[done:])
	}
	return done
}

func maxWide(values []float32) (top float32, done int) {
	top = float32(math.Inf(-1))
	tops := simd.BroadcastFloat32s(top)
	n := tops.Len()
	for ; done+n <= len(values); done += n {
		tops = tops.Max(simd.LoadFloat32s(values[done : done+n]))
	}
	var parts [Block]float32
	tops.Store(parts[:])
	for _, v := range parts[:n] {
		if v > top {
			top = v
		}
	}
	return top, done
}

func addScaledWide(dst, src []float32, factor float32) (done int) {
	f := simd.BroadcastFloat32s(factor)
	for n := f.Len(); done+n <= len(dst); done += n {
		d := dst[done : done+n]
		simd.LoadFloat32s(src[done:done+n]).MulAdd(f, simd.LoadFloat32s(d)).Store(d)
	}
	return done
}

func scaleWide(values []float32, factor float32) (done int) {
	f := simd.BroadcastFloat32s(factor)
	for n := f.Len(); done+n <= len(values); done += n {
		v := values[done : done+n]
		simd.LoadFloat32s(v).Mul(f).Store(v)
	}
	return done
}

// 2^e is found as 2^n·p(e-n). Adding roundOff leaves the nearest integer n in
// the low bits of the sum, and p is the minimax cubic for 2^f on [-1/2, 1/2].
const (
	roundOff                       = 3 << 22
	cubic0, cubic1, cubic2, cubic3 = 0.9999281, 0.693261, 0.2426111, 0.0551716
)

func addGaussiansWide(dst, x, y []float32, cx, cy float32, terms []Gaussian) (done int) {
	x0, y0 := simd.BroadcastFloat32s(cx), simd.BroadcastFloat32s(cy)
	lowest, round := simd.BroadcastFloat32s(lowestPower), simd.BroadcastFloat32s(roundOff)
	c0, c1 := simd.BroadcastFloat32s(cubic0), simd.BroadcastFloat32s(cubic1)
	c2, c3 := simd.BroadcastFloat32s(cubic2), simd.BroadcastFloat32s(cubic3)
	for n := x0.Len(); done+n <= len(dst); done += n {
		dx, dy := simd.LoadFloat32s(x[done:]).Sub(x0), simd.LoadFloat32s(y[done:]).Sub(y0)
		xx, xy, yy := dx.Mul(dx), dx.Mul(dy), dy.Mul(dy)
		sum := simd.LoadFloat32s(dst[done:])
		for k := range terms {
			g := &terms[k]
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
	return done
}
