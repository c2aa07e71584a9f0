// Package retrain makes the models better as labels arrive, and never worse.
// It checks each batch of labels against the champion, trains a challenger on
// the catalog, and promotes it only if it passes every check of a gate.
package retrain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gomlx/compute"

	"nightshift/catalog"
	"nightshift/ingest/fetch"
	"nightshift/ingest/pipeline"
	"nightshift/models/bundle"
	"nightshift/models/progress"
	"nightshift/preprocess/survey"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes.
const (
	Failed     Outcome = "failed"
	Promoted   Outcome = "promoted"
	Rejected   Outcome = "rejected"
	Busy       Outcome = "already_running"
	NothingNew Outcome = "nothing_new"
)

// byUrgency orders the outcomes: a report has the first that any scope had.
var byUrgency = []Outcome{Failed, Promoted, Rejected, NothingNew}

// Trainer retrains the models of one catalog.
type Trainer struct {
	DB      *catalog.DB
	Backend compute.Backend
	Surveys survey.Set
	// Store reads the files of tiles, to cut the stamps that were not kept.
	Store *fetch.Store

	// Scope limits a run to one survey or lensing set-up. Empty means each that has labels.
	Scope string
	// Fraction scales the training schedules; zero means 1.
	Fraction float64
	// KeepBaseline gives a challenger its champion's XGBoost model, or none, so
	// that libxgboost is not needed.
	KeepBaseline bool
	// Force trains even if the labels are those of the last run.
	Force bool
	// DryRun leaves the registry and the states of batches as they are.
	DryRun   bool
	Progress progress.Func
}

// Report is what a run did.
type Report struct {
	Kind    bundle.Kind `json:"kind"`
	Outcome Outcome     `json:"outcome"`
	DryRun  bool        `json:"dry_run"`
	// Error is why a run failed before it came to any scope.
	Error   string   `json:"error,omitempty"`
	Results []Result `json:"results"`
}

// Result is what became of one survey or lensing set-up.
type Result struct {
	Scope      string  `json:"scope"`
	Outcome    Outcome `json:"outcome"`
	Reason     string  `json:"reason"`
	Champion   string  `json:"champion,omitempty"`
	Challenger string  `json:"challenger,omitempty"`
	// Held lists the batches that this run found implausible.
	Held []Ruling `json:"held,omitempty"`
	Verdict
}

// contest is the part of a run that depends on the kind of model.
type contest interface {
	// gather completes the examples, and returns a number for each.
	gather(ctx context.Context) ([]int64, error)
	// vet checks batches against the champion, and forgets the examples of those that it holds.
	vet(ctx context.Context) ([]Ruling, error)
	// train fails with errTooFew if there is too little to train on or judge by.
	train(ctx context.Context) (*bundle.Bundle, error)
	judge(ctx context.Context, challenger *bundle.Bundle) (Verdict, error)
	close()
}

var errTooFew = errors.New("waiting for more labels")

// Run retrains each scope of a kind, unless another process is doing so.
func (t *Trainer) Run(ctx context.Context, kind bundle.Kind) Report {
	report := Report{Kind: kind, Outcome: NothingNew, DryRun: t.DryRun, Results: []Result{}}
	err := t.DB.Retrain(ctx, string(kind), func(ctx context.Context) error {
		scopes, err := t.scopes(ctx, kind)
		for _, scope := range scopes {
			result := t.runScope(ctx, catalog.Retraining{Kind: string(kind), Scope: scope, StartedAt: time.Now()})
			report.Results = append(report.Results, result)
			if slices.Index(byUrgency, result.Outcome) < slices.Index(byUrgency, report.Outcome) {
				report.Outcome = result.Outcome
			}
			if ctx.Err() != nil {
				break
			}
		}
		return err
	})
	if errors.Is(err, catalog.ErrRetraining) {
		report.Outcome = Busy
	} else if err != nil {
		report.Outcome, report.Error = Failed, err.Error()
	}
	return report
}

func (t *Trainer) scopes(ctx context.Context, kind bundle.Kind) (scopes []string, err error) {
	if kind == bundle.Photoz {
		if t.Scope != "" {
			return []string{t.Scope}, nil
		}
		return t.DB.LabelledSurveys(ctx)
	}
	batches, err := t.DB.LabelBatches(ctx)
	for _, b := range batches {
		if b.Kind == string(kind) && !slices.Contains(scopes, b.Scope) {
			scopes = append(scopes, b.Scope)
		}
	}
	if t.Scope == "" || err != nil {
		return scopes, err
	}
	if !slices.Contains(scopes, t.Scope) {
		return nil, fmt.Errorf("no maps are registered for the set-up %q: see nightshift labels list", t.Scope)
	}
	return []string{t.Scope}, nil
}

func (t *Trainer) runScope(ctx context.Context, run catalog.Retraining) Result {
	result := Result{Scope: run.Scope}
	err := t.challenge(ctx, &run, &result)
	switch result.Champion = run.Champion; {
	case errors.Is(err, errTooFew):
		result.Outcome, result.Reason = NothingNew, err.Error()
	case err != nil:
		if ctx.Err() != nil {
			err = fmt.Errorf("interrupted: %w", context.Cause(ctx))
		} else if !t.DryRun {
			err = errors.Join(err, t.DB.RecordFailure(ctx, run, err))
		}
		result.Outcome, result.Reason = Failed, err.Error()
	}
	return result
}

func (t *Trainer) challenge(ctx context.Context, run *catalog.Retraining, result *Result) error {
	c, err := t.open(ctx, run)
	if err != nil {
		return err
	}
	defer c.close()
	if err := t.needNews(ctx, c, run); err != nil {
		return err
	}
	rulings, err := t.vet(ctx, c, true)
	if err != nil {
		return err
	}
	if result.Held = slices.DeleteFunc(rulings, func(r Ruling) bool { return r.State != catalog.Held }); len(result.Held) > 0 {
		if err := t.needNews(ctx, c, run); err != nil {
			return err
		}
	}
	b, err := c.train(ctx)
	if err != nil {
		return err
	}
	if result.Verdict, err = c.judge(ctx, b); err != nil {
		return err
	}
	won, reason := result.decide()
	b.Parts[bundle.CardPart] = append(b.Parts[bundle.CardPart], result.markdown(run.Champion)...)
	result.Challenger, result.Reason, result.Outcome = b.Name(), reason, Rejected
	if won {
		result.Outcome = Promoted
	}
	if t.DryRun {
		return nil
	}
	challenger := catalog.Challenger{NewModel: pipeline.Describe(b, catalog.Retrained), Won: won, Reason: reason}
	if challenger.Evidence, err = json.Marshal(result.Verdict); err != nil {
		return err
	}
	if challenger.File, err = b.Encode(); err != nil {
		return err
	}
	return t.DB.Conclude(ctx, *run, challenger)
}

// open finds a scope's champion and its examples.
func (t *Trainer) open(ctx context.Context, run *catalog.Retraining) (contest, error) {
	champions, err := t.DB.Champions(ctx, run.Kind)
	if err != nil {
		return nil, err
	}
	var champion *bundle.Bundle
	if run.Champion = champions[run.Scope]; run.Champion != "" {
		if champion, err = pipeline.Stored(ctx, t.DB, run.Champion); err != nil {
			return nil, err
		}
	}
	// Examples are read after their batches, and one of a batch that came in between is left for the next run.
	list, err := t.DB.LabelBatches(ctx)
	if err != nil {
		return nil, err
	}
	batches := batches{}
	for _, b := range list {
		batches[b.Batch] = b
	}
	if run.Kind == string(bundle.Photoz) {
		return t.openGalaxies(ctx, run.Scope, champion, batches)
	}
	return t.openSkies(ctx, run.Scope, champion, batches)
}

// needNews fails with errTooFew unless enough examples have come or gone since
// the last challenger to be worth the work of another.
func (t *Trainer) needNews(ctx context.Context, c contest, run *catalog.Retraining) (err error) {
	if run.Examples, err = c.gather(ctx); err != nil || t.Force {
		return err
	}
	tried, err := t.DB.Tried(ctx, *run)
	if err != nil {
		return err
	}
	either := slices.Compact(slices.Sorted(slices.Values(slices.Concat(tried, run.Examples))))
	const fewest, leastShare = 20, 0.01
	changed, needed := 2*len(either)-len(tried)-len(run.Examples), max(fewest, int(leastShare*float64(len(tried))))
	if changed < needed {
		return fmt.Errorf("%w: %d are new or changed, and %d are needed", errTooFew, changed, needed)
	}
	return nil
}

// exampleKey numbers an example by its row and by what else bears on its use.
func exampleKey(row int64, traits ...bool) int64 {
	for _, has := range traits {
		if row *= 2; has {
			row++
		}
	}
	return row
}
