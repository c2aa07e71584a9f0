package metrics

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Resamples is the number of bootstrap samples. It gives an error that is
// itself good to 1/sqrt(2 Resamples), about 4%.
const Resamples = 300

// Estimate is a set of point measures with their standard errors.
type Estimate struct {
	Value Point `json:"value"`
	Error Point `json:"error"`
}

// Bootstrap returns the point measures of residuals, with bootstrap errors.
func Bootstrap(dz []float64, rng *rand.Rand) Estimate {
	s := newResampler(dz)
	return Estimate{Measure(dz), pointOf(spread(len(dz), rng, func(copies []int32) []float64 {
		return s.measure(copies).values()
	}))}
}

// Paired returns the measures of a less those of b, for two models' residuals
// on the same galaxies. Both are resampled alike, so what the models share
// cancels from the errors. Bias is |bias of a| - |bias of b|, so that in every
// measure a negative difference means that a is better.
func Paired(a, b []float64, rng *rand.Rand) (Estimate, error) {
	if len(a) != len(b) {
		return Estimate{}, fmt.Errorf("a paired comparison needs the same galaxies, not %d and %d", len(a), len(b))
	}
	first, second := newResampler(a), newResampler(b)
	return Estimate{pointOf(difference(Measure(a), Measure(b))), pointOf(spread(len(a), rng, func(copies []int32) []float64 {
		return difference(first.measure(copies), second.measure(copies))
	}))}, nil
}

func difference(a, b Point) []float64 {
	values := a.values()
	for i, v := range b.values() {
		values[i] = math.Abs(values[i]) - math.Abs(v)
	}
	return values
}

// MeanError returns the mean of values and its standard error, which is what
// the bootstrap of a mean tends to. For values of 0 and 1 it is the binomial error.
func MeanError(values []float64) (mean, standardError float64) {
	if len(values) == 0 {
		return math.NaN(), math.NaN()
	}
	mean, deviation := stat.PopMeanStdDev(values, nil)
	return mean, deviation / math.Sqrt(float64(len(values)))
}

// spread returns the standard deviation of each statistic over bootstrap
// samples of n rows. A sample is given as the number of copies of each row.
func spread(n int, rng *rand.Rand, statistics func(copies []int32) []float64) []float64 {
	copies := make([]int32, n)
	var draws [][Resamples]float64
	for sample := range Resamples {
		clear(copies)
		for range n {
			copies[rng.IntN(n)]++
		}
		values := statistics(copies)
		if draws == nil {
			draws = make([][Resamples]float64, len(values))
		}
		for i, v := range values {
			draws[i][sample] = v
		}
	}
	deviations := make([]float64, len(draws))
	for i := range draws {
		deviations[i] = stat.StdDev(draws[i][:], nil)
	}
	return deviations
}

// resampler sorts the values once, and so builds each sample already sorted.
type resampler struct {
	sorted, sample []float64
	rows           []int
}

func newResampler(values []float64) *resampler {
	s := &resampler{rows: make([]int, len(values))}
	for i := range s.rows {
		s.rows[i] = i
	}
	slices.SortFunc(s.rows, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	for _, row := range s.rows {
		s.sorted = append(s.sorted, values[row])
	}
	return s
}

func (s *resampler) draw(copies []int32) []float64 {
	s.sample = s.sample[:0]
	for i, row := range s.rows {
		for range copies[row] {
			s.sample = append(s.sample, s.sorted[i])
		}
	}
	return s.sample
}

func (s *resampler) measure(copies []int32) Point { return measureSorted(s.draw(copies)) }
