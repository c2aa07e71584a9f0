// Package posterior turns a summary of a map into a probability over Ωm and σ8.
// It holds what the network and the power spectrum share: emulators of a
// summary's mean and covariance, likelihoods, and the grid with its contours.
package posterior

import (
	"math"
	"math/rand/v2"
)

// Point is a cosmology.
type Point struct {
	OmegaM float64 `json:"omega_m"`
	Sigma8 float64 `json:"sigma_8"`
}

// Fiducial is the central cosmology of Fluri et al. (2018).
var Fiducial = Point{0.276, 0.811}

// S8 returns σ8 sqrt(Ωm/0.3).
func (p Point) S8() float64 { return p.Sigma8 * math.Sqrt(p.OmegaM/0.3) }

// Interval is a lower and an upper limit.
type Interval [2]float64

// At returns the value that lies a fraction of the way up.
func (i Interval) At(fraction float64) float64 { return i[0] + fraction*(i[1]-i[0]) }

func (i Interval) margin(v float64) float64 { return min(v-i[0], i[1]-v) / (i[1] - i[0]) }

// logScale maps the interval onto [-1, 1], evenly in the logarithm.
func (i Interval) logScale(v float64) float64 { return 2*math.Log(v/i[0])/math.Log(i[1]/i[0]) - 1 }

func (i Interval) including(v float64) Interval { return Interval{min(i[0], v), max(i[1], v)} }

func (i Interval) within(limits Interval) Interval {
	return Interval{max(i[0], limits[0]), min(i[1], limits[1])}
}

var emptyInterval = Interval{math.Inf(1), math.Inf(-1)}

// Range is the cosmologies that meet all three limits. The prior is flat in Ωm
// and σ8 within it.
type Range struct {
	OmegaM Interval `json:"omega_m"`
	Sigma8 Interval `json:"sigma_8"`
	S8     Interval `json:"s8"`
}

// RangeOf returns the smallest range that holds the points.
func RangeOf(points []Point) Range {
	r := Range{emptyInterval, emptyInterval, emptyInterval}
	for _, p := range points {
		r = Range{r.OmegaM.including(p.OmegaM), r.Sigma8.including(p.Sigma8), r.S8.including(p.S8())}
	}
	return r
}

// Margin returns how far inside the nearest limit p lies, as a fraction of that
// parameter's width. It is negative outside the range.
func (r Range) Margin(p Point) float64 {
	return min(r.OmegaM.margin(p.OmegaM), r.Sigma8.margin(p.Sigma8), r.S8.margin(p.S8()))
}

// Scale returns ln Ωm and ln S8, each mapped so that the range spans [-1, 1].
// Lensing posteriors are nearly straight in these coordinates.
func (r Range) Scale(p Point) (x, y float64) {
	return r.OmegaM.logScale(p.OmegaM), r.S8.logScale(p.S8())
}

// Draw returns a cosmology from the prior.
func (r Range) Draw(rng *rand.Rand) Point {
	for {
		if p := (Point{r.OmegaM.At(rng.Float64()), r.Sigma8.At(rng.Float64())}); r.Margin(p) >= 0 {
			return p
		}
	}
}
