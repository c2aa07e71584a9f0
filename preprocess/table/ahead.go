package table

import (
	"bytes"
	"sync"
	"sync/atomic"
)

// readAhead has the first call for a column's numbers parse, in one pass over
// the text, every column that starts with a decimal. A pass for each would wait
// on memory. A wide table is left alone: most of its columns go unused.
func readAhead(t *Table, data []byte, bounds []uint32) {
	const widest, rowsInCache = 32, 256
	stride := len(t.Columns) + 1
	if len(t.Columns) > widest || t.Rows < leastParallelRows {
		return
	}
	var ahead []int
	parsed, spoilt := make([][]float64, len(t.Columns)), make([]atomic.Bool, len(t.Columns))
	parse := sync.OnceFunc(func() {
		for _, i := range ahead {
			parsed[i] = make([]float64, t.Rows)
		}
		_ = inParts(t.Rows, func(from, to int) error { // A column that fails is read again alone, for its error.
			for ; from < to; from += rowsInCache {
				for _, i := range ahead {
					values := parsed[i][from:min(to, from+rowsInCache)]
					if !spoilt[i].Load() && !parseCells(values, data, bounds[from*stride+i:], stride) {
						spoilt[i].Store(true)
					}
				}
			}
			return nil
		})
	})
	for i, c := range t.Columns {
		if first := data[bounds[i] : bounds[i+1]-1]; c.Width == 1 && bytes.ContainsRune(first, '.') && isNumber(cleanCell(first)) {
			alone := c.floats
			ahead, c.floats = append(ahead, i), func() ([]float64, error) {
				if parse(); spoilt[i].Swap(true) { // The caller keeps the slice.
					return alone()
				}
				values := parsed[i]
				parsed[i] = nil
				return values, nil
			}
		}
	}
}

// parseCells reads one cell from each of some rows, and reports whether all were numbers.
func parseCells(values []float64, data []byte, bounds []uint32, stride int) bool {
	for row := range values {
		cell := data[bounds[row*stride] : bounds[row*stride+1]-1]
		v, ok := shortDecimal(cell)
		if !ok {
			var err error
			if v, err = parseNumber(cleanCell(cell), false); err != nil {
				return false
			}
		}
		values[row] = v
	}
	return true
}
