package catalog

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Sample is a query that shows what the catalog holds.
type Sample string

// The samples.
const (
	SampleTotals Sample = `SELECT tile, count(*) AS galaxies, count(*) FILTER (WHERE good) AS good,
       count(z_phot) AS z_phot, count(z_baseline) AS z_baseline, model
FROM galaxies GROUP BY tile, model ORDER BY tile;`
	SampleGalaxies Sample = `SELECT object_id, source_id, ra::numeric(8,5), dec::numeric(7,5), mag_r::numeric(4,2),
       z_phot::numeric(4,3), z_err::numeric(4,3), z_baseline::numeric(4,3), good
FROM galaxies ORDER BY good DESC, mag_r LIMIT 10;`
	SampleCosmology Sample = `SELECT map, method, omega_m::numeric(4,3), sigma_8::numeric(4,3),
       s8::numeric(4,3), s8_err::numeric(4,3), area_deg2::int, good, flags
FROM cosmology ORDER BY map, method;`
)

// Show returns the column names of a sample and then its rows, as psql prints them.
func (db *DB) Show(ctx context.Context, sample Sample) ([][]string, error) {
	rows, _ := db.pool.Query(ctx, string(sample), pgx.QueryExecModeSimpleProtocol) // CollectRows returns the error
	var header []string
	for _, field := range rows.FieldDescriptions() {
		header = append(header, field.Name)
	}
	body, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (cells []string, _ error) {
		for _, cell := range row.RawValues() {
			cells = append(cells, string(cell))
		}
		return cells, nil
	})
	return append([][]string{header}, body...), err
}
