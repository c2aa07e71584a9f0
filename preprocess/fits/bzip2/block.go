package bzip2

import (
	"encoding/binary"
	"errors"

	"nightshift/preprocess/fits/bitstream"
)

// rowCapacity is a power of two above the 900,000 bytes of the largest block.
const rowCapacity = 1 << 20

// workspace is the memory that decoding a block needs.
type workspace struct {
	tables    [maxTables]huffman
	selectors []byte
	column    column
	walker    walker
	reversed  [4096]byte
}

// column builds the last column of a block's sorted rotations from its symbols.
type column struct {
	// rows holds for each row its byte and, above it, how many equal bytes came before.
	rows [rowCapacity + 8]uint32
	// next holds for each byte the entry of the next row that has it.
	next [256]uint32
	// order is the move-to-front list.
	order  [256]byte
	length uint
	// weight is what the next digit of a run counts.
	weight uint
}

// decodeBlock returns a block's text, with runs still coded.
func (w *workspace) decodeBlock(in *bitstream.Reader, maxBlock int) ([]byte, error) {
	if in.Read(1) != 0 {
		return nil, errors.New("bzip2: randomized blocks, which bzip2 has not written since 0.9.5, are not supported")
	}
	origin := in.Read(24)
	used := w.column.start(in)
	if err := w.readTables(in, used+2); err != nil {
		return nil, err
	}
	var symbols [groupSize]uint16
	for _, table := range w.selectors {
		n := w.tables[table].decodeGroup(in, &symbols, uint32(used+1))
		if n < 0 || in.Overrun() || !w.column.add(symbols[:n], uint(maxBlock)) {
			break
		}
		if n < groupSize && uint(origin) < w.column.length {
			return w.walker.invert(&w.column, origin), nil
		} else if n < groupSize {
			break
		}
	}
	return nil, errCorrupt
}

// start reads which bytes the block uses, and returns how many.
func (c *column) start(in *bitstream.Reader) (used int) {
	ranges := in.Read(16)
	for b := range 256 {
		if ranges&(0x8000>>(b/16)) != 0 && in.Read(1) != 0 {
			c.order[used] = byte(b)
			used++
		}
		c.next[b] = uint32(b)
	}
	c.length, c.weight = 0, 1
	return used
}

// readTables reads the prefix codes, and which of them each group of symbols uses.
func (w *workspace) readTables(in *bitstream.Reader, symbols int) error {
	tables, groups := int(in.Read(3)), int(in.Read(15))
	if symbols == 2 || tables < 2 || tables > maxTables {
		return errCorrupt
	}
	order := [maxTables]byte{0, 1, 2, 3, 4, 5}
	w.selectors = w.selectors[:0]
	for range groups {
		i := 0
		for in.Read(1) != 0 {
			if i++; i == tables {
				return errCorrupt
			}
			order[0], order[i] = order[i], order[0]
		}
		w.selectors = append(w.selectors, order[0])
	}
	for i := range tables {
		if err := w.tables[i].read(in, symbols); err != nil {
			return err
		}
	}
	return nil
}

// moveMasks[i] selects the first i+1 of 16 bytes, as two words.
var moveMasks = func() (masks [16][2]uint64) {
	for i := range masks {
		masks[i] = [2]uint64{1<<(8*(i+1)) - 1, 1<<(8*max(i-7, 0)) - 1}
	}
	return masks
}()

// add appends the rows that the symbols stand for, and reports whether they fit in limit.
//
// Symbols 0 and 1 are the digits 1 and 2 of a run of the front byte, least
// first; symbol s brings byte s-1 of the list to the front, once. Which comes
// next cannot be predicted, so both take one path: a digit moves byte 0, and
// every symbol writes four rows, of which later ones overwrite the excess.
func (c *column) add(symbols []uint16, limit uint) bool {
	length, weight := c.length, c.weight
	low, high := binary.LittleEndian.Uint64(c.order[:]), binary.LittleEndian.Uint64(c.order[8:])
	for _, symbol := range symbols {
		s := uint(symbol)
		digit := uint(int(s-2) >> 63) // all ones for a digit
		index := (s - 1) &^ digit
		count := 1 + (weight+weight&-s-1)&digit
		weight = 1 + (2*weight-1)&digit

		binary.LittleEndian.PutUint64(c.order[:], low)
		binary.LittleEndian.PutUint64(c.order[8:], high)
		front := c.order[byte(index)]
		if index >= 16 {
			copy(c.order[16:index+1], c.order[15:])
			index = 15
		}
		masks := &moveMasks[index&15]
		high ^= (high ^ (high<<8 | low>>56)) & masks[1]
		low ^= (low ^ (low<<8 | uint64(front))) & masks[0]

		if length+count > limit {
			return false
		}
		entry := c.next[front]
		c.next[front] = entry + uint32(count)<<8
		rows := c.rows[length&(rowCapacity-1):]
		rows[0], rows[1], rows[2], rows[3] = entry, entry+1<<8, entry+2<<8, entry+3<<8
		for i := uint(4); i < count; i += 4 {
			entry += 4 << 8
			more := c.rows[(length+i)&(rowCapacity-1):]
			more[0], more[1], more[2], more[3] = entry, entry+1<<8, entry+2<<8, entry+3<<8
		}
		length += count
	}
	binary.LittleEndian.PutUint64(c.order[:], low)
	binary.LittleEndian.PutUint64(c.order[8:], high)
	c.length, c.weight = length, weight
	return true
}
