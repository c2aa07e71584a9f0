package density

import (
	"cmp"
	"math"
	"slices"
)

// Marginal is a mixture over its first few axes, made ready to tell quickly
// whether the density at a point reaches a level.
type Marginal struct {
	mixture Mixture // the heaviest component first
	// peaks holds each component's greatest log density.
	peaks []float64
}

// Marginal returns the mixture over so many of its first axes.
func (m Mixture) Marginal(axes int) Marginal {
	sorted := slices.SortedStableFunc(slices.Values(m), func(a, b Component) int { return cmp.Compare(b.Weight, a.Weight) })
	peaks := make([]float64, len(m))
	for i := range sorted {
		peaks[i] = math.Log(Mixture(sorted[i : i+1]).At(sorted[i].Mean[:axes]))
	}
	return Marginal{sorted, peaks}
}

// Reaches reports whether the log of the density at x is at least level, leaving
// out components under a millionth of that. For most points one component shows
// it alone, with no exponential.
func (m Marginal) Reaches(x []float64, level float64) bool {
	const millionth = 28 // in chi-squared
	var whiteRoom, shortRoom [32]float64
	white, shortfalls := append(whiteRoom[:0], x...), shortRoom[:0]
	for i, peak := range m.peaks {
		limit := 2 * (peak - level)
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
