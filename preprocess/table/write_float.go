package table

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// appendFloat writes the fewest digits that read back as v, in a float of so many bits.
func appendFloat(dst []byte, v float64, width int) []byte {
	size := math.Abs(v)
	// Catalogues hold few decimals, so rounding to these mostly gives the answer
	// at less than the cost of strconv. Below each limit, floats lie closer than
	// the last decimal, so that only one such number reads back as v.
	decimals, limit := 8, 1e6
	if width == 32 {
		size, decimals, limit = float64(float32(size)), 5, 128
		if size < 8 {
			decimals = 6
		}
	}
	if size >= 1e-4 && size < limit {
		scale := powersOfTen[decimals]
		n := int64(size*scale + 0.5)
		if back := float64(n) / scale; back == size || width == 32 && float32(back) == float32(size) {
			return appendFixed(dst, v < 0, uint64(n*int64(powersOfTen[8-decimals])))
		}
	}
	if size == 0 || size >= 1e-4 && size < 1e15 {
		return strconv.AppendFloat(dst, v, 'f', -1, width)
	}
	return strconv.AppendFloat(dst, v, 'e', -1, width)
}

// appendFixed writes n/10^8, for n below 10^16, with no zeros at the end.
func appendFixed(dst []byte, negative bool, n uint64) []byte {
	const zeros = 0x3030303030303030
	if negative {
		dst = append(dst, '-')
	}
	whole, fraction := eightDigits(n/1e8), eightDigits(n%1e8)
	leading := min(bits.TrailingZeros64(whole)/8, 7)
	dst = binary.LittleEndian.AppendUint64(dst, (whole|zeros)>>(8*leading))
	if dst = dst[:len(dst)-leading]; fraction == 0 {
		return dst
	}
	dst = binary.LittleEndian.AppendUint64(append(dst, '.'), fraction|zeros)
	return dst[:len(dst)-bits.LeadingZeros64(fraction)/8]
}

// eightDigits returns the digits of n, the first in the lowest byte. It divides
// by 100, and then by 10, in all parts of the word at once.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x7f_0000007f
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (pairs-10*tens)<<8
}
