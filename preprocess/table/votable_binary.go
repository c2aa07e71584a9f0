package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
)

// voBytes is the size of one value of each datatype. Bits are packed.
var voBytes = map[string]int{
	"boolean": 1, "bit": 0, "unsignedByte": 1, "short": 2, "int": 4, "long": 8, "char": 1, "unicodeChar": 2,
	"float": 4, "double": 8, "floatComplex": 8, "doubleComplex": 16,
}

// voStream is the rows of a BINARY or BINARY2 element, big-endian.
type voStream struct {
	data   []byte
	fields []voField
	sizes  []int
	// flagBytes is the length of the null flags that start each row of BINARY2.
	flagBytes int
	// starts holds each row's offset. offsets holds each cell's within its row,
	// as far as the first of variable length.
	starts  []uint32
	offsets []int
}

func parseVOBinary(data []byte, fields []voField, hasFlags bool) (*Table, error) {
	s := &voStream{data: data, fields: fields}
	if hasFlags {
		s.flagBytes = (len(fields) + 7) / 8
	}
	for _, f := range fields {
		if f.count == 0 {
			return nil, fmt.Errorf("column %s has an arraysize of zero", f.Name)
		}
		s.sizes = append(s.sizes, voBytes[f.Type])
	}
	s.offsets = []int{s.flagBytes}
	for i := 0; i < len(fields)-1 && !fields[i].variable; i++ {
		_, next := s.span(s.offsets[i], i)
		s.offsets = append(s.offsets, next)
	}
	for pos := 0; pos < len(data); {
		s.starts = append(s.starts, uint32(pos))
		if _, pos = s.locate(len(s.starts)-1, len(fields)-1); pos > len(data) {
			return nil, fmt.Errorf("its data ends inside %s", byRow(len(s.starts)-1))
		}
		if len(s.starts) > MaxRows {
			return nil, checkSize(len(s.starts), 1)
		}
	}
	t := &Table{Rows: len(s.starts)}
	for i := range fields {
		t.Columns = append(t.Columns, s.column(i))
	}
	return t, nil
}

// span returns the bounds of the values of a column's cell at pos. They lie
// past the data if it is cut short.
func (s *voStream) span(pos, column int) (from, to int) {
	f := &s.fields[column]
	count := f.count
	if f.variable {
		if pos += 4; pos > len(s.data) {
			return pos, pos
		}
		count = int(binary.BigEndian.Uint32(s.data[pos-4:]))
	}
	if s.sizes[column] == 0 {
		return pos, pos + (count+7)/8
	}
	return pos, pos + count*s.sizes[column]
}

func (s *voStream) locate(row, column int) (from, to int) {
	known := min(column, len(s.offsets)-1)
	to = int(s.starts[row]) + s.offsets[known]
	for i := known; i <= column; i++ {
		from, to = s.span(to, i)
	}
	return from, to
}

// cell returns a cell's bytes, or none if it is flagged as null.
func (s *voStream) cell(row, column int) []byte {
	if s.flagBytes > 0 && s.data[int(s.starts[row])+column/8]&(0x80>>(column%8)) != 0 {
		return nil
	}
	from, to := s.locate(row, column)
	return s.data[from:to]
}

func (s *voStream) column(column int) *Column {
	f := s.fields[column]
	if f.isText() {
		return stringColumn(f.Name, f.Unit, func() ([]string, error) { return s.strings(column), nil })
	}
	width := f.count
	for row := 0; f.variable && s.sizes[column] > 0 && row < len(s.starts); row++ {
		if cell := s.cell(row, column); len(cell) > 0 {
			width = len(cell) / s.sizes[column]
			break
		}
	}
	return numberColumn(f.Name, f.Unit, width, func(bool) (numbers, error) { return s.numbers(column, width) })
}

func (s *voStream) strings(column int) []string {
	cells := make([]string, len(s.starts))
	for row := range cells {
		cell := s.cell(row, column)
		text := string(cell)
		if s.sizes[column] == 2 {
			units := make([]uint16, len(cell)/2)
			for i := range units {
				units[i] = binary.BigEndian.Uint16(cell[2*i:])
			}
			text = string(utf16.Decode(units))
		}
		text, _, _ = strings.Cut(text, "\x00")
		cells[row] = strings.TrimSpace(text)
	}
	return cells
}

func (s *voStream) numbers(column, width int) (numbers, error) {
	f, size := s.fields[column], s.sizes[column]
	n := numbers{single: f.Type == "float"}
	if size == 0 || strings.HasSuffix(f.Type, "Complex") {
		return n, fmt.Errorf("its datatype, %s, is not read as numbers", f.Type)
	}
	if err := checkSize(len(s.starts), width); err != nil {
		return n, err
	}
	null, err := strconv.ParseInt(f.Values.Null, 10, 64)
	hasNull := err == nil
	for row := range s.starts {
		cell := s.cell(row, column)
		if len(cell) > 0 && len(cell) != width*size {
			return n, fmt.Errorf("%s has %d values where the column has %d", byRow(row), len(cell)/size, width)
		}
		for i := range width {
			var word uint64
			missing := len(cell) == 0
			if !missing {
				for _, b := range cell[i*size:][:size] {
					word = word<<8 | uint64(b)
				}
			}
			integer := int64(word)
			switch f.Type {
			case "float", "double":
				v := math.Float64frombits(word)
				if missing {
					v = math.NaN()
				} else if n.single {
					v = float64(math.Float32frombits(uint32(word)))
				}
				n.floats = append(n.floats, v)
				continue
			case "boolean":
				truth, err := strconv.ParseBool(string(rune(word)))
				if integer, missing = 0, err != nil; truth {
					integer = 1
				}
			case "short":
				integer = int64(int16(word))
			case "int":
				integer = int64(int32(word))
			}
			n.integers, n.null = append(n.integers, integer), append(n.null, missing || hasNull && integer == null)
		}
	}
	return n, nil
}
