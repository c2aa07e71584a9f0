package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"nightshift/preprocess/source"
)

// The states of a batch of labels.
const (
	Pending  = "pending"  // not yet checked against the champion
	Accepted = "accepted" // trained on and judged by
	Trusted  = "trusted"  // frozen: judged by, never trained on
	Held     = "held"     // implausible, and waiting for an operator
	Rejected = "rejected"
)

// matchChunk is how many labels are matched while the writing of tiles waits.
const matchChunk = 2000

// LabelImport says what became of a file's labels.
type LabelImport struct {
	// Batch is 0 if nothing was new.
	Batch int
	// New were stored; the rest were there already. Matched, of all the file's
	// labels, have a galaxy now.
	New, Matched int
}

// ImportLabels stores labels as one batch and matches them to the galaxies
// that are there; the rest are matched as their tiles arrive. Labels that are
// stored already stay in their batch, unless that was held or rejected and this
// is a part of it, or unless this batch is trusted and that one is not.
func (db *DB) ImportLabels(ctx context.Context, name, survey string, trusted bool, labels []source.Label) (LabelImport, error) {
	var result LabelImport
	var ids []int64
	state := Pending
	if trusted {
		state = Trusted
	}
	err := db.transact(ctx, func(tx pgx.Tx) error {
		if err := lock(ctx, tx, lockImport); err != nil {
			return err
		}
		if err := stageLabels(ctx, tx, survey, labels); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `INSERT INTO internal.label_batches (name, survey, state) VALUES ($1, $2, $3) RETURNING batch_id`,
			text(name), survey, state).Scan(&result.Batch)
		if err != nil {
			return err
		}
		tag, err := tx.Exec(ctx, `
			WITH reopened AS (
				SELECT batch_id FROM internal.label_batches b
				WHERE CASE WHEN $2 THEN state <> 'trusted' ELSE state IN ('held', 'rejected') AND EXISTS (
					SELECT FROM internal.labels l WHERE l.batch_id = b.batch_id
					AND NOT EXISTS (SELECT FROM staged s WHERE s.digest = l.digest)) END)
			INSERT INTO internal.labels AS l (digest, batch_id, source_id, source_name, ra, "dec", z, z_err)
			SELECT DISTINCT ON (digest) digest, $1::int, source_id, source_name, ra, "dec", z, z_err FROM staged
			ON CONFLICT (digest) DO UPDATE SET batch_id = $1 WHERE l.batch_id IN (SELECT batch_id FROM reopened)`,
			result.Batch, trusted)
		if err != nil {
			return err
		}
		if result.New = int(tag.RowsAffected()); result.New == 0 {
			if _, err := tx.Exec(ctx, `DELETE FROM internal.label_batches WHERE batch_id = $1`, result.Batch); err != nil {
				return err
			}
			result.Batch = 0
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
			digest, id := sha256.Sum256([]byte(key)), splitID(l.ID)
			return []any{pgtype.UUID{Bytes: [16]byte(digest[:]), Valid: true}, id.number, id.name, ra, dec, float4(l.Z), float4(l.ZErr)}, nil
		}))
	if err == nil {
		_, err = tx.Exec(ctx, `ANALYZE staged`)
	}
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
			JOIN internal.tiles t ON t.tile_id = o.tile_id AND t.survey = b.survey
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

// LabelBatch is one imported file of labels.
type LabelBatch struct {
	Batch      int       `json:"batch"`
	File       string    `json:"file"`
	Survey     string    `json:"survey"`
	State      string    `json:"state"`
	Reason     string    `json:"reason,omitempty"`
	ImportedAt time.Time `json:"imported_at"`
	Labels     int       `json:"labels"`
}

// LabelBatches lists the batches, oldest first.
func (db *DB) LabelBatches(ctx context.Context) ([]LabelBatch, error) {
	return list[LabelBatch](ctx, db.pool, `SELECT batch, file, survey, state, coalesce(reason, ''), imported_at, labels
		FROM public.label_batches ORDER BY batch`)
}

// JudgeLabels sets the state of a batch, and shows or hides its redshifts.
func (db *DB) JudgeLabels(ctx context.Context, batch int, state, reason string) error {
	tag, err := db.pool.Exec(ctx, `UPDATE internal.label_batches SET state = $2, reason = $3 WHERE batch_id = $1`,
		batch, state, text(reason))
	if err != nil {
		return err
	}
	if tag.RowsAffected() == 0 {
		return fmt.Errorf("batch %d of labels is %w", batch, ErrNotFound)
	}
	ids, err := column[int64](ctx, db.pool, `SELECT DISTINCT label_id FROM internal.labels JOIN internal.matches USING (label_id)
		WHERE batch_id = $1`, batch)
	if err != nil {
		return err
	}
	return db.eachLabelChunk(ctx, ids, func(b *pgx.Batch, chunk []int64) { b.Queue(`CALL internal.show_labels($1)`, chunk) })
}
