//go:build goexperiment.simd

package vec

import (
	"simd"

	"nightshift/preprocess/lanes"
)

// Butterflies does one pass of a Stockham transform of radix 2, 3 or 4. The
// arrays are runs of the given length. With m groups of radix runs,
//
//	dst run (radix·p + k) = turn[k·p·stride] · Σ_j src run (p + j·m) · exp(-2πi·jk/radix).
func Butterflies(dst, src Complex, radix, run int, turn []complex64, stride int) {
	apart := len(src.Re) / radix
	for p := range apart / run {
		from, to := p*run, p*run*radix
		w := turn[p*stride]
		switch radix {
		case 2:
			radix2(dst.Re[to:], dst.Im[to:], src.Re[from:], src.Im[from:], run, apart, w)
		case 3:
			radix3(dst.Re[to:], dst.Im[to:], src.Re[from:], src.Im[from:], run, apart, w, turn[2*p*stride])
		default:
			radix4(dst.Re[to:], dst.Im[to:], src.Re[from:], src.Im[from:], run, apart, w, turn[2*p*stride], turn[3*p*stride])
		}
	}
	lanes.Settle()
}

func radix2(dr, di, sr, si []float32, run, apart int, w complex64) {
	wr, wi := simd.BroadcastFloat32s(real(w)), simd.BroadcastFloat32s(imag(w))
	for i, n := 0, wr.Len(); i < run; i += n {
		ar, ai, br, bi := simd.LoadFloat32s(sr[i:]), simd.LoadFloat32s(si[i:]), simd.LoadFloat32s(sr[i+apart:]), simd.LoadFloat32s(si[i+apart:])
		ar.Add(br).Store(dr[i:])
		ai.Add(bi).Store(di[i:])
		xr, xi := ar.Sub(br), ai.Sub(bi)
		xr.Mul(wr).Sub(xi.Mul(wi)).Store(dr[i+run:])
		xr.MulAdd(wi, xi.Mul(wr)).Store(di[i+run:])
	}
}

func radix3(dr, di, sr, si []float32, run, apart int, w1, w2 complex64) {
	w1r, w1i, w2r, w2i := simd.BroadcastFloat32s(real(w1)), simd.BroadcastFloat32s(imag(w1)), simd.BroadcastFloat32s(real(w2)), simd.BroadcastFloat32s(imag(w2))
	cos, sin := simd.BroadcastFloat32s(-0.5), simd.BroadcastFloat32s(0.8660254037844386)
	for i, n := 0, cos.Len(); i < run; i += n {
		ar, ai, br, bi := simd.LoadFloat32s(sr[i:]), simd.LoadFloat32s(si[i:]), simd.LoadFloat32s(sr[i+apart:]), simd.LoadFloat32s(si[i+apart:])
		cr, ci := simd.LoadFloat32s(sr[i+2*apart:]), simd.LoadFloat32s(si[i+2*apart:])
		pr, pi, mr, mi := br.Add(cr), bi.Add(ci), br.Sub(cr).Mul(sin), bi.Sub(ci).Mul(sin)
		ar.Add(pr).Store(dr[i:])
		ai.Add(pi).Store(di[i:])
		pr, pi = pr.MulAdd(cos, ar), pi.MulAdd(cos, ai)
		xr, xi := pr.Add(mi), pi.Sub(mr)
		xr.Mul(w1r).Sub(xi.Mul(w1i)).Store(dr[i+run:])
		xr.MulAdd(w1i, xi.Mul(w1r)).Store(di[i+run:])
		xr, xi = pr.Sub(mi), pi.Add(mr)
		xr.Mul(w2r).Sub(xi.Mul(w2i)).Store(dr[i+2*run:])
		xr.MulAdd(w2i, xi.Mul(w2r)).Store(di[i+2*run:])
	}
}

func radix4(dr, di, sr, si []float32, run, apart int, w1, w2, w3 complex64) {
	w1r, w1i, w2r, w2i := simd.BroadcastFloat32s(real(w1)), simd.BroadcastFloat32s(imag(w1)), simd.BroadcastFloat32s(real(w2)), simd.BroadcastFloat32s(imag(w2))
	w3r, w3i := simd.BroadcastFloat32s(real(w3)), simd.BroadcastFloat32s(imag(w3))
	for i, n := 0, w1r.Len(); i < run; i += n {
		ar, ai, cr, ci := simd.LoadFloat32s(sr[i:]), simd.LoadFloat32s(si[i:]), simd.LoadFloat32s(sr[i+2*apart:]), simd.LoadFloat32s(si[i+2*apart:])
		br, bi, er, ei := simd.LoadFloat32s(sr[i+apart:]), simd.LoadFloat32s(si[i+apart:]), simd.LoadFloat32s(sr[i+3*apart:]), simd.LoadFloat32s(si[i+3*apart:])
		ar, ai, cr, ci = ar.Add(cr), ai.Add(ci), ar.Sub(cr), ai.Sub(ci)
		br, bi, er, ei = br.Add(er), bi.Add(ei), br.Sub(er), bi.Sub(ei)
		ar.Add(br).Store(dr[i:])
		ai.Add(bi).Store(di[i:])
		xr, xi := cr.Add(ei), ci.Sub(er)
		xr.Mul(w1r).Sub(xi.Mul(w1i)).Store(dr[i+run:])
		xr.MulAdd(w1i, xi.Mul(w1r)).Store(di[i+run:])
		xr, xi = ar.Sub(br), ai.Sub(bi)
		xr.Mul(w2r).Sub(xi.Mul(w2i)).Store(dr[i+2*run:])
		xr.MulAdd(w2i, xi.Mul(w2r)).Store(di[i+2*run:])
		xr, xi = cr.Sub(ei), ci.Add(er)
		xr.Mul(w3r).Sub(xi.Mul(w3i)).Store(dr[i+3*run:])
		xr.MulAdd(w3i, xi.Mul(w3r)).Store(di[i+3*run:])
	}
}
