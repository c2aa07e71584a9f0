package convergence

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"nightshift/baseline/posterior"
	"nightshift/baseline/powerspectrum"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/patch"
)

func field(t *testing.T, p posterior.Point, nside int, gaussian bool) *Field {
	t.Helper()
	f, err := New(p, cosmology.Fluri2018(), nside, gaussian)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// checkSpectrum compares the maps' bands, from the fourth up, with the Limber integral.
func checkSpectrum(t *testing.T, f *Field, p posterior.Point, bands int, tolerance float64, maps ...patch.Source) {
	t.Helper()
	var sum powerspectrum.Bands
	cut, modes, transformer, count := patch.New(), patch.NewModes(), patch.NewTransformer(), 0.0
	estimator := powerspectrum.NewEstimator(patch.WholeWindow(), bands)
	for _, source := range maps {
		for _, at := range source.Places() {
			source.Cut(&at, cut)
			transformer.Forward(modes, cut)
			sum.Add(estimator.Measure(modes, 0, cosmology.Blur(f.PixelWindow())), 1)
			count++
		}
	}
	u, _ := cosmology.New(p)
	ells := slices.Sorted(patch.Multipoles)
	for b := 3; b < bands; b++ {
		low, _ := slices.BinarySearch(ells, powerspectrum.Edges[b])
		high, _ := slices.BinarySearch(ells, powerspectrum.Edges[b+1])
		var sample []float64
		for i := range 8 {
			sample = append(sample, ells[low+(2*i+1)*(high-low)/16])
		}
		ratio := sum.Signal[b] / count / stat.Mean(u.Convergence(cosmology.Fluri2018(), sample), nil)
		if math.Abs(ratio-1) > tolerance+3*powerspectrum.Deviation(b)/math.Sqrt(count/2) {
			t.Errorf("%v: the band from ℓ = %v has %.3f of its power", p, powerspectrum.Edges[b], ratio)
		}
	}
}

func TestFlatMapsHaveTheLimberSpectrum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, p := range []posterior.Point{posterior.Fiducial, {OmegaM: 0.7, Sigma8: 0.45}} {
		f := field(t, p, 0, false)
		var maps []patch.Source
		for range 25 {
			maps = append(maps, patch.OnPlane(f.Flat(rng)))
		}
		checkSpectrum(t, f, p, powerspectrum.MaxBands, 0.03, maps...)
	}
}

func TestSkiesHaveTheLimberSpectrum(t *testing.T) {
	f := field(t, posterior.Fiducial, 256, false)
	m, err := f.Sphere(t.Context(), 256, 1)
	if err != nil {
		t.Fatal(err)
	}
	checkSpectrum(t, f, posterior.Fiducial, powerspectrum.BandsBelow(400), 0.02, patch.OnSphere(m))
}

// The solution must hold where the slabs are least Gaussian, which a few maps cannot show.
func TestLognormalSlabsAddUpToTheGaussianSpectrum(t *testing.T) {
	p := posterior.Point{OmegaM: 0.2, Sigma8: 1.4}
	f, want := field(t, p, 0, false), field(t, p, 0, true).slabs[0].power
	got := make([]float64, len(want))
	for _, s := range f.slabs {
		for i, row := range f.forward {
			xi := 0.0
			for node, v := range row {
				xi += v * s.power[node]
			}
			for node := range got {
				got[node] += s.depth * s.depth * f.backward[node][i] * (math.Expm1(xi) - xi)
			}
		}
		for node := range got {
			got[node] += s.depth * s.depth * s.power[node]
		}
	}
	for node, ell := range f.nodes {
		if ell <= patch.MaxEll && math.Abs(got[node]/want[node]-1) > 0.002 {
			t.Errorf("ℓ = %v has %.4f of its power", ell, got[node]/want[node])
		}
	}
}

func TestOnlyLognormalMapsAreSkewed(t *testing.T) {
	for _, gaussian := range []bool{false, true} {
		var pixels []float64
		for _, v := range field(t, posterior.Fiducial, 0, gaussian).Flat(rand.New(rand.NewPCG(3, 4))).Pixels {
			pixels = append(pixels, float64(v))
		}
		if skew := stat.Skew(pixels, nil); gaussian && math.Abs(skew) > 0.1 || !gaussian && skew < 0.7 {
			t.Errorf("Gaussian %v: skewness %.2f", gaussian, skew)
		}
	}
}
