// Package metrics measures redshift estimates against spectroscopic redshifts:
// point estimates, distributions given as quantiles, and bootstrap errors.
package metrics

import (
	"fmt"
	"math"
	"slices"
)

// OutlierLimit is the |dz| above which an estimate is a catastrophic outlier.
const OutlierLimit = 0.15

// Point holds the measures of point estimates, all of dz = (z_phot - z_spec)/(1 + z_spec).
type Point struct {
	// Bias is the mean of dz.
	Bias float64 `json:"bias"`
	// Sigma is its root mean square.
	Sigma float64 `json:"sigma"`
	// Sigma68 is the half-width about zero that holds 68% of it.
	Sigma68 float64 `json:"sigma68"`
	// NMAD is 1.4826 median|dz - median dz|.
	NMAD float64 `json:"nmad"`
	// Beyond3Sigma68 is the share with |dz| > 3 Sigma68.
	Beyond3Sigma68 float64 `json:"beyond_3_sigma68"`
	// Outliers is the share with |dz| > OutlierLimit.
	Outliers float64 `json:"outliers"`
}

func (p Point) values() []float64 {
	return []float64{p.Bias, p.Sigma, p.Sigma68, p.NMAD, p.Beyond3Sigma68, p.Outliers}
}

func pointOf(v []float64) Point { return Point{v[0], v[1], v[2], v[3], v[4], v[5]} }

// Residuals returns dz for each pair. It is NaN where either redshift is.
func Residuals(zPhot, zSpec []float64) ([]float64, error) {
	if len(zPhot) != len(zSpec) {
		return nil, fmt.Errorf("%d estimates for %d redshifts", len(zPhot), len(zSpec))
	}
	dz := make([]float64, len(zSpec))
	for i, z := range zSpec {
		dz[i] = (zPhot[i] - z) / (1 + z)
	}
	return dz, nil
}

// Measure returns the point measures of residuals. All are NaN if there are no
// residuals or any is NaN, so that failed estimates never flatter a model.
func Measure(dz []float64) Point { return measureSorted(slices.Sorted(slices.Values(dz))) }

// measureSorted takes linear time, which the bootstrap relies on.
func measureSorted(dz []float64) Point {
	if len(dz) == 0 || math.IsNaN(dz[0]) { // NaN sorts first.
		return pointOf(slices.Repeat([]float64{math.NaN()}, 6))
	}
	const gaussianMAD = 1.4826
	p := Point{Sigma68: distanceQuantile(dz, 0, 0.68), NMAD: gaussianMAD * distanceQuantile(dz, Quantile(dz, 0.5), 0.5)}
	for _, d := range dz {
		p.Bias += d
		p.Sigma += d * d
		if math.Abs(d) > 3*p.Sigma68 {
			p.Beyond3Sigma68++
		}
		if math.Abs(d) > OutlierLimit {
			p.Outliers++
		}
	}
	n := float64(len(dz))
	p.Bias, p.Sigma, p.Beyond3Sigma68, p.Outliers = p.Bias/n, math.Sqrt(p.Sigma/n), p.Beyond3Sigma68/n, p.Outliers/n
	return p
}

// Quantile returns the p quantile of sorted values, interpolated as NumPy does
// by default. It is NaN for no values, or p outside [0, 1].
func Quantile(sorted []float64, p float64) float64 {
	if len(sorted) == 0 || !(p >= 0 && p <= 1) {
		return math.NaN()
	}
	rank, fraction := math.Modf(p * float64(len(sorted)-1))
	low := sorted[int(rank)]
	if fraction == 0 {
		return low
	}
	return low + fraction*(sorted[int(rank)+1]-low)
}

// distanceQuantile is the Quantile of |value - centre|. It drops the farther
// end of the sorted values until the wanted rank is the farthest left.
func distanceQuantile(sorted []float64, centre, p float64) float64 {
	rank, fraction := math.Modf(p * float64(len(sorted)-1))
	var distance, next float64
	for len(sorted) > int(rank) {
		below, above := centre-sorted[0], sorted[len(sorted)-1]-centre
		if next, distance = distance, max(below, above); below > above {
			sorted = sorted[1:]
		} else {
			sorted = sorted[:len(sorted)-1]
		}
	}
	if fraction == 0 {
		return distance
	}
	return distance + fraction*(next-distance)
}
