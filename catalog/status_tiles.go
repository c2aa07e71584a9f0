package catalog

import (
	"context"
	"fmt"
	"time"
)

// TileStatus is a row of the ledger, as the status page shows it. Unknown is NaN.
type TileStatus struct {
	ID                        int64
	Revision                  int
	Kind                      Kind
	Name, Survey              string
	State, Error              string
	Retracted                 bool
	Objects                   int
	Night, Model              string
	RA, Dec, Area             float64
	Flags, Bands              []string
	Seeing, Depth, ZeroPoints []float64
	// At is when it was finished, or else announced.
	At time.Time
	// Inputs may hold signed URLs.
	Inputs Inputs
}

// tileStatuses returns the rows that a query of internal.tiles picks.
func (db *DB) tileStatuses(ctx context.Context, pick, order string, args ...any) ([]TileStatus, error) {
	return list[TileStatus](ctx, db.pool, `
		SELECT t.tile_id, t.revision, t.kind, t.name, t.survey, t.state, coalesce(t.error, ''), t.retracted, coalesce(t.objects, 0),
			coalesce(t.night::text, ''), coalesce(m.name, ''), coalesce(t.ra, 'NaN'), coalesce(t."dec", 'NaN'), coalesce(t.area_deg2, 'NaN'),
			t.flags, t.bands, array_replace(t.seeing, NULL, 'NaN'), array_replace(t.depth, NULL, 'NaN'), array_replace(t.zero_point, NULL, 'NaN'),
			greatest(t.finished_at, t.announced_at), t.inputs
		FROM (`+pick+`) t LEFT JOIN internal.models m USING (model_id) ORDER BY `+order, args...)
}

// TileStatus returns one row of the ledger.
func (db *DB) TileStatus(ctx context.Context, id int64) (TileStatus, error) {
	rows, err := db.tileStatuses(ctx, `SELECT * FROM internal.tiles WHERE tile_id = $1`, `1`, id)
	if err != nil {
		return TileStatus{}, err
	}
	if len(rows) == 0 {
		return TileStatus{}, fmt.Errorf("tile number %d is %w", id, ErrNotFound)
	}
	return rows[0], nil
}

// LatestDone returns the rows that were finished last, newest first.
func (db *DB) LatestDone(ctx context.Context, limit int) ([]TileStatus, error) {
	return db.tileStatuses(ctx, `SELECT * FROM internal.tiles WHERE state = 'done' ORDER BY finished_at DESC LIMIT $1`,
		`t.finished_at DESC`, limit)
}

// LatestIn returns the rows in any of some states, other than Done, that were
// announced last, newest first.
func (db *DB) LatestIn(ctx context.Context, states []string, limit int) ([]TileStatus, error) {
	return db.tileStatuses(ctx, `SELECT t.* FROM unnest($1::text[]) wanted,
		LATERAL (SELECT * FROM internal.tiles WHERE state = wanted AND state <> 'done' ORDER BY announced_at DESC LIMIT $2) t`,
		`t.announced_at DESC, t.tile_id DESC LIMIT $2`, states, limit)
}

// LatestMaps returns the scored maps that the ledger learned of last, newest first.
func (db *DB) LatestMaps(ctx context.Context, limit int) ([]TileStatus, error) {
	return db.tileStatuses(ctx, `SELECT t.* FROM (SELECT DISTINCT tile_id FROM internal.cosmology ORDER BY tile_id DESC LIMIT $1) c,
		LATERAL (SELECT * FROM internal.tiles WHERE tile_id = c.tile_id OFFSET 0) t`, `t.tile_id DESC`, limit)
}

// TilesFrom returns rows whose names begin with prefix, of the limit that
// follow it in the database's order of text. The name itself is always found.
func (db *DB) TilesFrom(ctx context.Context, prefix string, limit int) ([]TileStatus, error) {
	return db.tileStatuses(ctx, `SELECT * FROM (SELECT * FROM internal.tiles WHERE name >= $1 ORDER BY name LIMIT $2) t
		WHERE starts_with(name, $1)`, `t.name`, text(prefix), limit)
}

// GalaxyStatus is one observation, as the status page shows it. Unknown is NaN.
type GalaxyStatus struct {
	ObjectID                      int64
	RA, Dec, Mag                  float64
	ZPhot, ZErr, ZBaseline, ZSpec float64
	// Quantiles of the redshift are at the probabilities Levels.
	Quantiles, Levels []float64
	Flags             []string
	Good              bool
}

// TileGalaxies returns part of a tile's observations: the good ones first, and
// the brightest in a band first.
func (db *DB) TileGalaxies(ctx context.Context, t TileStatus, band string, offset, limit int) ([]GalaxyStatus, error) {
	return list[GalaxyStatus](ctx, db.pool, `
		SELECT object_id, ra, "dec", coalesce((internal.mags(o))[(SELECT array_position(slots, $3) FROM internal.surveys WHERE survey = $2)], 'NaN') AS shown,
			coalesce(z_phot, 'NaN'), coalesce(z_err, 'NaN'), coalesce(z_baseline, 'NaN'), coalesce(z_spec, 'NaN'),
			z_quantiles, public.quantile_levels(), flags, good
		FROM internal.observations o WHERE tile_id = $1 ORDER BY good DESC, shown, observation_id OFFSET $4 LIMIT $5`,
		t.ID, t.Survey, band, offset, limit)
}

// MapEstimates returns what each method made of a map.
func (db *DB) MapEstimates(ctx context.Context, id int64) ([]MapEstimate, error) {
	return list[MapEstimate](ctx, db.pool, `
		SELECT method, coalesce(omega_m, 'NaN'), coalesce(omega_m_err, 'NaN'), coalesce(sigma_8, 'NaN'), coalesce(sigma_8_err, 'NaN'),
			coalesce(s8, 'NaN'), coalesce(s8_err, 'NaN'), coalesce(correlation, 'NaN'), coalesce(area_deg2, 'NaN'),
			flags, good, grid_omega_m, grid_sigma_8, posterior
		FROM internal.cosmology WHERE tile_id = $1 ORDER BY method`, id)
}
