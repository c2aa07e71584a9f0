package lensing

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nightshift/baseline/posterior"
	"nightshift/models/bundle"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/patch"
	"nightshift/preprocess/testenv"
)

func TestTrainingResumesAndServesItsOwnSources(t *testing.T) {
	sources := must(ParseSources([]byte("z,n\n0.5,1\n1,2\n1.5,1\n")))
	set := must(Simulation{Name: "test", Count: 96, PerCosmology: 3, Sources: sources}.Set())
	options := Options{Seed: 3, Fraction: 0.04}
	want := must(Train(t.Context(), cpu(), set, options))

	options.Checkpoint = t.TempDir()
	for _, stage := range []string{"measuring maps", "training"} {
		ctx, stop := context.WithCancel(t.Context())
		options.Progress = func(now string, done, total int, _ string) {
			if now == stage && done > total/2 {
				stop()
			}
		}
		if _, err := Train(ctx, cpu(), set, options); !errors.Is(err, context.Canceled) {
			t.Fatalf("stopped while %s: %v", stage, err)
		}
		stop()
	}
	options.Progress = nil
	for i := range set.Skies {
		set.Skies[i].Load = func(context.Context) (*Map, error) { return nil, errors.New("a map was measured again") }
	}
	got := must(Train(t.Context(), cpu(), set, options))
	if got.Name() != want.Name() || got.Scope != sources.Name {
		t.Errorf("resumed, it is %s for %s; uninterrupted, %s", got.Name(), got.Scope, want.Name())
	}

	m := must(Load(got, cpu()))
	defer m.Close()
	checkTruth(t, must(m.Score(t.Context(), simulated(t, Simulation{Seed: 1, Sources: sources}))).Estimates[Spectrum], posterior.Fiducial)
	if _, err := m.Evaluate(t.Context(), set, EvaluateOptions{}); err == nil || !strings.Contains(err.Error(), "was trained on") {
		t.Errorf("judged on its own training skies: %v", err)
	}
}

func TestThePapersNetworkTrainsForOneNoiseLevel(t *testing.T) {
	set := must(Simulation{Name: "test", Count: 200, Fixed: 50, At: posterior.Fiducial, PerCosmology: 30}.Set())
	// The network is slow, so keep the fewest skies that give both likelihoods.
	spare := map[posterior.Point]int{posterior.Fiducial: 8}
	trains := 0
	set.Skies = slices.DeleteFunc(set.Skies, func(sky Sky) bool {
		if !sky.calibrates() {
			trains++
			return trains > 16
		}
		spare[sky.At]--
		return spare[sky.At] < -8
	})
	m := must(Load(must(Train(t.Context(), cpu(), set, Options{Arch: Paper, Fraction: 1e-9, GalaxyDensity: math.Inf(1)})), cpu()))
	defer m.Close()
	if m.Steps != len(curriculum(0, 0, 1)) || m.Spectrum.Fixed == nil {
		t.Errorf("%d steps, and the spectrum's covariance is %v", m.Steps, m.Spectrum.Fixed)
	}
	for _, e := range must(m.Score(t.Context(), simulated(t, Simulation{Seed: 1, GalaxyDensity: math.Inf(1)}))).Estimates {
		if !(math.Abs(e.S8-posterior.Fiducial.S8()) < 4*e.S8Err) {
			t.Errorf("%s: S8 = %.3f ± %.3f", e.Method, e.S8, e.S8Err)
		}
	}
	if e := must(m.Score(t.Context(), simulated(t, Simulation{}))).Estimates[Network]; e.Flags&OtherNoise == 0 {
		t.Errorf("a noisy map has the flags %v", e.Flags.Names())
	}
}

func TestTheCurriculumIsThePapers(t *testing.T) {
	noise := cosmology.NoisePower(ShapeNoise, 8.53)
	stages := curriculum(noise, 2.5*patch.Pixel, 1)
	var growing, flat, smoothing []int
	for i, s := range stages {
		switch {
		case s.noise[0] != s.noise[1]:
			growing = append(growing, s.steps)
		case s.smoothing[0] != s.smoothing[1]:
			smoothing = append(smoothing, s.steps/1000)
		default:
			flat = append(flat, s.steps/1000)
		}
		if s.penalty != (i == len(stages)-1) || (s.rate == 1e-4) != (i == 0) {
			t.Errorf("stage %d is %+v", i, s)
		}
	}
	if len(growing) != 4 || math.Abs(float64(growing[0]+growing[1]+growing[2]+growing[3])-400_000) > 2 ||
		!slices.Equal(smoothing, []int{500, 500, 500, 250, 250}) || !slices.Equal(flat, []int{50, 50, 50, 50, 50, 50, 100, 100, 100, 100, 100, 100}) {
		t.Errorf("noise grows for %v steps and smoothing for %v thousand, with plateaus of %v", growing, smoothing, flat)
	}
	if shorter := curriculum(noise, patch.Pixel, 1); !slices.Equal(shorter[:len(shorter)-1], stages[:len(shorter)-1]) {
		t.Error("a run to less smoothing does not share its stages")
	}
}

func TestThePenaltyWeighsTheLatestPredictions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		misses := rapid.SliceOfN(rapid.Float64Range(-1, 1), 0, 300).Draw(t, "misses")
		var past pastErrors
		want := 0.0
		for i, miss := range misses {
			past = past.with([2]float64{miss, 0})
			if age := len(misses) - i; age < 100 {
				want += 0.05 * math.Pow(0.95, float64(age)) * miss
			}
		}
		if got := past.bias()[0]; math.Abs(got-want) > 1e-12 {
			t.Errorf("the bias is %g, want %g", got, want)
		}
	})
}

func TestAFolderOfMapsIsReadBackBySky(t *testing.T) {
	dir, set := t.TempDir(), must(Simulation{Count: 2, Gaussian: true, Sources: must(ParseSources([]byte("z,n\n1,1\n")))}.Set())
	if err := set.WriteFolder(t.Context(), dir, nil); err != nil {
		t.Fatal(err)
	}
	got := must(ReadSet(dir, Setup{}))
	if got.Kind != GaussianMaps || got.Sources.Name != set.Sources.Name || len(got.Skies) != 2 {
		t.Fatalf("read %+v", got)
	}
	for i, sky := range got.Skies {
		if want := set.Skies[i]; sky.ID != want.ID || sky.At != want.At || !slices.Equal(must(sky.Load(t.Context())).flat.Pixels, must(want.Load(t.Context())).flat.Pixels) {
			t.Errorf("%s at %v differs from %s at %v", sky.ID, sky.At, want.ID, want.At)
		}
	}
	if _, err := Train(t.Context(), cpu(), got, Options{}); err == nil || !strings.Contains(err.Error(), "too few") {
		t.Errorf("training on two maps: %v", err)
	}
	for rows, want := range map[string]string{
		"file,omega_m\na.fits,0.3\n":                      "sigma_8",
		"file,omega_m,sigma_8\nabsent.fits,0.3,0.8\n":     "absent.fits",
		"file,omega_m,sigma_8\nsimulated-0-0.fits,30,1\n": "not a cosmology",
	} {
		if err := os.WriteFile(filepath.Join(dir, TableName), []byte(rows), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadSet(dir, Setup{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want an error that says %q", rows, err, want)
		}
	}
}

func TestADamagedBundleIsRefused(t *testing.T) {
	for _, damage := range []func(*bundle.Bundle){
		func(b *bundle.Bundle) { b.Kind = bundle.Photoz },
		func(b *bundle.Bundle) { b.Parts[fittedPart] = []byte("{}") },
		func(b *bundle.Bundle) { b.Parts[infoPart] = []byte("{}") },
		func(b *bundle.Bundle) { b.Parts[weightsPart] = []byte("[]\n") },
	} {
		b := must(Starter())
		damage(b)
		if _, err := Load(b, cpu()); err == nil {
			t.Error("it was loaded")
		}
	}
}

func TestONNXRuntimeGivesTheSameSummaries(t *testing.T) {
	m, rng, input := starterModel(), rand.New(rand.NewPCG(1, 2)), make([]float32, features)
	for i := range input {
		input[i] = float32(m.Scaler[i].Mean[0] + 0.01*rng.NormFloat64())
	}
	want := make([]reading, 1)
	if err := m.summarize(want, func(_ int, dst []float32) { copy(dst, input) }); err != nil {
		t.Fatal(err)
	}
	const script = `import json, sys, onnxruntime
print(onnxruntime.InferenceSession(sys.stdin.buffer.read()).run(None, {"features": [json.loads(sys.argv[1])]})[0][0].tolist())`
	python := exec.CommandContext(t.Context(), testenv.Python(t), "-c", script, string(must(json.Marshal(input))))
	python.Stdin, python.Stderr = bytes.NewReader(must(m.ONNX())), t.Output()
	var got []float64
	if err := json.Unmarshal(must(python.Output()), &got); err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(got, want[0].Output[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-3*(1+math.Abs(b)) }) {
		t.Errorf("ONNX Runtime gives %v, want %v", got, want[0].Output)
	}
}
