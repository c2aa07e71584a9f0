package density

import (
	"cmp"
	"math"
	"slices"
)

// Marginal is a mixture over its first few axes, made ready to tell quickly
// whether the density at a point reaches a level.
type Marginal struct {
	mixture Mixture
	// peaks holds each component's greatest log density.
	peaks []float64
	// orders lists the components for each slice of the first axis, those with
	// the most weight there first. The slices start at low, and are step wide.
	orders    [32][]int
	low, step float64
}

// Marginal returns the mixture over so many of its first axes.
func (m Mixture) Marginal(axes int) Marginal {
	out := Marginal{mixture: m, peaks: make([]float64, len(m)), low: math.Inf(1)}
	high, all, weights := math.Inf(-1), make([]int, len(m)), make([]float64, len(m))
	for i, c := range m {
		all[i], out.peaks[i] = i, math.Log(m[i:i+1].At(c.Mean[:axes]))
		out.low, high = min(out.low, c.Mean[0]), max(high, c.Mean[0])
	}
	out.step = (high - out.low) / float64(len(out.orders))
	for slice := range out.orders {
		for i := range m {
			weights[i] = m[i : i+1].At([]float64{out.low + (float64(slice)+0.5)*out.step})
		}
		out.orders[slice] = slices.SortedStableFunc(slices.Values(all), func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	}
	return out
}

// Reaches reports whether the log of the density at x is at least level, leaving
// out components under a millionth of that. For most points one component shows
// it alone, with no exponential.
func (m *Marginal) Reaches(x []float64, level float64) bool {
	const millionth = 28 // in chi-squared
	var whiteRoom, shortRoom [32]float64
	white, shortfalls := append(whiteRoom[:0], x...), shortRoom[:0]
	slice := 0
	if at := (x[0] - m.low) / m.step; at > 0 {
		slice = int(min(at, float64(len(m.orders)-1)))
	}
	for _, i := range m.orders[slice] {
		limit := 2 * (m.peaks[i] - level)
		if short := m.mixture[i].chiSquared(x, white, limit+millionth) - limit; short <= 0 {
			return true
		} else if short <= millionth {
			shortfalls = append(shortfalls, short)
		}
	}
	sum := 0.0
	for _, short := range shortfalls {
		sum += math.Exp(-short / 2)
	}
	return sum >= 1
}
