package table

import (
	"bytes"
	"errors"
	"fmt"
)

// splitter cuts text into records and fields. It notes where fields start and
// copies nothing, which encoding/csv cannot do; that also cannot split at runs
// of blanks or end a line at a bare carriage return.
type splitter struct {
	data []byte
	// separator is the byte between fields; a space means any run of blanks.
	separator byte
	stops     [256]bool
}

func newSplitter(data []byte, separator byte) *splitter {
	s := &splitter{data: data, separator: separator}
	s.stops[separator], s.stops['\n'], s.stops['\r'] = true, true, true
	s.stops['\t'] = separator == ' ' || separator == '\t'
	return s
}

var errOpenQuote = errors.New("a quotation mark opens here and never closes")

// record appends to bounds the offset of each field of the record at pos, and
// then one more than the offset of its end, which is where the next starts.
// Field i is thus data[bounds[i]:bounds[i+1]-1], with its padding and quotes.
func (s *splitter) record(bounds []uint32, pos int) ([]uint32, error) {
	data := s.data
	for fields := 0; fields <= MaxColumns; fields++ {
		start := pos
		for pos < len(data) && (data[pos] == ' ' || data[pos] == '\t' && s.separator == ' ') {
			pos++
		}
		if s.separator == ' ' && fields > 0 && (pos == len(data) || isLineEnd(data[pos])) {
			return append(bounds, uint32(pos+1)), nil
		}
		bounds = append(bounds, uint32(start))
		for pos < len(data) && data[pos] == '"' {
			length := bytes.IndexByte(data[pos+1:], '"')
			if length < 0 {
				return bounds, errOpenQuote
			}
			pos += length + 2
		}
		for pos < len(data) && !s.stops[data[pos]] {
			pos++
		}
		if pos == len(data) || isLineEnd(data[pos]) {
			return append(bounds, uint32(pos+1)), nil
		}
		pos++
	}
	return bounds, errTooWide
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// lineAt returns the rest of the line that pos is in.
func lineAt(data []byte, pos int) []byte {
	if n := bytes.IndexAny(data[pos:], "\r\n"); n >= 0 {
		return data[pos : pos+n]
	}
	return data[pos:]
}

// fields returns the cleaned cells of one record.
func (s *splitter) fields(bounds []uint32) [][]byte {
	cells := make([][]byte, len(bounds)-1)
	for i := range cells {
		cells[i] = cleanCell(s.data[bounds[i] : bounds[i+1]-1])
	}
	return cells
}

// where names the line that holds an offset, counted as an editor does.
func (s *splitter) where(pos int) string {
	before := s.data[:pos]
	return fmt.Sprintf("line %d", 1+max(bytes.Count(before, []byte("\n")), bytes.Count(before, []byte("\r"))))
}

// cleanCell strips padding, quotes, and the two ways to keep a spreadsheet
// from reading text as a number or formula: ="text" and a leading apostrophe.
func cleanCell(cell []byte) []byte {
	cell = bytes.TrimSpace(cell)
	last := len(cell) - 1
	if last > 0 && cell[0] == '"' && cell[last] == '"' {
		cell = bytes.TrimSpace(bytes.ReplaceAll(cell[1:last], []byte(`""`), []byte(`"`)))
		last = len(cell) - 1
	}
	switch {
	case last < 1:
	case last > 1 && cell[0] == '=' && cell[1] == '"' && cell[last] == '"':
		return cell[2:last]
	case cell[0] == '\'' && cell[last] == '\'':
		return cell[1:last]
	case cell[0] == '\'' && (startsFormula(cell[1]) || cell[1]-'0' <= 9):
		return cell[1:]
	}
	return cell
}

func startsFormula(c byte) bool {
	return c == '=' || c == '+' || c == '-' || c == '@' || c == '\t' || c == '\r'
}
