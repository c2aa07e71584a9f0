package table

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
)

// spool keeps rows in a temporary file until the last has come, for formats
// whose header depends on them.
type spool struct {
	file    *os.File
	fields  []Field
	rows    int
	extents []extent
	// There is always at least one segment.
	segments []segment
}

// segment is a run of rows in the spool, of about segmentBytes.
type segment struct {
	offset, bytes int64
	rows          int
}

const segmentBytes = 8 << 20

// extent is what a header must know of a column's values.
type extent struct {
	// hasNull is of a cell or an item. hasLarge is of an integer that float64 would round.
	hasNull, hasLarge bool
	// bytes is the length of the longest text, asText that of the longest time or
	// JSON list, and most that of the longest array.
	bytes, asText, most int
}

// newSpool spools in the folder dir, or in the system's if it is empty.
func newSpool(fields []Field, dir string) (*spool, error) {
	file, err := os.CreateTemp(dir, ".nightshift-rows-*")
	if err != nil {
		return nil, err
	}
	// The open file outlives its name, so that a killed process leaves nothing.
	_ = os.Remove(file.Name())
	return &spool{file: file, fields: fields, extents: make([]extent, len(fields)), segments: []segment{{}}}, nil
}

func measure(extents []extent, fields []Field, row []cell) {
	for i := range row {
		e, c, kind := &extents[i], &row[i], fields[i].Kind
		if e.most = max(e.most, len(c.items)); kind.isFloat() {
			continue
		}
		e.include(c, kind)
		for j := range c.items {
			e.include(&c.items[j], kind.element())
		}
		if kind.isTextual() && kind != Text {
			e.asText = max(e.asText, len(appendAsText(nil, kind, c)))
		}
	}
}

func (e *extent) include(c *cell, kind Kind) {
	switch {
	case c.null:
		e.hasNull = true
	case kind == Text:
		e.bytes = max(e.bytes, len(c.text))
	case kind == Int64:
		e.hasLarge = e.hasLarge || c.integer > 1<<53 || c.integer < -1<<53
	}
}

func (s *spool) count(c *chunk) {
	if last := s.segments[len(s.segments)-1]; last.bytes >= segmentBytes {
		s.segments = append(s.segments, segment{offset: last.offset + last.bytes})
	}
	last := &s.segments[len(s.segments)-1]
	s.rows, last.rows, last.bytes = s.rows+c.rows, last.rows+c.rows, last.bytes+int64(len(c.bytes))
	for i, e := range c.extents {
		all := s.extents[i]
		s.extents[i] = extent{
			all.hasNull || e.hasNull, all.hasLarge || e.hasLarge, max(all.bytes, e.bytes), max(all.asText, e.asText), max(all.most, e.most),
		}
	}
}

var spoolOrder = binary.LittleEndian

// appendSpooled writes the row's length, and then its cells.
func appendSpooled(dst []byte, fields []Field, row []cell) []byte {
	start := len(dst)
	dst = spoolOrder.AppendUint64(dst, 0)
	for i := range row {
		dst = appendCell(dst, fields[i].Kind, &row[i])
	}
	spoolOrder.PutUint64(dst[start:], uint64(len(dst)-start-8))
	return dst
}

// appendCell writes a byte that says whether the cell is there, and its value.
func appendCell(dst []byte, kind Kind, c *cell) []byte {
	if c.null {
		return append(dst, 0)
	}
	switch dst = append(dst, 1); kind {
	case Float32:
		return spoolOrder.AppendUint32(dst, math.Float32bits(float32(c.float)))
	case Float64:
		return spoolOrder.AppendUint64(dst, math.Float64bits(c.float))
	case Int64, Bool, Time:
		return binary.AppendVarint(dst, c.integer)
	case Text:
		return append(binary.AppendUvarint(dst, uint64(len(c.text))), c.text...)
	}
	dst = binary.AppendUvarint(dst, uint64(len(c.items)))
	for i := range c.items {
		dst = appendCell(dst, kind.element(), &c.items[i])
	}
	return dst
}

// readCell undoes appendCell, and returns the bytes that follow.
func readCell(b []byte, kind Kind, c *cell) []byte {
	if c.null, c.items, b = b[0] == 0, c.items[:0], b[1:]; c.null {
		return b
	}
	size := 0
	switch kind {
	case Float32:
		c.float, size = float64(math.Float32frombits(spoolOrder.Uint32(b))), 4
	case Float64:
		c.float, size = math.Float64frombits(spoolOrder.Uint64(b)), 8
	case Int64, Bool, Time:
		c.integer, size = binary.Varint(b)
	case Text:
		n, prefix := binary.Uvarint(b)
		if size = prefix + int(n); c.text != string(b[prefix:size]) { // A repeat costs no allocation.
			c.text = string(b[prefix:size])
		}
	default:
		n, prefix := binary.Uvarint(b)
		c.items, b = slices.Grow(c.items, int(n))[:n], b[prefix:]
		for i := range c.items {
			b = readCell(b, kind.element(), &c.items[i])
		}
	}
	return b[size:]
}

// replay passes each row to use, until that fails.
func (s *spool) replay(use func(row []cell) error) error {
	return s.replayPart(segment{rows: s.rows}, use)
}

func (s *spool) replayPart(part segment, use func(row []cell) error) error {
	in := bufio.NewReaderSize(io.NewSectionReader(s.file, part.offset, math.MaxInt64), writeBuffer)
	row, length := make([]cell, len(s.fields)), make([]byte, 8)
	var record []byte
	for range part.rows {
		_, err := io.ReadFull(in, length)
		if err == nil {
			n := int(spoolOrder.Uint64(length))
			record = slices.Grow(record[:0], n)[:n]
			_, err = io.ReadFull(in, record)
		}
		if err != nil {
			return fmt.Errorf("reading the rows back: %w", err)
		}
		b := record
		for i := range row {
			b = readCell(b, s.fields[i].Kind, &row[i])
		}
		if err := use(row); err != nil {
			return err
		}
	}
	return nil
}
