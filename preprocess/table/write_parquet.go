package table

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// orderedGroup keeps the columns in their order, which parquet.Group sorts.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func parquetSchema(fields []Field) *parquet.Schema {
	nodes := [...]parquet.Node{
		Float64: parquet.Leaf(parquet.DoubleType), Float32: parquet.Leaf(parquet.FloatType), Int64: parquet.Leaf(parquet.Int64Type),
		Text: parquet.String(), Bool: parquet.Leaf(parquet.BooleanType), Time: parquet.Timestamp(parquet.Microsecond),
	}
	root := orderedGroup{Group: parquet.Group{}}
	for _, f := range fields {
		node := parquet.Optional(nodes[f.Kind.element()])
		if f.Kind.isArray() {
			node = parquet.Optional(parquet.List(node))
		}
		root.Group[f.Name] = node
		root.fields = append(root.fields, parquet.Group{f.Name: node}.Fields()[0])
	}
	return parquet.NewSchema("table", root)
}

// writeParquet writes the rows, with metadata that keeps integers exact.
//
// pandas and astropy both read an integer column that has a NULL as floats,
// which round an id. pandas can be told otherwise. astropy needs the column
// again as NAME.data and NAME.mask, so those are added where it would round.
func writeParquet(w io.Writer, s *spool) error {
	fields := slices.Clone(s.fields)
	var masked []int
	for i, f := range s.fields {
		if e := s.extents[i]; f.Kind == Int64 && e.hasNull && e.hasLarge {
			masked = append(masked, i)
			fields = append(fields, Field{Name: f.Name + ".data", Kind: Int64}, Field{Name: f.Name + ".mask", Kind: Bool})
		}
	}
	if err := checkFields(fields); err != nil {
		return err
	}
	out := parquet.NewWriter(w, parquetSchema(fields), parquet.Compression(&parquet.Snappy),
		parquet.KeyValueMetadata(astropyMetadata, astropyHeader(fields, masked)), parquet.KeyValueMetadata("pandas", pandasMetadata(s)))
	for i, f := range s.fields {
		if f.Kind.element() == Text { // astropy warns without it.
			out.SetKeyValueMetadata("table::len::"+f.Name, strconv.Itoa(max(1, s.extents[i].bytes)))
		}
	}
	// Each segment is a row group, which is in memory until its turn comes.
	const mostWorkers = 4
	workers := make(chan *parquet.ConcurrentRowGroupWriter, min(mostWorkers, runtime.GOMAXPROCS(0)))
	for range cap(workers) {
		workers <- out.BeginRowGroup()
	}
	err := inTurns(len(s.segments), workers,
		func(job int, group *parquet.ConcurrentRowGroupWriter) error {
			return writeRowGroup(group, s, s.segments[job], masked)
		},
		func(_ int, group *parquet.ConcurrentRowGroupWriter) error {
			_, err := group.Commit()
			return err
		})
	if err != nil {
		return err
	}
	return out.Close()
}

func writeRowGroup(group *parquet.ConcurrentRowGroupWriter, s *spool, part segment, masked []int) error {
	const rowsPerBatch = 128
	columns, rows := group.ColumnWriters(), 0
	values := make([]parquet.Row, len(columns)) // of each column
	return s.replayPart(part, func(row []cell) error {
		for i := range row {
			values[i] = appendParquet(values[i], i, &s.fields[i], &row[i])
		}
		for k, i := range masked {
			data, mask := len(row)+2*k, len(row)+2*k+1
			values[data] = append(values[data], parquet.Int64Value(row[i].integer).Level(0, 1, data))
			values[mask] = append(values[mask], parquet.BooleanValue(row[i].null).Level(0, 1, mask))
		}
		if rows++; rows%rowsPerBatch != 0 && rows < part.rows {
			return nil
		}
		for i, column := range columns {
			if _, err := column.WriteRowValues(values[i]); err != nil {
				return err
			}
			values[i] = values[i][:0]
		}
		return nil
	})
}

// appendParquet adds a cell's values. A definition level counts the optional
// parts that are there: the cell, an item of its list, and that item's value.
// NULL text is written empty, since astropy would read the word None.
func appendParquet(values parquet.Row, column int, f *Field, c *cell) parquet.Row {
	kind := f.Kind.element()
	switch {
	case !f.Kind.isArray():
		return appendValue(values, kind, c, 0, 0, column)
	case c.null && kind.isFloat() && f.Width > 0: // All NaN, so that readers can stack the rows.
		c = &cell{items: slices.Repeat([]cell{{float: math.NaN()}}, f.Width)}
	case c.null && kind != Text:
		return append(values, parquet.NullValue().Level(0, 0, column))
	case len(c.items) == 0:
		return append(values, parquet.NullValue().Level(0, 1, column))
	}
	for i := range c.items {
		values = appendValue(values, kind, &c.items[i], min(i, 1), 2, column)
	}
	return values
}

// appendValue adds a scalar, whose definition level is depth if it is NULL. Each
// case stores in place, since every copy of a parquet.Value stalls the processor.
func appendValue(values parquet.Row, kind Kind, c *cell, repetition, depth, column int) parquet.Row {
	values = append(values, parquet.Value{})
	switch v := &values[len(values)-1]; {
	case kind == Text && c.null:
		*v = parquet.ByteArrayValue([]byte{}).Level(repetition, depth+1, column)
	case c.null:
		*v = v.Level(repetition, depth, column)
	case kind == Float32:
		*v = parquet.FloatValue(float32(c.float)).Level(repetition, depth+1, column)
	case kind == Float64:
		*v = parquet.DoubleValue(c.float).Level(repetition, depth+1, column)
	case kind == Text:
		*v = parquet.ByteArrayValue([]byte(c.text)).Level(repetition, depth+1, column)
	case kind == Bool:
		*v = parquet.BooleanValue(c.integer != 0).Level(repetition, depth+1, column)
	default:
		*v = parquet.Int64Value(c.integer).Level(repetition, depth+1, column)
	}
	return values
}

func astropyHeader(fields []Field, masked []int) string {
	lines := astropyColumns(fields)
	if len(masked) > 0 {
		lines = append(lines, "meta:", "  __serialized_columns__:")
	}
	for _, i := range masked {
		const part = "!astropy.table.SerializedColumn {name: %+q}"
		f := fields[i]
		lines = append(lines, fmt.Sprintf("    %+q: {__class__: astropy.table.column.MaskedColumn, __info__: {%s}, data: "+part+", mask: "+part+"}",
			f.Name, strings.TrimPrefix(astropyInfo(f), ", "), f.Name+".data", f.Name+".mask"))
	}
	return strings.Join(lines, "\n")
}

// pandasMetadata asks for pandas' nullable types where a column needs them.
func pandasMetadata(s *spool) string {
	columns := []map[string]any{}
	for i, f := range s.fields {
		if nullable := map[Kind]string{Int64: "Int64", Bool: "boolean"}[f.Kind]; nullable != "" && s.extents[i].hasNull {
			columns = append(columns, map[string]any{
				"name": f.Name, "field_name": f.Name, "pandas_type": numpyTypes[f.Kind], "numpy_type": nullable, "metadata": nil,
			})
		}
	}
	text, _ := json.Marshal(map[string]any{"index_columns": []string{}, "column_indexes": []string{}, "columns": columns}) // It is all text.
	return string(text)
}
