//go:build !goexperiment.simd

package vec

import (
	"math"
	"math/cmplx"
)

// Abs sets dst[i] = |a[i]|.
func Abs(dst, a []float32) {
	for i := range dst {
		dst[i] = max(a[i], -a[i])
	}
}

// Dot returns the sum of a[i]·b[i].
func Dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i] * b[i])
	}
	return sum
}

// Soften sets dst[i] = x/(1 + k·x²) for x = a[i] - centre.
func Soften(dst, a []float32, centre, k float32) {
	for i := range dst {
		x := a[i] - centre
		dst[i] = x / (1 + k*x*x)
	}
}

// AddExp adds scale·(exp(a[i] + shift) - 1) to dst[i].
func AddExp(dst, a []float32, shift, scale float32) {
	for i := range dst {
		dst[i] += scale * float32(math.Expm1(float64(a[i]+shift)))
	}
}

// Recur sums a three-term recurrence, as its SIMD form describes.
func Recur(sums, x, start, step, re, im []float64) {
	n := len(x)
	clear(sums[:4*n])
	for i := range x {
		p, before := start[i], 0.0
		for k, s := range step {
			sums[2*(k&1)*n+i] += re[k] * p
			sums[(2*(k&1)+1)*n+i] += im[k] * p
			p, before = s*x[i]*p+before, p
		}
	}
}

// Butterflies does one pass of a Stockham transform, as its SIMD form describes.
func Butterflies(dst, src Complex, radix, run int, turn []complex64, stride int) {
	var roots [4]complex64
	for j := range radix {
		roots[j] = complex64(cmplx.Rect(1, -2*math.Pi*float64(j)/float64(radix)))
	}
	apart := len(src.Re) / radix
	for from := range apart {
		p := from / run
		for k := range radix {
			var sum complex64
			for j := range radix {
				sum += complex(src.Re[from+j*apart], src.Im[from+j*apart]) * roots[j*k%radix]
			}
			sum *= turn[k*p*stride]
			to := from + (p*(radix-1)+k)*run
			dst.Re[to], dst.Im[to] = real(sum), imag(sum)
		}
	}
}

// Affine sets dst[i] = scale·a[i] + shift.
func Affine(dst, a []float32, scale, shift float32) {
	for i := range dst {
		dst[i] = scale*a[i] + shift
	}
}

// MulComplex sets dst[i] = a[i]·b[i].
func MulComplex(dst, a, b Complex) {
	for i := range dst.Re {
		dst.Re[i], dst.Im[i] = a.Re[i]*b.Re[i]-a.Im[i]*b.Im[i], a.Re[i]*b.Im[i]+a.Im[i]*b.Re[i]
	}
}
