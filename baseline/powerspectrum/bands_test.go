package powerspectrum

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"nightshift/preprocess/fft"
	"nightshift/preprocess/patch"
	"nightshift/preprocess/vec"
)

// drawer returns a function that fills a patch with a Gaussian field whose C_ℓ is shape.
func drawer(rng *rand.Rand) func(*patch.Patch) {
	const n = patch.Side
	square, field, deviations := fft.NewSquare(n), vec.NewComplex(n*n), make([]float64, n*n)
	for i := range deviations {
		ell := patch.Fundamental * math.Hypot(float64(fft.Frequency(i/n, n)), float64(fft.Frequency(i%n, n)))
		deviations[i] = math.Sqrt(shape(ell) / patch.SolidAngle)
	}
	return func(p *patch.Patch) {
		for i, deviation := range deviations {
			field.Re[i], field.Im[i] = float32(deviation*rng.NormFloat64()), float32(deviation*rng.NormFloat64())
		}
		square.Inverse(field)
		copy(p.Pixels, field.Re)
		p.Whole = true
	}
}

func TestMaskAndNoiseAreTakenOut(t *testing.T) {
	const noise, patches = 1e-4, 60
	rng, transformer, p := rand.New(rand.NewPCG(1, 2)), patch.NewTransformer(), patch.New()
	signal, white, cover := patch.NewModes(), patch.NewModes(), make([]float32, patch.Side*patch.Side)
	var whole, masked Bands
	draw := drawer(rng)
	for range patches {
		draw(p)
		transformer.Forward(signal, p)
		whole.Add(NewEstimator(patch.WholeWindow(), MaxBands).Measure(signal, 0, 0), 1)
		// Square holes of 9 arcmin hide a fifth of the patch.
		holes := rng.Perm(patch.Side * patch.Side / 16)
		for i := range cover {
			cover[i] = float32(min(holes[i/patch.Side/4*patch.Side/4+i%patch.Side/4]%5, 1))
		}
		p.Mask(cover)
		transformer.ForwardWithNoise(signal, white, p, rng)
		signal.Add(white, math.Sqrt(noise))
		masked.Add(NewEstimator(transformer.Window(p), MaxBands).Measure(signal, noise, 0), 1)
	}
	for b := range MaxBands {
		if ratio := masked.Signal[b] / whole.Signal[b]; math.Abs(ratio-1) > 0.015+3*Deviation(b)/math.Sqrt(patches) {
			t.Errorf("the band from ℓ = %v has %.3f of its power", Edges[b], ratio)
		}
	}
}

func TestDeviationIsThatOfAGaussianField(t *testing.T) {
	rng, transformer, p := rand.New(rand.NewPCG(3, 4)), patch.NewTransformer(), patch.New()
	p.Whole = true
	signal, white, estimator := patch.NewModes(), patch.NewModes(), NewEstimator(patch.WholeWindow(), MaxBands)
	var pulls []float64
	for range 200 {
		transformer.ForwardWithNoise(signal, white, p, rng)
		bands := estimator.Measure(white, 1, 0)
		for b, v := range bands.Signal {
			pulls = append(pulls, v/bands.Noise[b]/Deviation(b))
		}
	}
	if mean, width := stat.MeanStdDev(pulls, nil); math.Abs(mean) > 0.07 || math.Abs(width-1) > 0.06 {
		t.Errorf("the pulls of pure noise are %.3f ± %.3f", mean, width)
	}
}

func TestBandsBelow(t *testing.T) {
	for ell, want := range map[float64]int{0: 0, 99: 0, 100: 1, 1024: 9, 2047: 12, 2048: 13, math.Inf(1): 13} {
		if got := BandsBelow(ell); got != want {
			t.Errorf("%d bands end by %v, want %d", got, ell, want)
		}
	}
}
