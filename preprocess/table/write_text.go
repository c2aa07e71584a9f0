package table

import (
	"encoding/json/jsontext"
	"math"
	"strconv"
	"time"
)

// appendScalar writes a cell that is not null, with no quoting. A float has the
// fewest digits that read back exactly, and a time is ISO 8601.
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

func appendFloat(dst []byte, v float64, bits int) []byte {
	if size := math.Abs(v); size == 0 || size >= 1e-4 && size < 1e15 {
		return strconv.AppendFloat(dst, v, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, v, 'e', -1, bits)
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
		case kind.isTextual():
			dst, _ = jsontext.AppendQuote(dst, appendScalar(nil, kind.element(), item)) // The text is valid UTF-8.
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
