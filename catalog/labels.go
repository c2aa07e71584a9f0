package catalog

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"nightshift/preprocess/source"
)

// matchChunk is how many labels are matched while the writing of tiles waits.
const matchChunk = 2000

// ImportLabels stores labels as one batch and matches them to the galaxies
// that are there; the rest are matched as their tiles arrive.
func (db *DB) ImportLabels(ctx context.Context, batch NewBatch, labels []source.Label) (LabelImport, error) {
	var result LabelImport
	var ids []int64
	err := db.transact(ctx, func(tx pgx.Tx) (err error) {
		if err := stageLabels(ctx, tx, batch.Scope, labels); err != nil {
			return err
		}
		if result, err = addBatch(ctx, tx, batch, "internal.labels", `source_id, source_name, ra, "dec", z, z_err`); err != nil {
			return err
		}
		ids, err = column[int64](ctx, tx, `SELECT label_id FROM internal.labels
			WHERE digest IN (SELECT digest FROM staged) ORDER BY zone, ra`)
		return err
	})
	if err != nil {
		return result, err
	}
	// Every label of the file is matched, so that repeating an import finishes
	// one that was interrupted.
	err = db.eachLabelChunk(ctx, ids, func(batch *pgx.Batch, chunk []int64) {
		batch.Queue(locateLabels(`l.label_id = ANY ($1)`), chunk)
		batch.Queue(`CALL internal.match_labels($1)`, chunk)
		batch.Queue(`SELECT count(DISTINCT label_id) FROM internal.matches WHERE label_id = ANY ($1)`, chunk).
			QueryRow(func(row pgx.Row) error {
				var matched int
				err := row.Scan(&matched)
				result.Matched += matched
				return err
			})
	})
	return result, err
}

func stageLabels(ctx context.Context, tx pgx.Tx, survey string, labels []source.Label) error {
	_, err := tx.Exec(ctx, `CREATE TEMPORARY TABLE staged (digest uuid, source_id bigint, source_name text,
		ra double precision, "dec" double precision, z real, z_err real) ON COMMIT DROP`)
	if err != nil {
		return err
	}
	_, err = tx.CopyFrom(ctx, pgx.Identifier{"staged"}, []string{"digest", "source_id", "source_name", "ra", "dec", "z", "z_err"},
		pgx.CopyFromSlice(len(labels), func(i int) ([]any, error) {
			l := labels[i]
			key := fmt.Sprintf("%s\x00%s %.6f", survey, l.ID, l.Z)
			var ra, dec *float64
			if math.Abs(l.RA) <= 720 && math.Abs(l.Dec) <= 90 {
				ra, dec = new(math.Mod(l.RA+720, 360)), &l.Dec
				key = fmt.Sprintf("%.6f %.6f %.6f", *ra, l.Dec, l.Z)
			}
			id := splitID(l.ID)
			return []any{digestOf(key), id.number, id.name, ra, dec, float4(l.Z), float4(l.ZErr)}, nil
		}))
	return err
}

// eachLabelChunk runs statements on a few labels at a time, while no tile is
// being written.
func (db *DB) eachLabelChunk(ctx context.Context, ids []int64, queue func(*pgx.Batch, []int64)) error {
	for chunk := range slices.Chunk(ids, matchChunk) {
		var batch pgx.Batch // one transaction
		batch.Queue(`SELECT pg_advisory_xact_lock($1, 0)`, lockLabels)
		queue(&batch, chunk)
		if err := db.pool.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
	}
	return nil
}

// locateLabels is the statement that gives labels which have only an
// identifier the position of their source.
func locateLabels(where string) string {
	found := func(id string) string {
		return `SELECT l.label_id, o.ra, o."dec" FROM internal.labels l
			JOIN internal.label_batches b USING (batch_id)
			JOIN internal.observations o ON o.` + id + ` = l.` + id + `
			JOIN internal.tiles t ON t.tile_id = o.tile_id AND t.survey = b.scope
			WHERE l.ra IS NULL AND ` + where
	}
	return `UPDATE internal.labels SET ra = found.ra, "dec" = found."dec"
		FROM (` + found("source_id") + ` UNION ALL ` + found("source_name") + `) found
		WHERE labels.label_id = found.label_id RETURNING labels.label_id`
}

// matchLabels gives a tile's new rows the labels that were waiting for them,
// and reports whether any label is near.
func (n *neighbourhood) matchLabels(ctx context.Context, tx pgx.Tx) (bool, error) {
	var near []int64
	var unplaced bool
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM internal.labels WHERE zone IS NULL), ARRAY(
		SELECT l.label_id FROM internal.cone_strips($1, $2, $3) s,
		LATERAL (SELECT label_id FROM internal.labels l WHERE l.zone = s.zone AND l.ra >= s.ra_from AND l.ra < s.ra_to OFFSET 0) l)`,
		n.ra, n.dec, n.radius).Scan(&unplaced, &near)
	if err != nil {
		return false, err
	}
	var located []int64
	if unplaced {
		if located, err = column[int64](ctx, tx, locateLabels(`o.tile_id = $1`), n.tile); err != nil {
			return false, err
		}
	}
	if len(near)+len(located) == 0 {
		return false, nil
	}
	var batch pgx.Batch
	batch.Queue(`CALL internal.match_labels($1, $2)`, near, n.tile)
	batch.Queue(`CALL internal.match_labels($1)`, located)
	return true, tx.SendBatch(ctx, &batch).Close()
}
