package table

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
)

// voField is a FIELD of a VOTable (IVOA VOTable 1.5).
type voField struct {
	Name      string `xml:"name,attr"`
	ID        string `xml:"ID,attr"`
	Unit      string `xml:"unit,attr"`
	Type      string `xml:"datatype,attr"`
	ArraySize string `xml:"arraysize,attr"`
	Values    struct {
		Null string `xml:"null,attr"`
	} `xml:"VALUES"`

	// count is the number of values in a cell; if variable, in each step of it.
	count    int
	variable bool
}

func (f *voField) isText() bool { return f.Type == "char" || f.Type == "unicodeChar" }

func (f *voField) prepare() error {
	f.Name, f.count = cmp.Or(f.Name, f.ID), 1
	for axis := range strings.SplitSeq(cmp.Or(f.ArraySize, "1"), "x") {
		if f.variable = strings.HasSuffix(axis, "*"); f.variable {
			break
		}
		n, err := strconv.Atoi(axis)
		if f.count *= n; err != nil || n < 0 || n > MaxValues || f.count > MaxValues {
			return fmt.Errorf("column %s has the arraysize %.20q", f.Name, f.ArraySize)
		}
	}
	if _, known := voBytes[f.Type]; !known {
		return fmt.Errorf("column %s has the unknown datatype %.20q", f.Name, f.Type)
	}
	return nil
}

// voParser reads the first table that has data, and the status of its query.
type voParser struct {
	*xml.Decoder
	fields []voField
	table  *Table
	notes  []string
}

func parseVOTable(data []byte) (*Table, error) {
	p := &voParser{Decoder: xml.NewDecoder(bytes.NewReader(data))}
	p.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return r, nil // Parse has decoded it.
		}
		charset, err := htmlindex.Get(label)
		if err != nil {
			return nil, err
		}
		return charset.NewDecoder().Reader(r), nil
	}
	if err := p.read(); err != nil {
		return nil, fmt.Errorf("the VOTable cannot be read: %w", err)
	}
	if p.table == nil {
		if len(p.fields) == 0 {
			return nil, errors.New("the VOTable holds no table")
		}
		p.table = p.textTable(nil, []uint32{0}) // An empty result may have no DATA.
	}
	p.table.Notes = p.notes
	return p.table, nil
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (p *voParser) read() error {
	// The decoder keeps every open element.
	const maxDepth = 100
	for depth := 0; depth <= maxDepth; {
		token, err := p.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch e := token.(type) {
		case xml.EndElement:
			depth--
		case xml.StartElement:
			consumed, err := p.element(e)
			if err != nil {
				return err
			}
			if !consumed {
				depth++
			}
		}
	}
	return fmt.Errorf("its elements nest deeper than the limit of %d", maxDepth)
}

// element handles a start tag, and reports whether it read up to the end tag.
func (p *voParser) element(e xml.StartElement) (consumed bool, err error) {
	switch name := e.Name.Local; {
	case name == "INFO" && attribute(e, "name") == "QUERY_STATUS" && attribute(e, "value") == "ERROR":
		var message string
		_ = p.DecodeElement(&message, &e)
		return true, fmt.Errorf("it reports that its query failed: %.300q", strings.TrimSpace(message))
	case name == "INFO" && attribute(e, "value") == "OVERFLOW" && len(p.notes) < 2:
		p.notes = append(p.notes, "the service cut this table short at its limit on rows")
	case p.table != nil:
		if name == "DATA" && len(p.notes) < 2 {
			p.notes = append(p.notes, "the file holds several tables; only the first is read")
		}
	case name == "TABLE":
		p.fields = nil
	case name == "FIELD":
		var f voField
		if err := p.DecodeElement(&f, &e); err != nil {
			return true, err
		}
		if err := f.prepare(); err != nil {
			return true, err
		}
		if p.fields = append(p.fields, f); len(p.fields) > MaxColumns {
			return true, errTooWide
		}
		return true, nil
	case name == "TABLEDATA" || name == "BINARY" || name == "BINARY2" || name == "FITS":
		if len(p.fields) == 0 {
			return true, errors.New("its data has no FIELD before it")
		}
		if name == "TABLEDATA" {
			return true, p.readRows()
		}
		return true, p.readStream(e)
	}
	return false, nil
}

// readRows gathers the text of every TD.
func (p *voParser) readRows() error {
	var text []byte
	bounds, rows := []uint32{0}, 0
	for depth := 1; depth > 0; {
		token, err := p.Token()
		if err != nil {
			return err
		}
		const inRow, inCell = 2, 3
		switch t := token.(type) {
		case xml.StartElement:
			if depth++; depth > inCell {
				return fmt.Errorf("%s has an element inside a cell", byRow(rows))
			}
		case xml.CharData:
			if depth == inCell {
				text = append(text, t...)
			}
		case xml.EndElement:
			if depth--; depth == inRow {
				bounds = append(bounds, uint32(len(text)))
			} else if depth == inRow-1 {
				if cells := len(bounds) - 1 - rows*len(p.fields); cells != len(p.fields) {
					return fmt.Errorf("%s has %d cells for %d columns", byRow(rows), cells, len(p.fields))
				}
				rows++
			}
		}
		if rows > MaxRows {
			return checkSize(rows, 1)
		} else if len(text) > MaxBytes {
			return errTooLarge
		}
	}
	p.table = p.textTable(text, bounds)
	return nil
}

func (p *voParser) textTable(text []byte, bounds []uint32) *Table {
	stride := len(p.fields)
	t := &Table{Rows: (len(bounds) - 1) / stride}
	for i, f := range p.fields {
		cells := textCells{rows: t.Rows, where: byRow, clean: bytes.TrimSpace, raw: func(row int) []byte {
			cell := bytes.TrimSpace(text[bounds[row*stride+i]:bounds[row*stride+i+1]])
			if string(cell) == f.Values.Null {
				return nil
			}
			return cell
		}}
		width := f.count
		if f.isText() {
			width = 1
		} else if f.variable {
			width = max(1, len(vectorItems(cells.first())))
		}
		t.Columns = append(t.Columns, cells.column(f.Name, f.Unit, width))
	}
	return t
}

func (p *voParser) readStream(e xml.StartElement) error {
	var element struct {
		Stream struct {
			Link     string `xml:"href,attr"`
			Encoding string `xml:"encoding,attr"`
			Text     []byte `xml:",chardata"`
		} `xml:"STREAM"`
	}
	if err := p.DecodeElement(&element, &e); err != nil {
		return err
	}
	if element.Stream.Link != "" || element.Stream.Encoding != "base64" {
		return errors.New("its data is in another file, or not in base64: save it with the data inline")
	}
	data, err := base64.StdEncoding.AppendDecode(nil, bytes.Join(bytes.Fields(element.Stream.Text), nil))
	if err != nil {
		return err
	}
	if e.Name.Local == "FITS" {
		p.table, err = parseFITS(data)
	} else {
		p.table, err = parseVOBinary(data, p.fields, e.Name.Local == "BINARY2")
	}
	return err
}
