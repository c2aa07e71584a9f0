package table

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// astropyMetadata is the key under which astropy keeps a Parquet table's
// units, as the YAML of an ECSV header.
const astropyMetadata = "table_meta_yaml"

type parquetEncoder struct {
	out    *parquet.Writer
	fields []Field
	row    parquet.Row
	// longest holds the length of each text column's longest value.
	longest []int
}

// orderedGroup keeps the columns in their order, which parquet.Group sorts.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquetEncoder(w io.Writer, fields []Field) *parquetEncoder {
	nodes := map[Kind]parquet.Node{
		Float64: parquet.Leaf(parquet.DoubleType), Float32: parquet.Leaf(parquet.FloatType), Int64: parquet.Leaf(parquet.Int64Type),
		Text: parquet.String(), Bool: parquet.Leaf(parquet.BooleanType), Vector: parquet.List(parquet.Leaf(parquet.FloatType)),
	}
	types := map[Kind]string{Float64: "float64", Float32: "float32", Int64: "int64", Text: "string", Bool: "bool", Vector: "float32"}
	root := orderedGroup{Group: parquet.Group{}}
	var header strings.Builder
	header.WriteString("datatype:\n")
	for _, f := range fields {
		root.Group[f.Name] = parquet.Optional(nodes[f.Kind])
		root.fields = append(root.fields, parquet.Group{f.Name: root.Group[f.Name]}.Fields()[0])
		column := map[string]any{"name": f.Name, "datatype": types[f.Kind]}
		if f.Unit != "" {
			column["unit"] = f.Unit
		}
		if f.Levels != nil {
			column["meta"] = map[string]any{"levels": f.Levels}
		}
		described, _ := json.Marshal(column) // JSON is YAML too.
		fmt.Fprintf(&header, "- %s\n", described)
	}
	// A row group is held in memory until it is full.
	const rowsPerGroup = 1 << 17
	return &parquetEncoder{fields: fields, longest: make([]int, len(fields)), out: parquet.NewWriter(w, parquet.NewSchema("table", root),
		parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(rowsPerGroup), parquet.KeyValueMetadata(astropyMetadata, header.String()))}
}

func (e *parquetEncoder) write(row []cell) error {
	values := e.row[:0]
	for i, c := range row {
		v, defined := parquet.NullValue(), 1
		switch f := &e.fields[i]; {
		case f.Kind == Vector:
			// A missing vector is all NaN, so that readers can stack the rows.
			if c.null {
				c.vector = slices.Repeat([]float32{float32(math.NaN())}, f.Width)
			}
			for j, x := range c.vector {
				values = append(values, parquet.FloatValue(x).Level(min(j, 1), 2, i))
			}
			continue
		case f.Kind == Text: // Empty, not null, which astropy cannot read.
			v = parquet.ByteArrayValue([]byte(strings.ToValidUTF8(c.text, "\uFFFD")))
			e.longest[i] = max(e.longest[i], len(c.text))
		case c.null:
			defined = 0
		case f.Kind == Float64:
			v = parquet.DoubleValue(c.float)
		case f.Kind == Float32:
			v = parquet.FloatValue(float32(c.float))
		case f.Kind == Int64:
			v = parquet.Int64Value(c.integer)
		case f.Kind == Bool:
			v = parquet.BooleanValue(c.integer != 0)
		}
		values = append(values, v.Level(0, defined, i))
	}
	e.row = values
	_, err := e.out.WriteRows([]parquet.Row{values})
	return err
}

func (e *parquetEncoder) finish() error {
	for i, f := range e.fields {
		if f.Kind == Text { // astropy warns without it.
			e.out.SetKeyValueMetadata("table::len::"+f.Name, fmt.Sprint(max(1, e.longest[i])))
		}
	}
	return e.out.Close()
}

func (*parquetEncoder) release() {}
