package mixture

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestEllipseGivesBackItsAxes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, ratio := rapid.Float64Range(0.1, 100).Draw(t, "size"), rapid.Float64Range(0.05, 0.95).Draw(t, "ratio")
		angle := rapid.Float64Range(-1.5, 1.5).Draw(t, "angle")
		c := Ellipse(size, ratio, angle)
		major, minor := c.Eigen()
		if math.Abs(major/size/size-1)+math.Abs(minor/major-ratio*ratio)+math.Abs(c.Angle()-angle) > 1e-9 {
			t.Fatalf("axes² %g, %g at %g", major, minor, c.Angle())
		}
		if major, minor = c.Clamped(1, 4).Eigen(); minor < 1-1e-9 || major > 4+1e-9 {
			t.Fatalf("clamped to %g, %g", major, minor)
		}
	})
}

func TestProfilesHoldHalfTheirLightInTheirRadius(t *testing.T) {
	// The exact profiles hold a little more, because of their cut-offs.
	for profile, want := range map[Profile]float64{Exponential: 0.5106, DeVaucouleurs: 0.5291} {
		m := profile.Convolved(nil, Round(100*100), Mixture{{Flux: 1}})
		if all, half := m.Enclosed(1e5), m.Enclosed(100); math.Abs(all-1) > 1e-5 || math.Abs(half-want) > 0.005 {
			t.Errorf("%v holds %.4f in all and %.4f in its radius, want 1 and %.3f", profile, all, half, want)
		}
	}
}

func TestMergingTermsKeepsTheImage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		profile := rapid.SampledFrom([]Profile{Exponential, DeVaucouleurs}).Draw(t, "profile")
		shape := Ellipse(rapid.Float64Range(0.1, 30).Draw(t, "size"), rapid.Float64Range(0.1, 1).Draw(t, "ratio"), 0.5)
		psf := Seeing(3)
		var exact Mixture
		for _, blur := range psf {
			for _, s := range shells[profile] {
				exact = append(exact, Term{Flux: s.flux * blur.Flux, Cov: blur.Cov.Plus(s.variance, shape)})
			}
		}
		merged := profile.Convolved(nil, shape, psf)
		for r := range 10 {
			if d := (merged.At(float64(r), 0) - exact.At(float64(r), 0)) / exact.At(0, 0); math.Abs(d) > 0.02 {
				t.Fatalf("off by %.4f of the peak at %d pixels", d, r)
			}
		}
	})
}

func TestMeasuresOfAGaussian(t *testing.T) {
	m := Mixture{{Flux: 1, Cov: Round(4)}}
	for name, pair := range map[string][2]float64{
		"FWHM":           {m.FWHM(), 2 * FWHMPerSigma},
		"FWHM of Seeing": {Seeing(3.3).FWHM(), 3.3},
		"noise area":     {m.NoiseArea(), 16 * math.Pi},
		"Petrosian":      {m.Petrosian(), 2 * 2.28595},
		"reach":          {m.At(m.Reach(1e-5), 0), 1e-5},
		"kernel":         {math.Exp2(float64(m.Kernel(nil, 7)[0].Peak)), 7 * m.At(0, 0)},
	} {
		if !(math.Abs(pair[0]/pair[1]-1) < 0.005) {
			t.Errorf("%s = %g, want %g", name, pair[0], pair[1])
		}
	}
	if r := Petrosian(func(r float64) float64 { return r * r }, 1, 100); !math.IsNaN(r) {
		t.Errorf("a flat light has a Petrosian radius of %g", r)
	}
}

func TestLog2(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if x := math.Exp2(rapid.Float64Range(-300, 300).Draw(t, "power")); math.Abs(log2(x)-math.Log2(x)) > 1e-7 {
			t.Fatalf("log2(%g) = %v", x, log2(x))
		}
	})
}
