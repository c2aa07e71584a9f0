package photoz

import (
	"math"
	"slices"

	"nightshift/preprocess/source"
)

// QuantileLevels are the probabilities at which Estimate.Quantiles gives the
// redshift. They hold the ends of the central 50, 68, 80, 90 and 95% intervals.
var QuantileLevels = []float64{
	0.002, 0.01, 0.025, 0.05, 0.1, 0.16, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5,
	0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.84, 0.9, 0.95, 0.975, 0.99, 0.998,
}

// Positions in QuantileLevels.
var (
	low95, high95 = slices.Index(QuantileLevels, 0.025), slices.Index(QuantileLevels, 0.975)
	low68, high68 = slices.Index(QuantileLevels, 0.16), slices.Index(QuantileLevels, 0.84)
	median        = slices.Index(QuantileLevels, 0.5)
)

// Estimate is the redshift of one source. A source with no magnitudes has NaN
// for each number, and no quantiles.
type Estimate struct {
	// ZPhot is the network's best value, and ZErr half the width of the central
	// 68% interval.
	ZPhot, ZErr float64
	// ZBaseline is XGBoost's value, or NaN if the bundle has no baseline.
	ZBaseline float64
	// Quantiles is the distribution, at QuantileLevels.
	Quantiles []float32
	// Flags holds the source's own flags and those that the model adds.
	Flags source.Flags
}

// set fills in the distribution from the best value and the quantiles of ln(1+z).
func (e *Estimate) set(best float64, quantiles []float64) {
	e.Quantiles = make([]float32, len(quantiles))
	for i, y := range quantiles {
		e.Quantiles[i] = float32(math.Exp(max(y, 0)) - 1)
	}
	e.ZPhot = math.Expm1(max(best, 0))
	e.ZErr = float64(e.Quantiles[high68]-e.Quantiles[low68]) / 2
	// A normal distribution this wide misses by the outlier limit one time in eight.
	if quantiles[high68]-quantiles[low68] > 2*0.1 || quantiles[high95]-quantiles[low95] > 2*0.28 {
		e.Flags |= source.Uncertain
	}
	if manyPeaked(quantiles) {
		e.Flags |= source.ManyPeaked
	}
}

// manyPeaked reports whether the density has a valley under a third of the
// height of the peaks on both sides, with at least 16% of the probability on each.
func manyPeaked(quantiles []float64) bool {
	height := func(i int) float64 {
		return (QuantileLevels[i+1] - QuantileLevels[i]) / (quantiles[i+1] - quantiles[i])
	}
	for valley := low68; valley < high68; valley++ {
		var peaks [2]float64
		for i := low95; i < high95; i++ {
			side := min(max(i-valley, 0), 1)
			peaks[side] = max(peaks[side], height(i))
		}
		if 3*height(valley) < min(peaks[0], peaks[1]) {
			return true
		}
	}
	return false
}
