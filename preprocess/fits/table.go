package fits

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Table is a binary or ASCII table. No value is decoded until its column is asked for.
type Table struct {
	Rows    int
	Columns []*Column

	hdu   *HDU
	width int   // bytes in a row
	heap  int64 // where variable-length arrays start in the data
}

// Type is the type of a column's values, as its TFORM letter.
type Type byte

// The types of column. An ASCII table has only Text, Int64 and Float64.
const (
	Bool       Type = 'L'
	Bit        Type = 'X'
	Uint8      Type = 'B'
	Int16      Type = 'I'
	Int32      Type = 'J'
	Int64      Type = 'K'
	Text       Type = 'A'
	Float32    Type = 'E'
	Float64    Type = 'D'
	Complex64  Type = 'C'
	Complex128 Type = 'M'
)

var (
	typeBytes  = [256]int{Bool: 1, Uint8: 1, Text: 1, Int16: 2, Int32: 4, Float32: 4, Int64: 8, Float64: 8, Complex64: 8, Complex128: 16}
	typeBitpix = [256]int{Uint8: 8, Int16: 16, Int32: 32, Int64: 64, Float32: -32, Float64: -64}
)

// bytes returns the room that n values take.
func (t Type) bytes(n int) int {
	if t == Bit {
		return (n + 7) / 8
	}
	return n * typeBytes[t]
}

// Field describes a column.
type Field struct {
	Name, Unit string
	Type       Type
	// Repeat is the number of values in a row, or of characters for Text. When
	// writing, 0 means 1.
	Repeat int
	// Comment is written beside the column's name.
	Comment string
	// Nullable, when writing integers, reserves the most negative value (255
	// for Uint8) as TNULL.
	Nullable bool
}

// Column is one column of a Table.
type Column struct {
	Field
	// Variable is true where each row has its own length. Repeat is then 0, and
	// numbers are read with Row.
	Variable bool

	table         *Table
	offset, width int // within a row, in bytes
	scaling       scaling
	ascii         bool
	nullText      string // of an ASCII column
}

// Table returns the HDU's table.
func (h *HDU) Table() (*Table, error) {
	if !h.IsTable() {
		return nil, h.wrap(errors.New("not a table"))
	}
	t, err := h.table()
	if err != nil {
		return nil, h.wrap(err)
	}
	return t, nil
}

// FirstTable returns the file's first table, with its header.
func (f *File) FirstTable() (*Table, *Header, error) {
	i := slices.IndexFunc(f.HDUs, (*HDU).IsTable)
	if i < 0 {
		return nil, nil, errors.New("the FITS file holds no table")
	}
	t, err := f.HDUs[i].Table()
	return t, f.HDUs[i].Header, err
}

// Column returns the named column, in any letter case, or nil.
func (t *Table) Column(name string) *Column {
	for _, c := range t.Columns {
		if strings.EqualFold(c.Name, name) {
			return c
		}
	}
	return nil
}

func (h *HDU) table() (*Table, error) {
	if packed, _ := h.Header.Bool("ZTABLE"); packed {
		return nil, errors.New("tile-compressed tables (ZTABLE) are not supported: unpack the file with funpack")
	}
	if err := h.verify(); err != nil {
		return nil, err
	}
	t := &Table{hdu: h, width: h.stored[0], Rows: h.stored[1]}
	if t.width == 0 && t.Rows > 0 {
		return nil, fmt.Errorf("the table claims %d rows of no bytes", t.Rows)
	}
	t.heap = h.Header.IntOr("THEAP", int64(t.width*t.Rows))
	fields := h.Header.IntOr("TFIELDS", -1)
	if fields < 0 || fields > 999 {
		return nil, badCard(h.Header, "TFIELDS", "from 0 to 999")
	}
	offset := 0
	for i := range int(fields) {
		c, err := t.newColumn(strconv.Itoa(i+1), offset)
		if err != nil {
			return nil, err
		}
		if offset = c.offset + c.width; offset > t.width {
			return nil, fmt.Errorf("column %q ends at byte %d of a row of %d (NAXIS1)", c.Name, offset, t.width)
		}
		t.Columns = append(t.Columns, c)
	}
	if h.Kind != ASCIITable && offset != t.width {
		return nil, fmt.Errorf("the columns take %d bytes of a row of %d (NAXIS1)", offset, t.width)
	}
	return t, nil
}

var (
	binaryForm = regexp.MustCompile(`^(\d{0,10})([PQ]?)([LXBIJKAEDCM])`)
	asciiForm  = regexp.MustCompile(`^([AIFED])(\d{1,9})(\.\d+)?$`)
)

func (t *Table) newColumn(n string, offset int) (c *Column, err error) {
	h := t.hdu.Header
	c = &Column{Name: h.Text("TTYPE" + n), Unit: h.Text("TUNIT" + n), Repeat: 1, table: t, offset: offset}
	if c.Name == "" {
		c.Name = "col" + n
	}
	if c.scaling, err = readScaling(h, "TZERO"+n, "TSCAL"+n, "TNULL"+n); err != nil {
		return nil, err
	}
	form := strings.ToUpper(h.Text("TFORM" + n))
	if t.hdu.Kind == ASCIITable {
		return c, c.setASCIIForm(h, n, form)
	}
	m := binaryForm.FindStringSubmatch(form)
	if m == nil {
		return nil, badCard(h, "TFORM"+n, "a binary table format such as 1E")
	}
	if m[1] != "" {
		c.Repeat, _ = strconv.Atoi(m[1])
	}
	c.Type = Type(m[3][0])
	c.width = c.Type.bytes(c.Repeat)
	if m[2] != "" {
		c.width = c.Repeat * map[string]int{"P": 8, "Q": 16}[m[2]]
		c.Variable, c.Repeat = c.Repeat > 0, 0
	}
	return c, nil
}

func (c *Column) setASCIIForm(h *Header, n, form string) error {
	m := asciiForm.FindStringSubmatch(form)
	if m == nil {
		return badCard(h, "TFORM"+n, "an ASCII table format such as F8.3")
	}
	start := h.IntOr("TBCOL"+n, 0)
	if start < 1 || start > maxCount {
		return badCard(h, "TBCOL"+n, "a position in the row, from 1")
	}
	c.ascii, c.offset, c.nullText = true, int(start-1), h.Text("TNULL"+n)
	c.scaling.hasNull = false
	c.width, _ = strconv.Atoi(m[2])
	switch m[1] {
	case "A":
		c.Type, c.Repeat = Text, c.width
	case "I":
		c.Type = Int64
	default:
		c.Type = Float64
	}
	return nil
}
