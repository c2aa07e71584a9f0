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
	Settle()
	return done
}

func addLessLineWide(dst, src []float32, level, slope, factor float32) (done int) {
	limit, f := simd.BroadcastFloat32s(largest), simd.BroadcastFloat32s(factor)
	n := limit.Len()
	line := simd.LoadFloat32s(ramp[:]).MulAdd(simd.BroadcastFloat32s(slope), simd.BroadcastFloat32s(level))
	step := simd.BroadcastFloat32s(slope * float32(n))
	for ; done+n <= len(dst); done += n {
		v, d := simd.LoadFloat32s(src[done:done+n]), dst[done:done+n]
		v.Sub(line).Masked(v.Abs().Less(limit)).MulAdd(f, simd.LoadFloat32s(d)).Store(d)
		line = line.Add(step)
	}
	Settle()
	return done
}

func convolveWide(dst, src []float32, stride int, taps []float32) (done int) {
	if len(taps) == 6 || len(taps) == 7 {
		return convolveFewWide(dst, src, stride, taps)
	}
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
	Settle()
	return done
}

// convolveFewWide keeps six or seven taps, and their rows, in registers.
func convolveFewWide(dst, src []float32, stride int, taps []float32) (done int) {
	end, last := len(dst), len(taps)-1
	dst = dst[:end:end]
	s0, s1, s2, s3 := src[:end:end], src[stride:][:end:end], src[2*stride:][:end:end], src[3*stride:][:end:end]
	s4, s5, s6 := src[4*stride:][:end:end], src[5*stride:][:end:end], src[last*stride:][:end:end]
	t0, t1, t2, t3 := simd.BroadcastFloat32s(taps[0]), simd.BroadcastFloat32s(taps[1]), simd.BroadcastFloat32s(taps[2]), simd.BroadcastFloat32s(taps[3])
	t4, t5, t6 := simd.BroadcastFloat32s(taps[4]), simd.BroadcastFloat32s(taps[5]), simd.BroadcastFloat32s(taps[last])
	for n := t0.Len(); done+n <= end; done += n {
		i, j := done, done+n
		sum := simd.LoadFloat32s(s0[i:j]).Mul(t0)
		sum = simd.LoadFloat32s(s1[i:j]).MulAdd(t1, sum)
		sum = simd.LoadFloat32s(s2[i:j]).MulAdd(t2, sum)
		sum = simd.LoadFloat32s(s3[i:j]).MulAdd(t3, sum)
		sum = simd.LoadFloat32s(s4[i:j]).MulAdd(t4, sum)
		sum = simd.LoadFloat32s(s5[i:j]).MulAdd(t5, sum)
		if last == 6 {
			sum = simd.LoadFloat32s(s6[i:j]).MulAdd(t6, sum)
		}
		sum.Store(dst[i:j])
	}
	Settle()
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
	Settle()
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
	Settle()
	return done
}

func scaleWide(values []float32, factor float32) (done int) {
	f := simd.BroadcastFloat32s(factor)
	for n := f.Len(); done+n <= len(values); done += n {
		v := values[done : done+n]
		simd.LoadFloat32s(v).Mul(f).Store(v)
	}
	Settle()
	return done
}

func total(v simd.Float32s) float64 {
	var p [Block]float32
	v.Store(p[:])
	return float64((p[0] + p[1] + (p[2] + p[3])) + (p[4] + p[5] + (p[6] + p[7])) +
		((p[8] + p[9] + (p[10] + p[11])) + (p[12] + p[13] + (p[14] + p[15]))))
}

func addNoisyWide(dst, light, deviates []float32, variance, perUnit float32) (done int) {
	sky, slope := simd.BroadcastFloat32s(variance), simd.BroadcastFloat32s(perUnit)
	for n := sky.Len(); done+n <= len(dst); done += n {
		l := simd.LoadFloat32s(light[done:])
		l.MulAdd(slope, sky).Sqrt().MulAdd(simd.LoadFloat32s(deviates[done:]), l).Store(dst[done:])
	}
	Settle()
	return done
}

func clippedWide(values []float32, centre, limit float32) (count, sum, squares float64, done int) {
	mid, bound, one := simd.BroadcastFloat32s(centre), simd.BroadcastFloat32s(limit), simd.BroadcastFloat32s(1)
	var s0, s1, s2 simd.Float32s
	for n := mid.Len(); done+n <= len(values); done += n {
		d := simd.LoadFloat32s(values[done : done+n]).Sub(mid)
		keep := d.Abs().Less(bound)
		d = d.Masked(keep)
		s0, s1, s2 = s0.Add(one.Masked(keep)), s1.Add(d), d.MulAdd(d, s2)
	}
	count, sum, squares = total(s0), total(s1), total(s2)
	Settle()
	return count, sum, squares, done
}

func dotWide(a, b, c []float32) (sum float64, done int) {
	var s simd.Float32s
	b, c = b[:len(a)], c[:len(a)]
	for n := s.Len(); done+n <= len(a); done += n {
		s = s.Add(simd.LoadFloat32s(a[done : done+n]).Mul(simd.LoadFloat32s(b[done : done+n])).Mul(simd.LoadFloat32s(c[done : done+n])))
	}
	sum = total(s)
	Settle()
	return sum, done
}

func multiplyWide(dst, a, b []float32) (done int) {
	var v simd.Float32s
	for n := v.Len(); done+n <= len(dst); done += n {
		simd.LoadFloat32s(a[done : done+n]).Mul(simd.LoadFloat32s(b[done : done+n])).Store(dst[done : done+n])
	}
	Settle()
	return done
}

func reweightWide(dst, weight, model, softening []float32, linear float32) (done int) {
	one, slope := simd.BroadcastFloat32s(1), simd.BroadcastFloat32s(linear)
	for n := one.Len(); done+n <= len(dst); done += n {
		w, m := simd.LoadFloat32s(weight[done:]), simd.LoadFloat32s(model[done:])
		w.Div(simd.LoadFloat32s(softening[done:]).MulAdd(m, slope).MulAdd(w.Mul(m), one)).Store(dst[done:])
	}
	Settle()
	return done
}

func skipBelowWide(values []float32, limit float32) (done int) {
	bound := simd.BroadcastFloat32s(limit)
	var words [Block / 2]uint64
	for n := bound.Len(); done+n <= len(values); done += n {
		simd.LoadFloat32s(values[done : done+n]).Greater(bound).ToInt32s().ToBits().ReshapeToUint64s().Store(words[:])
		if words[0]|words[1]|words[2]|words[3]|words[4]|words[5]|words[6]|words[7] != 0 {
			break
		}
	}
	Settle()
	return done
}

func productsWide(mutual *[4][4]float64, withData *[4]float64, series *[4][]float32, data, weight []float32) (done int) {
	var aa, ab, ac, ad, bb, bc, bd, cc, cd, dd, ya, yb, yc, yd simd.Float32s
	for n := aa.Len(); done+n <= len(data); done += n {
		a, b := simd.LoadFloat32s(series[0][done:]), simd.LoadFloat32s(series[1][done:])
		c, d := simd.LoadFloat32s(series[2][done:]), simd.LoadFloat32s(series[3][done:])
		y, w := simd.LoadFloat32s(data[done:]), simd.LoadFloat32s(weight[done:])
		wa, wb, wc, wd := w.Mul(a), w.Mul(b), w.Mul(c), w.Mul(d)
		aa, ab, ac, ad, ya = wa.MulAdd(a, aa), wa.MulAdd(b, ab), wa.MulAdd(c, ac), wa.MulAdd(d, ad), wa.MulAdd(y, ya)
		bb, bc, bd, yb = wb.MulAdd(b, bb), wb.MulAdd(c, bc), wb.MulAdd(d, bd), wb.MulAdd(y, yb)
		cc, cd, yc = wc.MulAdd(c, cc), wc.MulAdd(d, cd), wc.MulAdd(y, yc)
		dd, yd = wd.MulAdd(d, dd), wd.MulAdd(y, yd)
	}
	*withData = [4]float64{total(ya), total(yb), total(yc), total(yd)}
	m := mutual
	m[0] = [4]float64{total(aa), total(ab), total(ac), total(ad)}
	m[1] = [4]float64{m[0][1], total(bb), total(bc), total(bd)}
	m[2] = [4]float64{m[0][2], m[1][2], total(cc), total(cd)}
	m[3] = [4]float64{m[0][3], m[1][3], m[2][3], total(dd)}
	Settle()
	return done
}
