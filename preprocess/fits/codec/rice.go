package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"sync"

	"nightshift/preprocess/fits/bitstream"
)

// Rice fills dst from a RICE_1 tile of integers of 1 (unsigned), 2 or 4 bytes.
//
// The tile holds its first value, then blocks of differences from the value
// before, each folded so that 0, -1, 1, -2 become 0, 1, 2, 3. A block starts with
// a code: 0 for no differences, the largest for verbatim ones, and else k+1, where
// each difference d is d>>k zeros, a one, and its k low bits.
func Rice(dst []int32, src []byte, bytesPerValue, blockSize int) error {
	var codeBits, verbatim uint32
	switch bytesPerValue {
	case 1:
		codeBits, verbatim = 3, 7
	case 2:
		codeBits, verbatim = 4, 15
	case 4:
		codeBits, verbatim = 5, 26
	default:
		return fmt.Errorf("RICE_1 with BYTEPIX = %d is not supported", bytesPerValue)
	}
	if blockSize < 1 {
		return fmt.Errorf("RICE_1 needs a positive BLOCKSIZE, not %d", blockSize)
	}
	r, valueBits := bitstream.Reader{Src: src}, uint(8*bytesPerValue)
	last := int32(r.Read(valueBits))
	for rest := dst; len(rest) > 0 && !r.Overrun(); {
		block := rest[:min(blockSize, len(rest))]
		rest = rest[len(block):]
		switch code := r.Read(uint(codeBits)); {
		case code == 0:
			for i := range block {
				block[i] = last
			}
		case code == verbatim:
			for i := range block {
				last += unfold(r.Read(valueBits))
				block[i] = last
			}
		case code < verbatim:
			last = riceBlock(&r, block, uint(code-1), last)
		default:
			return errors.New("a RICE_1 block has an impossible code")
		}
	}
	if r.Overrun() {
		return errShort
	}
	// Differences wrap around at the width of the values.
	switch bytesPerValue {
	case 1:
		for i, v := range dst {
			dst[i] = int32(uint8(v))
		}
	case 2:
		for i, v := range dst {
			dst[i] = int32(int16(v))
		}
	}
	return nil
}

func unfold(d uint32) int32 { return int32(d>>1) ^ -int32(d&1) }

// riceBlock decodes one block and returns its last value.
func riceBlock(r *bitstream.Reader, block []int32, k uint, last int32) int32 {
	if k > maxPairedK {
		return riceValues(r, block, k, last)
	}
	table := &pairTables()[k]
	for {
		var done int
		if done, r.Pos, last = riceEights(block, r.Src, r.Pos, table, last); done == len(block) {
			return last
		}
		end := min(done+8, len(block))
		last, block = riceValues(r, block[done:end], k, last), block[end:]
	}
}

// riceValues decodes codes of any length.
func riceValues(r *bitstream.Reader, block []int32, k uint, last int32) int32 {
	for len(block) > 0 {
		if k <= 11 {
			var done int
			done, r.Pos, last = riceFours(block, r.Src, r.Pos, k, last)
			if block = block[done:]; len(block) == 0 {
				break
			}
		}
		var high uint32
		for !r.Overrun() {
			zeros := min(bits.LeadingZeros64(r.Window()), bitstream.WindowBits)
			high += uint32(zeros)
			if r.Pos += uint(zeros); zeros < bitstream.WindowBits {
				break
			}
		}
		r.Pos++
		last += unfold(high<<k | r.Read(k))
		block[0], block = last, block[1:]
	}
	return last
}

// The codes of sky noise, as fpack quantizes it, are short enough to look up two at a time.
const (
	pairBits   = 13
	maxPairedK = 4
)

// pairTable holds, for the next bits of a stream, two differences of 6 bits each
// above the 4 of their codes' length, or 0 if two codes do not fit.
type pairTable [1 << pairBits]int16

var pairTables = sync.OnceValue(func() *[maxPairedK + 1]pairTable {
	var tables [maxPairedK + 1]pairTable
	for k := range tables {
		for i := range tables[k] {
			w, n0, d0 := riceCode(uint64(i)<<(64-pairBits), uint(k))
			if _, n1, d1 := riceCode(w, uint(k)); n0+n1 <= pairBits {
				tables[k][i] = int16(d0<<10 | d1&63<<4 | int32(n0+n1))
			}
		}
	}
	return &tables
})

// riceEights decodes eight values from each load of a word, for as long as the table has them.
func riceEights(block []int32, src []byte, pos uint, table *pairTable, last int32) (int, uint, int32) {
	done := 0
	for ; done+8 <= len(block) && pos>>3+8 <= uint(len(src)); done += 8 {
		w := binary.BigEndian.Uint64(src[pos>>3:pos>>3+8]) << (pos & 7)
		a := int32(table[w>>(64-pairBits)])
		w <<= a & 15
		b := int32(table[w>>(64-pairBits)])
		w <<= b & 15
		c := int32(table[w>>(64-pairBits)])
		w <<= c & 15
		d := int32(table[w>>(64-pairBits)])
		if d == 0 { // a miss does not move, so the last one misses too
			break
		}
		pos += uint(a&15 + b&15 + c&15 + d&15)
		out := (*[8]int32)(block[done:])
		last = putPair(out[0:2], a, last)
		last = putPair(out[2:4], b, last)
		last = putPair(out[4:6], c, last)
		last = putPair(out[6:8], d, last)
	}
	return done, pos, last
}

func putPair(out []int32, entry, last int32) int32 {
	last += entry >> 10
	out[0] = last
	last += entry << 22 >> 26
	out[1] = last
	return last
}

// riceFours decodes four values from each load of a word, for as long as four fit in one.
func riceFours(block []int32, src []byte, pos, k uint, last int32) (int, uint, int32) {
	done := 0
	for ; done+4 <= len(block) && pos>>3+8 <= uint(len(src)); done += 4 {
		w := binary.BigEndian.Uint64(src[pos>>3:]) << (pos & 7)
		w, n0, d0 := riceCode(w, k)
		w, n1, d1 := riceCode(w, k)
		w, n2, d2 := riceCode(w, k)
		_, n3, d3 := riceCode(w, k)
		used := n0 + n1 + n2 + n3
		if used > bitstream.WindowBits {
			break
		}
		pos += used
		out := block[done : done+4 : done+4]
		out[0] = last + d0
		out[1] = out[0] + d1
		out[2] = out[1] + d2
		last = out[2] + d3
		out[3] = last
	}
	return done, pos, last
}

// riceCode takes one code from the top of w, and returns the rest, its length and its difference.
func riceCode(w uint64, k uint) (uint64, uint, int32) {
	zeros := uint(bits.LeadingZeros64(w | 1))
	n := zeros + k + 1
	// Read as a number, the code is 1<<k plus the low bits.
	d := uint32(w>>(-n&63)) + uint32(zeros-1)<<(k&31)
	return w << (n & 63), n, unfold(d)
}
