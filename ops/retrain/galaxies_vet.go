package retrain

import (
	"context"
	"fmt"
	"slices"

	"nightshift/baseline/metrics"
	"nightshift/catalog"
	"nightshift/models/photoz"
)

var levels = metrics.Levels(photoz.QuantileLevels)

// mostSurprises is the share of redshifts that may lie beyond the champion's
// outermost quantiles, where it expects 0.4%. One whose errors are a third too small stays below it.
const mostSurprises = 0.05

// surprises reports whether a redshift lies beyond an estimate's outermost quantiles.
func surprises(o *catalog.Observation, z float64) bool {
	return z < float64(o.Quantiles[0]) || z > float64(o.Quantiles[len(o.Quantiles)-1])
}

// sure reports whether there is an estimate, and no flag spoils it.
func sure(o *catalog.Observation) bool { return o != nil && o.Quantiles != nil && o.AllFlags().Good() }

// window is the range of some labels' redshifts.
type window struct{ near, far float64 }

func windowOf(examples []*example) window {
	w := window{examples[0].Z, examples[0].Z}
	for _, e := range examples {
		w = window{min(w.near, e.Z), max(w.far, e.Z)}
	}
	return w
}

// outside returns the probability that an estimate puts beyond the window.
func (w window) outside(o *catalog.Observation) float64 {
	return levels.CDF(o.Quantiles, w.near) + 1 - levels.CDF(o.Quantiles, w.far)
}

func (g *galaxies) vet(ctx context.Context) ([]Ruling, error) {
	// A run needs the champion's opinion of the holdout too, and an import only of what is pending.
	unseen := slices.DeleteFunc(slices.Clone(g.labels), func(e *example) bool {
		return g.served == nil || e.seen || g.stamps == nil && g.batches[e.Batch].State != catalog.Pending
	})
	sample, err := g.sample(ctx, unseen)
	if err != nil {
		return nil, err
	}
	estimates, err := g.estimate(ctx, g.served, sample)
	if err != nil {
		return nil, err
	}
	for i, e := range unseen {
		e.old = &estimates[i]
	}
	evidence := map[int][]*example{}
	for _, e := range g.labels {
		if g.batches.checked(e.Batch) {
			evidence[e.Batch] = append(evidence[e.Batch], e)
		}
	}
	for batch, examples := range evidence {
		evidence[batch] = slices.DeleteFunc(examples, func(e *example) bool { return !sure(e.old) })
	}
	rulings := rule(g.batches, evidence, plausibleRedshifts)
	g.labels = slices.DeleteFunc(g.labels, func(e *example) bool { return g.batches.unusable(e.Batch) })
	return rulings, nil
}

// plausibleRedshifts tests labels of galaxies that the champion is sure of.
func plausibleRedshifts(examples []*example) (state, reason string) {
	const fewest, mostMissing = 30, 0.3
	n, surprising := len(examples), 0
	for _, e := range examples {
		if surprises(e.old, e.Z) {
			surprising++
		}
	}
	reason = fmt.Sprintf("%d of %d redshifts lie outside the champion's 99.6%% intervals", surprising, n)
	if exceeds(surprising, n, mostSurprises) {
		return catalog.Held, reason
	}
	if n < fewest {
		return catalog.Pending, fmt.Sprintf("not checked: a champion has good estimates for %d of its galaxies, and %d are needed", n, fewest)
	}
	w, missing := windowOf(examples), 0.0
	for _, e := range examples {
		missing += w.outside(e.old) / float64(n)
	}
	if missing > mostMissing {
		return catalog.Held, fmt.Sprintf("the labels seem to be selected by redshift, which would bias a model: all lie from %.3f to %.3f, "+
			"and the champion expects %.0f%% of such galaxies outside that", w.near, w.far, 100*missing)
	}
	return catalog.Accepted, reason
}
