package retrain_test

import (
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapes"

	"nightshift/ingest/fetch"
	"nightshift/models/bundle"
	"nightshift/ops/retrain"
	"nightshift/ops/testbed"
	"nightshift/preprocess/survey"
)

var rounds = flag.Int("rounds", 1, "sets of rows to try each kind of bad label on, up to 10; above 1, drift is tried in every band")

// The numbers of rows behind a weak and a sound champion.
const weak, sound = 150, 2000

func TestGoodLabelsImproveAWeakChampion(t *testing.T) {
	s := newSite(t, trainedOn(t, weak))
	first, before := s.champion(), s.cleanLoss()
	quiet := func() {
		t.Helper()
		if status, stdout, stderr := s.try("retrain", "photoz"); status != statuses[retrain.NothingNew] || stdout+stderr != "" {
			t.Errorf("with nothing new: status %d and %q", status, stdout+stderr)
		}
	}
	quiet()
	galaxies := realGalaxies(t, "blue-train", 0, 3000)
	s.observe(galaxies)
	s.label(galaxies[:2700])
	s.label(galaxies[2700:], "--trusted")

	dry := s.retrain("photoz", "--dry-run", retrain.Promoted)
	wantEqual(t, "retrained models after a dry run", s.count("models WHERE origin = 'retrain'")+s.count("retrainings"), 0)
	result := s.retrain("photoz", "", retrain.Promoted).Results[0]
	wantEqual(t, "the champion", s.champion(), dry.Results[0].Challenger)
	wantEqual(t, "the displaced champion", result.Champion, first)
	wantText(t, strings.Join(result.Notes, " "), "used without pixels")
	wantText(t, s.run("models", "show", "sdss"), "| no worse on the trusted labels |")
	after := s.cleanLoss()
	if t.Logf("CRPS on clean labels: %.5f, then %.5f", before, after); after > 0.95*before {
		t.Error("the new champion is not clearly better")
	}
	quiet()

	// Whatever a model was judged on, it was not trained on.
	estimates, err := s.served().Observe(sdss, sampleOf(galaxies).Sources, nil)
	must(t, err)
	untouched := 0
	for i, e := range estimates {
		if *e.InTraining && i >= 2700 || !*e.InTraining && i < weak && e.AllFlags().Good() {
			t.Fatalf("in_training of row %d is %v", i, *e.InTraining)
		} else if !*e.InTraining && i < 2700 {
			untouched++
		}
	}
	if judges := result.Checks[0].Rows; judges > untouched || judges < 400 {
		t.Errorf("%d galaxies judged the challenger, and %d were kept from it", judges, untouched)
	}

	s.retrain("photoz", "--force", retrain.Rejected, retrain.Promoted)
	if again := s.cleanLoss(); again > after {
		t.Errorf("retraining on the same labels took CRPS from %.5f to %.5f", after, again)
	}
}

// faults spoil labels.
var faults = map[string]func([]galaxy, *rand.Rand) []galaxy{
	"shuffled": func(galaxies []galaxy, rng *rand.Rand) []galaxy {
		rng.Shuffle(len(galaxies), func(i, j int) { galaxies[i].z, galaxies[j].z = galaxies[j].z, galaxies[i].z })
		return galaxies
	},
	"a fifth off by 0.1": func(galaxies []galaxy, rng *rand.Rand) []galaxy {
		for i := range galaxies {
			if rng.IntN(5) == 0 {
				galaxies[i].z += 0.1
			}
		}
		return galaxies
	},
	"one slice of redshift": func(galaxies []galaxy, _ *rand.Rand) []galaxy {
		return slices.DeleteFunc(galaxies, func(g galaxy) bool { return g.z < 0.06 || g.z > 0.09 })
	},
}

func TestBadLabelsNeverMakeTheChampionWorse(t *testing.T) {
	for name, spoil := range faults {
		for round := range *rounds {
			t.Run(name, func(t *testing.T) {
				s := newSite(t, trainedOn(t, sound))
				champion, before := s.champion(), s.cleanLoss()
				galaxies := realGalaxies(t, "blue-train", sound+2000*round, sound+2000*(round+1))
				s.observe(galaxies)
				wantText(t, s.label(spoil(galaxies, rand.New(rand.NewPCG(1, uint64(round))))), "Batch 1 is held")
				wantEqual(t, "galaxies with a z_spec", s.count("galaxies WHERE z_spec IS NOT NULL"), 0)
				s.retrain("photoz", "", retrain.NothingNew)

				// The gate stands even if an operator lets them in.
				s.run("labels", "accept", "1")
				report := s.retrain("photoz", "", retrain.Rejected, retrain.Promoted)
				if after := s.cleanLoss(); after > before {
					t.Errorf("CRPS on clean labels went from %.5f to %.5f", before, after)
				}
				if report.Outcome == retrain.Rejected {
					wantEqual(t, "the champion", s.champion(), champion)
					wantText(t, s.run("models", "show", report.Results[0].Challenger), report.Results[0].Reason)
				}
				s.retrain("photoz", "", retrain.NothingNew)
			})
		}
	}
}

// faulty is a backend that reads NaN for the weights of a training batch's rows.
type faulty struct{ compute.Backend }

func (*faulty) HasSharedBuffers() bool { return false }

func (f *faulty) BufferFromFlatData(device compute.DeviceNum, flat any, shape shapes.Shape) (compute.Buffer, error) {
	if values, ok := flat.([]float32); ok && slices.Equal(shape.Dimensions, []int{256}) {
		flat = slices.Repeat([]float32{float32(math.NaN())}, len(values))
	}
	return f.Backend.BufferFromFlatData(device, flat, shape)
}

func (s *site) trainer(be compute.Backend, progress func(stage string)) *retrain.Trainer {
	store, err := fetch.New(nil, fetch.S3{})
	must(s, err)
	return &retrain.Trainer{
		DB: s.db, Backend: be, Surveys: survey.Builtin(), Store: store, Fraction: quick, KeepBaseline: true,
		Progress: func(stage string, _, _ int, _ string) { progress(stage) },
	}
}

func TestARunThatGoesWrongLeavesTheChampion(t *testing.T) {
	s := newSite(t, trainedOn(t, weak))
	champion := s.champion()
	galaxies := realGalaxies(t, "blue-train", weak, 2500)
	s.label(galaxies)
	s.observe(galaxies)
	const training = "scalar branch"
	wantFailure := func(report retrain.Report, cause string) {
		t.Helper()
		if report.Outcome != retrain.Failed {
			t.Fatalf("got %+v, want a failure", report)
		}
		wantText(t, report.Results[0].Reason, cause)
		wantEqual(t, "retrained models", s.count("models WHERE origin = 'retrain'"), 0)
	}

	wantFailure(s.trainer(&faulty{cpu()}, func(string) {}).Run(t.Context(), bundle.Photoz), "diverged")
	wantEqual(t, "recorded failures", s.count("retrainings WHERE outcome = 'failed' AND reason LIKE '%diverged%'"), 1)

	ctx, interrupt := context.WithCancel(t.Context())
	wantFailure(s.trainer(cpu(), func(stage string) {
		if stage == training && ctx.Err() == nil {
			s.retrain("photoz", "", retrain.Busy)
			s.retrain("lensing", "", retrain.NothingNew)
			interrupt()
		}
	}).Run(ctx, bundle.Photoz), "interrupted")
	wantEqual(t, "the champion", s.champion(), champion)

	// An operator's choice during a run stands.
	starter := testbed.Value[string](t, s.url, "SELECT model FROM models WHERE origin = 'starter' AND kind = 'photoz'")
	wantFailure(s.trainer(cpu(), func(string) { s.run("models", "promote", starter) }).Run(t.Context(), bundle.Photoz), "the champion changed")
	wantEqual(t, "the champion", s.champion(), starter)
}

func TestRetrainWithoutADatabaseFails(t *testing.T) {
	s := &site{T: t, url: testbed.Database(t)}
	wantText(t, s.retrain("photoz", "", retrain.Failed).Error, "run nightshift migrate")
	s.refuse("retrain_fraction", "retrain", "photoz", "--retrain-fraction", "0")
}
