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

// Reaches reports whether the log of the density at x is at least level. For
// most points one component shows that alone, with no exponential.
func (m Marginal) Reaches(x []float64, level float64) bool {
	var buffer [16]float64
	white := append(buffer[:0], x...)
	for i, peak := range m.peaks {
		if limit := 2 * (peak - level); m.mixture[i].chiSquared(x, white, limit) <= limit {
			return true
		}
	}
	return math.Log(m.mixture.At(x)+math.SmallestNonzeroFloat64) >= level
}
