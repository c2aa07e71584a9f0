package table

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"nightshift/preprocess/fits"
)

// fitsEncoder keeps the rows in a temporary file until the last has come,
// because a FITS header states their number and the width of each text column.
type fitsEncoder struct {
	out    io.Writer
	fields []Field
	// columns gain their text widths and null markers as rows come.
	columns []fits.Field
	rows    int
	file    *os.File
	spool   *bufio.Writer
	record  []byte
}

var fitsTypes = map[Kind]fits.Type{
	Float64: fits.Float64, Float32: fits.Float32, Int64: fits.Int64, Text: fits.Text, Bool: fits.Bool, Vector: fits.Float32,
}

// newFITSEncoder spools in the folder dir, or in the system's if it is empty.
func newFITSEncoder(w io.Writer, fields []Field, dir string) (*fitsEncoder, error) {
	file, err := os.CreateTemp(dir, ".nightshift-rows-*")
	if err != nil {
		return nil, err
	}
	// The open file outlives its name, so that a killed process leaves nothing.
	_ = os.Remove(file.Name())
	e := &fitsEncoder{out: w, fields: fields, file: file, spool: bufio.NewWriterSize(file, writeBuffer)}
	for _, f := range fields {
		column := fits.Field{Name: f.Name, Unit: f.Unit, Type: fitsTypes[f.Kind]}
		if f.Kind == Vector {
			column.Repeat = f.Width
		}
		e.columns = append(e.columns, column)
	}
	return e, nil
}

// write spools the row's length, and then for each cell a byte that says
// whether it is there, and its value.
func (e *fitsEncoder) write(row []cell) error {
	order := binary.LittleEndian
	b := order.AppendUint32(e.record[:0], 0)
	for i, c := range row {
		if c.null {
			b, e.columns[i].Nullable = append(b, 0), true
			continue
		}
		b = append(b, 1)
		switch e.fields[i].Kind {
		case Float64, Float32:
			b = order.AppendUint64(b, math.Float64bits(c.float))
		case Int64, Bool:
			b = order.AppendUint64(b, uint64(c.integer))
		case Text:
			b = append(order.AppendUint64(b, uint64(len(c.text))), c.text...)
			e.columns[i].Repeat = max(e.columns[i].Repeat, len(c.text))
		case Vector:
			for _, v := range c.vector {
				b = order.AppendUint32(b, math.Float32bits(v))
			}
		}
	}
	order.PutUint32(b, uint32(len(b)-4))
	e.record, e.rows = b, e.rows+1
	_, err := e.spool.Write(b)
	return err
}

// replay passes each spooled row to use.
func (e *fitsEncoder) replay(use func(row []cell)) error {
	order := binary.LittleEndian
	in := bufio.NewReaderSize(io.NewSectionReader(e.file, 0, math.MaxInt64), writeBuffer)
	row := make([]cell, len(e.fields))
	var length [4]byte
	for range e.rows {
		_, err := io.ReadFull(in, length[:])
		if err == nil {
			n := int(order.Uint32(length[:]))
			e.record = slices.Grow(e.record[:0], n)[:n]
			_, err = io.ReadFull(in, e.record)
		}
		if err != nil {
			return fmt.Errorf("reading the rows back: %w", err)
		}
		b := e.record
		for i, f := range e.fields {
			c := &row[i]
			c.null, c.vector, b = b[0] == 0, c.vector[:0], b[1:]
			switch {
			case c.null:
			case f.Kind == Vector:
				for range f.Width {
					c.vector, b = append(c.vector, math.Float32frombits(order.Uint32(b))), b[4:]
				}
			default:
				word := order.Uint64(b)
				if c.float, c.integer, b = math.Float64frombits(word), int64(word), b[8:]; f.Kind == Text {
					c.text, b = string(b[:word]), b[word:]
				}
			}
		}
		use(row)
	}
	return nil
}

func (e *fitsEncoder) finish() error {
	if err := e.spool.Flush(); err != nil {
		return err
	}
	quantiles := quantileField(e.fields)
	var cards []fits.Card
	if quantiles >= 0 {
		cards = append(cards, fits.Card{Key: "EXTNAME", Value: qpAncillary, Comment: "the catalogue, under the name that qp reads"})
	}
	out := fits.NewWriter(e.out)
	t, err := out.BeginTable(e.rows, e.columns, cards...)
	if err != nil {
		return err
	}
	if err := e.replay(func(row []cell) { e.put(t, row) }); err != nil {
		return err
	}
	if err := t.Close(); err != nil || quantiles < 0 {
		return err
	}
	return e.writeEnsemble(out, quantiles)
}

func (e *fitsEncoder) put(t *fits.TableWriter, row []cell) {
	for i, c := range row {
		switch f := &e.fields[i]; {
		case c.null && f.Kind == Vector:
			for range f.Width {
				t.Null()
			}
		case c.null:
			t.Null()
		case f.Kind == Vector:
			t.Floats(c.vector)
		case f.Kind == Int64:
			t.Int(c.integer)
		case f.Kind == Bool:
			t.Bool(c.integer != 0)
		case f.Kind == Text:
			t.Text(c.text)
		default:
			t.Float(c.float)
		}
	}
}

func (e *fitsEncoder) release() { _ = e.file.Close() }
