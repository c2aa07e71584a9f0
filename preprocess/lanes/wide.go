//go:build goexperiment.simd

package lanes

import "simd"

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

func addNoisyWide(dst, light, deviates []float32, variance, perUnit float32) (done int) {
	sky, slope := simd.BroadcastFloat32s(variance), simd.BroadcastFloat32s(perUnit)
	for n := sky.Len(); done+n <= len(dst); done += n {
		l := simd.LoadFloat32s(light[done:])
		l.MulAdd(slope, sky).Sqrt().MulAdd(simd.LoadFloat32s(deviates[done:]), l).Store(dst[done:])
	}
	Settle()
	return done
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
	var words [Block / 2]uint64
	bound := simd.BroadcastFloat32s(limit)
	for n := bound.Len(); done+2*n <= len(values); done += 2 * n {
		v := values[done : done+2*n]
		simd.LoadFloat32s(v).Greater(bound).Or(simd.LoadFloat32s(v[n:]).Greater(bound)).ToInt32s().ToBits().ReshapeToUint64s().Store(words[:])
		if words[0]|words[1]|words[2]|words[3]|words[4]|words[5]|words[6]|words[7] != 0 {
			break
		}
	}
	Settle()
	return done
}
