package xgb

import "fmt"

// Predict scores rows of Features values each, one after another. NaN is a
// missing value. As in the library, splits and sums are in float32.
func (m *Model) Predict(rows []float32) ([]float32, error) {
	if len(rows)%m.features != 0 {
		return nil, fmt.Errorf("%d values are no whole number of rows of %d features", len(rows), m.features)
	}
	out := make([]float32, len(rows)/m.features)
	for i := range out {
		out[i] = m.base
	}
	for _, t := range m.trees {
		for i := range out {
			out[i] += t.walk(rows[i*m.features:])
		}
	}
	return out, nil
}

// walk returns the leaf that one row falls in.
func (t *tree) walk(row []float32) float32 {
	n := t.nodes[0]
	for n.left != 0 {
		if x := row[n.feature]; x < n.value || x != x && n.missingLeft {
			n = t.nodes[n.left]
		} else {
			n = t.nodes[n.left+1]
		}
	}
	return n.value
}
