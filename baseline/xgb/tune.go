package xgb

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Search is the size of a tuning run. The zero value is the paper's: 40 steps
// of 4-fold cross-validation.
type Search struct {
	// Steps is the number of settings tried.
	Steps int
	// Folds is the number of parts that the rows are split into, at least 2.
	Folds int
	// FoldsUsed, if positive, holds out only so many of the parts in turn, which
	// is cheaper and noisier: 1 is a single split.
	FoldsUsed int
	// Groups, if not nil, gives each row a group, such as its region of sky. A
	// group's rows stay in one fold.
	Groups []int
}

// Trial is one setting and its cross-validated loss.
type Trial struct {
	Params Params  `json:"params"`
	Loss   float64 `json:"loss"`
}

// paramsAt maps the unit cube onto the ranges of Menou (2019): depth 4-7,
// 500-1750 trees, sampling 0.5-1, and a learning rate of 0.01-0.2, in its log.
func paramsAt(u []float64) Params {
	return Params{
		MaxDepth: 4 + int(4*u[0]), Trees: 500 + int(1251*u[1]),
		ColumnSample: 0.5 + 0.5*u[2], RowSample: 0.5 + 0.5*u[3], LearningRate: 0.01 * math.Pow(20, u[4]),
	}
}

const searchDimensions = 5

// Tune searches the paper's ranges by TPE for the settings of least
// cross-validated loss. It returns them, and every trial in order.
func Tune(ctx context.Context, d Data, search Search, opts Options) (Params, []Trial, error) {
	if err := d.check(); err != nil {
		return Params{}, nil, err
	}
	steps := cmp.Or(search.Steps, 40)
	if steps < 1 {
		return Params{}, nil, fmt.Errorf("tuning needs at least 1 step, not %d", steps)
	}
	rng := rand.New(rand.NewPCG(opts.Seed, 0))
	folds, err := search.split(d, rng)
	if err != nil {
		return Params{}, nil, err
	}
	lib, err := openLibrary()
	if err != nil {
		return Params{}, nil, err
	}
	const stage = "tuning XGBoost"
	opts.report(stage, 0, steps, "")
	var trials []Trial
	best := Trial{Loss: math.Inf(1)}
	err = minimize(searchDimensions, steps, rng, func(u []float64) (float64, error) {
		trial := Trial{Params: paramsAt(u)}
		var err error
		if trial.Loss, err = lib.crossValidate(ctx, folds, trial.Params, opts); err != nil {
			return 0, err
		}
		if trials = append(trials, trial); trial.Loss < best.Loss {
			best = trial
		}
		opts.report(stage, len(trials), steps, fmt.Sprintf("best loss %.5f", best.Loss))
		return trial.Loss, nil
	})
	return best.Params, trials, err
}

type fold struct{ train, held Data }

func (s Search) split(d Data, rng *rand.Rand) ([]fold, error) {
	if s.Groups != nil && len(s.Groups) != len(d.Y) {
		return nil, fmt.Errorf("%d groups for %d rows", len(s.Groups), len(d.Y))
	}
	var members [][]int
	numbers := map[int]int{}
	for row := range d.Y {
		group := row
		if s.Groups != nil {
			group = s.Groups[row]
		}
		if _, known := numbers[group]; !known {
			numbers[group], members = len(members), append(members, nil)
		}
		members[numbers[group]] = append(members[numbers[group]], row)
	}
	parts := cmp.Or(s.Folds, 4)
	if parts < 2 || parts > len(members) {
		return nil, fmt.Errorf("cannot split %d rows or groups into %d folds", len(members), parts)
	}
	folds := make([]fold, parts)
	if s.FoldsUsed > 0 {
		folds = folds[:min(parts, s.FoldsUsed)]
	}
	for i, group := range rng.Perm(len(members)) {
		for k := range folds {
			into := &folds[k].train
			if i%parts == k {
				into = &folds[k].held
			}
			for _, row := range members[group] {
				into.X, into.Y = append(into.X, d.X[row*d.Features:][:d.Features]...), append(into.Y, d.Y[row])
			}
			into.Features = d.Features
		}
	}
	return folds, nil
}

// crossValidate returns the mean loss over the held-out rows of all folds,
// which are trained side by side.
func (l *library) crossValidate(ctx context.Context, folds []fold, p Params, opts Options) (float64, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(opts.threads())
	opts.Threads, opts.Progress = max(1, opts.threads()/len(folds)), nil
	predictions := make([][]float32, len(folds))
	for k, f := range folds {
		group.Go(func() (err error) {
			predictions[k], err = l.predictHeld(ctx, f, p, opts)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	sum, rows := 0.0, 0
	for k, f := range folds {
		for i, y := range f.held.Y {
			loss := math.Abs(float64(predictions[k][i] - y))
			if opts.Loss == MSE {
				loss *= loss
			}
			sum, rows = sum+loss, rows+1
		}
	}
	return sum / float64(rows), nil
}

func (l *library) predictHeld(ctx context.Context, f fold, p Params, opts Options) ([]float32, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	booster, err := l.boost(ctx, f.train, p, opts)
	if err != nil {
		return nil, err
	}
	defer l.freeBooster(booster)
	held, err := l.matrix(f.held)
	if err != nil {
		return nil, err
	}
	defer l.freeMatrix(held)
	return l.predict(booster, held)
}
