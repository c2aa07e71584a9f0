package photoz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/compute"

	"nightshift/baseline/xgb"
	"nightshift/models/bundle"
	"nightshift/models/network"
	"nightshift/models/progress"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// Arch names a network architecture.
type Arch string

// The architectures. PaperMLP and PaperConvnet are the halves of Paper.
const (
	Default      Arch = "default"
	Paper        Arch = "paper"
	PaperMLP     Arch = "paper-mlp"
	PaperConvnet Arch = "paper-convnet"
)

var allArchs = []Arch{Default, Paper, PaperMLP, PaperConvnet}

// NeedsCutouts reports whether the architecture cannot work without images.
func (a Arch) NeedsCutouts() bool { return a == Paper || a == PaperConvnet }

const (
	// MinRedshift is the lowest that is trained on: below 600 km/s a spectrum is
	// a star's more often than a galaxy's.
	MinRedshift = 0.002
	// MaxRedshift is the highest: beyond it a label is a placeholder.
	MaxRedshift = 9
	// MinRows is the fewest usable galaxies that Train accepts.
	MinRows = 100
	// minValidation is the fewest validation rows.
	minValidation = 10
)

// ErrDiverged is the error of a run whose loss stops being finite.
var ErrDiverged = network.ErrDiverged

// Options control training. All but Profile may be left zero.
type Options struct {
	Profile *survey.Profile
	// Arch is Default if empty.
	Arch Arch
	// Loss is what the paper's networks and XGBoost minimize; MAE if empty. The
	// default architecture always maximizes the likelihood of its distribution.
	Loss xgb.Loss
	// Seed fixes every random choice.
	Seed uint64
	// Fraction scales the length of the networks' schedules; zero means 1.
	Fraction float64
	// Ignore lists optional inputs that are not to be used.
	Ignore []Input
	// Rendered says that the stamps were drawn from the rows' own numbers, and so
	// hold nothing more. The image branch is then trained for one epoch and
	// never trusted, so that real pixels cannot lead it astray.
	Rendered bool
	// Validation lists the rows that choose the checkpoint and calibrate the
	// errors, and are not trained on. If nil, a tenth is held out, by regions of sky.
	Validation []int
	// Champion is a model to start from, for the default architecture alone. Its
	// weights are the start where the inputs allow, and galaxies drawn from it
	// fill in wherever the sample is thinner than its training set was.
	Champion *Model
	Baseline Baseline
	// Checkpoint is a file that keeps the run's state, so that the same call
	// goes on after an interrupt. The caller deletes it once the bundle is safe.
	Checkpoint string
	// Notes are paragraphs for the model card, such as where the sample is from.
	Notes    []string
	Progress progress.Func
}

// trainer is one run.
type trainer struct {
	Sample
	Options
	ctx context.Context
	be  compute.Backend

	// labels is the number of rows that were given; those after are replayed.
	labels int
	// train and validation are rising.
	train, validation []int
	// complete holds the training rows that have every band, and completeY their ln(1+z).
	complete  []*source.Source
	completeY []float64

	checkpoint *Checkpoint
	bundle     *bundle.Bundle
	info       Info
}

// Train trains a network and its baseline, and returns their bundle. Rows are
// left out, and counted in Info.Training, if they have no magnitudes, a colour
// outside the profile's cuts, or a redshift outside [MinRedshift, MaxRedshift].
func Train(ctx context.Context, be compute.Backend, sample Sample, opts Options) (*bundle.Bundle, error) {
	opts.Arch, opts.Loss, opts.Fraction = cmp.Or(opts.Arch, Default), cmp.Or(opts.Loss, xgb.MAE), cmp.Or(opts.Fraction, 1)
	t := &trainer{Sample: sample, Options: opts, ctx: ctx, be: be, labels: len(sample.Sources)}
	if err := t.validate(); err != nil {
		return nil, err
	}
	t.bundle = bundle.New(bundle.Photoz, opts.Profile.Name)
	t.info = Info{Profile: opts.Profile, Arch: opts.Arch, Seed: opts.Seed, Fraction: opts.Fraction, Notes: opts.Notes}
	err := t.selectRows()
	if err != nil {
		return nil, err
	}
	if opts.Champion != nil {
		t.info.StartedFrom = opts.Champion.Name()
	}
	t.checkpoint, err = OpenCheckpoint(opts.Checkpoint, []Sample{sample},
		t.Profile, t.Arch, t.Loss, t.Seed, t.Fraction, t.Ignore, t.Rendered, t.Baseline, t.info.StartedFrom, t.validation)
	if err != nil {
		return nil, err
	}
	if opts.Champion != nil {
		if err := t.replay(); err != nil {
			return nil, err
		}
	}
	// The baseline goes first: it is quick, and fails if its library is absent.
	if err := t.trainBaseline(); err != nil {
		return nil, err
	}
	var net architecture
	if opts.Arch == Default {
		net, err = t.trainEnsemble()
	} else {
		net, err = t.trainPaper()
	}
	if err != nil {
		return nil, err
	}
	domain, err := fitDomain(ctx, t.complete, t.completeY, opts.Profile.ReferenceIndex(), opts.Seed)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(t.bundle.PutJSON(networkPart, net), t.bundle.PutJSON(domainPart, domain), t.recordMembers()); err != nil {
		return nil, err
	}
	if err := t.describe(); err != nil {
		return nil, err
	}
	return t.bundle, nil
}

func (t *trainer) validate() error {
	switch {
	case t.Profile == nil:
		return errors.New("training needs a survey profile")
	case !slices.Contains(allArchs, t.Arch):
		return fmt.Errorf("unknown architecture %q: use one of %v", t.Arch, allArchs)
	case t.Loss != xgb.MAE && t.Loss != xgb.MSE:
		return fmt.Errorf("unknown loss %q: use %s or %s", t.Loss, xgb.MAE, xgb.MSE)
	case !(t.Fraction > 0 && t.Fraction <= 100):
		return fmt.Errorf("the fraction of the schedule must be above 0 and at most 100, not %v", t.Fraction)
	case len(t.Sources) != len(t.Redshifts):
		return fmt.Errorf("there are %d sources and %d redshifts", len(t.Sources), len(t.Redshifts))
	case t.Arch.NeedsCutouts() && t.Stamp == nil:
		return fmt.Errorf("the %s architecture needs cutouts; without them use %s or %s", t.Arch, PaperMLP, Default)
	case t.Champion != nil && t.Arch != Default:
		return fmt.Errorf("only the %s architecture can start from another model: the paper's are trained from scratch", Default)
	case t.Champion != nil && t.Champion.Info.Profile.Name != t.Profile.Name:
		return fmt.Errorf("the model to start from is for the survey %s, not %s", t.Champion.Info.Profile.Name, t.Profile.Name)
	case t.Champion != nil && !slices.Equal(t.Champion.Info.Profile.BandNames(), t.Profile.BandNames()):
		return fmt.Errorf("the model to start from has bands %v, not %v", t.Champion.Info.Profile.BandNames(), t.Profile.BandNames())
	}
	for _, in := range t.Ignore {
		if !slices.Contains(allInputs, in) {
			return fmt.Errorf("unknown input %q: use one of %v", in, allInputs)
		}
	}
	for i, s := range t.Sources {
		if bands := len(t.Profile.Bands); len(s.Mag) != bands || len(s.MagErr) != bands {
			return fmt.Errorf("source %d does not have the %d bands of %s", i, bands, t.Profile.Name)
		}
	}
	if slices.ContainsFunc(t.Validation, func(row int) bool { return row < 0 || row >= len(t.Sources) }) {
		return errors.New("a validation row is outside the sample")
	}
	return t.Profile.Validate()
}

// selectRows leaves out the unusable rows and splits the rest.
func (t *trainer) selectRows() error {
	rows := t.Validation
	if rows == nil {
		rows = t.chooseValidation()
	}
	held := make([]bool, len(t.Sources))
	for _, row := range rows {
		held[row] = true
	}
	summary := &t.info.Training
	for row := range t.Sources {
		switch s := &t.Sources[row]; {
		case !summary.admit(t.Profile, s, t.Redshifts[row]):
		case held[row]:
			t.validation = append(t.validation, row)
		default:
			t.train = append(t.train, row)
			if allFinite(s.Mag) {
				t.complete, t.completeY = append(t.complete, s), append(t.completeY, t.y(row))
			}
		}
	}
	summary.Rows, summary.ValidationRows = len(t.train), len(t.validation)
	if len(t.complete) < MinRows || len(t.validation) < minValidation {
		return fmt.Errorf("too few galaxies: %d to train on with every band and %d for validation, where %d and %d are needed (left out: %s)",
			len(t.complete), len(t.validation), MinRows, minValidation, summary.LeftOut())
	}
	return nil
}

// chooseValidation returns a tenth of the rows, by regions of sky. They are
// rows that the champion's weights were not fitted to, if there are enough.
func (t *trainer) chooseValidation() []int {
	const most = 20_000 // validation gains little beyond
	wanted := min(len(t.Sources)/10, most)
	var all, unseen []int
	for row, s := range t.Sources {
		if all = append(all, row); t.Champion == nil || !t.Champion.members.fitted(s.RA, s.Dec) {
			unseen = append(unseen, row)
		}
	}
	if 2*len(unseen) < wanted {
		unseen = all
	}
	if wanted == 0 {
		return nil
	}
	var rows []int
	parts := max(2*len(unseen)/wanted, 2)
	for i, fold := range Folds(t.Subset(unseen).Sources, parts, t.Seed) {
		if fold < 2 {
			rows = append(rows, unseen[i])
		}
	}
	return rows
}

// sized reports whether the Petrosian radius is among the paper's scalars.
func (t *trainer) sized() bool {
	known := 0
	for _, row := range t.train {
		if t.Sources[row].PetroRadius > 0 {
			known++
		}
	}
	return float64(known) >= neededShare*float64(len(t.train)) && !slices.Contains(t.Ignore, Size)
}

// y returns ln(1+z), in which a difference is close to Δz/(1+z).
func (t *trainer) y(row int) float64 { return math.Log1p(t.Redshifts[row]) }

// steps returns the run's fraction of a schedule of so many examples, which on
// a small sample is lengthened to at least the given steps.
func (t *trainer) steps(examples, batch, least int) int {
	return int(math.Ceil(t.Fraction * float64(max(least, examples/batch))))
}

// fit runs a job, stores its weights as the bundle's part, and returns a runner of them.
func (t *trainer) fit(part, stage string, job network.Job) (*network.Runner, error) {
	if _, err := t.checkpoint.Load(part, &job.Start); err != nil {
		return nil, err
	}
	job.Seed = t.Seed
	job.Save = func(s network.State) error { return t.checkpoint.Save(part, s) }
	job.Report = func(step int, note string) { t.Progress.Report(stage, step, job.Schedule.Steps, note) }
	weights, err := network.Fit(t.ctx, t.be, job)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", stage, err)
	}
	t.bundle.Parts[part] = weights
	return network.NewRunner(t.be, job.Net, weights)
}
