package photoz

import (
	"slices"

	"nightshift/baseline/metrics"
	"nightshift/models/photoz/mixture"
)

// region is where the galaxies lie that an image branch learned from. It is
// needed after replay, when the model is valid for others too, of which that
// branch knows nothing.
type region struct {
	// Low and High bound the features of the magnitude and colours.
	Low  []float32 `json:"low"`
	High []float32 `json:"high"`
	// Near and Far bound y.
	Near float64 `json:"near"`
	Far  float64 `json:"far"`
}

// mostOutside is the probability that a prior may put beyond a region's
// redshifts. A branch that saw one slice of redshift pulls every galaxy into it.
const mostOutside = 0.1

// fitRegion returns the region that holds the features, but for the outermost
// 0.1% on each side, and their y.
func fitRegion(features [][]float32, y []float64) *region {
	bounds := func(values []float64) (low, high float64) {
		slices.Sort(values)
		return metrics.Quantile(values, 0.001), metrics.Quantile(values, 0.999)
	}
	r, column := &region{}, make([]float64, len(features))
	for k := range features[0] {
		for i, f := range features {
			column[i] = float64(f[k])
		}
		low, high := bounds(column)
		r.Low, r.High = append(r.Low, float32(low)), append(r.High, float32(high))
	}
	r.Near, r.Far = bounds(y)
	return r
}

// holds reports whether a galaxy lies in the region. A nil region holds all.
func (r *region) holds(features []float32, prior mixture.Mixture) bool {
	if r == nil {
		return true
	}
	for k, f := range features {
		if f < r.Low[k] || f > r.High[k] {
			return false
		}
	}
	zero, _ := prior.At(0)
	near, _ := prior.At(r.Near)
	far, _ := prior.At(r.Far)
	return near-zero+1-far <= mostOutside
}
