// Package density fits a Gaussian mixture to points in a few dimensions, and
// evaluates and samples it.
package density

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Gaussian is a multivariate normal distribution.
type Gaussian struct {
	Mean []float64 `json:"mean"`
	// Factor is the lower Cholesky factor of the covariance; row i has i+1 values.
	Factor [][]float64 `json:"factor"`
}

// FitGaussian returns the Gaussian with the weighted mean and covariance of
// the points (nil weights are equal). floor, which must be positive, is added
// in quadrature to the deviation along each axis.
func FitGaussian(points [][]float64, weights []float64, floor float64) Gaussian {
	dims := len(points[0])
	g := Gaussian{Mean: make([]float64, dims), Factor: make([][]float64, dims)}
	for i := range g.Factor {
		g.Factor[i] = make([]float64, i+1)
	}
	// Welford's update; the covariance is gathered where its factor will be.
	total, step := 0.0, make([]float64, dims)
	for n, p := range points {
		w := 1.0
		if weights != nil {
			w = weights[n]
		}
		if w < 1e-4 {
			continue
		}
		total += w
		for i, row := range g.Factor {
			step[i] = p[i] - g.Mean[i]
			g.Mean[i] += step[i] * w / total
			for j := range row {
				row[j] += w * step[j] * (p[i] - g.Mean[i])
			}
		}
	}
	for i, row := range g.Factor {
		for j := range row {
			rest := row[j]/max(total, 1e-4) - floats.Dot(row[:j], g.Factor[j][:j])
			if j < i {
				row[j] = rest / g.Factor[j][j]
			} else {
				row[j] = math.Sqrt(max(rest+floor*floor, floor*floor))
			}
		}
	}
	return g
}

// Valid reports whether g is a Gaussian in the given number of dimensions.
func (g Gaussian) Valid(dims int) bool {
	for i, row := range g.Factor {
		if len(row) != i+1 || !(row[i] > 0) {
			return false
		}
	}
	return len(g.Mean) == dims && len(g.Factor) == dims
}

// Expect returns the mean along axis len(white), given the whitened values of
// the axes before it, and the deviation about that mean.
func (g Gaussian) Expect(white []float64) (mean, sigma float64) {
	row := g.Factor[len(white)]
	mean = g.Mean[len(white)]
	for j, w := range white {
		mean += row[j] * w
	}
	return mean, row[len(white)]
}

// Component is one Gaussian of a mixture.
type Component struct {
	Weight float64 `json:"weight"`
	Gaussian
}

// chiSquared returns the squared distance of x over its axes, in deviations, or
// any value above limit once it is past that. white is room for len(x) values.
func (g *Gaussian) chiSquared(x, white []float64, limit float64) (chi2 float64) {
	for i := 0; i < len(x) && chi2 <= limit; i++ {
		row, rest := g.Factor[i][:i+1], x[i]-g.Mean[i]
		for j, w := range white[:i] {
			rest -= row[j] * w
		}
		white[i] = rest / row[i]
		chi2 += white[i] * white[i]
	}
	return chi2
}

// weighted returns the component's weighted density over the first len(x) axes.
func (c *Component) weighted(x, white []float64) float64 {
	const negligible = 200
	chi2, volume := c.chiSquared(x, white, negligible), 1.0
	if chi2 > negligible {
		return 0
	}
	for i := range x {
		volume *= c.Factor[i][i] * (math.Sqrt2 * math.SqrtPi)
	}
	return c.Weight / volume * math.Exp(-chi2/2)
}

// Mixture is a sum of Gaussians whose weights add up to 1.
type Mixture []Component

// At returns the density over the first len(x) axes, with the others
// integrated out. It is zero more than 14 sigma from every component.
func (m Mixture) At(x []float64) float64 {
	var buffer [16]float64
	white, sum := append(buffer[:0], x...), 0.0
	for i := range m {
		sum += m[i].weighted(x, white)
	}
	return sum
}

// Draw returns a random point.
func (m Mixture) Draw(rng *rand.Rand) []float64 {
	k := 0
	for left := rng.Float64() - m[0].Weight; left > 0 && k+1 < len(m); left -= m[k].Weight {
		k++
	}
	x, white := make([]float64, len(m[k].Mean)), make([]float64, len(m[k].Mean))
	for i := range x {
		mean, sigma := m[k].Expect(white[:i])
		white[i] = rng.NormFloat64()
		x[i] = mean + sigma*white[i]
	}
	return x
}

// Fit returns a mixture of at most k Gaussians, by expectation-maximization
// from random centres. No component is narrower than floor.
func Fit(ctx context.Context, points [][]float64, k int, floor float64, rng *rand.Rand) (Mixture, error) {
	const iterations = 40
	dims := len(points[0])
	m := make(Mixture, k)
	for i := range m {
		m[i] = Component{1 / float64(k), FitGaussian(points, nil, floor)}
		copy(m[i].Mean, points[rng.IntN(len(points))])
	}
	shares := make([][]float64, k)
	for i := range shares {
		shares[i] = make([]float64, len(points))
	}
	white := make([]float64, dims)
	for range iterations {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for n, p := range points {
			total := math.SmallestNonzeroFloat64
			for i := range m {
				shares[i][n] = m[i].weighted(p, white)
				total += shares[i][n]
			}
			for i := range m {
				shares[i][n] /= total
			}
		}
		for i := range m {
			m[i] = Component{floats.Sum(shares[i]), FitGaussian(points, shares[i], floor)}
		}
		// A component on a handful of points would only memorize them.
		m = slices.DeleteFunc(m, func(c Component) bool { return c.Weight < min(float64(2*dims), float64(len(points)/(2*k))) })
		total := 0.0
		for _, c := range m {
			total += c.Weight
		}
		for i := range m {
			m[i].Weight /= total
		}
	}
	return m, nil
}
