package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// astropy describes a table's columns by one YAML header, which it keeps in the
// comments of ECSV and FITS files, and in Parquet under this key.
const astropyMetadata = "table_meta_yaml"

var numpyTypes = [...]string{Float64: "float64", Float32: "float32", Int64: "int64", Text: "string", Bool: "bool", Time: "string"}

// astropyColumns returns the lines of that header's list of columns, in ASCII.
func astropyColumns(fields []Field) []string {
	lines := []string{"datatype:"}
	for _, f := range fields {
		datatype := numpyTypes[f.Kind.element()]
		if f.Kind.isArray() { // With a shape, astropy cannot read a table of no rows.
			datatype = "string, subtype: json"
		}
		line := fmt.Sprintf("- {name: %+q, datatype: %s%s", f.Name, datatype, astropyInfo(f))
		if f.Levels != nil {
			levels := make([]string, len(f.Levels))
			for i, level := range f.Levels {
				levels[i] = strconv.FormatFloat(level, 'f', -1, 64)
			}
			line += ", meta: {levels: [" + strings.Join(levels, ", ") + "]}"
		}
		lines = append(lines, line+"}")
	}
	return lines
}

// astropyInfo returns a column's unit and description, each after a comma. Go's
// escapes in a quoted string are also YAML's.
func astropyInfo(f Field) (info string) {
	if f.Unit != "" {
		info += fmt.Sprintf(", unit: %+q", f.Unit)
	}
	if f.Description != "" {
		info += fmt.Sprintf(", description: %+q", f.Description)
	}
	return info
}

// applyMasks blanks the values of each column NAME that a column NAME.mask
// hides, which is how astropy can save a masked column.
func (t *Table) applyMasks() {
	masks := map[string]*Column{}
	for _, c := range t.Columns {
		if name, isMask := strings.CutSuffix(c.Name, ".mask"); isMask && c.Width == 1 {
			masks[name] = c
		}
	}
	for _, c := range t.Columns {
		if mask := masks[c.Name]; mask != nil && c.Width == 1 {
			c.floats, c.strings = masked(c.floats, mask, math.NaN()), masked(c.strings, mask, "")
		}
	}
}

func masked[T any](read func() ([]T, error), mask *Column, null T) func() ([]T, error) {
	return func() ([]T, error) {
		hidden, err := mask.Strings()
		if err != nil {
			return nil, err
		}
		values, err := read()
		for i := range min(len(values), len(hidden)) {
			if isHidden, _ := strconv.ParseBool(hidden[i]); isHidden {
				values[i] = null
			}
		}
		return values, err
	}
}

func ecsvComments(fields []Field) string {
	return "# %ECSV 1.0\n# ---\n# delimiter: ','\n# " + strings.Join(astropyColumns(fields), "\n# ") + "\n"
}
