package fits

import (
	"encoding/binary"
	"math"

	"nightshift/preprocess/lanes"
)

// number is a type that stored values are read into.
type number interface {
	float32 | float64 | int64 | int32
}

// scaling turns a stored value into the physical one: zero + scale*stored.
// A stored integer equal to null, if hasNull, has no value.
type scaling struct {
	zero, scale float64
	null        int64
	hasNull     bool
}

func readScaling(h *Header, zeroKey, scaleKey, nullKey string) (scaling, error) {
	for _, key := range []string{zeroKey, scaleKey} {
		if _, ok := h.Float(key); !ok && h.Has(key) {
			return scaling{}, badCard(h, key, "a number")
		}
	}
	s := scaling{zero: h.FloatOr(zeroKey, 0), scale: h.FloatOr(scaleKey, 1)}
	s.null, s.hasNull = h.Int(nullKey)
	return s, nil
}

func (s scaling) identity() bool { return s.zero == 0 && s.scale == 1 }

// noValue is what stands for an undefined value: NaN, or all bits set in an integer.
func noValue[T number]() T {
	if T(1)/2 == 0 {
		return -1
	}
	return T(math.NaN())
}

// physical returns the value of a stored integer.
func physical[T number](v int64, s scaling) T {
	if s.hasNull && v == s.null {
		return noValue[T]()
	}
	x := s.zero + s.scale*float64(v)
	if T(1)/2 == 0 {
		return T(int64(x)) // keeps the low bits of an unsigned mask
	}
	return T(x)
}

// storedInt reads an integer of 8 (unsigned), 16, 32 or 64 bits.
func storedInt(b []byte, bitpix int) int64 {
	switch bitpix {
	case 8:
		return int64(b[0])
	case 16:
		return int64(int16(binary.BigEndian.Uint16(b)))
	case 32:
		return int64(int32(binary.BigEndian.Uint32(b)))
	}
	return int64(binary.BigEndian.Uint64(b))
}

// decodeNumbers fills dst from big-endian values of the given BITPIX.
func decodeNumbers[T number](dst []T, b []byte, bitpix int, s scaling) {
	if bitpix == 16 && !s.hasNull && T(1)/2 != 0 { // what cameras write
		for i := range dst {
			dst[i] = T(s.zero + s.scale*float64(int16(binary.BigEndian.Uint16(b[2*i:]))))
		}
		return
	}
	if bitpix > 0 {
		for i := range dst {
			dst[i] = physical[T](storedInt(b[i*(bitpix>>3):], bitpix), s)
		}
		return
	}
	if bitpix == -32 {
		decodeFloat32(dst, b)
	} else {
		for i := range dst {
			dst[i] = T(math.Float64frombits(binary.BigEndian.Uint64(b[8*i:])))
		}
	}
	rescale(dst, s)
}

func decodeFloat32[T number](dst []T, b []byte) {
	if same, ok := any(dst).([]float32); ok {
		lanes.FromBigEndian(same, b)
		return
	}
	for i := range dst {
		dst[i] = T(math.Float32frombits(binary.BigEndian.Uint32(b[4*i:])))
	}
}

func rescale[T number](values []T, s scaling) {
	if s.identity() {
		return
	}
	for i, v := range values {
		values[i] = T(s.zero + s.scale*float64(v))
	}
}
