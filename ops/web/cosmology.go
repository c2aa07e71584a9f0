package web

import (
	"context"
	"html/template"
	"slices"

	"nightshift/baseline/posterior"
	"nightshift/catalog"
	"nightshift/ops/web/chart"
)

// cosmology is what one map says.
type cosmology struct {
	Map       catalog.TileStatus
	Estimates []catalog.MapEstimate
	Contours  template.HTML
}

func cosmologyOf(ctx context.Context, db *catalog.DB, m catalog.TileStatus) (*cosmology, error) {
	estimates, err := db.MapEstimates(ctx, m.ID)
	var posteriors []chart.Posterior
	for _, e := range slices.Backward(estimates) { // the network's, which is the narrower, on top
		if e.Posterior != nil {
			grid := &posterior.Grid{OmegaM: widen(e.GridOmegaM), Sigma8: widen(e.GridSigma8), P: widen(e.Posterior)}
			posteriors = append(posteriors, chart.Posterior{Class: e.Method, Grid: grid})
		}
	}
	return &cosmology{m, estimates, chart.Contours(posteriors...)}, err
}

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}
