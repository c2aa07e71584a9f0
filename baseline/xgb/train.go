package xgb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
)

// Data is a training set.
type Data struct {
	// X holds Features values for each row, row after row. NaN is missing.
	X        []float32
	Features int
	// Y holds each row's label.
	Y []float32
}

func (d Data) check() error {
	if len(d.Y) == 0 || d.Features < 1 || d.Features > maxFeatures || len(d.X) != len(d.Y)*d.Features {
		return fmt.Errorf("cannot train on %d values as %d rows of %d features", len(d.X), len(d.Y), d.Features)
	}
	for i, y := range d.Y {
		if !(math.Abs(float64(y)) <= math.MaxFloat32) {
			return fmt.Errorf("the label of row %d is %v", i+1, y)
		}
	}
	return nil
}

// Loss is what training minimizes.
type Loss string

// The losses.
const (
	MAE Loss = "mae"
	MSE Loss = "mse"
)

var objectives = map[Loss]string{MAE: "reg:absoluteerror", MSE: "reg:squarederror"}

// Params are the settings that Tune searches. Zero selects a default from the
// middle of the range that it searches.
type Params struct {
	// MaxDepth is the depth of each tree; the default is 6.
	MaxDepth int `json:"max_depth"`
	// Trees is the number of boosting rounds; the default is 1000.
	Trees int `json:"trees"`
	// ColumnSample and RowSample are the shares of the features and of the rows
	// that each tree sees, up to 1; the default is 0.8.
	ColumnSample float64 `json:"column_sample"`
	RowSample    float64 `json:"row_sample"`
	// LearningRate shrinks each tree; the default is 0.04.
	LearningRate float64 `json:"learning_rate"`
}

func (p Params) withDefaults() Params {
	return Params{
		MaxDepth: cmp.Or(p.MaxDepth, 6), Trees: cmp.Or(p.Trees, 1000), ColumnSample: cmp.Or(p.ColumnSample, 0.8),
		RowSample: cmp.Or(p.RowSample, 0.8), LearningRate: cmp.Or(p.LearningRate, 0.04),
	}
}

func (p Params) String() string {
	return fmt.Sprintf("%d trees of depth %d, rate %.3g, %.0f%% of rows, %.0f%% of columns",
		p.Trees, p.MaxDepth, p.LearningRate, 100*p.RowSample, 100*p.ColumnSample)
}

// Options control a run of Train or Tune.
type Options struct {
	// Loss defaults to MAE.
	Loss Loss
	// Seed makes a run repeat exactly, given the same version of the library.
	Seed uint64
	// Threads bounds the cores used; zero means all that are worth using.
	Threads int
	// Progress, if not nil, is told how far the work is. A progress.Func fits.
	Progress func(stage string, done, total int, note string)
}

func (o Options) report(stage string, done, total int, note string) {
	if o.Progress != nil {
		o.Progress(stage, done, total, note)
	}
}

func (o Options) threads() int {
	if o.Threads > 0 {
		return o.Threads
	}
	return runtime.GOMAXPROCS(0)
}

// Train fits a model with the real library. It stops between trees when ctx ends.
func Train(ctx context.Context, d Data, p Params, opts Options) (*Model, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	lib, err := openLibrary()
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	booster, err := lib.boost(ctx, d, p.withDefaults(), opts)
	if err != nil {
		return nil, err
	}
	defer lib.freeBooster(booster)
	saved, err := lib.save(booster)
	if err != nil {
		return nil, err
	}
	return Parse(saved)
}

// rowsPerThread is the least work that repays one of the library's threads,
// which spin while they wait for each other.
const rowsPerThread = 100_000

// boost grows the trees. The caller frees the booster.
func (l *library) boost(ctx context.Context, d Data, p Params, opts Options) (_ handle, err error) {
	objective, ok := objectives[cmp.Or(opts.Loss, MAE)]
	if !ok {
		return 0, fmt.Errorf("the loss is %q, and must be mae or mse", opts.Loss)
	}
	if p.Trees < 1 {
		return 0, errors.New("the number of trees must be positive")
	}
	matrix, err := l.matrix(d)
	if err != nil {
		return 0, err
	}
	defer l.freeMatrix(matrix)
	var booster handle
	if err := l.check(l.createBooster(&matrix, 1, &booster)); err != nil {
		return 0, err
	}
	defer func() {
		if err != nil {
			l.freeBooster(booster)
		}
	}()
	aim := func() error { return nil }
	var start [][2]any
	if objective == objectives[MAE] && l.major < 2 {
		objective, start, aim = objectives[MSE], [][2]any{{"base_score", median(d.Y)}}, signSteps{l, booster, matrix, d.Y}.aim
	}
	for _, setting := range append([][2]any{
		{"verbosity", 0}, {"nthread", min(opts.threads(), 1+len(d.Y)/rowsPerThread)}, {"seed", opts.Seed % math.MaxInt32},
		{"objective", objective}, {"tree_method", "hist"}, {"max_depth", p.MaxDepth}, {"eta", p.LearningRate},
		{"colsample_bytree", p.ColumnSample}, {"subsample", p.RowSample},
	}, start...) {
		if err := l.check(l.setParam(booster, fmt.Sprint(setting[0]), fmt.Sprint(setting[1]))); err != nil {
			return 0, err
		}
	}
	const treesPerReport = 50
	for i := range p.Trees {
		if err := cmp.Or(ctx.Err(), aim(), l.check(l.update(booster, int32(i), matrix))); err != nil {
			return 0, err
		}
		if done := i + 1; done%treesPerReport == 0 || done == p.Trees {
			opts.report("XGBoost", done, p.Trees, "")
		}
	}
	return booster, nil
}
