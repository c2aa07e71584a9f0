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

// AddLessLine adds factor·(src[i] - (level + slope·i)) to dst[i], where src
// holds data.
func AddLessLine(dst, src []float32, level, slope, factor float32) {
	for i := addLessLineWide(dst, src, level, slope, factor); i < len(dst); i++ {
		if IsData(src[i]) {
			dst[i] += factor * (src[i] - (level + slope*float32(i)))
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

// AddNoisy sets dst[i] = light[i] + deviates[i]·sqrt(variance + light[i]·perUnit).
func AddNoisy(dst, light, deviates []float32, variance, perUnit float32) {
	for i := addNoisyWide(dst, light, deviates, variance, perUnit); i < len(dst); i++ {
		dst[i] = light[i] + deviates[i]*float32(math.Sqrt(float64(variance+light[i]*perUnit)))
	}
}

// Multiply sets dst[i] = a[i]·b[i].
func Multiply(dst, a, b []float32) {
	for i := multiplyWide(dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] * b[i]
	}
}

// Reweight sets dst[i] to the weight whose variance is that of weight[i] plus
// linear·m + softening[i]·m², for m = model[i]. A weight of zero stays zero.
func Reweight(dst, weight, model, softening []float32, linear float32) {
	for i := reweightWide(dst, weight, model, softening, linear); i < len(dst); i++ {
		dst[i] = weight[i] / (1 + weight[i]*model[i]*(linear+softening[i]*model[i]))
	}
}

// FirstAbove returns the index of the first value above limit, or len(values).
func FirstAbove(values []float32, limit float32) int {
	i := skipBelowWide(values, limit)
	for i < len(values) && !(values[i] > limit) {
		i++
	}
	return i
}

// Fetch reads a box of values into the cache: the given number of rows, stride
// apart. Its loads do not wait for each other, as those of real work on the
// rows would. The result means nothing.
//
//go:noinline
func Fetch(values []float32, stride, width, rows int) (noise uint32) {
	for ; rows > 0 && width > 0; rows, values = rows-1, values[min(stride, len(values)):] {
		row := values[:width]
		for i := 0; i < len(row); i += Block {
			noise |= math.Float32bits(row[i])
		}
		noise |= math.Float32bits(row[width-1])
	}
	return noise
}
