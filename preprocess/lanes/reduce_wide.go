//go:build goexperiment.simd

package lanes

import "simd"

func maxWide(out *partial, values []float32) (done int) {
	tops := simd.LoadFloat32s(out[:])
	for n := tops.Len(); done+n <= len(values); done += n {
		tops = tops.Max(simd.LoadFloat32s(values[done : done+n]))
	}
	tops.Store(out[:])
	Settle()
	return done
}

func clippedWide(out *[3]partial, values []float32, centre, limit float32) (done int) {
	mid, bound, one := simd.BroadcastFloat32s(centre), simd.BroadcastFloat32s(limit), simd.BroadcastFloat32s(1)
	var count, sum, squares simd.Float32s
	for n := mid.Len(); done+n <= len(values); done += n {
		d := simd.LoadFloat32s(values[done : done+n]).Sub(mid)
		keep := d.Abs().Less(bound)
		d = d.Masked(keep)
		count, sum, squares = count.Add(one.Masked(keep)), sum.Add(d), squares.Add(d.Mul(d))
	}
	count.Store(out[0][:])
	sum.Store(out[1][:])
	squares.Store(out[2][:])
	Settle()
	return done
}

func dotWide(out *partial, a, b, c []float32) (done int) {
	var sum simd.Float32s
	end := len(a)
	a, b, c = a[:end:end], b[:end:end], c[:end:end]
	for n := sum.Len(); done+n <= len(a); done += n {
		sum = sum.Add(simd.LoadFloat32s(a[done : done+n]).Mul(simd.LoadFloat32s(b[done : done+n])).Mul(simd.LoadFloat32s(c[done : done+n])))
	}
	sum.Store(out[:])
	Settle()
	return done
}

func matchWide(out *[2]partial, model, weight, data []float32) (done int) {
	var norm, sum simd.Float32s
	end := len(model)
	model, weight, data = model[:end:end], weight[:end:end], data[:end:end]
	for n := sum.Len(); done+n <= end; done += n {
		m := simd.LoadFloat32s(model[done : done+n])
		w := m.Mul(simd.LoadFloat32s(weight[done : done+n]))
		norm, sum = norm.Add(w.Mul(m)), sum.Add(w.Mul(simd.LoadFloat32s(data[done:done+n])))
	}
	norm.Store(out[0][:])
	sum.Store(out[1][:])
	Settle()
	return done
}

func momentsWide(out *[6]partial, a, b, c, x, y []float32) (done int) {
	var sum, sx, sy, xx, xy, yy simd.Float32s
	end := len(a)
	a, b, c, x, y = a[:end:end], b[:end:end], c[:end:end], x[:end:end], y[:end:end]
	for n := sum.Len(); done+n <= end; done += n {
		i, j := done, done+n
		v := simd.LoadFloat32s(a[i:j]).Mul(simd.LoadFloat32s(b[i:j])).Mul(simd.LoadFloat32s(c[i:j]))
		u, w := simd.LoadFloat32s(x[i:j]), simd.LoadFloat32s(y[i:j])
		vu, vw := v.Mul(u), v.Mul(w)
		sum, sx, sy = sum.Add(v), sx.Add(vu), sy.Add(vw)
		xx, xy, yy = u.MulAdd(vu, xx), vu.MulAdd(w, xy), vw.MulAdd(w, yy)
	}
	sum.Store(out[0][:])
	sx.Store(out[1][:])
	sy.Store(out[2][:])
	xx.Store(out[3][:])
	xy.Store(out[4][:])
	yy.Store(out[5][:])
	Settle()
	return done
}

// productsWide takes two passes, since fourteen sums do not fit in the registers.
func productsWide(out *[14]partial, series *[4][]float32, data, weight []float32) (done int) {
	end := len(data)
	data, weight = data[:end:end], weight[:end:end]
	s0, s1, s2, s3 := series[0][:end:end], series[1][:end:end], series[2][:end:end], series[3][:end:end]
	var ya, aa, ab, ac, ad, yd, dd simd.Float32s
	n := ya.Len()
	for i, j := 0, n; j <= end; i, j = j, j+n {
		a, d := simd.LoadFloat32s(s0[i:j]), simd.LoadFloat32s(s3[i:j])
		y, w := simd.LoadFloat32s(data[i:j]), simd.LoadFloat32s(weight[i:j])
		wa, wd := w.Mul(a), w.Mul(d)
		ab, ac = simd.LoadFloat32s(s1[i:j]).MulAdd(wa, ab), simd.LoadFloat32s(s2[i:j]).MulAdd(wa, ac)
		ya, aa, ad, yd, dd = ya.Add(wa.Mul(y)), a.MulAdd(wa, aa), wa.MulAdd(d, ad), y.MulAdd(wd, yd), wd.MulAdd(d, dd)
	}
	ya.Store(out[0][:])
	aa.Store(out[1][:])
	ab.Store(out[2][:])
	ac.Store(out[3][:])
	ad.Store(out[4][:])
	yd.Store(out[12][:])
	dd.Store(out[13][:])
	var yb, bb, bc, bd, yc, cc, cd simd.Float32s
	for i, j := 0, n; j <= end; i, j = j, j+n {
		b, c, d := simd.LoadFloat32s(s1[i:j]), simd.LoadFloat32s(s2[i:j]), simd.LoadFloat32s(s3[i:j])
		y, w := simd.LoadFloat32s(data[i:j]), simd.LoadFloat32s(weight[i:j])
		wb, wc := w.Mul(b), w.Mul(c)
		yb, bb, bc, bd = yb.Add(wb.Mul(y)), b.MulAdd(wb, bb), bc.Add(wb.Mul(c)), wb.MulAdd(d, bd)
		yc, cc, cd = y.MulAdd(wc, yc), c.MulAdd(wc, cc), wc.MulAdd(d, cd)
	}
	yb.Store(out[5][:])
	bb.Store(out[6][:])
	bc.Store(out[7][:])
	bd.Store(out[8][:])
	yc.Store(out[9][:])
	cc.Store(out[10][:])
	cd.Store(out[11][:])
	Settle()
	return end / n * n
}
