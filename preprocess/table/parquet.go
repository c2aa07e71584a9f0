package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

func parseParquet(data []byte) (t *Table, err error) {
	defer describeParquetFailure(&err)
	// The library allocates whatever length the footer claims.
	const trailer = 8
	if end := len(data) - trailer; end < 4 || !hasPrefix(data[end+4:], "PAR1") || int(binary.LittleEndian.Uint32(data[end:])) > end {
		return nil, errors.New("its footer is missing, so it is cut short or encrypted")
	}
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	t = &Table{Rows: int(file.NumRows())}
	if err := checkSize(t.Rows, 1); err != nil {
		return nil, err
	}
	if len(file.Root().Columns()) > MaxColumns {
		return nil, errTooWide
	}
	units := map[string]string{}
	if text, ok := file.Lookup(astropyMetadata); ok {
		header, err := parseECSVHeader([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("astropy's header: %w", err)
		}
		for _, c := range header.Columns {
			units[c.Name] = c.Unit
		}
	}
	for _, top := range file.Root().Columns() {
		// A list is a chain of groups with one member. Structures are left out.
		leaf := top
		for len(leaf.Columns()) == 1 {
			leaf = leaf.Columns()[0]
		}
		if leaf.Leaf() && leaf.MaxRepetitionLevel() <= 1 {
			t.Columns = append(t.Columns, parquetColumn{leaf, file.Metadata(), data, t.Rows, 1}.column(top.Name(), units[top.Name()]))
		}
	}
	return t, nil
}

// describeParquetFailure is deferred around the library, which panics on some
// damaged files.
func describeParquetFailure(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it is damaged (%v)", cause)
	}
	if *err != nil {
		*err = fmt.Errorf("the Parquet file cannot be read: %w", *err)
	}
}

type parquetColumn struct {
	*parquet.Column
	footer      *format.FileMetaData
	data        []byte // the whole file
	rows, width int
}

func (c parquetColumn) column(name, unit string) *Column {
	if c.isList() {
		// The first list with values gives the width. Errors show when it is read.
		_ = c.eachRun(func(row []parquet.Value) error {
			if c.width = len(row); len(row) > 1 || !row[0].IsNull() {
				return io.EOF
			}
			return nil
		})
	}
	var logical format.LogicalTypeValue
	if l := c.Type().LogicalType(); l != nil {
		logical = l.Value
	}
	kind := c.Type().Kind()
	if decimal, ok := logical.(*format.DecimalType); ok && c.width == 1 {
		return stringColumn(name, unit, c.texts(func(v parquet.Value) string { return decimalText(v, int(decimal.Scale)) }))
	}
	if _, isHalf := logical.(*format.Float16Type); !isHalf && c.width == 1 && (kind == parquet.ByteArray || kind == parquet.FixedLenByteArray) {
		return stringColumn(name, unit, c.texts(func(v parquet.Value) string { return strings.Trim(string(v.ByteArray()), " \x00") }))
	}
	integer, _ := logical.(*format.IntType)
	return numberColumn(name, unit, c.width, func(bool) (numbers, error) { return c.numbers(integer != nil && !integer.IsSigned) })
}

func (c parquetColumn) texts(text func(parquet.Value) string) func() ([]string, error) {
	return func() ([]string, error) {
		var cells []string
		size := 0 // A dictionary can repeat one long string in every row.
		err := c.eachRun(func(run []parquet.Value) error {
			if c.isList() {
				run = run[:1]
			}
			for _, v := range run {
				cell := ""
				if !v.IsNull() {
					cell = text(v)
				}
				if cells, size = append(cells, cell), size+len(cell); size > MaxBytes {
					return errTooLarge
				}
			}
			return nil
		})
		return cells, err
	}
}

// decimalText writes a DECIMAL, which is how databases export 20-digit ids.
func decimalText(v parquet.Value, scale int) string {
	n := new(big.Int)
	switch v.Kind() {
	case parquet.Int32:
		n.SetInt64(int64(v.Int32()))
	case parquet.Int64:
		n.SetInt64(v.Int64())
	default: // Big-endian two's complement.
		b := v.ByteArray()
		if n.SetBytes(b); len(b) > 0 && b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	if scale == 0 {
		return n.String()
	}
	return fmt.Sprintf("%de%d", n, -scale)
}

func (c parquetColumn) numbers(unsigned bool) (numbers, error) {
	if err := checkSize(c.rows, c.width); err != nil {
		return numbers{}, err
	}
	kind := c.Type().Kind()
	n := numbers{single: kind == parquet.Float, unsigned: unsigned}
	// Room for a usual table, and no more on the footer's word alone.
	isFloat, room := kind == parquet.Float || kind == parquet.Double, min(c.rows*c.width, len(c.data))
	if isFloat {
		n.floats = make([]float64, 0, room)
	} else {
		n.integers, n.null = make([]int64, 0, room), make([]bool, 0, room)
	}
	if kind == parquet.Int96 || kind == parquet.ByteArray || kind == parquet.FixedLenByteArray {
		return n, fmt.Errorf("its Parquet type, %s, is not read as numbers; save it as float or double", c.Type())
	}
	isList := c.isList()
	err := c.eachRun(func(run []parquet.Value) error {
		if isList && len(run) != c.width {
			if len(run) > 1 || !run[0].IsNull() {
				return fmt.Errorf("a row has %d values where the column has %d", len(run), c.width)
			}
			run = make([]parquet.Value, c.width)
		}
		if isFloat {
			n.floats = appendFloats(n.floats, run, n.single)
			return nil
		}
		for i := range run {
			integer := run[i].Int64()
			if kind == parquet.Int32 && unsigned {
				integer = int64(run[i].Uint32())
			} else if kind == parquet.Int32 {
				integer = int64(run[i].Int32())
			}
			n.integers, n.null = append(n.integers, integer), append(n.null, run[i].IsNull())
		}
		return nil
	})
	return n, err
}

func appendFloats(dst []float64, values []parquet.Value, single bool) []float64 {
	for i := range values {
		switch {
		case values[i].IsNull():
			dst = append(dst, math.NaN())
		case single:
			dst = append(dst, float64(values[i].Float()))
		default:
			dst = append(dst, values[i].Double())
		}
	}
	return dst
}
