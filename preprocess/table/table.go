// Package table reads and writes catalogues as FITS, CSV, ECSV, VOTable and Parquet.
package table

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a table that is read. Past one it is refused.
const (
	// MaxBytes bounds a file, before and after decompression.
	MaxBytes = 2<<30 - 1
	// MaxRows bounds the rows.
	MaxRows = 30_000_000
	// MaxColumns bounds the columns, and the length of a vector cell.
	MaxColumns = 10_000
	// MaxValues bounds the rows times the vector length of one column.
	MaxValues = 1 << 28
)

// Table is a set of columns of equal length. A column is decoded only when it
// is asked for, so a wide table costs no more than the columns that are used.
type Table struct {
	Rows    int
	Columns []*Column
	// Notes tell the user what was passed over, such as a title line.
	Notes []string
}

// Column is one column of a table.
type Column struct {
	// Name and Unit are as the file has them. Unit is often empty.
	Name, Unit string
	// Width is the number of values in each row: 1 unless cells are vectors.
	Width int

	floats  func() ([]float64, error)
	strings func() ([]string, error)
}

// Column returns the column of that name, or else the first that has it in
// another letter case, or else nil.
func (t *Table) Column(name string) *Column {
	var found *Column
	for _, c := range t.Columns {
		if c.Name == name {
			return c
		}
		if found == nil && strings.EqualFold(c.Name, name) {
			found = c
		}
	}
	return found
}

// Names returns the names of the columns, in order.
func (t *Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return names
}

// Floats returns Width numbers for each row, in a new slice. NULL is NaN. A
// cell that is no number is an error that says where it is.
func (c *Column) Floats() ([]float64, error) {
	values, err := c.floats()
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", c.Name, err)
	}
	return values, nil
}

// Strings returns each row's cell as text, integers exactly. NULL is empty. A
// float too large to hold every whole number starts with ~.
func (c *Column) Strings() ([]string, error) {
	if c.Width != 1 {
		return nil, fmt.Errorf("column %s has %d values a row, where one is needed", c.Name, c.Width)
	}
	values, err := c.strings()
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", c.Name, err)
	}
	return values, nil
}

// ReadFile reads the table in a file, as Parse does. An uncompressed FITS file
// may pass MaxBytes: its columns are then read from disk.
func ReadFile(path string) (*Table, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > MaxBytes {
		return openFITS(path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

var otherFormat = regexp.MustCompile(`^(<[?!a-zA-Z]|\[\s*\{|\{\s*")`)

var errTooLarge = errors.New("the table is larger than the limit of 2 GiB: split it, leave out columns, or save it as uncompressed FITS")

// Parse reads a table, knowing its format and compression by content. The
// table keeps data, which must not change afterwards.
func Parse(data []byte) (*Table, error) {
	t, err := parse(data)
	if err != nil {
		return nil, err
	}
	t.applyMasks()
	return t, nil
}

func parse(data []byte) (*Table, error) {
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	data, err := unpack(data)
	if err != nil {
		return nil, err
	}
	switch {
	case hasPrefix(data, fitsMagic):
		return parseFITS(data)
	case hasPrefix(data, "PAR1"):
		return parseParquet(data)
	case hasPrefix(data, "\xd0\xcf\x11\xe0"):
		return nil, errWorkbook
	}
	if len(data) > 0 && data[0] >= utf8.RuneSelf { // Decoding copies, and only a byte order mark needs it.
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return nil, err
		}
	}
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	start := bytes.TrimSpace(data[:min(len(data), 4096)])
	switch {
	case hasPrefix(data, "# %ECSV"):
		return parseECSV(data)
	case hasPrefix(start, "<") && bytes.Contains(data[:min(len(data), 1<<16)], []byte("VOTABLE")):
		return parseVOTable(data)
	case otherFormat.Match(start):
		return nil, errors.New("the file is HTML, JSON or XML other than VOTable, perhaps a service's error page: save the table as CSV, FITS, VOTable or Parquet")
	case bytes.IndexByte(start, 0) >= 0:
		return nil, errors.New("the file holds NUL bytes, but is no FITS or Parquet table: save it as one of those, or as UTF-8 text")
	}
	return parseDelimited(data)
}

func checkSize(rows, width int) error {
	switch {
	case rows < 0 || rows > MaxRows:
		return fmt.Errorf("the table has more than the limit of %d rows: split it", MaxRows)
	case width < 0 || width > MaxColumns || rows*width > MaxValues:
		return fmt.Errorf("a column has %d rows of %d values; the limits are %d a row and %d in all", rows, width, MaxColumns, MaxValues)
	}
	return nil
}

var errTooWide = fmt.Errorf("the table has more than the limit of %d columns", MaxColumns)
