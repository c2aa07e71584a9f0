package codec

import (
	"encoding/binary"
	"errors"
)

// The instructions of an IRAF line list. Each word is a 3-bit instruction and a
// 12-bit argument n, which act on a current value that starts at 1.
const (
	plioZeros        = iota // write n zeros
	plioSet                 // the value is n plus 4096 times the next word
	plioRaise               // add n to the value
	plioLower               // subtract n
	plioRun                 // write the value n times
	plioZerosThenOne        // write n-1 zeros and the value
	plioRaiseWrite          // add n, and write the value
	plioLowerWrite          // subtract n, and write the value
)

// PLIO fills dst from a PLIO_1 tile: a line list of big-endian 16-bit words.
func PLIO(dst []int32, src []byte) error {
	words := len(src) / 2
	word := func(i int) int {
		if i >= words {
			return 0
		}
		return int(int16(binary.BigEndian.Uint16(src[2*i:])))
	}
	first, end := 3, word(2) // the header's older form
	if end <= 0 {
		first, end = word(1), word(3)+word(4)<<15
	}
	if first < 3 || end < first || end > words {
		return errors.New("a PLIO_1 line list has an impossible length")
	}
	clear(dst)
	value, at := int32(1), 0
	for i := first; i < end && at < len(dst); i++ {
		n, count := word(i)&0xfff, 0
		switch word(i) >> 12 {
		case plioZeros:
			at += n
		case plioSet:
			i++
			value = int32(word(i)<<12 + n)
		case plioRaise:
			value += int32(n)
		case plioLower:
			value -= int32(n)
		case plioRun:
			count = n
		case plioZerosThenOne:
			count = min(n, 1)
			at += n - count
		case plioRaiseWrite:
			value, count = value+int32(n), 1
		case plioLowerWrite:
			value, count = value-int32(n), 1
		default:
			return errors.New("a PLIO_1 line list has an unknown instruction")
		}
		for ; count > 0 && at < len(dst); count, at = count-1, at+1 {
			dst[at] = value
		}
	}
	return nil
}
