package posterior

import (
	"math"
	"slices"
)

// Grid is a posterior on evenly spaced cells.
type Grid struct {
	// OmegaM and Sigma8 are the centres of the cells.
	OmegaM, Sigma8 []float64
	// P[i*len(Sigma8)+j] is the probability of the cell at OmegaM[i], Sigma8[j]. It sums to 1.
	P []float64

	logP func(Point) float64 // ln P of a cell centred anywhere
}

// Summary is a posterior's means and standard deviations.
type Summary struct {
	OmegaM, OmegaMErr float64
	Sigma8, Sigma8Err float64
	S8, S8Err         float64
	// Correlation is that of Ωm with σ8.
	Correlation float64
}

// Unknown is the Summary of no posterior.
func Unknown() Summary {
	nan := math.NaN()
	return Summary{nan, nan, nan, nan, nan, nan, nan}
}

func (g *Grid) steps() (omegaM, sigma8 float64) {
	return g.OmegaM[1] - g.OmegaM[0], g.Sigma8[1] - g.Sigma8[0]
}

func (g *Grid) cellArea() float64 {
	dx, dy := g.steps()
	return dx * dy
}

// cells yields the cells that hold any probability.
func (g *Grid) cells(yield func(Point, float64) bool) {
	for i, x := range g.OmegaM {
		for j, p := range g.P[i*len(g.Sigma8):][:len(g.Sigma8)] {
			if p > 0 && !yield(Point{x, g.Sigma8[j]}, p) {
				return
			}
		}
	}
}

// spare is how many cells away a ridge that falls between their centres may still hold probability.
const spare = 2

// reaches reports whether a cell near p holds any probability.
func (g *Grid) reaches(p Point) bool {
	dx, dy := g.steps()
	x, y, n := (p.OmegaM-g.OmegaM[0])/dx, (p.Sigma8-g.Sigma8[0])/dy, len(g.Sigma8)
	for i := max(int(math.Ceil(x-spare)), 0); i <= min(int(x+spare), len(g.OmegaM)-1); i++ {
		for j := max(int(math.Ceil(y-spare)), 0); j <= min(int(y+spare), n-1); j++ {
			if g.P[i*n+j] > 0 {
				return true
			}
		}
	}
	return false
}

// extent returns the limits of the cells that hold any probability, with room to spare.
func (g *Grid) extent() (omegaM, sigma8 Interval) {
	dx, dy := g.steps()
	omegaM, sigma8 = emptyInterval, emptyInterval
	for at := range g.cells {
		omegaM = omegaM.including(at.OmegaM - spare*dx).including(at.OmegaM + spare*dx)
		sigma8 = sigma8.including(at.Sigma8 - spare*dy).including(at.Sigma8 + spare*dy)
	}
	return omegaM, sigma8
}

// moments returns the means and the covariance of two functions of cosmology.
func (g *Grid) moments(f func(Point) (x, y float64)) Normal {
	var x, y, xx, xy, yy float64
	for at, p := range g.cells {
		a, b := f(at)
		x, y, xx, xy, yy = x+p*a, y+p*b, xx+p*a*a, xy+p*a*b, yy+p*b*b
	}
	return Normal{Mean: []float64{x, y}, Cov: []float64{max(xx-x*x, 0), xy - x*y, xy - x*y, max(yy-y*y, 0)}}
}

// Summary returns the posterior's moments.
func (g *Grid) Summary() Summary {
	m := g.moments(func(p Point) (x, y float64) { return p.OmegaM, p.Sigma8 })
	s := g.moments(func(p Point) (x, y float64) { return p.S8(), 0 })
	return Summary{
		OmegaM: m.Mean[0], OmegaMErr: math.Sqrt(m.Cov[0]), Sigma8: m.Mean[1], Sigma8Err: math.Sqrt(m.Cov[3]),
		S8: s.Mean[0], S8Err: math.Sqrt(s.Cov[0]), Correlation: m.Cov[1] / math.Sqrt(m.Cov[0]*m.Cov[3]),
	}
}

// Peak returns the most probable cell.
func (g *Grid) Peak() Point {
	i := slices.Index(g.P, slices.Max(g.P))
	return Point{g.OmegaM[i/len(g.Sigma8)], g.Sigma8[i%len(g.Sigma8)]}
}

// Contour returns the smallest region that holds the given probability: the
// least P within it, and its area in the plane of Ωm and σ8.
func (g *Grid) Contour(probability float64) (level, area float64) {
	sorted := slices.DeleteFunc(slices.Clone(g.P), func(p float64) bool { return p == 0 })
	slices.Sort(sorted)
	for _, level = range slices.Backward(sorted) {
		area += min(1, probability/level) * g.cellArea()
		if probability -= level; probability <= 0 {
			break
		}
	}
	return level, area
}

// Judge returns the log of the posterior density at a cosmology, and the
// probability held by the smallest contour that reaches it. For a calibrated
// method and the true cosmology the latter is uniform on [0, 1]. The grid must
// come from a Table.
func (g *Grid) Judge(truth Point) (logDensity, credible float64) {
	logP := g.logP(truth)
	level := math.Exp(logP)
	for _, p := range g.cells {
		if p > level {
			credible += p
		}
	}
	return logP - math.Log(g.cellArea()), credible
}

// NearEdge returns the probability that lies within a margin of the range's limits.
func (g *Grid) NearEdge(r Range, margin float64) (probability float64) {
	for at, p := range g.cells {
		if r.Margin(at) < margin {
			probability += p
		}
	}
	return probability
}

// Tension returns how many deviations apart two posteriors of the same map
// are, in whichever of Ωm and S8 they differ more. One that uses all that the
// other does differs from it with the difference of their variances (Hausman
// 1978), which is taken to be at least a quarter of the larger.
func Tension(a, b Summary) float64 {
	apart := func(x, dx, y, dy float64) float64 {
		return math.Abs(x-y) / math.Sqrt(max(math.Abs(dx*dx-dy*dy), max(dx*dx, dy*dy)/4))
	}
	return max(apart(a.OmegaM, a.OmegaMErr, b.OmegaM, b.OmegaMErr), apart(a.S8, a.S8Err, b.S8, b.S8Err))
}
