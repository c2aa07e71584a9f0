package table

import (
	"testing"
)

// decodes checks that a table, if it is one, gives each column's values or an error.
func decodes(t *testing.T, table *Table, err error) {
	if err != nil {
		return
	}
	for _, c := range table.Columns {
		if values, err := c.Floats(); err == nil && len(values) != table.Rows*c.Width {
			t.Errorf("%d numbers for %d rows of %d", len(values), table.Rows, c.Width)
		}
		if ids, err := c.IDs(); err == nil && len(ids) != table.Rows {
			t.Errorf("%d ids for %d rows", len(ids), table.Rows)
		}
	}
}

func fuzzParse(f *testing.F, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := Parse(data)
		decodes(t, table, err)
	})
}

func FuzzText(f *testing.F) {
	for _, text := range textForms {
		f.Add([]byte(text))
	}
	fuzzParse(f, encoded(f, CSV, sampleFields, sampleRows), encoded(f, ECSV, sampleFields, sampleRows))
}

func FuzzVOTable(f *testing.F) {
	fuzzParse(f, []byte(textForms["VOTable"]), encoded(f, VOTable, sampleFields, sampleRows))
}

func FuzzParquet(f *testing.F) {
	fuzzParse(f, encoded(f, Parquet, []Field{{Name: "a", Kind: Int64}, {Name: "b", Kind: Text}, {Name: "c", Kind: Vector}, {Name: "d"}},
		[][]any{{1, "x", []float32{1, 2}, 0.5}, {nil, nil, nil, nil}}))
}

func FuzzVOBinary(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x01\x00\x00\x00\x02ab"), "int", "1", "char", "*", true)
	f.Add([]byte("\x00\x00\x00\x01\x3f\x80\x00\x00\x00a\x00b"), "float", "2x*", "unicodeChar", "2", false)
	f.Add([]byte("T\xff"), "boolean", "", "bit", "3", false)
	f.Fuzz(func(t *testing.T, data []byte, firstType, firstSize, secondType, secondSize string, hasFlags bool) {
		fields := []voField{{Type: firstType, ArraySize: firstSize}, {Type: secondType, ArraySize: secondSize}}
		if fields[0].prepare() == nil && fields[1].prepare() == nil {
			table, err := parseVOBinary(data, fields, hasFlags)
			decodes(t, table, err)
		}
	})
}
