package metrics

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"
)

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance }

func gaussian(n int, sigma float64, rng *rand.Rand) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = sigma * rng.NormFloat64()
	}
	return values
}

func TestMeasureByHand(t *testing.T) {
	dz, err := Residuals([]float64{0.96, 0.99, 1.02, 1.04, 1.4}, []float64{1, 1, 1, 1, 1})
	if err != nil {
		t.Fatal(err)
	}
	// |dz| is 0.005, 0.01, 0.02, 0.02, 0.2, and |dz - median| is 0, 0.01, 0.015, 0.03, 0.19.
	want := Point{Bias: 0.041, Sigma: math.Sqrt(0.040925 / 5), Sigma68: 0.02, NMAD: 1.4826 * 0.015, Beyond3Sigma68: 0.2, Outliers: 0.2}
	if got := Measure(dz); !slices.EqualFunc(got.values(), want.values(), func(a, b float64) bool { return near(a, b, 1e-12) }) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, dz := range [][]float64{nil, {0.1, math.NaN()}} {
		if got := Measure(dz); !math.IsNaN(got.NMAD) || !math.IsNaN(got.Outliers) {
			t.Errorf("%v measures %+v", dz, got)
		}
	}
	if _, err := Residuals([]float64{1}, nil); err == nil {
		t.Error("unequal lengths were taken")
	}
}

func TestDistanceQuantileEqualsSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Float64Range(-1, 1)
		values, centre, p := rapid.SliceOfN(number, 1, 30).Draw(t, "values"), number.Draw(t, "centre"), rapid.Float64Range(0, 1).Draw(t, "p")
		slices.Sort(values)
		var distances []float64
		for _, v := range values {
			distances = append(distances, math.Abs(v-centre))
		}
		slices.Sort(distances)
		if got, want := distanceQuantile(values, centre, p), Quantile(distances, p); !near(got, want, 1e-12) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestBootstrapErrorsOfAGaussian(t *testing.T) {
	const n, sigma = 4000, 0.02
	rng := rand.New(rand.NewPCG(1, 1))
	e, unit := Bootstrap(gaussian(n, sigma, rng), rng), sigma/math.Sqrt(n)
	// The asymptotic errors of the mean, the rms and the scaled MAD.
	if !near(e.Error.Bias/unit, 1, 0.12) || !near(e.Error.Sigma/unit, math.Sqrt(0.5), 0.09) || !near(e.Error.NMAD/unit, 1.166, 0.3) ||
		!near(e.Value.NMAD, sigma, 4*unit) {
		t.Errorf("%+v, in units of %v", e, unit)
	}
}

func TestPairingCancelsWhatModelsShare(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	worse := gaussian(1000, 0.02, rng)
	better := make([]float64, len(worse))
	for i, dz := range worse {
		better[i] = 0.99 * dz
	}
	paired, err := Paired(better, worse, rng)
	if alone := Bootstrap(worse, rng); err != nil || !(paired.Value.NMAD < -5*paired.Error.NMAD) || -paired.Value.NMAD > alone.Error.NMAD {
		t.Errorf("%+v (%v)", paired, err)
	}
	if opposite, _ := Paired([]float64{-0.1}, []float64{0.1}, rng); opposite.Value.Bias != 0 {
		t.Errorf("biases of one size differ by %v", opposite.Value.Bias)
	}
}

var levels = Levels{0.01, 0.025, 0.1, 0.16, 0.3, 0.5, 0.7, 0.84, 0.9, 0.975, 0.99}

func quantilesOf(mean, sigma float64) (q []float32) {
	for _, level := range levels {
		q = append(q, float32(distuv.Normal{Mu: mean, Sigma: sigma}.Quantile(level)))
	}
	return q
}

func TestCRPSEqualsItsIntegral(t *testing.T) {
	q := quantilesOf(0.5, 0.05)
	for _, z := range []float64{0.1, 0.38, 0.5, 0.53, 0.9} {
		const step = 1e-4
		want := 0.0
		for x := -0.5 + step/2; x < 1.5; x += step {
			f := levels.CDF(q, x)
			if x >= z {
				f--
			}
			want += f * f * step
		}
		if got := levels.CRPS(q, z); !near(got, want, 1e-6) {
			t.Errorf("at %v: got %v, want %v", z, got, want)
		}
	}
	if got := levels.CRPS(quantilesOf(0.5, 0), 0.7); !near(got, 0.2, 1e-7) {
		t.Errorf("a point scores %v, not its absolute error", got)
	}
	if !math.IsNaN(levels.CRPS(q[1:], 0.5)) || !math.IsNaN(levels.CDF(nil, 0.5)) || (Levels{0.5, 0.5}).Check() == nil {
		t.Error("a bad distribution was taken")
	}
}

func TestOnlyHonestDistributionsCover(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	truths := gaussian(3000, 0.05, rng)
	for sigma, want := range map[float64]float64{0.05: 0.68, 0.025: 0.381} {
		q, pit := quantilesOf(0, sigma), make([]float64, len(truths))
		for i, z := range truths {
			pit[i] = levels.CDF(q, z)
		}
		share, err := Coverage(pit, 0.68)
		if distance, _ := Uniformity(pit, rng); !near(share, want, 3*err) || (distance < 0.03) != (want == 0.68) {
			t.Errorf("width %v: covers %v ± %v, at a KS distance of %v", sigma, share, err, distance)
		}
	}
}
