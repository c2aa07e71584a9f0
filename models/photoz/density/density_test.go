package density

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestFitRecoversTheMixtureThatWasDrawn(t *testing.T) {
	truth := Mixture{
		{0.7, Gaussian{[]float64{0, 0}, [][]float64{{1}, {0.8, 0.3}}}},
		{0.3, Gaussian{[]float64{5, -2}, [][]float64{{0.5}, {0, 0.5}}}},
	}
	if got, want := truth.At([]float64{0}), 0.7/math.Sqrt(2*math.Pi); math.Abs(got-want) > 1e-9 {
		t.Errorf("the density along one axis is %v, want %v", got, want)
	}
	rng, points := rand.New(rand.NewPCG(1, 1)), make([][]float64, 4000)
	for i := range points {
		points[i] = truth.Draw(rng)
	}
	fitted, err := Fit(t.Context(), points, 4, 0.01, rng)
	if err != nil {
		t.Fatal(err)
	}
	divergence := 0.0
	for range 2000 {
		x := truth.Draw(rng)
		divergence += math.Log(truth.At(x)/fitted.At(x)) / 2000
	}
	if !(math.Abs(divergence) < 0.02) {
		t.Errorf("the fit is %v nats from the truth", divergence)
	}
}

func TestFitSurvivesIdenticalPoints(t *testing.T) {
	points := make([][]float64, 50)
	for i := range points {
		points[i] = []float64{1, 2}
	}
	m, err := Fit(t.Context(), points, 2, 0.1, rand.New(rand.NewPCG(1, 1)))
	if want := 1 / (2 * math.Pi * 0.01); err != nil || math.Abs(m.At(points[0])-want) > 1e-6 {
		t.Errorf("the density is %v (%v), want %v", m.At(points[0]), err, want)
	}
}
