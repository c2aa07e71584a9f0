package table

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

func parseDelimited(data []byte) (*Table, error) {
	l, err := findLayout(data)
	if err != nil {
		return nil, err
	}
	return l.table()
}

// table finds every cell below the header. Cells are parsed later, by column.
func (l *layout) table() (*Table, error) {
	bounds, err := l.index()
	if err != nil {
		return nil, err
	}
	stride := len(l.names) + 1
	t := &Table{Rows: len(bounds) / stride, Notes: l.notes}
	decimalComma := slices.ContainsFunc(l.sample, func(ln line) bool { return ln.count(provesDecimalComma) > 0 })
	data := l.data
	for i, name := range l.names {
		cells := textCells{
			rows:  t.Rows,
			raw:   func(row int) []byte { at := row*stride + i; return data[bounds[at] : bounds[at+1]-1] },
			where: func(row int) string { return l.where(int(bounds[row*stride])) },
			clean: cleanCell, decimalComma: decimalComma,
		}
		unit := ""
		if i < len(l.units) {
			unit = l.units[i]
		}
		t.Columns = append(t.Columns, cells.column(name, unit, vectorWidth(cells)))
	}
	if !decimalComma {
		readAhead(t, data, bounds)
	}
	return t, nil
}

// vectorWidth counts the numbers of a column's first cell, if in brackets.
func vectorWidth(c textCells) int {
	cell := c.first()
	if items := vectorItems(cell); len(items) > 1 && bytes.ContainsAny(cell[:1], "[({") && (isNumber(items[0]) || isNull(items[0])) {
		return len(items)
	}
	return 1
}

// index returns the bounds of each row, as record gives them, one after another.
func (l *layout) index() ([]uint32, error) {
	width := len(l.names)
	body := l.data[min(l.body, len(l.data)):]
	// A row takes at least a byte a column, which bounds a file of empty lines.
	rows := min(bytes.Count(bytes.TrimSpace(body), []byte("\n")), len(body)/width) + 1
	if err := checkSize(rows, 1); err != nil {
		return nil, err
	}
	bounds := make([]uint32, 0, rows*(width+1))
	for pos := l.skipFiller(l.body); pos < len(l.data); pos = l.skipFiller(pos) {
		start, first := pos, len(bounds)
		var err error
		if bounds, err = l.record(bounds, pos); err != nil {
			return nil, fmt.Errorf("%s: %w", l.where(start), err)
		}
		record := bounds[first:]
		pos = int(record[len(record)-1])
		fields := len(record) - 1
		switch {
		case bytes.Equal(l.data[start:pos-1], l.header):
			bounds = bounds[:first]
		case l.isFootnote(record):
			l.notes = append(l.notes, fmt.Sprintf("%s, below the table, is passed over: %.40q", l.where(start), lineAt(l.data, start)))
			bounds = bounds[:first]
		case fields == width:
		case fields > width && !slices.ContainsFunc(l.fields(record[width:]), isFilled):
			bounds = bounds[:first+width+1]
		default:
			return nil, fmt.Errorf("%s has %d values, but the header has %d names; a value or separator is missing or extra, or the file is cut short",
				l.where(start), fields, width)
		}
		if first >= MaxRows*(width+1) {
			return nil, checkSize(MaxRows+1, 1)
		}
	}
	return bounds, nil
}

var summaryWord = regexp.MustCompile(`(?i)^((grand )?totals?|sum|mean|average):?$`)

// isFootnote reports whether the record is the last, and is a spreadsheet's total
// or one phrase, such as "(12 rows)". A single word could be the start of a row
// that was cut short.
func (l *layout) isFootnote(record []uint32) bool {
	const reach = 256
	next := int(record[len(record)-1])
	if next+reach < len(l.data) || len(l.names) == 1 || l.skipFiller(next) < len(l.data) {
		return false
	}
	ln := line{cells: l.fields(record)}
	return summaryWord.Match(ln.cells[0]) || ln.count(isFilled) == 1 && bytes.ContainsRune(ln.cells[0], ' ') && !isNumber(ln.cells[0])
}
