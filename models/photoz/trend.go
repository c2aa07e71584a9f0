package photoz

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"nightshift/baseline/metrics"
	"nightshift/models/bundle"
)

// Trends says how a training set's colours and redshifts go with the reference
// magnitude, so that a sample of another depth can be compared with it.
type Trends struct {
	// Edges part the magnitudes into bins of equal counts; the outer two are open.
	Edges []float64
	// Offsets gives, for "redshift" and each colour ("g-r"), each bin's trimmed mean less that of all.
	Offsets map[string][]float64
	// Quantiles is Summary.Quantiles, with those quantities less their bins' offsets.
	Quantiles map[string][]float64
}

// ReadTrends measures them on the density that a bundle has of its training set.
func ReadTrends(b *bundle.Bundle) (Trends, error) {
	const bins, each = 32, 1000
	info, err := ReadInfo(b)
	if err != nil {
		return Trends{}, err
	}
	var d domain
	bands := info.Profile.BandNames()
	if err := b.JSON(domainPart, &d); err != nil || !d.valid(len(bands)) {
		return Trends{}, cmp.Or(err, fmt.Errorf("bundle part %s does not fit the survey's bands", domainPart))
	}
	rng, points := rand.New(rand.NewPCG(1, 7)), make([][]float64, bins*each)
	for i := range points {
		points[i] = d.Density.Draw(rng)
		points[i][len(bands)] = math.Expm1(points[i][len(bands)])
	}
	slices.SortFunc(points, func(a, b []float64) int { return cmp.Compare(a[0], b[0]) })
	t := Trends{Offsets: map[string][]float64{}, Quantiles: map[string][]float64{}}
	maps.Copy(t.Quantiles, info.Training.Quantiles)
	for bin := 1; bin < bins; bin++ {
		t.Edges = append(t.Edges, points[bin*each][0])
	}
	middle := func(x []float64) float64 {
		return stat.Mean(slices.Sorted(slices.Values(x))[len(x)/10:len(x)*9/10], nil)
	}
	for axis := 1; axis <= len(bands); axis++ {
		name, values := "redshift", make([]float64, len(points))
		if axis < len(bands) {
			name = bands[axis-1] + "-" + bands[axis]
		}
		for i, p := range points {
			values[i] = p[axis]
		}
		overall := middle(values)
		for bin := range slices.Chunk(values, each) {
			offset := middle(bin) - overall
			for i := range bin {
				bin[i] -= offset
			}
			t.Offsets[name] = append(t.Offsets[name], offset)
		}
		slices.Sort(values)
		t.Quantiles[name] = nil
		for _, level := range QuantileLevels {
			t.Quantiles[name] = append(t.Quantiles[name], metrics.Quantile(values, level))
		}
	}
	return t, nil
}
