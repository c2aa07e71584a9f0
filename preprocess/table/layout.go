package table

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// layout is how a delimited file is set out.
type layout struct {
	*splitter
	names, units []string
	// header is the header's own line, which joined files repeat.
	header []byte
	// body is the offset of the first line after the header.
	body int
	// sample holds the first rows.
	sample []line
	notes  []string
}

// line is one record that holds something.
type line struct {
	start, next int
	cells       [][]byte
}

// sampleLines is how many records the layout is judged by.
const sampleLines = 200

// separators are tried in this order. The comma comes late because it is also
// a decimal mark, and blanks last because they also pad the others.
const separators = "\t;|, "

// findLayout finds the separator and the header. A separator under which a
// line of names heads the rows wins over one that only splits rows evenly, and
// of two such the one that frees more numbers, since text may hold the other.
func findLayout(data []byte) (*layout, error) {
	var best, headless *layout
	most := -1
	for _, separator := range []byte(separators) {
		if separator == ' ' && most > 0 {
			break
		}
		l := &layout{splitter: newSplitter(data, separator)}
		l.readSample()
		switch width := usualWidth(l.sample); {
		case width < 2:
		case l.findHeader(width):
			numbers := 0
			for _, ln := range l.sample {
				numbers += ln.count(isNumber)
			}
			if numbers > most {
				best, most = l, numbers
			}
		case headless == nil && slices.ContainsFunc(l.sample, func(ln line) bool { return ln.isRow(width) }):
			headless = l
		}
	}
	if best != nil && (most > 0 || headless == nil) {
		return best, nil
	}
	if headless != nil {
		return headless, headless.findCommentHeader()
	}
	l := &layout{splitter: newSplitter(data, ',')}
	if _, err := l.record(nil, 0); err != nil {
		return nil, fmt.Errorf("line 1: %w", err)
	}
	if l.readSample(); len(l.sample) == 0 {
		return nil, errors.New("the file holds no table: it is empty, or all comments")
	}
	if !l.findHeader(1) {
		return nil, errors.New("the file has no line of column names above rows of equal length, separated by commas, semicolons, tabs, bars or spaces")
	}
	return l, nil
}

func (l *layout) readSample() {
	var bounds []uint32
	for pos := l.skipFiller(0); pos < len(l.data) && len(l.sample) < sampleLines; pos = l.skipFiller(pos) {
		var err error
		if bounds, err = l.record(bounds[:0], pos); errors.Is(err, errOpenQuote) {
			pos += len(lineAt(l.data, pos))
			continue
		} else if err != nil {
			return
		}
		next := int(bounds[len(bounds)-1])
		l.sample = append(l.sample, line{pos, next, l.fields(bounds)})
		pos = next
	}
}

// skipFiller passes comments, empty rows and rules such as ----+----.
func (l *layout) skipFiller(pos int) int {
	for pos < len(l.data) {
		c := l.data[pos]
		if c-'0' <= 9 {
			break
		}
		if isLineEnd(c) {
			pos++
			continue
		}
		text := lineAt(l.data, pos)
		if !isComment(text) && !isEmptyRow(text) {
			break
		}
		pos += len(text)
	}
	return pos
}

// spreadsheetError matches what a cell with a failed formula is saved as. A row may begin with one.
var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)

func isComment(text []byte) bool {
	text = bytes.TrimSpace(text)
	return hasPrefix(text, "#") && !spreadsheetError.Match(text) || hasPrefix(text, "```")
}

func isEmptyRow(text []byte) bool {
	const blank = separators + "\"\x1a\u00a0"
	isRule := bytes.Contains(text, []byte("---")) || bytes.Contains(text, []byte("==="))
	return len(bytes.TrimLeft(text, blank)) == 0 || isRule && len(bytes.TrimLeft(text, blank+"-=+:")) == 0
}

// usualWidth returns the commonest number of fields, by rows of numbers if
// there are any, so that long titles do not outvote a short table.
func usualWidth(sample []line) int {
	votes := map[int]int{}
	best := 0
	for _, ln := range sample {
		n := len(ln.cells)
		if votes[n]++; ln.isRow(n) {
			votes[n] += 2 * ln.count(isNumber) / ln.count(isFilled)
		}
		if votes[n] > votes[best] || votes[n] == votes[best] && n > best {
			best = n
		}
	}
	return best
}

func isFilled(cell []byte) bool { return len(cell) > 0 }

func (ln line) count(match func([]byte) bool) int {
	n := 0
	for _, cell := range ln.cells {
		if match(cell) {
			n++
		}
	}
	return n
}

// spans reports whether the line fills most of a table of that width, give or
// take empty cells at the end.
func (ln line) spans(width int) bool {
	used := len(ln.cells)
	for used > width && len(ln.cells[used-1]) == 0 {
		used--
	}
	return used <= width && 2*ln.count(isFilled) > width
}

func (ln line) isRow(width int) bool {
	return len(ln.cells) == width && ln.spans(width) && ln.count(isNumber) > 0
}

// findHeader takes the fullest line without a number above the first row.
func (l *layout) findHeader(width int) bool {
	at := -1
	for i, ln := range l.sample {
		numbers := ln.count(isNumber)
		if numbers > 0 && (ln.isRow(width) && 2*numbers > ln.count(isFilled) || at >= 0 && len(ln.cells) == width && l.sample[at].spans(width)) {
			break
		}
		if numbers == 0 && !ln.isUnits() && (at < 0 || ln.count(isFilled) > l.sample[at].count(isFilled)) {
			at = i
		}
	}
	if at < 0 || !l.heads(l.sample[at], l.sample[at+1:], width) {
		return false
	}
	header := l.sample[at]
	for _, cell := range header.cells {
		l.names = append(l.names, string(cell))
	}
	for len(l.names) > 1 && l.names[len(l.names)-1] == "" {
		l.names = l.names[:len(l.names)-1]
	}
	if at > 0 {
		l.notes = append(l.notes, fmt.Sprintf("the column names are on %s; the text above them is passed over", l.where(header.start)))
	}
	l.header, l.body, l.sample = lineAt(l.data, header.start), header.next, l.sample[at+1:]
	if len(l.sample) > 0 && (l.sample[0].isUnits() || len(l.sample) > 1 && l.sample[0].labels(l.sample[1])) {
		l.notes = append(l.notes, l.where(l.sample[0].start)+" is taken for units")
		for _, cell := range l.sample[0].cells {
			l.units = append(l.units, strings.Trim(string(cell), "[]()"))
		}
		l.body, l.sample = l.sample[0].next, l.sample[1:]
	}
	return true
}

// heads reports whether the line names the columns of the rows: it has their
// width, or differs from it only by cells at the end that are empty in both.
func (l *layout) heads(header line, rows []line, width int) bool {
	names := len(header.cells)
	for names > width && len(header.cells[names-1]) == 0 {
		names--
	}
	filled := 1
	for _, row := range rows {
		if len(row.cells) != width {
			continue
		}
		if slices.ContainsFunc(row.cells[min(names, width):], isFilled) {
			return false
		}
		filled = max(filled, row.count(isFilled))
	}
	return names <= width && 2*header.count(isFilled) >= filled
}

var unitWord = regexp.MustCompile(`(?i)^[\[(]?(|-+|deg(rees?)?|rad|(ab ?)?mag|arcsec|arcmin|mas|n?maggies|nmgy|[num]?jy|km/s|d|s|pix|h:m:s|d:m:s)[\])]?$`)

func (ln line) isUnits() bool {
	return ln.count(unitWord.Match) == len(ln.cells) && ln.count(isNull) < len(ln.cells)
}

// labels reports whether the line has several words, all above numbers of the row.
func (ln line) labels(row line) bool {
	words := 0
	for i, cell := range ln.cells {
		if !isNull(cell) {
			if words++; isNumber(cell) || i >= len(row.cells) || !isNumber(row.cells[i]) {
				return false
			}
		}
	}
	return words > 1
}

var (
	// ANNZ puts a type before each name, as in F:MAG_U.
	typePrefix = regexp.MustCompile(`^U?[FDISLBC]:`)
	// SExtractor gives each column a line, as in "#   2 X_IMAGE  Position".
	numberedName = regexp.MustCompile(`^#\s*(\d+)\s+(\w+)`)
)

// findCommentHeader takes the names from the comments above the first row.
func (l *layout) findCommentHeader() error {
	width := usualWidth(l.sample)
	first := slices.IndexFunc(l.sample, func(ln line) bool { return len(ln.cells) == width && ln.count(isNumber) > 0 })
	l.body, l.sample = l.sample[first].start, l.sample[first:]
	var numbered, nearest []string
	var nearestAt int
	for pos := 0; pos < l.body; pos += len(lineAt(l.data, pos)) + 1 {
		text := bytes.TrimSpace(lineAt(l.data, pos))
		if m := numberedName.FindSubmatch(text); m != nil && string(m[1]) == fmt.Sprint(len(numbered)+1) {
			numbered = append(numbered, string(m[2]))
			continue
		}
		var names []string
		for _, word := range bytes.FieldsFunc(bytes.TrimLeft(text, "#"), func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			names = append(names, string(typePrefix.ReplaceAll(cleanCell(word), nil)))
		}
		if len(names) == width && isComment(text) && !slices.ContainsFunc(names, func(name string) bool { return !unitWord.MatchString(name) }) {
			continue
		}
		if len(names) > 1 && (len(nearest) != width || len(names) == width) {
			nearest, nearestAt = names, pos
		}
	}
	switch {
	case len(numbered) == width:
		l.names = numbered
	case len(nearest) == width:
		l.names, l.header = nearest, lineAt(l.data, nearestAt)
	case len(nearest) > 0:
		return fmt.Errorf("the header on %s has %d names, but the rows have %d columns, so no name can be trusted; give each column one name",
			l.where(nearestAt), len(nearest), width)
	default:
		return fmt.Errorf("the table has no header: put a line with the names of its %d columns above %s", width, l.where(l.body))
	}
	return nil
}
