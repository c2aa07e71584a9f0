package table

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
)

var voTypes = [...]string{Float64: "double", Float32: "float", Int64: "long", Text: "unicodeChar", Bool: "boolean", Time: "char"}

// voNullItems spell a NULL inside an array, which an empty cell cannot.
var voNullItems = [...]string{Float64: "NaN", Float32: "NaN", Int64: strconv.FormatInt(math.MinInt64, 10), Bool: "?"}

// voTableEncoder writes VOTable 1.4 with its rows as TABLEDATA.
func voTableEncoder(fields []Field) encoder {
	escaped := func(text string) []byte { return appendXML(nil, []byte(text)) }
	var header strings.Builder
	header.WriteString(xml.Header + `<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">` + "\n<RESOURCE type=\"results\">\n<TABLE>\n")
	for _, f := range fields {
		datatype, shape := voTypes[f.Kind.element()], ""
		switch {
		case f.Kind == Time:
			shape = ` arraysize="*" xtype="timestamp"`
		case f.Kind.isArray() && f.Width > 0 && !f.Kind.isTextual():
			shape = fmt.Sprintf(` arraysize="%d"`, f.Width)
		case f.Kind.isArray() || f.Kind == Text:
			shape = ` arraysize="*"`
		}
		fmt.Fprintf(&header, `<FIELD name="%s" datatype="%s"%s`, escaped(f.Name), datatype, shape)
		if f.Unit != "" {
			fmt.Fprintf(&header, ` unit="%s"`, escaped(f.Unit))
		}
		if header.WriteString(">"); f.Description != "" {
			fmt.Fprintf(&header, "<DESCRIPTION>%s</DESCRIPTION>", escaped(f.Description))
		}
		if f.Kind == Int64|Array {
			fmt.Fprintf(&header, `<VALUES null="%s"/>`, voNullItems[Int64])
		}
		header.WriteString("</FIELD>\n")
	}
	header.WriteString("<DATA><TABLEDATA>\n")
	return encoder{header: header.String(), appendRow: appendVORow, footer: "</TABLEDATA></DATA>\n</TABLE>\n</RESOURCE>\n</VOTABLE>\n"}
}

func appendXML(dst, text []byte) []byte {
	out := bytes.NewBuffer(dst)
	_ = xml.EscapeText(out, text) // A Buffer cannot fail.
	return out.Bytes()
}

func appendVORow(dst []byte, fields []Field, row []cell) []byte {
	dst = append(dst, "<TR>"...)
	for i := range row {
		dst = append(dst, "<TD>"...)
		switch c, kind := &row[i], fields[i].Kind; {
		case c.null:
		case kind.isTextual():
			dst = appendXML(dst, appendAsText(nil, kind, c))
		case !kind.isArray():
			dst = appendScalar(dst, kind, c)
		default:
			for j := range c.items {
				if j > 0 {
					dst = append(dst, ' ')
				}
				if item := &c.items[j]; item.null {
					dst = append(dst, voNullItems[kind.element()]...)
				} else {
					dst = appendScalar(dst, kind.element(), item)
				}
			}
		}
		dst = append(dst, "</TD>"...)
	}
	return append(dst, "</TR>\n"...)
}
