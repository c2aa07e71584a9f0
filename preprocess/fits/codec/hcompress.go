package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"nightshift/preprocess/fits/bitstream"
)

// HCompress fills dst from an HCOMPRESS_1 tile (White 1992): an H-transform whose
// coefficients were divided by a scale and coded, one bit plane at a time, as quadtrees.
func HCompress(dst []int32, src []byte, smooth bool) error {
	const headerBytes = 25
	if len(src) < headerBytes || src[0] != 0xdd || src[1] != 0x99 {
		return errors.New("an HCOMPRESS_1 tile lacks its header")
	}
	number := func(at int) int { return int(int32(binary.BigEndian.Uint32(src[at:]))) }
	rows, columns, scale := number(2), number(6), int64(max(1, number(10)))
	if rows < 1 || rows*columns != len(dst) {
		return fmt.Errorf("an HCOMPRESS_1 tile of %d pixels claims %d x %d", len(dst), columns, rows)
	}
	a := grid{make([]int64, len(dst)), rows, columns, columns}
	r := &bitstream.Reader{Src: src[headerBytes:]}
	top, left := (rows+1)/2, (columns+1)/2
	// The quadrants hold sums, the two gradients, and the cross term.
	for _, q := range []struct{ row, column, rows, columns, planes int }{
		{0, 0, top, left, int(src[22])}, {0, left, top, columns / 2, int(src[23])},
		{top, 0, rows / 2, left, int(src[23])}, {top, left, rows / 2, columns / 2, int(src[24])},
	} {
		quadrant := grid{a.values[min(q.row*columns+q.column, len(dst)):], q.rows, q.columns, columns}
		if err := bitPlanes(r, quadrant, q.planes); err != nil {
			return err
		}
	}
	if r.Read(4) != 0 {
		return errors.New("an HCOMPRESS_1 tile does not end where its bit planes do")
	}
	r.Align()
	for i, v := range a.values {
		if v != 0 && r.Read(1) != 0 {
			v = -v
		}
		a.values[i] = v * scale
	}
	if r.Overrun() {
		return errShort
	}
	a.values[0] = int64(binary.BigEndian.Uint64(src[14:])) * scale
	var slack int64
	if smooth {
		slack = scale / 2
	}
	a.invertTransform(slack)
	for i, v := range a.values {
		dst[i] = int32(v)
	}
	return nil
}

// grid is a rectangle within a row-major array.
type grid struct {
	values                []int64
	rows, columns, stride int
}

// levels returns how often the longer side can be halved, rounding up, before it is 1.
func (g grid) levels() int { return bits.Len(uint(max(g.rows, g.columns, 1) - 1)) }

// halved returns n halved k times, rounding up.
func halved(n, k int) int { return (n + 1<<k - 1) >> k }

// bitPlanes reads a quadrant's magnitudes. A plane is a 4-bit code for each 2x2
// block: written out, or as a quadtree in which only blocks that are not empty are refined.
func bitPlanes(r *bitstream.Reader, q grid, planes int) error {
	if planes > 62 {
		return fmt.Errorf("an HCOMPRESS_1 tile claims %d bit planes", planes)
	}
	size := max(1, halved(q.rows, 1)*halved(q.columns, 1))
	codes, finer := make([]byte, size), make([]byte, size)
	for plane := planes - 1; plane >= 0; plane-- {
		switch r.Read(4) {
		case 0:
			codes = codes[:halved(q.rows, 1)*halved(q.columns, 1)]
			for i := range codes {
				codes[i] = byte(r.Read(4))
			}
		case 15:
			codes = append(codes[:0], quadCode(r))
			for k := q.levels() - 1; k >= 1; k-- {
				rows, columns := halved(q.rows, k), halved(q.columns, k)
				finer = finer[:rows*columns]
				for i := rows - 1; i >= 0; i-- {
					for j := columns - 1; j >= 0; j-- {
						if finer[i*columns+j] = quadBit(codes, i, j, columns); finer[i*columns+j] != 0 {
							finer[i*columns+j] = quadCode(r)
						}
					}
				}
				codes, finer = finer, codes
			}
		default:
			return errors.New("an HCOMPRESS_1 bit plane has an unknown format")
		}
		if r.Overrun() {
			return errShort
		}
		for i := range q.rows {
			for j := range q.columns {
				q.values[i*q.stride+j] |= int64(quadBit(codes, i, j, q.columns)) << (plane & 63)
			}
		}
	}
	return nil
}

// quadBit returns the bit of row i and column j from the codes of its 2x2 blocks.
func quadBit(codes []byte, i, j, columns int) byte {
	return codes[(i>>1)*((columns+1)>>1)+j>>1] >> (3 - 2*(i&1) - j&1) & 1
}

// quadCodes maps the next six bits to a block's code and, times 16, the bits that it takes.
var quadCodes = func() (table [64]byte) {
	// The fixed prefix code is canonical: these are its values, by length from 3 bits.
	at := 0
	for i, values := range [][]byte{{1, 2, 4, 8}, {3, 5, 10, 12, 15}, {6, 7, 9, 11, 13}, {0, 14}} {
		for _, v := range values {
			for range 8 >> i {
				table[at] = byte(3+i)<<4 | v
				at++
			}
		}
	}
	return table
}()

func quadCode(r *bitstream.Reader) byte {
	entry := quadCodes[r.Window()>>58]
	r.Pos += uint(entry >> 4)
	return entry & 15
}
