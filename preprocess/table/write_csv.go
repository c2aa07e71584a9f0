package table

import (
	"bufio"
	"io"
	"math"
	"strconv"
	"strings"
)

// csvEncoder writes RFC 4180 text. NULL is an empty cell, a float has the
// fewest digits that read back exactly, and a vector is a JSON list.
type csvEncoder struct {
	out    *bufio.Writer
	fields []Field
	line   []byte
}

const writeBuffer = 256 << 10

func newCSVEncoder(w io.Writer, fields []Field) (*csvEncoder, error) {
	e := &csvEncoder{out: bufio.NewWriterSize(w, writeBuffer), fields: fields}
	for _, f := range fields {
		e.line = append(appendText(e.line, f.Name), ',')
	}
	return e, e.endLine()
}

func (e *csvEncoder) write(row []cell) error {
	line := e.line
	for i := range row {
		c := &row[i]
		switch kind := e.fields[i].Kind; {
		case c.null && len(row) == 1:
			line = append(line, "NaN"...) // Readers skip an empty line.
		case c.null:
		case kind == Float64:
			line = appendFloat(line, c.float, 64)
		case kind == Float32:
			line = appendFloat(line, c.float, 32)
		case kind == Int64:
			line = strconv.AppendInt(line, c.integer, 10)
		case kind == Bool:
			line = strconv.AppendBool(line, c.integer != 0)
		case kind == Text:
			line = appendText(line, c.text)
		case kind == Vector:
			line = append(line, `"[`...)
			for _, v := range c.vector {
				line = append(appendFloat(line, float64(v), 32), ',')
			}
			line = append(line[:len(line)-1], `]"`...)
		}
		line = append(line, ',')
	}
	e.line = line
	return e.endLine()
}

func (e *csvEncoder) endLine() error {
	e.line[len(e.line)-1] = '\n'
	_, err := e.out.Write(e.line)
	e.line = e.line[:0]
	return err
}

func (e *csvEncoder) finish() error { return e.out.Flush() }

func (*csvEncoder) release() {}

func appendFloat(dst []byte, v float64, bits int) []byte {
	if size := math.Abs(v); size == 0 || size >= 1e-4 && size < 1e15 {
		return strconv.AppendFloat(dst, v, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, v, 'e', -1, bits)
}

// appendText quotes text that holds any usual separator, and puts an
// apostrophe before text that a spreadsheet would run as a formula.
func appendText(dst []byte, text string) []byte {
	if lead := strings.TrimLeft(text, " "); lead != "" && startsFormula(lead[0]) && !isNegativeInteger(text) {
		text = "'" + text
	}
	if !strings.ContainsAny(text, separators+"\"#\r\n") {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	dst = append(dst, strings.ReplaceAll(text, `"`, `""`)...)
	return append(dst, '"')
}

func isNegativeInteger(text string) bool {
	return len(text) > 1 && text[0] == '-' && strings.Trim(text[1:], "0123456789") == ""
}
