package catalog

import (
	"context"
	"fmt"
)

// CoverageStep is the side of a cell of Coverage, in degrees of RA and of Dec.
const CoverageStep = 2

// Cell is a cell of the sky, given by its least RA and Dec.
type Cell struct{ RA, Dec int }

// Coverage returns the cells that hold the centre of a tile, ordered by Dec and
// then RA. It steps through an index from cell to cell, and so reads one tile of each.
func (db *DB) Coverage(ctx context.Context) ([]Cell, error) {
	const cell = `(floor("dec" / 2 + 45)::int * 180 + floor(ra / 2)::int % 180)`
	return list[Cell](ctx, db.pool, `
		WITH RECURSIVE covered (cell) AS (
			SELECT -1
			UNION ALL
			SELECT (SELECT min(`+cell+`) FROM internal.tiles WHERE ra IS NOT NULL AND NOT retracted AND `+cell+` > cell)
			FROM covered WHERE cell IS NOT NULL)
		SELECT cell % 180 * 2, cell / 180 * 2 - 90 FROM covered WHERE cell >= 0 ORDER BY cell`)
}

// RedshiftSample is the sum of the redshift distributions of some good galaxies.
type RedshiftSample struct {
	Galaxies int
	// Counts is the expected number in each of equal bins from 0 to ZMax.
	ZMax   float64
	Counts []float64
	// Share is the part of the catalog that was drawn, if it was drawn at random.
	Share float64
}

const (
	// samplePages hold some ten thousand observations.
	samplePages = 500
	// stackSample stacks the z_quantiles of a query, up to a redshift that leaves little out.
	stackSample = `
		WITH sample AS MATERIALIZED (%s),
		range AS (SELECT greatest(0.5, ceil(5 * percentile_disc(0.98) WITHIN GROUP (ORDER BY z_quantiles[23])) / 5)::float8 AS z_max FROM sample)
		SELECT count(z_quantiles), z_max, public.stacked_nz(z_quantiles, 0, z_max, 50), %s FROM range LEFT JOIN sample ON true GROUP BY z_max`
)

// CatalogRedshifts stacks the catalog's good galaxies: all of a small one, or
// those on a fixed number of randomly drawn pages.
func (db *DB) CatalogRedshifts(ctx context.Context) (RedshiftSample, error) {
	var percent float32
	err := db.pool.QueryRow(ctx, `SELECT least(100, 100.0 * $1 * current_setting('block_size')::int / greatest(1, sum(pg_relation_size(relid))))
		FROM pg_partition_tree('internal.observations')`, samplePages).Scan(&percent)
	if err != nil {
		return RedshiftSample{}, err
	}
	return db.stack(ctx, `SELECT z_quantiles FROM internal.observations TABLESAMPLE SYSTEM ($1) REPEATABLE (0) WHERE best AND good`,
		`$1::real::float8 / 100`, percent)
}

// TileRedshifts stacks the good galaxies of some tiles, in their order, up to a limit.
func (db *DB) TileRedshifts(ctx context.Context, tiles []int64, limit int) (RedshiftSample, error) {
	return db.stack(ctx, `SELECT z_quantiles FROM unnest($1::bigint[]) id,
		LATERAL (SELECT z_quantiles FROM internal.observations WHERE tile_id = id AND good OFFSET 0) o LIMIT $2`, `0::float8`, tiles, limit)
}

func (db *DB) stack(ctx context.Context, sample, share string, args ...any) (s RedshiftSample, err error) {
	err = db.pool.QueryRow(ctx, fmt.Sprintf(stackSample, sample, share), args...).Scan(&s.Galaxies, &s.ZMax, &s.Counts, &s.Share)
	return s, err
}
