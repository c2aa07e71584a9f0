// Package compare measures redshift models on any labelled sample: one bundle
// beside its baseline, or, as Menou (2019) does, each model and loss on training
// sets of growing size, with the test scores of cross-validation folds averaged.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/gomlx/compute"

	"nightshift/baseline/metrics"
	"nightshift/baseline/xgb"
	"nightshift/models/photoz"
	"nightshift/models/progress"
	"nightshift/preprocess/survey"
)

// XGBoost names the baseline among the models; the others are architectures.
const XGBoost = "xgboost"

var allModels = []string{XGBoost, string(photoz.PaperMLP), string(photoz.PaperConvnet), string(photoz.Paper), string(photoz.Default)}

// folds is the number of parts that a training set is cut into. Each in turn is
// held out for validation.
const folds = 4

// Options control a comparison.
type Options struct {
	Profile *survey.Profile
	// Models defaults to all that the sample allows, and Losses to MAE and MSE.
	Models []string
	Losses []xgb.Loss
	// Sizes defaults to the paper's 16, 32, 64 and 128 thousand or, on a smaller
	// sample, to 1/8, 1/4, 1/2 and all of it.
	Sizes []int
	// Folds is how many of the four folds are run.
	Folds int
	// Fraction scales the networks' schedules.
	Fraction float64
	// TuneSteps is the number of TPE steps for XGBoost at each size and loss.
	TuneSteps int
	Seed      uint64
	// Checkpoint is a file that keeps finished runs, so that the same call goes
	// on after an interrupt. The caller deletes it once the result is safe.
	Checkpoint string
	Progress   progress.Func
}

// Row is one model at one size.
type Row struct {
	Model string `json:"model"`
	// Loss is empty for the default architecture, which has no choice.
	Loss xgb.Loss `json:"loss,omitempty"`
	Size int      `json:"size"`
	// Mean averages the test scores in Folds.
	Mean  metrics.Point   `json:"mean"`
	Folds []metrics.Point `json:"folds"`
	// Params are XGBoost's tuned settings.
	Params *xgb.Params `json:"params,omitempty"`
}

// Result is a whole comparison.
type Result struct {
	// Sample is for the caller to fill in.
	Sample    string  `json:"sample"`
	TestRows  int     `json:"test_rows"`
	Fraction  float64 `json:"fraction"`
	TuneSteps int     `json:"tune_steps"`
	Seed      uint64  `json:"seed"`
	Rows      []Row   `json:"rows"`
}

type study struct {
	Options
	ctx  context.Context
	be   compute.Backend
	test photoz.Sample
}

// Run trains on nested random subsets of pool, and scores on test. Both are
// first cut to the rows that photoz.Train would use, so all models see the same.
func Run(ctx context.Context, be compute.Backend, pool, test photoz.Sample, opts Options) (*Result, error) {
	pool, test = pool.Usable(opts.Profile), test.Usable(opts.Profile)
	s := &study{opts, ctx, be, test}
	rows, err := s.plan(pool)
	if err != nil {
		return nil, err
	}
	result := &Result{TestRows: len(test.Sources), Fraction: opts.Fraction, TuneSteps: opts.TuneSteps, Seed: opts.Seed, Rows: rows}
	saved, err := photoz.OpenCheckpoint(opts.Checkpoint, []photoz.Sample{pool, test}, opts.Profile, result, opts.Folds)
	if err != nil {
		return nil, err
	}
	if _, err := saved.Load("result", result); err != nil {
		return nil, err
	}
	order := rand.New(rand.NewPCG(opts.Seed, 4)).Perm(len(pool.Sources))
	for i := range result.Rows {
		row := &result.Rows[i]
		sample := pool.Subset(order[:row.Size])
		for fold := len(row.Folds); fold < opts.Folds; fold++ {
			point, err := s.runFold(row, sample, fold)
			if err != nil {
				return nil, fmt.Errorf("%s on %d galaxies: %w", row.Model, row.Size, err)
			}
			row.add(point)
			if err := saved.Save("result", result); err != nil {
				return nil, err
			}
		}
	}
	return result, nil
}

// plan checks the options and returns the rows to fill.
func (s *study) plan(pool photoz.Sample) ([]Row, error) {
	all := slices.Clone(allModels)
	if pool.Stamp == nil || s.test.Stamp == nil {
		all = slices.DeleteFunc(all, func(m string) bool { return photoz.Arch(m).NeedsCutouts() })
	}
	const smallest = 2 * photoz.MinRows
	models, losses, sizes, n := s.Models, s.Losses, s.Sizes, len(pool.Sources)
	if len(models) == 0 {
		models = all
	}
	if len(losses) == 0 {
		losses = []xgb.Loss{xgb.MAE, xgb.MSE}
	}
	if most := min(n, 128_000); len(sizes) == 0 {
		sizes = append(slices.DeleteFunc([]int{most / 8, most / 4, most / 2}, func(size int) bool { return size < smallest }), most)
	}
	switch {
	case s.Folds < 1 || s.Folds > folds:
		return nil, fmt.Errorf("the number of folds to run must be 1 to %d", folds)
	case !(s.Fraction > 0) || s.TuneSteps < 0:
		return nil, errors.New("the fraction of the schedule must be positive, and the TPE steps not negative")
	case slices.Min(sizes) < smallest || slices.Max(sizes) > n:
		return nil, fmt.Errorf("a training set must hold at least %d galaxies and at most the sample's %d, but the sizes are %v", smallest, n, sizes)
	case len(s.test.Sources) == 0:
		return nil, errors.New("there are no usable test galaxies")
	}
	if slices.Contains(models, XGBoost) {
		if _, err := xgb.Library(); err != nil {
			return nil, err
		}
	}
	var rows []Row
	for _, size := range slices.Sorted(slices.Values(sizes)) {
		for _, model := range models {
			if !slices.Contains(all, model) {
				return nil, fmt.Errorf("model %q is unknown or needs cutouts: this sample allows %v", model, all)
			}
			if model == string(photoz.Default) {
				rows = append(rows, Row{Model: model, Size: size})
				continue
			}
			for _, loss := range losses {
				rows = append(rows, Row{Model: model, Loss: loss, Size: size})
			}
		}
	}
	return rows, nil
}

// runFold trains with one fold held out, and returns the test scores.
func (s *study) runFold(row *Row, sample photoz.Sample, fold int) (metrics.Point, error) {
	report := func(stage string, done, total int, note string) {
		s.Progress.Report(fmt.Sprintf("%d galaxies, %s, fold %d: %s", row.Size, cmp.Or(string(row.Loss), row.Model), fold+1, stage), done, total, note)
	}
	kept, held := photoz.HoldOut(sample.Sources, folds, fold, s.Seed)
	if row.Model == XGBoost {
		return s.runTrees(row, sample, kept, xgb.Options{Loss: row.Loss, Seed: s.Seed, Progress: report})
	}
	opts := photoz.Options{
		Profile: s.Profile, Arch: photoz.Arch(row.Model), Loss: row.Loss, Seed: s.Seed + uint64(fold), Fraction: s.Fraction,
		Validation: held, Baseline: photoz.Baseline{None: true}, Progress: report,
	}
	if s.Checkpoint != "" {
		opts.Checkpoint = s.Checkpoint + ".fold"
	}
	b, err := photoz.Train(s.ctx, s.be, sample, opts)
	if err == nil && opts.Checkpoint != "" {
		err = os.Remove(opts.Checkpoint)
	}
	if err != nil {
		return metrics.Point{}, err
	}
	m, err := photoz.Load(b, s.be)
	if err != nil {
		return metrics.Point{}, err
	}
	defer m.Close()
	estimates, err := m.PredictStored(s.test.Sources, s.test.Stamp)
	return photoz.Score(estimates, s.test.Redshifts).Network, err
}

func (s *study) runTrees(row *Row, sample photoz.Sample, kept []int, opts xgb.Options) (metrics.Point, error) {
	if row.Params == nil {
		row.Params = &xgb.Params{}
		if s.TuneSteps > 0 {
			search := xgb.Search{Steps: s.TuneSteps, Folds: folds, FoldsUsed: s.Folds}
			params, err := sample.TuneTrees(s.ctx, sample.Trees(photoz.PaperScalars), search, opts)
			if err != nil {
				return metrics.Point{}, err
			}
			row.Params = &params
		}
	}
	m, err := xgb.Train(s.ctx, sample.Subset(kept).Trees(photoz.PaperScalars), *row.Params, opts)
	if err != nil {
		return metrics.Point{}, err
	}
	dz, err := TreeResiduals(m, s.test.Trees(photoz.PaperScalars))
	return metrics.Measure(dz), err
}

// TreeResiduals returns (z_phot - z)/(1 + z) of an XGBoost model on labelled data.
func TreeResiduals(m *xgb.Model, d xgb.Data) ([]float64, error) {
	predicted, err := m.Predict(d.X)
	dz := make([]float64, len(predicted))
	for i, z := range predicted {
		dz[i] = float64(z-d.Y[i]) / float64(1+d.Y[i])
	}
	return dz, err
}

// add takes in one more fold.
func (r *Row) add(p metrics.Point) {
	r.Folds = append(r.Folds, p)
	m, n := &r.Mean, float64(len(r.Folds))
	m.Bias += (p.Bias - m.Bias) / n
	m.Sigma += (p.Sigma - m.Sigma) / n
	m.Sigma68 += (p.Sigma68 - m.Sigma68) / n
	m.NMAD += (p.NMAD - m.NMAD) / n
	m.Beyond3Sigma68 += (p.Beyond3Sigma68 - m.Beyond3Sigma68) / n
	m.Outliers += (p.Outliers - m.Outliers) / n
}
