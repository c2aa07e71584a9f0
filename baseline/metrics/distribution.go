package metrics

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
)

// Levels are the cumulative probabilities at which distributions are given as
// quantiles. Between quantiles a distribution's CDF is linear; beyond the
// outermost it falls off exponentially, with a continuous density.
//
// Each method takes one object's quantiles, which must not descend, and
// returns NaN if they are not one for each level.
type Levels []float64

// Check reports whether there are at least two levels, rising within [0, 1].
func (l Levels) Check() error {
	ok := len(l) >= 2 && l[0] >= 0 && l[len(l)-1] <= 1
	for i := 1; i < len(l); i++ {
		ok = ok && l[i] > l[i-1]
	}
	if !ok {
		return errors.New("quantile levels must be at least two, and rise within [0, 1]")
	}
	return nil
}

func (l Levels) fits(q []float32) bool { return len(q) == len(l) && len(l) >= 2 && q[0] <= q[len(q)-1] }

// tails returns the scale lengths of the lower and the upper tail.
func (l Levels) tails(q []float32) (lower, upper float64) {
	n := len(l) - 1
	return l[0] * float64(q[1]-q[0]) / (l[1] - l[0]), (1 - l[n]) * float64(q[n]-q[n-1]) / (l[n] - l[n-1])
}

// CDF returns the probability of a redshift up to z. At the true redshift it is
// the probability integral transform (PIT), uniform if distributions are honest.
func (l Levels) CDF(q []float32, z float64) float64 {
	if !l.fits(q) || math.IsNaN(z) {
		return math.NaN()
	}
	n := len(l) - 1
	lower, upper := l.tails(q)
	i := sort.Search(len(q), func(i int) bool { return float64(q[i]) > z })
	switch {
	case i == 0:
		return l[0] * math.Exp((z-float64(q[0]))/lower)
	case i > n && upper == 0:
		return 1
	case i > n:
		return 1 - (1-l[n])*math.Exp((float64(q[n])-z)/upper)
	}
	return l[i-1] + (l[i]-l[i-1])*(z-float64(q[i-1]))/(float64(q[i])-float64(q[i-1]))
}

// CRPS returns the continuous ranked probability score, in units of redshift:
//
//	∫ (F(x) - [x ≥ z])² dx
//
// The integral is exact for the CDF above. Lower is better.
func (l Levels) CRPS(q []float32, z float64) float64 {
	if !l.fits(q) || math.IsNaN(z) {
		return math.NaN()
	}
	n := len(l) - 1
	lower, upper := l.tails(q)
	sum := tailScore(l[0], lower, float64(q[0])-z) + tailScore(1-l[n], upper, z-float64(q[n]))
	// The integral of the square of a line from a to b, over a width.
	square := func(a, b, width float64) float64 { return width * (a*a + a*b + b*b) / 3 }
	for i := range n {
		from, to := float64(q[i]), float64(q[i+1])
		if to > from {
			at := min(max(z, from), to)
			level := l[i] + (l[i+1]-l[i])*(at-from)/(to-from)
			sum += square(l[i], level, at-from) + square(1-level, 1-l[i+1], to-at)
		}
	}
	return sum
}

// tailScore is one tail's part of the CRPS, where the truth lies depth into it.
func tailScore(mass, scale, depth float64) float64 {
	score := mass * mass * scale / 2
	if depth > 0 {
		score += depth + 2*mass*scale*math.Expm1(-depth/scale)
	}
	return score
}

// Coverage returns the share of truths inside the central interval of the given
// probability, such as 0.68, from their PIT values, and its binomial error.
func Coverage(pit []float64, probability float64) (share, standardError float64) {
	inside := make([]float64, len(pit))
	for i, p := range pit {
		switch {
		case math.IsNaN(p):
			inside[i] = p
		case math.Abs(p-0.5) <= probability/2:
			inside[i] = 1
		}
	}
	return MeanError(inside)
}

// Uniformity returns the Kolmogorov-Smirnov distance of PIT values from the
// uniform distribution, and its bootstrap error.
func Uniformity(pit []float64, rng *rand.Rand) (distance, standardError float64) {
	s := newResampler(pit)
	return ksDistance(s.sorted), spread(len(pit), rng, func(copies []int32) []float64 {
		return []float64{ksDistance(s.draw(copies))}
	})[0]
}

func ksDistance(sorted []float64) float64 {
	if len(sorted) == 0 || slices.ContainsFunc(sorted[:1], math.IsNaN) {
		return math.NaN()
	}
	distance, n := 0.0, float64(len(sorted))
	for i, p := range sorted {
		distance = max(distance, p-float64(i)/n, float64(i+1)/n-p)
	}
	return distance
}
