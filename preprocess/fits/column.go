package fits

import (
	"bytes"
	"fmt"
	"math"
	"strings"
)

// IsNumeric reports whether the column holds real numbers or integers.
func (c *Column) IsNumeric() bool { return typeBitpix[c.Type] != 0 }

// IsInteger reports whether the values are whole once TSCAL and TZERO are applied.
func (c *Column) IsInteger() bool {
	zero := c.scaling.zero
	return typeBitpix[c.Type] > 0 && c.scaling.scale == 1 && (zero == math.Trunc(zero) && math.Abs(zero) <= 1<<53 || c.IsUint64())
}

// IsUint64 reports whether the values are unsigned 64-bit integers.
func (c *Column) IsUint64() bool {
	return c.Type == Int64 && c.scaling.scale == 1 && c.scaling.zero == 1<<63
}

func (c *Column) errorf(format string, args ...any) error {
	return fmt.Errorf("column %q: %s", c.Name, fmt.Sprintf(format, args...))
}

// cells passes each row's bytes of the column to use.
func (c *Column) cells(use func(row int, cell []byte) error) error {
	t := c.table
	return t.hdu.data.chunks(0, t.Rows, t.width, func(row int, b []byte) error {
		for ; len(b) > 0; b, row = b[t.width:], row+1 {
			if err := use(row, b[c.offset:][:c.width]); err != nil {
				return err
			}
		}
		return nil
	})
}

// Float64s returns Rows x Repeat numbers, row by row, scaled, with NaN for null.
func (c *Column) Float64s() ([]float64, error) { return floats[float64](c) }

// Float32s is Float64s in half the memory.
func (c *Column) Float32s() ([]float32, error) { return floats[float32](c) }

func floats[T float32 | float64](c *Column) ([]T, error) {
	if !c.IsNumeric() || c.Variable {
		return nil, c.errorf("not numbers of fixed length")
	}
	t, bitpix := c.table, typeBitpix[c.Type]
	values := make([]T, t.Rows*c.Repeat)
	switch {
	case c.ascii:
		return values, c.cells(func(row int, cell []byte) error {
			switch v := c.asciiValue(cell).(type) {
			case nil:
				values[row] = noValue[T]()
			case int64:
				values[row] = physical[T](v, c.scaling)
			case float64:
				values[row] = T(c.scaling.zero + c.scaling.scale*v)
			default:
				return c.errorf("row %d holds %q, which is no number", row+1, v)
			}
			return nil
		})
	case c.width == t.width:
		return values, t.hdu.data.chunks(0, len(values), typeBytes[c.Type], func(at int, b []byte) error {
			decodeNumbers(values[at:at+len(b)/typeBytes[c.Type]], b, bitpix, c.scaling)
			return nil
		})
	}
	return values, c.cells(func(row int, cell []byte) error {
		decodeNumbers(values[row*c.Repeat:][:c.Repeat], cell, bitpix, c.scaling)
		return nil
	})
}

// asciiValue returns nil for a null cell, else an int64, a float64, or the text that is neither.
func (c *Column) asciiValue(cell []byte) any {
	text := strings.Trim(string(cell), " \x00")
	if text == "" || text == c.nullText || strings.EqualFold(text, "nan") {
		return nil
	}
	if v := parseNumber(text); v != nil {
		return v
	}
	return text
}

// Int64s returns Rows x Repeat integers exactly, where IsInteger holds. null is
// nil if no value is null. Where IsUint64 holds, convert each value to uint64.
func (c *Column) Int64s() (values []int64, null []bool, err error) {
	if !c.IsInteger() || c.Variable {
		return nil, nil, c.errorf("not integers of fixed length")
	}
	zero := int64(math.MinInt64)
	if !c.IsUint64() {
		zero = int64(c.scaling.zero)
	}
	values = make([]int64, c.table.Rows*c.Repeat)
	err = c.cells(func(row int, cell []byte) error {
		if c.ascii {
			switch v := c.asciiValue(cell).(type) {
			case nil:
				null = markNull(null, row, len(values))
			case int64:
				values[row] = v + zero
			default:
				return c.errorf("row %d holds %q, which is no 64-bit integer", row+1, cell)
			}
			return nil
		}
		for j := range c.Repeat {
			if v := storedInt(cell[j*typeBytes[c.Type]:], typeBitpix[c.Type]); c.scaling.hasNull && v == c.scaling.null {
				null = markNull(null, row*c.Repeat+j, len(values))
			} else {
				values[row*c.Repeat+j] = v + zero
			}
		}
		return nil
	})
	return values, null, err
}

func markNull(null []bool, i, n int) []bool {
	null = resize(null, n)
	null[i] = true
	return null
}

// Bools returns the Rows x Repeat values of a Bool or Bit column. null is nil if no value is null.
func (c *Column) Bools() (values, null []bool, err error) {
	if c.Type != Bool && c.Type != Bit || c.Variable {
		return nil, nil, c.errorf("not logical values of fixed length")
	}
	values = make([]bool, c.table.Rows*c.Repeat)
	err = c.cells(func(row int, cell []byte) error {
		for j := range c.Repeat {
			switch i := row*c.Repeat + j; {
			case c.Type == Bit:
				values[i] = cell[j/8]&(0x80>>(j%8)) != 0
			case cell[j] == 'T' || cell[j] == 'F':
				values[i] = cell[j] == 'T'
			default:
				null = markNull(null, i, len(values))
			}
		}
		return nil
	})
	return values, null, err
}

// Strings returns one string a row, up to its first NUL and without trailing blanks.
func (c *Column) Strings() ([]string, error) {
	if c.Type != Text {
		return nil, c.errorf("not text")
	}
	values := make([]string, c.table.Rows)
	// Rows may share heap bytes, and so claim far more than the file holds.
	budget := 16 * c.table.hdu.data.size
	return values, c.cells(func(row int, cell []byte) (err error) {
		if c.Variable {
			if cell, err = c.array(cell); err != nil {
				return err
			}
			if budget -= int64(len(cell)); budget < 0 {
				return c.errorf("its strings overlap to more than 16 times the size of the table")
			}
		}
		cell, _, _ = bytes.Cut(cell, []byte{0})
		values[row] = string(bytes.TrimRight(cell, " "))
		return nil
	})
}

// Row returns one row's numbers from a binary table, of fixed or variable length.
func (c *Column) Row(row int) ([]float64, error) {
	if !c.IsNumeric() || c.ascii {
		return nil, c.errorf("not numbers in a binary table")
	}
	b, err := c.rowBytes(row)
	if err != nil {
		return nil, err
	}
	values := make([]float64, len(b)/typeBytes[c.Type])
	decodeNumbers(values, b, typeBitpix[c.Type], c.scaling)
	return values, nil
}

// rowBytes returns one row's stored values.
func (c *Column) rowBytes(row int) ([]byte, error) {
	t := c.table
	if row < 0 || row >= t.Rows {
		return nil, c.errorf("no row %d among %d", row, t.Rows)
	}
	cell, err := t.hdu.data.read(int64(row*t.width+c.offset), int64(c.width), nil)
	if err != nil || !c.Variable {
		return cell, err
	}
	return c.array(cell)
}

// array returns the heap bytes that a descriptor points to.
func (c *Column) array(descriptor []byte) ([]byte, error) {
	count, offset := storedInt(descriptor, 32)&math.MaxUint32, storedInt(descriptor[4:], 32)&math.MaxUint32
	if len(descriptor) == 16 {
		count, offset = storedInt(descriptor, 64), storedInt(descriptor[8:], 64)
	}
	if count == 0 {
		return nil, nil
	}
	t := c.table
	room := t.hdu.data.size - t.heap
	if t.heap < 0 || count < 0 || count > maxCount || offset < 0 || offset > room || int64(c.Type.bytes(int(count))) > room-offset {
		return nil, c.errorf("an array of %d values at byte %d lies outside the heap", count, offset)
	}
	return t.hdu.data.read(t.heap+offset, int64(c.Type.bytes(int(count))), nil)
}
