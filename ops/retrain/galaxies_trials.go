package retrain

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"nightshift/baseline/metrics"
	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/models/bundle"
	"nightshift/models/photoz"
	"nightshift/preprocess/source"
)

// trial is both models' estimates of one galaxy.
type trial struct {
	old, new *catalog.Observation
	// z is the label, and window the redshifts that its batch covers. A galaxy
	// that was drawn from the champion has neither.
	z      float64
	window window
	region int
}

func (g *galaxies) judge(ctx context.Context, b *bundle.Bundle) (Verdict, error) {
	v := Verdict{Notes: g.notes}
	challenger, err := pipeline.LoadRedshifts(b, g.Backend)
	if err != nil {
		return v, err
	}
	train, holdout, trusted := g.split()
	judges := slices.Concat(holdout, trusted)
	sample, err := g.sample(ctx, judges)
	if err != nil {
		return v, err
	}
	estimates, err := g.estimate(ctx, challenger, sample)
	if err != nil {
		return v, err
	}
	trials, windows, guess := make([]trial, len(judges)), g.windows(), blindGuess(train)
	for i, e := range judges {
		trials[i] = trial{cmp.Or(e.old, guess), &estimates[i], e.Z, windows[e.Batch], e.region}
	}
	gate := redshiftGate{holdout: trials[:len(holdout)], trusted: trials[len(holdout):], profile: g.profile}
	if g.champion != nil {
		if gate.drawn, err = g.draw(ctx, challenger); err != nil {
			return v, err
		}
		training := g.champion.Info.Training
		if gate.taught = training.Rows + training.Replayed; training.Unplaced > 0 {
			v.Notes = append(v.Notes, "Some of the champion's training galaxies have no positions. If any are in the holdout, that favours the champion.")
		}
	}
	gate.judge(&v)
	return v, nil
}

// windows returns the redshifts that each batch covers. Small batches share one.
func (g *galaxies) windows() map[int]window {
	const small = 100
	byBatch, windows := map[int][]*example{}, map[int]window{}
	for _, e := range g.labels {
		byBatch[e.Batch] = append(byBatch[e.Batch], e)
	}
	pooled := slices.DeleteFunc(slices.Clone(g.labels), func(e *example) bool { return len(byBatch[e.Batch]) >= small })
	var shared window
	if len(pooled) > 0 {
		shared = windowOf(pooled)
	}
	for batch, examples := range byBatch {
		if windows[batch] = shared; len(examples) >= small {
			windows[batch] = windowOf(examples)
		}
	}
	return windows
}

// blindGuess stands in for a missing champion: it gives every galaxy the n(z) of the training set.
func blindGuess(train []*example) *catalog.Observation {
	redshifts := make([]float64, len(train))
	for i, e := range train {
		redshifts[i] = e.Z
	}
	slices.Sort(redshifts)
	o := &catalog.Observation{ZPhot: metrics.Quantile(redshifts, 0.5), ZBaseline: math.NaN(), ModelFlags: source.NoModel}
	for _, level := range levels {
		o.Quantiles = append(o.Quantiles, float32(metrics.Quantile(redshifts, level)))
	}
	return o
}

// draw returns both models' estimates of galaxies like those that the champion was trained on.
func (g *galaxies) draw(ctx context.Context, challenger *pipeline.Redshifts) ([]trial, error) {
	const count = 4000
	var s photoz.Sample
	rng := rand.New(rand.NewPCG(1, 2))
	for range count {
		galaxy, one := g.champion.Draw(rng), source.New(len(g.profile.Bands))
		one.Mag, one.MagErr = galaxy.Mag, galaxy.MagErr
		s.Sources = append(s.Sources, one)
	}
	old, err := g.estimate(ctx, g.served, s)
	if err != nil {
		return nil, err
	}
	fresh, err := g.estimate(ctx, challenger, s)
	trials := make([]trial, len(fresh))
	for i := range fresh {
		trials[i] = trial{old: &old[i], new: &fresh[i]}
	}
	return trials, err
}
