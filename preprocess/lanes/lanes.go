// Package lanes holds the loops that touch every pixel. Each hands as many
// whole vectors as it can to its "wide" twin, which uses SIMD when the program
// is built with GOEXPERIMENT=simd, and does the rest one value at a time.
package lanes

import "math"

// Block is a multiple of every vector width. Slices whose length is a
// multiple of it run wholly on the fast path.
const Block = 16

// Padded rounds n up to a multiple of Block.
func Padded(n int) int { return (n + Block - 1) &^ (Block - 1) }

// largest bounds the values that count as data, so that their squares stay
// finite in float32. It is a source of magnitude -15 in a single pixel.
const largest = 1e15

// IsData reports whether a pixel holds a usable number.
func IsData(v float32) bool { return v > -largest && v < largest }

// SubtractLine sets dst[i] = src[i] - (level + slope·i), or zero where src
// holds no data.
func SubtractLine(dst, src []float32, level, slope float32) {
	for i := subtractLineWide(dst, src, level, slope); i < len(dst); i++ {
		if IsData(src[i]) {
			dst[i] = src[i] - (level + slope*float32(i))
		} else {
			dst[i] = 0
		}
	}
}

// Convolve sets dst[i] to the sum over k of taps[k]·src[i + k·stride].
func Convolve(dst, src []float32, stride int, taps []float32) {
	for i := convolveWide(dst, src, stride, taps); i < len(dst); i++ {
		var sum float32
		for k, tap := range taps {
			sum += tap * src[i+k*stride]
		}
		dst[i] = sum
	}
}

// Max returns the largest of the values, which must not be NaN, or -Inf if
// there are none.
func Max(values []float32) float32 {
	top, done := maxWide(values)
	for _, v := range values[done:] {
		top = max(top, v)
	}
	return top
}

// AddScaled adds factor·src[i] to each dst[i].
func AddScaled(dst, src []float32, factor float32) {
	for i := addScaledWide(dst, src, factor); i < len(dst); i++ {
		dst[i] += factor * src[i]
	}
}

// Scale multiplies every value by factor.
func Scale(values []float32, factor float32) {
	for i := scaleWide(values, factor); i < len(values); i++ {
		values[i] *= factor
	}
}

// Gaussian is the function 2^(Peak + XX·x² + XY·x·y + YY·y²).
type Gaussian struct {
	Peak, XX, XY, YY float32
}

// lowestPower is where Gaussians are cut off, which keeps products of their
// values clear of slow subnormal numbers.
const lowestPower = -40

func (g *Gaussian) at(x, y float32) float32 {
	e := g.Peak + (g.XX*x+g.XY*y)*x + g.YY*y*y
	if e < lowestPower {
		return 0
	}
	return float32(math.Exp(math.Ln2 * float64(e)))
}

// AddGaussians adds to dst[i] the sum of the terms at (x[i]-cx, y[i]-cy), each
// to one part in 10^4.
func AddGaussians(dst, x, y []float32, cx, cy float32, terms []Gaussian) {
	for i := addGaussiansWide(dst, x, y, cx, cy, terms); i < len(dst); i++ {
		for k := range terms {
			dst[i] += terms[k].at(x[i]-cx, y[i]-cy)
		}
	}
}
