package catalog

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"nightshift/preprocess/table"
)

// decoder takes the values of one Postgres type to a table's column.
type decoder struct {
	kind table.Kind
	// format is the one to ask Postgres for.
	format int16
	put    func(row *table.Row, value []byte)
}

// decoderOf reads numbers, truth values, times and arrays of the usual ones as
// such, and any other type as the text that psql shows.
func decoderOf(oid uint32) decoder {
	binary := func(kind table.Kind, put func(*table.Row, []byte)) decoder {
		return decoder{kind, pgtype.BinaryFormatCode, put}
	}
	switch oid {
	case pgtype.Float4OID:
		return binary(table.Float32, func(r *table.Row, b []byte) { r.Float(float64(decodeFloat4(b))) })
	case pgtype.Float8OID:
		return binary(table.Float64, func(r *table.Row, b []byte) { r.Float(decodeFloat8(b)) })
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return binary(table.Int64, func(r *table.Row, b []byte) { r.Int(decodeInt(b)) })
	case pgtype.BoolOID:
		return binary(table.Bool, func(r *table.Row, b []byte) { r.Value(b[0] != 0) })
	case pgtype.TimestamptzOID, pgtype.TimestampOID:
		return binary(table.Time, putTime)
	case pgtype.Float4ArrayOID:
		return binary(table.Vector, func(r *table.Row, b []byte) { r.Vector(elements(b, decodeFloat4, float32(math.NaN()))) })
	case pgtype.Float8ArrayOID:
		return binary(table.Float64|table.Array, func(r *table.Row, b []byte) { r.Value(elements(b, decodeFloat8, math.NaN())) })
	case pgtype.Int2ArrayOID, pgtype.Int4ArrayOID, pgtype.Int8ArrayOID:
		return binary(table.Int64|table.Array, func(r *table.Row, b []byte) {
			r.Value(elements(b, func(b []byte) any { return decodeInt(b) }, nil))
		})
	case pgtype.BoolArrayOID:
		return binary(table.Bool|table.Array, func(r *table.Row, b []byte) {
			r.Value(elements(b, func(b []byte) any { return b[0] != 0 }, nil))
		})
	case pgtype.TextArrayOID, pgtype.VarcharArrayOID, pgtype.NameArrayOID:
		return binary(table.Text|table.Array, func(r *table.Row, b []byte) {
			r.Value(elements(b, func(b []byte) string { return string(b) }, ""))
		})
	case pgtype.NumericOID:
		return decoder{table.Float64, pgtype.TextFormatCode, putNumeric}
	}
	return decoder{table.Text, pgtype.TextFormatCode, func(r *table.Row, b []byte) { r.Text(string(b)) }}
}

func decodeFloat4(b []byte) float32 { return math.Float32frombits(wire.Uint32(b)) }
func decodeFloat8(b []byte) float64 { return math.Float64frombits(wire.Uint64(b)) }

func decodeInt(b []byte) int64 {
	n := int64(int8(b[0]))
	for _, next := range b[1:] {
		n = n<<8 | int64(next)
	}
	return n
}

// putTime takes microseconds from 2000. The infinities are NULL.
func putTime(r *table.Row, b []byte) {
	const epoch = 946_684_800
	if micro := decodeInt(b); micro != math.MaxInt64 && micro != math.MinInt64 {
		r.Value(time.Unix(epoch+micro/1e6, micro%1e6*1e3))
	} else {
		r.Value(nil)
	}
}

// inexact is a number that a float would round. No column takes it, so the export stops.
type inexact string

func (n inexact) String() string { return string(n) + " exactly: cast it to bigint or text" }

// putNumeric refuses a whole number that may be an id and would lose digits.
func putNumeric(r *table.Row, b []byte) {
	spelt := string(b)
	x, _ := strconv.ParseFloat(spelt, 64) // out of range is an infinity
	if !strings.ContainsAny(spelt, ".yN") && strconv.FormatFloat(x, 'f', 0, 64) != spelt {
		r.Value(inexact(spelt))
	} else {
		r.Float(x)
	}
}

// elements decodes an array in binary form. One of many dimensions is flattened.
func elements[T any](array []byte, decode func([]byte) T, null T) []T {
	const header, eachDimension = 12, 8
	array = array[header+eachDimension*wire.Uint32(array):]
	values := make([]T, 0, len(array)/8)
	for len(array) > 0 {
		size := int32(wire.Uint32(array))
		if array = array[4:]; size < 0 {
			values = append(values, null)
		} else {
			values, array = append(values, decode(array[:size])), array[size:]
		}
	}
	return values
}
