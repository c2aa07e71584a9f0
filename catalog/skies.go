package catalog

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/jackc/pgx/v5"
)

// Sky is a simulated convergence map of known cosmology.
type Sky struct {
	// Number and Batch are given by the catalog.
	Number int64
	Batch  int
	// ID names the random numbers behind the map, which several may share.
	ID, Path       string
	OmegaM, Sigma8 float64
}

// ImportSkies registers maps as one batch. One that is known already gets its new path.
func (db *DB) ImportSkies(ctx context.Context, batch NewBatch, skies []Sky) (result LabelImport, err error) {
	err = db.transact(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `CREATE TEMPORARY TABLE staged (digest uuid, sky text, path text,
			omega_m double precision, sigma_8 double precision) ON COMMIT DROP`)
		if err != nil {
			return err
		}
		_, err = tx.CopyFrom(ctx, pgx.Identifier{"staged"}, []string{"digest", "sky", "path", "omega_m", "sigma_8"},
			pgx.CopyFromSlice(len(skies), func(i int) ([]any, error) {
				s := skies[i]
				key := fmt.Sprintf("%q %q %q %.6f %.6f", batch.Scope, s.ID, filepath.Base(s.Path), s.OmegaM, s.Sigma8)
				return []any{digestOf(key), text(s.ID), s.Path, s.OmegaM, s.Sigma8}, nil
			}))
		if err != nil {
			return err
		}
		if result, err = addBatch(ctx, tx, batch, "internal.skies", "sky, path, omega_m, sigma_8"); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `UPDATE internal.skies k SET path = s.path FROM staged s WHERE s.digest = k.digest AND s.path <> k.path`)
		return err
	})
	return result, err
}

// Skies returns the maps of a lensing set-up that are not held or rejected.
func (db *DB) Skies(ctx context.Context, scope string) ([]Sky, error) {
	return list[Sky](ctx, db.pool, `SELECT sky_id, batch_id, sky, path, omega_m, sigma_8
		FROM internal.skies JOIN internal.label_batches USING (batch_id)
		WHERE scope = $1 AND state NOT IN ('held', 'rejected') ORDER BY digest`, scope)
}
