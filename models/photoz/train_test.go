package photoz

import (
	"bytes"
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"nightshift/baseline/metrics"
	"nightshift/baseline/xgb"
	"nightshift/preprocess/healpix"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/survey"
)

func TestTrainingLearnsAndIsCalibrated(t *testing.T) {
	got := score(veteran(), drawn(2000, 10))
	if got.Network.NMAD > 0.03 || got.Baseline.NMAD > 0.035 || math.Abs(got.Cover68-0.68) > 0.06 || math.Abs(got.Cover95-0.95) > 0.03 || got.Good < 0.85 {
		t.Errorf("%+v, baseline %+v", got, got.Baseline)
	}
	if !slices.Equal(veteran().Info.Inputs, allInputs) {
		t.Errorf("the inputs are %v", veteran().Info.Inputs)
	}
}

func TestTheImageBranchLearnsALinkAndKeepsToWhatItSaw(t *testing.T) {
	test := drawn(1000, 11)
	near, far := nearby(test), between(test, 0.4, 1)
	if with, without := score(seer(), withBlobs(near)).Network.NMAD, score(seer(), near).Network.NMAD; with > 0.7*without {
		t.Errorf("NMAD is %.4f with stamps and %.4f without", with, without)
	}
	if got, was := score(seer(), withBlobs(far)), score(veteran(), far); got.Network.NMAD > 1.15*was.Network.NMAD || got.Good < was.Good-0.1 {
		t.Errorf("on far galaxies, of which there were no new labels: %+v, and before %+v", got, was)
	}
	// A few labels with no stamps leave the branch as it is.
	heir := train(t, drawn(150, 12), Options{Champion: seer(), Fraction: 0.02})
	if !bytes.Equal(heir.bundle.Parts[imagePart], seer().bundle.Parts[imagePart]) || heir.Info.ImageGain == 0 {
		t.Error("the image branch was lost")
	}
}

func TestASliceOfRedshiftDoesNotTiltTheModel(t *testing.T) {
	m := train(t, withBlobs(between(drawn(4000, 13), 0.1, 0.125)), Options{
		Champion: veteran(), Fraction: 0.06, Baseline: Baseline{Params: xgb.Params{Trees: 60, LearningRate: 0.15}},
	})
	test := withBlobs(drawn(1500, 14))
	got, was := score(m, test), score(veteran(), test)
	// The trees start afresh, so their scatter grows by that of the model they learn from. A tilt shows in the bias.
	tilt := max(math.Abs(got.Network.Bias-was.Network.Bias), math.Abs(got.Baseline.Bias-was.Baseline.Bias))
	if tilt > 0.003 || got.Network.NMAD > 1.08*was.Network.NMAD || got.Baseline.NMAD > 1.3*was.Baseline.NMAD || got.Cover95 < 0.92 {
		t.Errorf("after: %+v, baseline %+v; before: %+v, baseline %+v", got, got.Baseline, was, was.Baseline)
	}
}

func TestOldLabelsReplaceTheirReplayAndKeepTheirRoles(t *testing.T) {
	old := drawn(3000, 1)
	m := train(t, old, Options{Champion: veteran(), Fraction: 0.01})
	if set := m.Info.Training; set.Replayed > set.Rows/3 {
		t.Errorf("%d galaxies were replayed beside the same %d", set.Replayed, set.Rows)
	}
	if !slices.Equal(m.members.list, veteran().members.list) {
		t.Error("validation rows were trained on, or training rows validated")
	}
}

func TestTrainedOn(t *testing.T) {
	old, stranger := drawn(3000, 1).Sources, drawn(5, 15).Sources[0]
	check := func(name string, m *Model, ra, dec float64, want [2]bool) {
		t.Helper()
		if trained, known := m.TrainedOn(ra, dec); [2]bool{trained, known} != want {
			t.Fatalf("%s: trained %v, known %v", name, trained, known)
		}
	}
	for _, s := range old {
		check("own row", veteran(), s.RA, s.Dec+0.9*sky.Arcsecond, [2]bool{true, true})
		check("neighbour", veteran(), s.RA, s.Dec+1.1*sky.Arcsecond, [2]bool{false, true})
		check("champion's row", seer(), s.RA-360, s.Dec, [2]bool{true, true})
	}
	check("no place", veteran(), math.NaN(), 0, [2]bool{false, false})
	check("sample with no places", starterModel(), stranger.RA, stranger.Dec, [2]bool{false, false})
}

func TestAnInterruptedRunEndsWithTheSameBundle(t *testing.T) {
	s := withBlobs(drawn(200, 16))
	opts := Options{Fraction: 0.01, Seed: 7, Baseline: Baseline{Params: xgb.Params{Trees: 5}}}
	want := train(t, s, opts).Name()
	opts.Profile, opts.Checkpoint = survey.SDSS(), filepath.Join(t.TempDir(), "checkpoint")
	for _, stop := range []string{"scalar branch", "image branch"} {
		ctx, cancel := context.WithCancel(t.Context())
		opts.Progress = func(stage string, done, _ int, _ string) {
			if stage == stop && done == 5 {
				cancel()
			}
		}
		if _, err := Train(ctx, cpu(), s, opts); !errors.Is(err, context.Canceled) {
			t.Fatalf("stopping the %s gave %v", stop, err)
		}
		cancel()
	}
	steps := 0
	opts.Progress = func(string, int, int, string) { steps++ }
	if got := train(t, s, opts).Name(); got != want || steps != 5 {
		t.Errorf("%d more steps gave %s, want 5 and %s", steps, got, want)
	}
	s.Stamp = withBlobs(drawn(300, 17)).Stamp
	if _, err := Train(t.Context(), cpu(), s, opts); err == nil || !strings.Contains(err.Error(), "other data") {
		t.Errorf("the checkpoint of other stamps gave %v", err)
	}
}

func TestAReadyMadeBaselineIsKept(t *testing.T) {
	s := drawn(200, 18)
	data := s.Trees(PaperScalars)
	trees := must(xgb.Train(t.Context(), data, xgb.Params{Trees: 5}, xgb.Options{}))
	m := train(t, s, Options{Arch: PaperMLP, Fraction: 0.01, Baseline: Baseline{JSON: trees.JSON()}})
	want := must(trees.Predict(data.X))
	for i, e := range must(m.PredictBaseline(s.Sources)) {
		if e.ZBaseline != float64(want[i]) {
			t.Fatalf("row %d: %v, want %v", i, e.ZBaseline, want[i])
		}
	}
}

func TestTrainNamesWhatIsWrong(t *testing.T) {
	s := drawn(200, 19)
	narrow := must(xgb.Train(t.Context(), xgb.Data{X: []float32{1, 2}, Features: 1, Y: []float32{1, 2}}, xgb.Params{Trees: 1}, xgb.Options{}))
	for want, opts := range map[string]Options{
		"needs cutouts":   {Arch: Paper},
		"from scratch":    {Arch: PaperMLP, Champion: starterModel()},
		"unknown input":   {Ignore: []Input{"mass"}},
		"fraction":        {Fraction: math.NaN()},
		"too few":         {Validation: []int{0}},
		"takes 1 feature": {Baseline: Baseline{JSON: narrow.JSON()}},
	} {
		opts.Profile = survey.SDSS()
		if _, err := Train(t.Context(), cpu(), s, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestALossOfNaNIsErrDiverged(t *testing.T) {
	s := withBlobs(drawn(150, 20))
	blobs := s.Stamp
	s.Stamp = func(i int, dst []float32) error {
		err := blobs(i, dst)
		dst[0] = float32(math.NaN())
		return err
	}
	_, err := Train(t.Context(), cpu(), s, Options{Profile: survey.SDSS(), Arch: Paper, Fraction: 0.002, Baseline: Baseline{None: true}})
	if !errors.Is(err, ErrDiverged) {
		t.Errorf("got %v", err)
	}
}

func TestFoldsKeepRegionsWhole(t *testing.T) {
	s, grid := drawn(3000, 21), must(healpix.NewGrid(16))
	sizes, foldOf := make([]int, 4), map[int]int{}
	for i, fold := range Folds(s.Sources, len(sizes), 1) {
		pixel := grid.Pixel(s.Sources[i].RA, s.Sources[i].Dec)
		if other, ok := foldOf[pixel]; ok && other != fold {
			t.Fatalf("region %d is in folds %d and %d", pixel, other, fold)
		}
		foldOf[pixel] = fold
		sizes[fold]++
	}
	if slices.Max(sizes)-slices.Min(sizes) > 20 {
		t.Errorf("the folds hold %v", sizes)
	}
}

func TestThePapersNetworksLearn(t *testing.T) {
	s, test := withBlobs(nearby(drawn(1500, 50))), withBlobs(nearby(drawn(300, 51)))
	var misses []float64
	mean := stat.Mean(s.Redshifts, nil)
	for _, z := range test.Redshifts {
		misses = append(misses, (mean-z)/(1+z))
	}
	blind := metrics.Measure(misses).NMAD
	for arch, fraction := range map[Arch]float64{PaperMLP: 1, PaperConvnet: 0.006} {
		m := train(t, s, Options{Arch: arch, Fraction: fraction, Seed: 1})
		got := Score(must(m.PredictStored(test.Sources, test.Stamp)), test.Redshifts).Network
		if t.Logf("%s: NMAD %.4f, bias %.4f; a constant's NMAD is %.4f", arch, got.NMAD, got.Bias, blind); !(got.NMAD < 0.75*blind && math.Abs(got.Bias) < 0.02) {
			t.Errorf("%s has not learned", arch)
		}
	}
}
