package lensing

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"nightshift/baseline/posterior"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/patch"
	"nightshift/preprocess/testenv"
)

// simulated returns one map, by default flat, of the fiducial cosmology and with 30 galaxies/arcmin².
func simulated(t *testing.T, s Simulation) *Map {
	t.Helper()
	if s.Name, s.Fixed = "test", 1; s.At == (posterior.Point{}) {
		s.At = posterior.Fiducial
	}
	if s.GalaxyDensity == 0 {
		s.GalaxyDensity, s.ShapeNoise = 30, ShapeNoise
	}
	return must(must(s.Set()).Skies[0].Load(t.Context()))
}

// change replaces each pixel of a flat map.
func change(m *Map, value func(x, y int, v float32) float32) {
	pixels := make([]float32, len(m.flat.Pixels))
	for i, v := range m.flat.Pixels {
		pixels[i] = value(i%m.flat.Width, i/m.flat.Width, v)
	}
	m.flat.Pixels = pixels
}

// smooth convolves a periodic flat map with a Gaussian whose deviation is in arcmin.
func smooth(m *Map, arcmin float64) {
	n, sigma := m.flat.Width, arcmin*cosmology.Arcmin/m.flat.Scale
	var taps []float32
	for d := -math.Ceil(5 * sigma); d <= math.Ceil(5*sigma); d++ {
		taps = append(taps, float32(math.Exp(-d*d/(2*sigma*sigma))/(sigma*math.Sqrt(2*math.Pi))))
	}
	for range 2 {
		change(m, func(x, y int, _ float32) (sum float32) {
			for i, tap := range taps {
				sum += tap * m.flat.Pixels[x*n+(y+i-len(taps)/2+n)%n]
			}
			return sum
		})
	}
}

func estimates(t *testing.T, m *Map) [len(Methods)]Estimate {
	t.Helper()
	return must(starterModel().Score(t.Context(), m)).Estimates
}

func checkTruth(t *testing.T, e Estimate, truth posterior.Point) {
	t.Helper()
	if !e.Good() || !(math.Abs(e.S8-truth.S8()) < 3*e.S8Err) {
		t.Errorf("%s: S8 = %.4f ± %.4f with flags %v, want %.4f", e.Method, e.S8, e.S8Err, e.Flags.Names(), truth.S8())
	}
}

func TestStarterSaysWhatItIs(t *testing.T) {
	m := starterModel()
	if len(starter) > 10e6 || m.Maps != LognormalMaps || m.Fraction != 1 || !slices.Equal(m.Densities(), Densities) {
		t.Errorf("%d bytes, of %s maps at a fraction %g, for densities %v", len(starter), m.Maps, m.Fraction, m.Densities())
	}
}

func TestStarterIsCalibratedAndTighterThanTheSpectrum(t *testing.T) {
	set := must(Simulation{Name: "test", Count: 100}.Set())
	for _, level := range Levels(must(starterModel().Evaluate(t.Context(), set, EvaluateOptions{Densities: []float64{100, 8.53}}))) {
		// The limits are three deviations for so many maps.
		for method, got := range level.Methods {
			if !(math.Abs(got.Cover68-0.68) < 0.14 && got.Cover95 > 0.885 && math.Abs(got.Bias) < 0.3 && math.Abs(got.PullWidth-1) < 0.21) {
				t.Errorf("%v at density %g: %+v", Method(method), level.Density, got)
			}
		}
		if !(level.AreaRatio < 0.7) {
			t.Errorf("at density %g the network's contours are %.2f of the spectrum's", level.Density, level.AreaRatio)
		}
	}
}

func TestTheDemoMapGivesItsCosmology(t *testing.T) {
	var data bytes.Buffer
	if err := WriteDemo(&data, 1); err != nil {
		t.Fatal(err)
	}
	file := must(fits.Parse(data.Bytes()))
	result := must(starterModel().Score(t.Context(), must(Read(file, nil, Setup{}, Setup{}))))
	for _, e := range result.Estimates {
		if checkTruth(t, e, posterior.Fiducial); math.Abs(e.AreaDeg2-400) > 1 || e.Correlation > -0.8 {
			t.Errorf("%s: area %g, correlation %g", e.Method, e.AreaDeg2, e.Correlation)
		}
	}
	if !IsMap(file) || len(result.Patches) != 4 || !(result.Patches[0].Estimates[Spectrum].S8Err > result.Estimates[Spectrum].S8Err) {
		t.Errorf("the patches are %+v", result.Patches)
	}
}

func TestTheMeanAndTheOrientationDoNotMatter(t *testing.T) {
	want := estimates(t, simulated(t, Simulation{}))
	m := simulated(t, Simulation{})
	n := m.flat.Width
	change(m, func(x, y int, _ float32) float32 { return m.flat.Pixels[x*n+n-1-y] + 0.3 })
	for i, got := range estimates(t, m) {
		if !(math.Abs(got.S8-want[i].S8) < 0.1*got.S8Err && math.Abs(got.OmegaM-want[i].OmegaM) < 0.1*got.OmegaMErr) {
			t.Errorf("%s: %+v, want %+v", got.Method, got.Summary, want[i].Summary)
		}
	}
}

func TestNoConfidentWrongAnswer(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	noise := func(m *Map) {
		deviation := math.Sqrt(m.Setup.noise()) / m.side()
		change(m, func(int, int, float32) float32 { return float32(deviation * rng.NormFloat64()) })
	}
	times := func(factor float32) func(*Map) {
		return func(m *Map) { change(m, func(_, _ int, v float32) float32 { return factor * v }) }
	}
	for name, c := range map[string]struct {
		Simulation
		spoil func(*Map)
		// Each method must have one of its flags, or be good if it has none.
		flags [len(Methods)]Flags
	}{
		"pure noise":       {spoil: noise, flags: [...]Flags{NoFit, NoFit}},
		"like the CMB":     {spoil: func(m *Map) { noise(m); smooth(m, 15); times(30)(m) }, flags: [...]Flags{NoFit, NoFit}},
		"times 100":        {spoil: times(100), flags: [...]Flags{NoFit, NoFit}},
		"overflowing":      {spoil: times(1e30), flags: [...]Flags{NoFit, NoFit}},
		"wrong sign":       {spoil: times(-1), flags: [...]Flags{NoFit | Disagrees, 0}},
		"secretly smooth":  {spoil: func(m *Map) { smooth(m, 3) }, flags: [...]Flags{NoFit, NoFit}},
		"wrong noise":      {spoil: func(m *Map) { m.Setup.GalaxyDensity = new(15.0) }, flags: [...]Flags{NoFit, NoFit}},
		"beyond the prior": {Simulation{At: posterior.Point{OmegaM: 0.4, Sigma8: 1.05}}, func(*Map) {}, [...]Flags{AtEdge | NoFit, AtEdge | NoFit}},
		"Gaussian":         {Simulation{Gaussian: true, GalaxyDensity: 8.53, ShapeNoise: ShapeNoise}, func(*Map) {}, [...]Flags{TooGaussian, 0}},
		"no sources":       {spoil: func(m *Map) { m.Setup.Sources = nil }, flags: [...]Flags{SourcesUnstated, SourcesUnstated}},
		"no noise level":   {spoil: func(m *Map) { m.Setup.GalaxyDensity = nil }, flags: [...]Flags{NoiseUnstated, NoiseUnstated}},
		"other sources":    {spoil: func(m *Map) { m.Setup.Sources = must(ParseSources([]byte("z,n\n1,1\n"))) }, flags: [...]Flags{OtherSources, OtherSources}},
		"much noise":       {Simulation{GalaxyDensity: 4, ShapeNoise: ShapeNoise}, func(*Map) {}, [...]Flags{OtherNoise, 0}},
		"coarse":           {spoil: func(m *Map) { m.Setup.Smoothing = new(60.0) }, flags: [...]Flags{TooCoarse, TooCoarse}},
		"small":            {spoil: func(m *Map) { m.flat.Scale /= 5 }, flags: [...]Flags{TooSmall, TooSmall}},
	} {
		t.Run(name, func(t *testing.T) {
			m := simulated(t, c.Simulation)
			c.spoil(m)
			for i, e := range estimates(t, m) {
				if want := c.flags[i]; want == 0 {
					checkTruth(t, e, posterior.Fiducial)
				} else if e.Good() || e.Flags&want == 0 || e.refused() && !math.IsNaN(e.S8) {
					t.Errorf("%s: S8 = %g with flags %v, want one of %v", e.Method, e.S8, e.Flags.Names(), want.Names())
				}
			}
		})
	}
}

func TestStatedSmoothingIsUndone(t *testing.T) {
	want := estimates(t, simulated(t, Simulation{}))
	for _, arcmin := range []float64{3, 6} {
		m := simulated(t, Simulation{})
		smooth(m, arcmin)
		m.Setup.Smoothing = &arcmin
		got := estimates(t, m)
		if fewer := got[Spectrum].Flags&FewerScales != 0; fewer != (arcmin > 3.44) || fewer != got[Network].refused() {
			t.Errorf("%g arcmin: flags %v and %v", arcmin, got[Network].Flags.Names(), got[Spectrum].Flags.Names())
		}
		for i, e := range got {
			if !e.refused() && !(e.Good() && math.Abs(e.S8-want[i].S8) < e.S8Err) {
				t.Errorf("%g arcmin, %s: S8 = %.4f with flags %v, want %.4f", arcmin, e.Method, e.S8, e.Flags.Names(), want[i].S8)
			}
		}
	}
}

func TestMaskedPixelsAreNeverRead(t *testing.T) {
	whole, m := estimates(t, simulated(t, Simulation{})), simulated(t, Simulation{})
	mask := &Mask{pixels{flat: &patch.Image{Width: m.flat.Width, Height: m.flat.Height, Pixels: make([]float32, len(m.flat.Pixels))}}}
	kept := 400.0
	change(m, func(x, y int, v float32) float32 {
		if x < 60 || math.Hypot(float64(x%48-24), float64(y%48-24)) < 6 {
			mask.flat.Pixels[y*m.flat.Width+x], kept = float32(math.NaN()), kept-400/float64(len(m.flat.Pixels))
			return 1000
		}
		return v
	})
	if err := m.apply(mask); err != nil {
		t.Fatal(err)
	}
	for i, e := range estimates(t, m) {
		if checkTruth(t, e, posterior.Fiducial); math.Abs(e.AreaDeg2/kept-1) > 0.01 || math.Abs(e.S8-whole[i].S8) > 1.5*e.S8Err {
			t.Errorf("%s: S8 = %.4f on %.1f deg², want about %.4f on %.1f", e.Method, e.S8, e.AreaDeg2, whole[i].S8, kept)
		}
	}
}

func TestACoarseSkyGetsTheSpectrumAlone(t *testing.T) {
	result := must(starterModel().Score(t.Context(), simulated(t, Simulation{Nside: 256})))
	network, spectrum := result.Estimates[Network], result.Estimates[Spectrum]
	checkTruth(t, spectrum, posterior.Fiducial)
	if len(result.Patches) != 768 || math.Abs(spectrum.AreaDeg2/41253-1) > 0.02 || spectrum.Flags != FewerScales || network.Flags&TooCoarse == 0 {
		t.Errorf("%d patches on %g deg², with flags %v and %v", len(result.Patches), spectrum.AreaDeg2, network.Flags.Names(), spectrum.Flags.Names())
	}
}

func TestNBodyMapsOfUnknownSourcesAreNotGood(t *testing.T) {
	for name, arcmin := range map[string]float64{"mice.fits": 4.5, "columbia.fits": 0.8} {
		path := testenv.Data(t, "lensing", name)
		if _, err := Open(path, "", Setup{}, Setup{}); err == nil {
			t.Errorf("%s was read with no pixel scale", name)
		}
		for _, e := range estimates(t, must(Open(path, "", Setup{PixelScale: &arcmin, ShapeNoise: new(0.0)}, Setup{}))) {
			if e.Good() {
				t.Errorf("%s, %s: good with flags %v", name, e.Method, e.Flags.Names())
			}
		}
	}
}

func TestScopesEndInOneThatEveryCatalogHas(t *testing.T) {
	m, builtIn := simulated(t, Simulation{}), must(Starter()).Scope
	if scopes := m.Scopes(); scopes[0] != builtIn || slices.Contains(scopes[1:], builtIn) {
		t.Errorf("the scopes are %v", scopes)
	}
	m.Setup.Sources = must(ParseSources([]byte("z,n\n1,1\n")))
	if scopes := m.Scopes(); scopes[0] != m.Setup.Sources.Name || scopes[len(scopes)-1] != builtIn {
		t.Errorf("the scopes of other sources are %v", scopes)
	}
}
