package xgb

import "fmt"

// Predict scores rows of Features values each, one after another. NaN is a
// missing value. As in the library, splits are in float32, and so is the sum,
// tree by tree.
func (m *Model) Predict(rows []float32) ([]float32, error) {
	if len(rows)%m.features != 0 {
		return nil, fmt.Errorf("%d values are no whole number of rows of %d features", len(rows), m.features)
	}
	out := make([]float32, len(rows)/m.features)
	for i := range out {
		out[i] = m.base
	}
	// A sweep costs the same for one row as for a block.
	const fewestSwept = 32
	if m.sweep != nil && len(out) >= fewestSwept {
		m.sweep.add(out, rows, m.features)
		return out, nil
	}
	for from := 0; from < len(out); from += blockRows {
		for _, t := range m.trees {
			for i := from; i < min(from+blockRows, len(out)); i++ {
				out[i] += t.walk(rows[i*m.features:])
			}
		}
	}
	return out, nil
}

// walk returns the leaf that one row falls in.
func (t tree) walk(row []float32) float32 {
	n := t[0]
	for n.left != 0 {
		if x := row[n.feature]; x < n.value || x != x && n.missingLeft {
			n = t[n.left]
		} else {
			n = t[n.left+1]
		}
	}
	return n.value
}
