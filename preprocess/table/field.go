package table

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Kind is the type of a column that is written.
type Kind int

// The kinds of column.
const (
	Float64 Kind = iota
	Float32
	Int64
	Text
	Bool
	// Time is an instant, written in UTC to the microsecond.
	Time

	// Array, joined to a kind as in Int64|Array, gives each row a list of them.
	Array Kind = 8
	// Vector is the usual array.
	Vector = Float32 | Array
)

func (k Kind) isArray() bool { return k&Array != 0 }

func (k Kind) element() Kind { return k &^ Array }

func (k Kind) isFloat() bool { return k.element() <= Float32 }

// isTextual reports whether a format with only arrays of numbers, and no type
// for times, holds the kind as text. An array of text is then a JSON list.
func (k Kind) isTextual() bool { return k.element() == Text || k.element() == Time }

// Field describes a column that is written.
type Field struct {
	Name, Unit, Description string
	Kind                    Kind
	// Width is the length of an array, or zero if it may differ between rows.
	Width int
	// Levels, for a Vector of quantiles, are their Width probabilities. A FITS
	// file with such a column is also a qp ensemble: qp.read gives one
	// distribution for each row, with the table as its ancillary data. A row with
	// none gets a placeholder about -99, because qp refuses NaN. Parquet and ECSV
	// keep the levels as metadata.
	Levels []float64
}

func checkFields(fields []Field) error {
	if len(fields) == 0 || len(fields) > MaxColumns {
		return fmt.Errorf("a table needs 1 to %d columns, not %d", MaxColumns, len(fields))
	}
	seen := map[string]bool{}
	for i, f := range fields {
		switch {
		case f.Name == "" || seen[f.Name]:
			return fmt.Errorf("column %d, %q, needs a name of its own", i+1, f.Name)
		case f.Kind < 0 || f.Kind.element() > Time || f.Width < 0 || f.Levels != nil && (f.Kind != Vector || len(f.Levels) != f.Width):
			return fmt.Errorf("column %q needs a known kind, and a width that fits its levels", f.Name)
		}
		seen[f.Name] = true
	}
	return nil
}

// Format is a file format that can be written.
type Format string

// The formats, named by their usual suffix.
const (
	CSV     Format = ".csv"
	ECSV    Format = ".ecsv"
	FITS    Format = ".fits"
	Parquet Format = ".parquet"
	VOTable Format = ".vot"
)

// FormatOf returns the format that a file's name asks for.
func FormatOf(path string) (Format, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv":
		return CSV, nil
	case ".ecsv":
		return ECSV, nil
	case ".fits", ".fit":
		return FITS, nil
	case ".parquet", ".pq":
		return Parquet, nil
	case ".vot", ".votable", ".xml":
		return VOTable, nil
	}
	return "", fmt.Errorf("cannot tell which format to write to %s: end its name in .csv, .ecsv, .fits, .parquet or .vot", path)
}
