package catalog

import "context"

// Population describes the galaxies that a redshift model was trained on.
type Population struct {
	Rows      int      `json:"rows"`
	Bands     []string `json:"bands"`
	Reference string   `json:"reference"`
	// Brightest and Faintest bound the reference magnitudes that the model is valid for.
	Brightest float64 `json:"brightest"`
	Faintest  float64 `json:"faintest"`
	// Edges part those magnitudes into bins, and Offsets says how far "redshift"
	// and each colour ("g-r") lie in each bin from their overall means.
	Edges   []float64            `json:"edges"`
	Offsets map[string][]float64 `json:"offsets"`
	// Quantiles are those of "seeing", and of the others less their offsets, at quantile_levels().
	Quantiles map[string][]float64 `json:"quantiles"`
}

// Drift compares one quantity of a survey's latest data with what is expected of it.
type Drift struct {
	// Quantity is a colour such as "g-r", "seeing" or "z_phot", whose Value is the
	// trimmed mean of the latest galaxies, or "residual" or "coverage_68", of the latest labels.
	Survey, Quantity string
	Galaxies         int
	Value, Expected  float64
	// Signal is their distance over the most that is tolerated: above 1 is drift.
	Signal float64
}

// Drift returns the view drift_now, less the quantities that have too little data.
func (db *DB) Drift(ctx context.Context) ([]Drift, error) {
	return list[Drift](ctx, db.pool, `SELECT survey, quantity, galaxies, value, expected, signal
		FROM public.drift_now WHERE signal IS NOT NULL ORDER BY survey, quantity`)
}

// SummarizeNights stores the summaries of nights that have changed, newest
// first. The views of drift are right without them, but slower.
func (db *DB) SummarizeNights(ctx context.Context) error {
	type night struct{ Survey, Night string }
	stale, err := list[night](ctx, db.pool, `SELECT survey, night::text FROM internal.nights n
		WHERE NOT EXISTS (SELECT FROM internal.night_summaries s WHERE (s.survey, s.night, s.version) = (n.survey, n.night, n.version))
		ORDER BY n.night DESC`)
	for i := 0; i < len(stale) && err == nil; i++ {
		_, err = db.pool.Exec(ctx, `INSERT INTO internal.night_summaries
			SELECT survey, night, version, ARRAY(SELECT s FROM internal.summarize_night(survey, night, version, tiles) s)
			FROM internal.nights WHERE survey = $1 AND night = $2::text::date
			ON CONFLICT (survey, night) DO UPDATE SET version = excluded.version, summaries = excluded.summaries`,
			stale[i].Survey, stale[i].Night)
	}
	return err
}
