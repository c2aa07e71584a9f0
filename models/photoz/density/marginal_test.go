package density

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestReachesAgreesWithTheDensity(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var m Mixture
	for k := range 4 {
		m = append(m, Component{0.1 * float64(k+1), Gaussian{
			Mean: []float64{float64(k*k) + rng.Float64(), rng.Float64(), 0}, Factor: [][]float64{{0.5}, {rng.Float64(), 0.3}, {1, 1, 1}},
		}})
	}
	marginal := m.Marginal(2)
	for range 2000 {
		x, offset := m.Draw(rng)[:2], rng.NormFloat64()
		if got := marginal.Reaches(x, math.Log(m.At(x))+offset); got != (offset <= 0) {
			t.Fatalf("at %v, a level %v above the density: %v", x, offset, got)
		}
	}
}
