package lanes

import (
	"encoding/binary"
	"math"
)

// FromBigEndian fills dst from IEEE values that are stored most significant byte first.
func FromBigEndian(dst []float32, src []byte) {
	for i := fromBigEndianWide(dst, src); i < len(dst); i++ {
		dst[i] = math.Float32frombits(binary.BigEndian.Uint32(src[4*i:]))
	}
}

// FirstBeyond returns the index of the first value whose size is limit or more,
// or len(values). It passes over NaN.
func FirstBeyond(values []float32, limit float32) int {
	i := skipWithinWide(values, limit)
	for i < len(values) && !(values[i] >= limit || values[i] <= -limit) {
		i++
	}
	return i
}

// Dequantize sets dst[i] = zero + scale·(values[i] - dither[i] + 0.5), with each
// step rounded to double precision.
func Dequantize(dst []float32, values []int32, dither []float32, scale, zero float64) {
	for i := dequantizeWide(dst, values, dither, scale, zero); i < len(dst); i++ {
		dst[i] = float32(float64((float64(values[i])-float64(dither[i])+0.5)*scale) + zero)
	}
}
