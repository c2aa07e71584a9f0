package bzip2

import "nightshift/preprocess/fits/bitstream"

const (
	maxCodeBits = 20
	tableBits   = 10
	maxSymbols  = 258
	maxTables   = 6
)

// huffman decodes one canonical prefix code. An entry is symbol<<8 | length.
type huffman struct {
	// short holds the entry for each tableBits bits; 0 where the code is longer.
	short [1 << tableBits]uint32
	// The codes of length n, left-aligned in maxCodeBits, end before limit[n],
	// and their symbols start at sorted[first[n]].
	limit, first [maxCodeBits + 1]uint32
	sorted       [maxSymbols]uint16
}

// read reads the lengths of the code, each as steps from the one before.
func (h *huffman) read(in *bitstream.Reader, symbols int) error {
	var lengths [maxSymbols]uint32
	var counts [maxCodeBits + 1]uint32
	length := in.Read(5)
	for s := range symbols {
		for length >= 1 && length <= maxCodeBits && in.Read(1) != 0 {
			length += 1 - 2*in.Read(1)
		}
		if length < 1 || length > maxCodeBits {
			return errCorrupt
		}
		lengths[s] = length
		counts[length]++
	}
	for n := 1; n <= maxCodeBits; n++ {
		h.limit[n], h.first[n] = h.limit[n-1]+counts[n]<<(maxCodeBits-n), h.first[n-1]+counts[n-1]
	}
	if h.limit[maxCodeBits] > 1<<maxCodeBits {
		return errCorrupt
	}
	clear(h.short[:])
	next := h.first
	for s, n := range lengths[:symbols] {
		h.sorted[next[n]] = uint16(s)
		if n <= tableBits {
			entries := h.short[h.limit[n-1]>>(maxCodeBits-tableBits)+(next[n]-h.first[n])<<(tableBits-n):][:1<<(tableBits-n)]
			for i := range entries {
				entries[i] = uint32(s)<<8 | n
			}
		}
		next[n]++
	}
	return nil
}

// long returns the entry of a code of more than tableBits at the top of w, or 0 if there is none.
func (h *huffman) long(w uint64) uint32 {
	code := uint32(w >> (64 - maxCodeBits))
	for n := uint32(tableBits + 1); n <= maxCodeBits; n++ {
		if code < h.limit[n] {
			return uint32(h.sorted[h.first[n]+(code-h.limit[n-1])>>(maxCodeBits-n)])<<8 | n
		}
	}
	return 0
}

// groupSize is the number of symbols that share a code.
const groupSize = 50

// decodeGroup fills dst with symbols, and returns how many come before the
// block's end symbol, or -1 for bits that are no code.
func (h *huffman) decodeGroup(in *bitstream.Reader, dst *[groupSize]uint16, end uint32) int {
	// A window holds five short codes, and a long one takes a window of its own.
	for i := 0; i < groupSize; {
		w, used := in.Window(), uint32(0)
		stop := min(i+bitstream.WindowBits/tableBits, groupSize)
		for ; i < stop; i++ {
			entry := h.short[w>>(64-tableBits)]
			if entry == 0 {
				in.Pos += uint(used)
				if entry = h.long(in.Window()); entry == 0 {
					return -1
				}
				used, stop = 0, i
			}
			w, used = w<<(entry&63), used+entry&63
			if entry>>8 == end {
				in.Pos += uint(used)
				return i
			}
			dst[i] = uint16(entry >> 8)
		}
		in.Pos += uint(used)
	}
	return groupSize
}
