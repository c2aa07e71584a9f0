package table

import (
	"encoding/json/jsontext"
	"math"
	"strconv"
	"time"
)

// appendScalar writes a cell that is not null, with no quoting. A float reads
// back exactly, and a time is ISO 8601.
func appendScalar(dst []byte, kind Kind, c *cell) []byte {
	switch kind {
	case Float64:
		return appendFloat(dst, c.float, 64)
	case Float32:
		return appendFloat(dst, c.float, 32)
	case Int64:
		return strconv.AppendInt(dst, c.integer, 10)
	case Bool:
		return strconv.AppendBool(dst, c.integer != 0)
	case Time:
		return time.UnixMicro(c.integer).UTC().AppendFormat(dst, "2006-01-02T15:04:05.000000Z")
	}
	return append(dst, c.text...)
}

// appendAsText writes a cell with no quoting: nothing for NULL, and an array as
// a JSON list, with Python's names for the infinities.
func appendAsText(dst []byte, kind Kind, c *cell) []byte {
	switch {
	case c.null:
		return dst
	case !kind.isArray():
		return appendScalar(dst, kind, c)
	}
	dst = append(dst, '[')
	for i := range c.items {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch item := &c.items[i]; {
		case item.null:
			dst = append(dst, "null"...)
		case kind.element() == Text:
			dst, _ = jsontext.AppendQuote(dst, item.text) // The text is valid UTF-8.
		case kind.isTextual():
			dst = append(appendScalar(append(dst, '"'), Time, item), '"')
		case math.IsInf(item.float, 1):
			dst = append(dst, "Infinity"...)
		case math.IsInf(item.float, -1):
			dst = append(dst, "-Infinity"...)
		default:
			dst = appendScalar(dst, kind.element(), item)
		}
	}
	return append(dst, ']')
}
