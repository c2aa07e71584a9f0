package table

import (
	"math"
	"strconv"
)

// numbers are the values of a binary column: floats or integers.
type numbers struct {
	floats []float64
	// single says that the floats were stored in 32 bits.
	single bool

	integers []int64
	// null marks missing integers, or is nil.
	null     []bool
	unsigned bool
}

// numberColumn is a column of a binary format. read must return integers as
// such if exact is true, and may return floats otherwise.
func numberColumn(name, unit string, width int, read func(exact bool) (numbers, error)) *Column {
	return &Column{
		Name: name, Unit: unit, Width: width,
		floats: func() ([]float64, error) {
			n, err := read(false)
			return n.asFloats(), err
		},
		strings: func() ([]string, error) {
			n, err := read(true)
			return n.asStrings(), err
		},
	}
}

func (n numbers) asFloats() []float64 {
	for i, v := range n.integers {
		switch {
		case n.null != nil && n.null[i]:
			n.floats = append(n.floats, math.NaN())
		case n.unsigned:
			n.floats = append(n.floats, float64(uint64(v)))
		default:
			n.floats = append(n.floats, float64(v))
		}
	}
	return n.floats
}

func (n numbers) asStrings() []string {
	cells := make([]string, len(n.integers)+len(n.floats))
	for i, v := range n.integers {
		switch {
		case n.null != nil && n.null[i]:
		case n.unsigned:
			cells[i] = strconv.FormatUint(uint64(v), 10)
		default:
			cells[i] = strconv.FormatInt(v, 10)
		}
	}
	bits, exactUpTo := 64, float64(1<<53)
	if n.single {
		bits, exactUpTo = 32, 1<<24
	}
	for i, v := range n.floats {
		switch {
		case math.IsNaN(v):
		case math.Abs(v) >= exactUpTo:
			cells[i] = "~" + strconv.FormatFloat(v, 'e', -1, bits)
		default:
			cells[i] = strconv.FormatFloat(v, 'f', -1, bits)
		}
	}
	return cells
}
