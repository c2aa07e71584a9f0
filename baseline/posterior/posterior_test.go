package posterior

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

var prior = Range{Interval{0.1, 0.7}, Interval{0.4, 1.4}, Interval{0.45, 1.15}}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance }

func TestAGaussianIsResolvedHoweverNarrow(t *testing.T) {
	for _, sigma := range []float64{0.03, 0.002, 0.0001} {
		table := NewTable(func(p Point) Normal {
			return Normal{Mean: []float64{p.OmegaM, p.Sigma8}, Cov: []float64{sigma * sigma, -0.8 * sigma * sigma, -0.8 * sigma * sigma, sigma * sigma}}
		}, prior, 100)
		g, err := table.Solve([]float64{0.3, 0.8})
		if err != nil {
			t.Fatal(err)
		}
		s := g.Summary()
		if !near(s.OmegaM, 0.3, sigma/50) || !near(s.Sigma8Err, sigma, sigma/50) || !near(s.Correlation, -0.8, 0.01) {
			t.Errorf("σ = %v: %+v", sigma, s)
		}
		if _, area := g.Contour(0.95); !near(area/(math.Pi*5.991*0.6*sigma*sigma), 1, 0.03) {
			t.Errorf("σ = %v: the 95%% contour has the area %v", sigma, area)
		}
		// This point has χ² = 1.
		logDensity, credible := g.Judge(Point{0.3 + sigma, 0.8 - 0.8*sigma})
		if !near(logDensity, -0.5-math.Log(2*math.Pi*0.6*sigma*sigma), 0.01) || !near(credible, 1-math.Exp(-0.5), 0.04) {
			t.Errorf("σ = %v: ln p = %v inside the %v contour", sigma, logDensity, credible)
		}
	}
}

// A whole sky's posterior is a curved ridge. The error of theory keeps it about this wide, a fifth of a first cell.
func TestAThinRidgeKeepsItsWholeLength(t *testing.T) {
	const length, width = 0.02, 0.002
	table := NewTable(func(p Point) Normal {
		return Normal{Mean: []float64{p.OmegaM, p.S8()}, Cov: []float64{length * length, 0, 0, width * width}}
	}, prior, 100)
	rapid.Check(t, func(t *rapid.T) {
		omegaM, s8 := rapid.Float64Range(0.25, 0.55).Draw(t, "omegaM"), rapid.Float64Range(0.65, 0.95).Draw(t, "s8")
		g, err := table.Solve([]float64{omegaM, s8})
		if err != nil {
			t.Fatal(err)
		}
		if s := g.Summary(); !near(s.OmegaM, omegaM, length/10) || !near(s.OmegaMErr, length, length/20) || !near(s.S8, s8, width/10) || !near(s.S8Err, width, width/10) {
			t.Fatalf("%+v", s)
		}
	})
}

func TestSellentinHeavens(t *testing.T) {
	d := Normal{Mean: []float64{0}, Cov: []float64{1}, Simulations: 10}
	if got, want := d.factor().logLikelihood([]float64{3}, make([]float64, 1), 1), -5*math.Log(2); !near(got, want, 1e-12) {
		t.Errorf("ln L = %v, want %v", got, want)
	}
}

func TestExtendAddsTheConditionalMisfit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.SliceOfN(rapid.Float64Range(-3, 3), 5, 5).Draw(t, "values")
		first, rest := Normal{Mean: []float64{1, 2}, Cov: []float64{2, 1, 1, 3}}, Normal{Mean: []float64{-1}, Cov: []float64{0.5}}
		want := first.ChiSquare(v[:2]) + rest.ChiSquare([]float64{v[2] - v[3]*(v[0]-1) - v[4]*(v[1]-2)})
		if got := first.Extend([][]float64{v[3:4], v[4:]}, rest).ChiSquare(v[:3]); !near(got, want, 1e-9*(1+want)) {
			t.Fatalf("χ² = %v, want %v", got, want)
		}
	})
}

// samples are of four patches, with means S8² + 0.1 x and Ωm + bump, and deviations 0.1 S8 and 0.05 correlated by 0.6.
func samples(cosmologies, each int, bump func(Point) float64) (all []Sample) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range cosmologies {
		p := prior.Draw(rng)
		for i := range each {
			a, b, x := rng.NormFloat64()/2, rng.NormFloat64()/2, rng.Float64()
			y := []float64{p.S8()*p.S8() + 0.1*x + 0.1*p.S8()*a, p.OmegaM + bump(p) + 0.05*(0.6*a+0.8*b)}
			all = append(all, Sample{At: p, Linear: []float64{x}, Weight: 4, Half: i%2 == 0, Y: y})
		}
	}
	return all
}

func smooth(Point) float64 { return 0 }

func TestEmulatorFindsMeanAndCovariance(t *testing.T) {
	e, err := Emulate(samples(500, 10, smooth), prior, 4, false)
	if err != nil {
		t.Fatal(err)
	}
	c, s8 := Conditions{Linear: []float64{0}}, Fiducial.S8()
	d := e.At(Fiducial, c, 1)
	if !near(d.Mean[0], s8*s8, 0.005) || !near(d.Mean[1], Fiducial.OmegaM, 0.004) || !near(e.Slopes(Fiducial, c)[0][0], 0.1, 0.01) {
		t.Errorf("means %v, slopes %v", d.Mean, e.Slopes(Fiducial, c))
	}
	for i, want := range []float64{0.01 * s8 * s8, 0.003 * s8, 0.003 * s8, 0.0025} {
		if !near(d.Cov[i]/want, 1, 0.12) {
			t.Errorf("covariance %d is %v, want %v", i, d.Cov[i], want)
		}
	}
	if e.Check(2, c) != nil || e.Check(3, c) == nil || e.Check(2, Conditions{}) == nil {
		t.Error("Check does not tell the right size from a wrong one")
	}

	// No polynomial follows this ripple, whose variance is 0.08 of the second value's.
	rippled, err := Emulate(samples(500, 10, func(p Point) float64 { return 0.02 * math.Sin(20*math.Log(p.S8())) }), prior, 4, false)
	if err != nil {
		t.Fatal(err)
	}
	if !(e.Floor > 0 && e.Floor < 0.004 && rippled.Floor > 0.015) {
		t.Errorf("the floor is %v for smooth means, and %v for rippled ones", e.Floor, rippled.Floor)
	}
	if _, err := Emulate(samples(5, 100, smooth), prior, 4, false); err == nil {
		t.Error("five cosmologies were enough")
	}
}

func TestRadialInterpolatesBetweenCosmologies(t *testing.T) {
	r, err := InterpolateRadial(samples(60, 200, smooth))
	if err != nil {
		t.Fatal(err)
	}
	d := r.At(Fiducial, 1)
	if !near(d.Mean[0], Fiducial.S8()*Fiducial.S8()+0.05, 0.02) || !near(d.Mean[1], Fiducial.OmegaM, 0.01) || !near(d.Cov[3], 0.0025, 0.0005) {
		t.Errorf("%+v", d)
	}
}

func TestTensionAllowsForSharedData(t *testing.T) {
	wide := Summary{OmegaM: 0.3, OmegaMErr: 0.05, S8: 0.8, S8Err: 0.05}
	if got := Tension(Summary{OmegaM: 0.3, OmegaMErr: 0.04, S8: 0.86, S8Err: 0.04}, wide); !near(got, 2, 1e-9) {
		t.Errorf("a tension of %v, want 2", got)
	}
}
