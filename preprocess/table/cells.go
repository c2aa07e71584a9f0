package table

import (
	"bytes"
	"fmt"
	"math"
	"strings"
)

// textCells is a column whose cells are still text.
type textCells struct {
	rows int
	// raw returns a row's cell, with any padding and quotes.
	raw func(row int) []byte
	// where names a row for the user.
	where func(row int) string
	// clean strips a raw cell.
	clean        func([]byte) []byte
	decimalComma bool
}

func byRow(row int) string { return fmt.Sprintf("row %d", row+1) }

func (c textCells) column(name, unit string, width int) *Column {
	floats := c.scalars
	if width != 1 {
		floats = func() ([]float64, error) { return c.vectors(width) }
	}
	return &Column{Name: name, Unit: unit, Width: width, floats: floats, strings: c.strings}
}

// first returns the first cell that is not null, or nil.
func (c textCells) first() []byte {
	for row := range c.rows {
		if cell := c.clean(c.raw(row)); !isNull(cell) {
			return cell
		}
	}
	return nil
}

func (c textCells) scalars() ([]float64, error) {
	values := make([]float64, c.rows)
	return values, inParts(c.rows, func(from, to int) (err error) {
		for row := from; row < to; row++ {
			raw := c.raw(row)
			v, ok := shortDecimal(raw)
			if !ok || c.decimalComma {
				if v, err = parseNumber(c.clean(raw), c.decimalComma); err != nil {
					return fmt.Errorf("%s: %.40q %w", c.where(row), c.clean(raw), err)
				}
			}
			values[row] = v
		}
		return nil
	})
}

// vectorItems splits "[1, 2]", "(1, 2)", "{1,2}" or "1 2".
func vectorItems(cell []byte) [][]byte {
	return bytes.FieldsFunc(cell, func(r rune) bool { return r <= ' ' || strings.ContainsRune("[](){},", r) })
}

func (c textCells) vectors(width int) ([]float64, error) {
	if err := checkSize(c.rows, width); err != nil {
		return nil, err
	}
	var values []float64
	for row := range c.rows {
		cell := c.clean(c.raw(row))
		if isNull(cell) {
			for range width {
				values = append(values, math.NaN())
			}
			continue
		}
		items := vectorItems(cell)
		if len(items) != width {
			return nil, fmt.Errorf("%s has %d values where the column has %d", c.where(row), len(items), width)
		}
		for _, item := range items {
			v, err := parseNumber(item, false)
			if err != nil {
				return nil, fmt.Errorf("%s: %.40q %w", c.where(row), item, err)
			}
			values = append(values, v)
		}
	}
	return values, nil
}

func (c textCells) strings() ([]string, error) {
	values := make([]string, c.rows)
	return values, inParts(c.rows, func(from, to int) error {
		// Cells share blocks of memory, which saves an allocation for each.
		const blockBytes = 16 << 10
		var block strings.Builder
		for row := from; row < to; row++ {
			if cell := c.clean(c.raw(row)); !isNull(cell) {
				if block.Len()+len(cell) > block.Cap() {
					block.Reset()
					block.Grow(max(blockBytes, len(cell)))
				}
				block.Write(cell)
				values[row] = block.String()[block.Len()-len(cell):]
			}
		}
		return nil
	})
}

// stringColumn is a column of text that a binary format has already split.
func stringColumn(name, unit string, read func() ([]string, error)) *Column {
	floats := func() ([]float64, error) {
		cells, err := read()
		if err != nil {
			return nil, err
		}
		raw := func(row int) []byte { return []byte(cells[row]) }
		return textCells{rows: len(cells), raw: raw, where: byRow, clean: bytes.TrimSpace}.scalars()
	}
	return &Column{Name: name, Unit: unit, Width: 1, floats: floats, strings: read}
}
