package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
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
	// Vector is a fixed number of float32 values in each row.
	Vector
)

// Field describes a column that is written.
type Field struct {
	Name, Unit string
	Kind       Kind
	// Width is the length of a Vector.
	Width int
	// Levels, for a Vector of quantiles, are their Width probabilities. A FITS
	// file with such a column is also a qp ensemble: qp.read gives one
	// distribution for each row, with the table as its ancillary data. A row with
	// none gets a placeholder about -99, because qp refuses NaN. Parquet keeps
	// the levels as metadata.
	Levels []float64
}

// Format is a file format that can be written.
type Format string

// The formats, named by their usual suffix.
const (
	CSV     Format = ".csv"
	FITS    Format = ".fits"
	Parquet Format = ".parquet"
)

// FormatOf returns the format that a file's name asks for.
func FormatOf(path string) (Format, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv":
		return CSV, nil
	case ".fits", ".fit":
		return FITS, nil
	case ".parquet", ".pq":
		return Parquet, nil
	}
	return "", fmt.Errorf("cannot tell which format to write to %s: end its name in .csv, .fits or .parquet", path)
}

// cell is one checked value. Its field's kind says which member holds it.
type cell struct {
	null    bool
	float   float64
	integer int64 // 0 or 1 for Bool
	text    string
	vector  []float32
}

type encoder interface {
	write(row []cell) error
	// finish completes the output.
	finish() error
	// release frees what the encoder holds, finished or not.
	release()
}

// Writer writes a table row by row, in memory that does not grow with the rows.
type Writer struct {
	fields  []Field
	encoder encoder
	row     []cell
	closed  bool
	// file is the temporary file that Close renames to path, if Create made it.
	file *os.File
	path string
}

// NewWriter starts a table on w. Close completes it, and leaves w open.
func NewWriter(w io.Writer, format Format, fields []Field) (*Writer, error) {
	if len(fields) == 0 {
		return nil, errors.New("a table needs at least one column")
	}
	seen := map[string]bool{}
	for _, f := range fields {
		if f.Name == "" || seen[f.Name] || f.Kind == Vector && (f.Width < 1 || f.Levels != nil && len(f.Levels) != f.Width) {
			return nil, fmt.Errorf("column %q needs a name of its own and, if a vector, a width that fits its levels", f.Name)
		}
		seen[f.Name] = true
	}
	out := &Writer{fields: fields, row: make([]cell, len(fields))}
	var err error
	switch format {
	case CSV:
		out.encoder, err = newCSVEncoder(w, fields)
	case FITS:
		dir := ""
		if file, ok := w.(*os.File); ok && strings.HasSuffix(file.Name(), partialSuffix) {
			dir = filepath.Dir(file.Name()) // It has room for the table, which /tmp may not.
		}
		out.encoder, err = newFITSEncoder(w, fields, dir)
	case Parquet:
		out.encoder = newParquetEncoder(w, fields)
	default:
		err = fmt.Errorf("cannot write the format %q", format)
	}
	if err != nil {
		return nil, err
	}
	return out, nil
}

const partialSuffix = ".partial"

// Create starts a table in the format that path's suffix names. The file
// appears, whole, at Close; until then an older file of that name is untouched.
func Create(path string, fields []Field) (*Writer, error) {
	format, err := FormatOf(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Create(fmt.Sprintf("%s.%d%s", path, os.Getpid(), partialSuffix))
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	w, err := NewWriter(file, format, fields)
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	w.file, w.path = file, path
	return w, nil
}

// Write adds a row, with a value for each field: float64 or float32 for the
// float kinds, int64, int32 or int for Int64, and string, bool and []float32.
// NULL is nil, or NaN, or an empty string or vector.
func (w *Writer) Write(values ...any) error {
	if w.closed {
		return os.ErrClosed
	}
	if len(values) != len(w.fields) {
		return fmt.Errorf("a row has %d values for %d columns", len(values), len(w.fields))
	}
	for i, value := range values {
		var ok bool
		if w.row[i], ok = w.fields[i].cell(value); !ok {
			return fmt.Errorf("column %s cannot hold the %T %v", w.fields[i].Name, value, value)
		}
	}
	return w.encoder.write(w.row)
}

func (f *Field) cell(value any) (cell, bool) {
	isFloat := f.Kind == Float64 || f.Kind == Float32
	switch v := value.(type) {
	case nil:
		return cell{null: true}, true
	case float64:
		return cell{float: v, null: math.IsNaN(v)}, isFloat
	case float32:
		return cell{float: float64(v), null: math.IsNaN(float64(v))}, isFloat
	case int64:
		return cell{integer: v}, f.Kind == Int64
	case int32:
		return cell{integer: int64(v)}, f.Kind == Int64
	case int:
		return cell{integer: int64(v)}, f.Kind == Int64
	case string:
		return cell{text: v, null: v == ""}, f.Kind == Text
	case bool:
		if v {
			return cell{integer: 1}, f.Kind == Bool
		}
		return cell{}, f.Kind == Bool
	case []float32:
		return cell{vector: v, null: len(v) == 0}, f.Kind == Vector && (len(v) == 0 || len(v) == f.Width)
	}
	return cell{}, false
}

// Close completes the table. It does nothing after a Close or Discard.
func (w *Writer) Close() error {
	if w.closed {
		return nil
	}
	defer w.Discard()
	if err := w.encoder.finish(); err != nil || w.file == nil {
		return err
	}
	if err := w.file.Close(); err != nil {
		return err
	}
	return os.Rename(w.file.Name(), w.path)
}

// Discard gives up a table that is not closed, and leaves no partial file.
// Defer it after Create or NewWriter.
func (w *Writer) Discard() {
	if w.closed {
		return
	}
	w.closed = true
	w.encoder.release()
	if w.file != nil {
		// Both fail, harmlessly, when Close has renamed the file.
		_ = w.file.Close()
		_ = os.Remove(w.file.Name())
	}
}
