package monitor

import (
	"context"
	"errors"
	"time"

	"nightshift/catalog"
)

const driftLife = time.Minute

// registry is what a scrape tells of the models.
type registry struct {
	models      []catalog.Model
	retrainings []catalog.LastRetraining
	heldBatches int
}

func (s *state) collectModels(ctx context.Context, out scrape) error {
	r, err := s.registry.Get(ctx, time.Second, func(ctx context.Context) (r registry, _ error) {
		var errs [3]error
		db := s.monitor.Catalog()
		r.models, errs[0] = db.Models(ctx)
		r.retrainings, errs[1] = db.LastRetrainings(ctx)
		r.heldBatches, errs[2] = db.HeldBatches(ctx)
		return r, errors.Join(errs[:]...)
	})
	if err != nil {
		return err
	}
	champion := out.gauge("nightshift_champion_info", "The model that scores new data.", "kind", "scope", "model")
	for _, m := range r.models {
		if m.Champion {
			champion(1, m.Kind, m.Scope, m.Name)
		}
	}
	failed := out.gauge("nightshift_retraining_failed", "Whether the latest retraining failed.", "kind", "scope")
	for _, last := range r.retrainings {
		failed(truth(last.Outcome == "failed"), last.Kind, last.Scope)
	}
	out.gauge("nightshift_held_label_batches", "Batches of labels that wait for an operator.")(float64(r.heldBatches))
	return nil
}

// Drift returns the drift of each quantity, as of the last minute or so. The
// catalog must be connected.
func (m *Monitor) Drift(ctx context.Context) ([]catalog.Drift, error) {
	return m.drift.Get(ctx, driftLife, m.Catalog().Drift)
}

func (s *state) collectDrift(ctx context.Context, out scrape) error {
	drifts, err := s.monitor.Drift(ctx)
	signal := out.gauge("nightshift_drift_signal", "Distance of a quantity from what is expected, over the most that is tolerated.", "survey", "quantity")
	value := out.gauge("nightshift_drift_value", "A quantity's typical value in the latest galaxies or labels.", "survey", "quantity")
	expected := out.gauge("nightshift_drift_expected", "What the value should be.", "survey", "quantity")
	for _, d := range drifts {
		signal(d.Signal, d.Survey, d.Quantity)
		value(d.Value, d.Survey, d.Quantity)
		expected(d.Expected, d.Survey, d.Quantity)
	}
	return err
}
