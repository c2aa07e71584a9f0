package table

import (
	"math"
	"strconv"
)

// appendFloat writes the fewest digits that read back as v, in a float of so many bits.
func appendFloat(dst []byte, v float64, bits int) []byte {
	size := math.Abs(v)
	if bits == 32 {
		size = float64(float32(size))
	}
	// Catalogues hold few decimals, so rounding to these mostly gives the answer
	// at less than the cost of strconv. Below each limit, floats lie closer than
	// the last decimal, so that only one such number reads back as v.
	decimals, limit := 10, 1e4
	if bits == 32 {
		decimals, limit = 5, 128
		if size < 8 {
			decimals = 6
		}
	}
	if size >= 1e-4 && size < limit {
		scale := powersOfTen[decimals]
		n := int64(size*scale + 0.5)
		if back := float64(n) / scale; back == size || bits == 32 && float32(back) == float32(size) {
			return appendFixed(dst, v < 0, uint64(n), decimals)
		}
	}
	if size == 0 || size >= 1e-4 && size < 1e15 {
		return strconv.AppendFloat(dst, v, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, v, 'e', -1, bits)
}

// appendFixed writes n over 10 to the power of decimals, with no zeros at the end.
func appendFixed(dst []byte, negative bool, n uint64, decimals int) []byte {
	for ; decimals > 0 && n%10 == 0; decimals-- {
		n /= 10
	}
	var text [24]byte
	at := len(text)
	for place := 0; n > 0 || place <= decimals; place++ {
		if place == decimals && place > 0 {
			at--
			text[at] = '.'
		}
		at--
		text[at], n = byte('0'+n%10), n/10
	}
	if negative {
		dst = append(dst, '-')
	}
	return append(dst, text[at:]...)
}
