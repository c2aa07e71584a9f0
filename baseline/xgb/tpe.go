package xgb

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/c-bata/goptuna/tpe"
	"gonum.org/v1/gonum/stat/distuv"
)

// minimize calls loss at steps points of the unit cube, chosen by the
// tree-structured Parzen estimator (Bergstra et al. 2011): after a random start,
// each coordinate is the draw from the density of the best points that is least
// likely under the density of the others.
//
// The densities and their defaults are goptuna's. Its Sampler is not used,
// because it also draws from the global generator and so cannot be seeded.
func minimize(dimensions, steps int, rng *rand.Rand, loss func(point []float64) (float64, error)) error {
	type trial struct {
		point []float64
		loss  float64
	}
	randomSteps := min(10, (steps+1)/2)
	var trials []trial
	for step := range steps {
		point := make([]float64, dimensions)
		ranked := slices.SortedFunc(slices.Values(trials), func(a, b trial) int { return cmp.Compare(a.loss, b.loss) })
		for d := range point {
			if step < randomSteps {
				point[d] = rng.Float64()
				continue
			}
			var good, others []float64
			for _, t := range trials { // In order of age, by which they are weighted.
				if t.loss <= ranked[tpe.DefaultGamma(step)-1].loss {
					good = append(good, t.point[d])
				} else {
					others = append(others, t.point[d])
				}
			}
			point[d] = mostPromising(newParzen(good), newParzen(others), rng)
		}
		value, err := loss(point)
		if err != nil {
			return err
		}
		trials = append(trials, trial{point, value})
	}
	return nil
}

type parzen struct{ *tpe.ParzenEstimator }

func newParzen(values []float64) parzen {
	return parzen{tpe.NewParzenEstimator(values, 0, 1, tpe.ParzenEstimatorParams{
		ConsiderPrior: true, PriorWeight: 1, ConsiderMagicClip: true, Weights: tpe.DefaultWeights,
	})}
}

// density is not renormalized to [0, 1]: a constant factor changes no choice.
func (p parzen) density(x float64) (sum float64) {
	for i, weight := range p.Weights {
		sum += weight * distuv.Normal{Mu: p.Mus[i], Sigma: p.Sigmas[i]}.Prob(x)
	}
	return sum
}

func mostPromising(good, others parzen, rng *rand.Rand) (best float64) {
	const candidates = 24
	components := distuv.NewCategorical(good.Weights, rng)
	bestRatio := math.Inf(-1)
	for drawn := 0; drawn < candidates; {
		i := int(components.Rand())
		if x := good.Mus[i] + good.Sigmas[i]*rng.NormFloat64(); x >= 0 && x < 1 {
			drawn++
			if ratio := good.density(x) / others.density(x); ratio > bestRatio {
				best, bestRatio = x, ratio
			}
		}
	}
	return best
}
