package table

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"
)

// cell is one checked value. Its field's kind says which member holds it.
type cell struct {
	null    bool
	float   float64
	integer int64 // 0 or 1 for Bool, and microseconds from 1970 for Time
	text    string
	items   []cell
}

// Row takes the values of a row, one call for each field in order.
type Row struct {
	fields []Field
	cells  []cell
	next   int
	err    error
}

func newRow(fields []Field) *Row { return &Row{fields: fields, cells: make([]cell, len(fields))} }

// take returns the next cell, emptied, and its kind. Past the last, the cell is
// a spare one, and end reports the fault.
func (r *Row) take() (*cell, Kind) {
	if r.next++; r.next > len(r.cells) {
		return &cell{}, -1
	}
	c := &r.cells[r.next-1]
	c.null, c.items = false, c.items[:0]
	return c, r.fields[r.next-1].Kind
}

func (r *Row) refuse(value any) {
	if r.err == nil && r.next <= len(r.fields) {
		r.err = fmt.Errorf("column %s cannot hold the %T %.100s", r.fields[r.next-1].Name, value, fmt.Sprint(value))
	}
}

// end checks the row and makes ready for another.
func (r *Row) end() error {
	err := r.err
	if r.next != len(r.fields) {
		err = fmt.Errorf("a row has %d values for %d columns", r.next, len(r.fields))
	}
	r.next, r.err = 0, nil
	return err
}

// Float gives a Float64 or Float32 column its value. NaN is NULL.
func (r *Row) Float(v float64) {
	if c, kind := r.take(); !c.setFloat(kind, v) {
		r.refuse(v)
	}
}

// Int gives an Int64 column its value.
func (r *Row) Int(v int64) {
	if c, kind := r.take(); !c.setInteger(kind, v) {
		r.refuse(v)
	}
}

// Text gives a Text column its value. Empty text is NULL.
func (r *Row) Text(v string) {
	if c, kind := r.take(); !c.setText(kind, v) {
		r.refuse(v)
	}
}

// Vector gives an array of floats its values. Nil is NULL.
func (r *Row) Vector(values []float32) {
	putArray(r, values, func(c *cell, kind Kind, v float32) bool { return c.setFloat(kind, float64(v)) })
}

// Value gives any column its value: a float, a signed integer, a string, a bool,
// a time.Time, or for an array a slice of one of those or of any. NULL is nil,
// NaN, empty text or the zero time.
func (r *Row) Value(value any) {
	switch v := value.(type) {
	case []float32:
		r.Vector(v)
	case []float64:
		putArray(r, v, (*cell).setFloat)
	case []string:
		putArray(r, v, (*cell).setText)
	case []int64:
		putArray(r, v, (*cell).setInteger)
	case []bool:
		putArray(r, v, func(c *cell, kind Kind, v bool) bool { return c.set(kind, v) })
	case []any:
		putArray(r, v, (*cell).set)
	default:
		if c, kind := r.take(); !c.set(kind, value) {
			r.refuse(value)
		}
	}
}

func putArray[T any](r *Row, values []T, set func(*cell, Kind, T) bool) {
	c, kind := r.take()
	if kind < 0 {
		return
	}
	width := r.fields[r.next-1].Width
	ok := kind.isArray() && (width == 0 || len(values) == 0 || len(values) == width)
	c.null = values == nil || width > 0 && len(values) == 0
	for i, v := range values {
		c.items = append(c.items, cell{})
		ok = ok && set(&c.items[i], kind.element(), v)
	}
	if !ok {
		r.refuse(values)
	}
}

func (c *cell) setFloat(kind Kind, v float64) bool {
	c.float, c.null = v, math.IsNaN(v)
	return kind == Float64 || kind == Float32
}

func (c *cell) setInteger(kind Kind, v int64) bool {
	c.integer = v
	return kind == Int64
}

func (c *cell) setText(kind Kind, v string) bool {
	if c.text, c.null = v, v == ""; !utf8.ValidString(v) {
		c.text = strings.ToValidUTF8(v, "\uFFFD")
	}
	return kind == Text
}

func (c *cell) set(kind Kind, value any) bool {
	switch v := value.(type) {
	case nil:
		c.null = true
		return true
	case float64:
		return c.setFloat(kind, v)
	case float32:
		return c.setFloat(kind, float64(v))
	case int64:
		return c.setInteger(kind, v)
	case int32:
		return c.setInteger(kind, int64(v))
	case int16:
		return c.setInteger(kind, int64(v))
	case int:
		return c.setInteger(kind, int64(v))
	case string:
		return c.setText(kind, v)
	case bool:
		if c.integer = 0; v {
			c.integer = 1
		}
		return kind == Bool
	case time.Time:
		c.integer, c.null = v.UnixMicro(), v.IsZero()
		return kind == Time
	}
	return false
}
