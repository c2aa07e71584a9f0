package table

import (
	"encoding/binary"
	"slices"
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

func smallParquet(t failer) []byte {
	return encoded(t, Parquet, []Field{{Name: "a", Kind: Int64}, {Name: "c", Kind: Vector}, {Name: "b", Kind: Text}},
		[][]any{{1, []float32{1, 2}, "1"}, {nil, nil, nil}})
}

func FuzzParquet(f *testing.F) { fuzzParse(f, smallParquet(f)) }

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

// A damaged length must not make the library allocate what it claims.
func TestDamagedParquetAllocatesLittle(t *testing.T) {
	whole := smallParquet(t)
	for _, claim := range []string{"\xfe\xff\xff\xff\x07", "\xfc\xff\xff\xff\x3f", "\xff\xff\xff\x7f"} {
		for at := 4; at < len(whole)-8; at++ {
			// The claim takes the place of one byte, and the footer's length follows suit.
			data := slices.Concat(whole[:at], []byte(claim), whole[at+1:])
			if length := data[len(data)-8:]; at >= len(whole)-8-int(binary.LittleEndian.Uint32(length)) {
				binary.LittleEndian.PutUint32(length, binary.LittleEndian.Uint32(length)+uint32(len(claim)-1))
			}
			if used := allocatedMiB(func() { _ = readAll(data) }); used > 100 {
				t.Errorf("%q at byte %d of %d takes %d MiB", claim, at, len(whole), used)
			}
		}
	}
}
