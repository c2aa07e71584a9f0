package photoz

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/gomlx/compute"

	"nightshift/baseline/xgb"
	"nightshift/models/backend"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	cpu          = sync.OnceValue(func() compute.Backend { return must(backend.Open("cpu")) })
	starterModel = sync.OnceValue(func() *Model { return must(Load(must(Starter()), cpu())) })
)

// drawn returns galaxies from the starter's density, with places and every input.
func drawn(n int, seed uint64) Sample {
	rng := rand.New(rand.NewPCG(seed, 0))
	var s Sample
	for range n {
		g := starterModel().Draw(rng)
		for b := range g.MagErr {
			g.MagErr[b] *= math.Exp(0.2 * rng.NormFloat64())
		}
		s.Redshifts = append(s.Redshifts, g.Redshift)
		s.Sources = append(s.Sources, source.Source{
			RA: 360 * rng.Float64(), Dec: 120*rng.Float64() - 60, Mag: g.Mag, MagErr: g.MagErr,
			PetroRadius: 2 + 4*rng.Float64(), EBV: 0.05 * rng.Float64(), Seeing: 1 + rng.Float64(),
		})
	}
	return s.Usable(survey.SDSS())
}

// withBlobs gives a sample stamps whose colours tell the redshift, so plainly
// that a few steps of training find it.
func withBlobs(s Sample) Sample {
	var blob [cutout.Plane]float32
	for at := range blob {
		x, y := float64(at%cutout.Side)-cutout.Centre, float64(at/cutout.Side)-cutout.Centre
		blob[at] = float32(math.Exp(-(x*x + 2*y*y + x*y) / 200))
	}
	s.Stamp = func(i int, dst []float32) error {
		sin, cos := math.Sincos(30 * s.Redshifts[i])
		for at, v := range blob {
			*(*[5]float32)(dst[5*at:]) = [5]float32{v * float32(sin), v, v * float32(cos), v, v}
		}
		return nil
	}
	return s
}

func train(t *testing.T, s Sample, opts Options) *Model {
	t.Helper()
	opts.Profile = survey.SDSS()
	opts.Baseline.None = opts.Baseline.JSON == nil && opts.Baseline.Params == xgb.Params{}
	b, err := Train(t.Context(), cpu(), s, opts)
	if err != nil {
		t.Fatal(err)
	}
	return must(Load(b, cpu()))
}

// veteran knows 3,000 galaxies, with every input and no stamps.
var veteran = sync.OnceValue(func() *Model {
	return must(Load(must(Train(context.Background(), cpu(), drawn(3000, 1), Options{
		Profile: survey.SDSS(), Fraction: 0.25, Baseline: Baseline{Params: xgb.Params{Trees: 60, LearningRate: 0.15}},
	})), cpu()))
})

// nearby returns the galaxies of a sample below a redshift of 0.3.
func nearby(s Sample) Sample { return between(s, 0, 0.3) }

func between(s Sample, low, high float64) Sample {
	var rows []int
	for row, z := range s.Redshifts {
		if z > low && z < high {
			rows = append(rows, row)
		}
	}
	return s.Subset(rows)
}

// seer is the veteran, retrained on nearby galaxies with telling stamps.
var seer = sync.OnceValue(func() *Model {
	return must(Load(must(Train(context.Background(), cpu(), withBlobs(nearby(drawn(1500, 2))), Options{
		Profile: survey.SDSS(), Fraction: 0.12, Champion: veteran(), Baseline: Baseline{None: true},
	})), cpu()))
})

func score(m *Model, s Sample) Scores {
	return Score(must(m.PredictStored(s.Sources, s.Stamp)), s.Redshifts)
}
