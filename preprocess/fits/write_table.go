package fits

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
)

// UnknownRows makes BeginTable leave the row count for Close to fill in. The
// Writer must then be on an io.WriterAt, such as a file, from its first byte.
const UnknownRows = -1

// TableWriter takes a binary table's values in order: row by row, column by
// column, and a vector's elements one after another. A value of the wrong type
// or size is reported by Err and by Close.
type TableWriter struct {
	w               *Writer
	fields          []Field
	start           int64 // of the header
	declared, rows  int
	column, element int // of the next value
}

// BeginTable starts a binary table, after an empty primary HDU if the file has none.
func (w *Writer) BeginTable(rows int, fields []Field, cards ...Card) (*TableWriter, error) {
	if _, ok := w.w.(io.WriterAt); rows < 0 && !ok {
		return nil, errors.New("a FITS table of unknown length must be written to a file")
	}
	if len(fields) == 0 || len(fields) > 999 {
		return nil, fmt.Errorf("a FITS table holds 1 to 999 columns, not %d", len(fields))
	}
	t := &TableWriter{w: w, fields: slices.Clone(fields), declared: rows}
	all, width := []Card{{Key: "TFIELDS", Value: len(fields)}}, 0
	for i := range t.fields {
		f, n := &t.fields[i], strconv.Itoa(i+1)
		if typeBitpix[f.Type] == 0 && f.Type != Text && f.Type != Bool {
			return nil, fmt.Errorf("column %q: type %q cannot be written", f.Name, f.Type)
		}
		f.Repeat = max(1, f.Repeat)
		width += f.Type.bytes(f.Repeat)
		all = append(all, Card{"TTYPE" + n, f.Name, f.Comment}, Card{Key: "TFORM" + n, Value: fmt.Sprintf("%d%c", f.Repeat, f.Type)})
		if f.Unit != "" {
			all = append(all, Card{Key: "TUNIT" + n, Value: f.Unit})
		}
		if f.Nullable && typeBitpix[f.Type] > 0 {
			all = append(all, Card{Key: "TNULL" + n, Value: f.Type.null()})
		}
	}
	if w.position() == 0 {
		if err := w.Image(nil, nil); err != nil {
			return nil, err
		}
	}
	t.start = w.position()
	if err := w.header("BINTABLE", 8, []int{width, max(0, rows)}, append(all, cards...)); err != nil {
		return nil, err
	}
	return t, nil
}

// null returns the TNULL of an integer type.
func (t Type) null() int64 {
	if t == Uint8 {
		return math.MaxUint8
	}
	return -1 << (typeBitpix[t] - 1)
}

// advance returns the field of the next value, and moves past that value.
func (t *TableWriter) advance() *Field {
	_ = t.w.flush(flushBytes) // kept in w.err
	f := &t.fields[t.column]
	if t.element++; t.element == f.Repeat || f.Type == Text {
		t.element = 0
		if t.column++; t.column == len(t.fields) {
			t.column = 0
			t.rows++
		}
	}
	return f
}

func (t *TableWriter) refuse(f *Field, value any) {
	_ = t.w.fail(fmt.Errorf("column %q (%d%c) cannot hold %v", f.Name, f.Repeat, f.Type, value))
}

// Float writes a value of a Float32 or Float64 column.
func (t *TableWriter) Float(v float64) { t.putFloat(t.advance(), v) }

func (t *TableWriter) putFloat(f *Field, v float64) {
	switch f.Type {
	case Float32:
		t.w.buf = binary.BigEndian.AppendUint32(t.w.buf, math.Float32bits(float32(v)))
	case Float64:
		t.w.buf = binary.BigEndian.AppendUint64(t.w.buf, math.Float64bits(v))
	default:
		t.refuse(f, v)
	}
}

// Floats calls Float for each value, so they may fill a vector or many rows.
func (t *TableWriter) Floats(values []float32) {
	for _, v := range values {
		t.Float(float64(v))
	}
}

// Int writes a value of an integer column.
func (t *TableWriter) Int(v int64) {
	f := t.advance()
	if typeBitpix[f.Type] <= 0 || f.Nullable && v == f.Type.null() || !t.putInt(f, v) {
		t.refuse(f, v)
	}
}

// putInt writes v and reports whether it fitted.
func (t *TableWriter) putInt(f *Field, v int64) bool {
	var b [8]byte
	binary.BigEndian.PutUint64(b[:], uint64(v))
	stored := b[8-typeBytes[f.Type]:]
	t.w.buf = append(t.w.buf, stored...)
	return storedInt(stored, typeBitpix[f.Type]) == v
}

// Bool writes a value of a Bool column.
func (t *TableWriter) Bool(v bool) {
	if f := t.advance(); f.Type != Bool {
		t.refuse(f, v)
	}
	t.w.buf = append(t.w.buf, formatScalar(v)...)
}

// Text writes a whole cell of a Text column.
func (t *TableWriter) Text(v string) {
	f := t.advance()
	if f.Type != Text || len(v) > f.Repeat {
		t.refuse(f, strconv.Quote(v))
		return
	}
	t.w.buf = append(append(t.w.buf, v...), make([]byte, f.Repeat-len(v))...)
}

// Null writes one missing value: NaN, TNULL, an undefined logical or empty text.
func (t *TableWriter) Null() {
	switch f := t.advance(); {
	case f.Type == Text:
		t.w.buf = append(t.w.buf, make([]byte, f.Repeat)...)
	case f.Type == Bool:
		t.w.buf = append(t.w.buf, 0)
	case typeBitpix[f.Type] < 0:
		t.putFloat(f, math.NaN())
	case f.Nullable:
		t.putInt(f, f.Type.null())
	default:
		t.refuse(f, "a null")
	}
}

// Err returns the first failure so far.
func (t *TableWriter) Err() error { return t.w.err }

// Close ends the table.
func (t *TableWriter) Close() error {
	if t.column != 0 || t.element != 0 {
		return t.w.fail(fmt.Errorf("row %d of the table is incomplete", t.rows+1))
	}
	if t.declared >= 0 && t.rows != t.declared {
		return t.w.fail(fmt.Errorf("the table has %d rows of the %d declared", t.rows, t.declared))
	}
	if err := t.w.endHDU(); err != nil || t.declared >= 0 {
		return err
	}
	const naxis2Value = 4*cardSize + 10 // the fifth card, past its key
	_, err := t.w.w.(io.WriterAt).WriteAt(fmt.Appendf(nil, "%20d", t.rows), t.start+naxis2Value)
	return t.w.fail(err)
}
