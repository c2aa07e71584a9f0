package mixture

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"
)

func mixtures() *rapid.Generator[Mixture] {
	return rapid.Custom(func(t *rapid.T) Mixture {
		m, total := make(Mixture, rapid.IntRange(1, 6).Draw(t, "n")), 0.0
		for i := range m {
			m[i] = Component{rapid.Float64Range(0.01, 1).Draw(t, "weight"), rapid.Float64Range(0, 1).Draw(t, "mean"), rapid.Float64Range(0.002, 0.3).Draw(t, "sigma")}
			total += m[i].Weight
		}
		for i := range m {
			m[i].Weight /= total
		}
		return m
	})
}

func exact(m Mixture, x float64) (cdf, pdf float64) {
	for _, c := range m {
		normal := distuv.Normal{Mu: c.Mean, Sigma: c.Sigma}
		cdf, pdf = cdf+c.Weight*normal.CDF(x), pdf+c.Weight*normal.Prob(x)
	}
	return cdf, pdf
}

func TestQuantilesInvertTheDistributionAboveZero(t *testing.T) {
	levels := []float64{0.002, 0.16, 0.5, 0.84, 0.998}
	rapid.Check(t, func(t *rapid.T) {
		m, q := mixtures().Draw(t, "mixture"), make([]float64, len(levels))
		m.Quantiles(q, levels, 0)
		below, _ := exact(m, 0)
		for i, level := range levels {
			if cdf, _ := exact(m, q[i]); math.Abs((cdf-below)/(1-below)-level) > 1e-4 || !slices.IsSorted(q) {
				t.Fatalf("quantiles %v: level %v is at %v", q, level, (cdf-below)/(1-below))
			}
		}
	})
}

func TestUpdateIsBayesRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prior := mixtures().Draw(t, "prior")
		e := Evidence{Pull: rapid.Float64Range(-3, 3).Draw(t, "pull"), Precision: rapid.Float64Range(0.5, 5).Draw(t, "precision"), Trust: 1}
		e.Centre, e.Scale = prior.Moments()
		posterior := slices.Clone(prior).Update(e)
		ratio := func(x float64) float64 {
			u := (x - e.Centre) / e.Scale
			_, before := exact(prior, x)
			_, after := exact(posterior, x)
			return after / before / math.Exp(e.Pull*u-e.Precision*u*u/2)
		}
		if a, b := ratio(prior[0].Mean), ratio(prior[0].Mean+prior[0].Sigma/4); math.Abs(a/b-1) > 1e-6 {
			t.Fatalf("the posterior over the product is %v here and %v there", a, b)
		}
		e.Trust = 0.01
		was, _ := exact(prior, e.Centre)
		if is, _ := exact(slices.Clone(prior).Update(e), e.Centre); math.Abs(is-was) > e.Trust+1e-9 {
			t.Fatalf("little trust moved the probability from %v to %v", was, is)
		}
	})
}

func TestPeakLeavesTheTailBehind(t *testing.T) {
	m := Mixture{{0.6, 0.1, 0.01}, {0.4, 0.2, 0.05}}
	if got := m.Peak(0.11, 0.005); math.Abs(got-0.1) > 5e-4 {
		t.Errorf("the peak is at %v, want 0.1", got)
	}
}
