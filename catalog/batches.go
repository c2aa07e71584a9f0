package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// The states of a batch of labels.
const (
	Pending  = "pending"  // not yet checked against the champion
	Accepted = "accepted" // trained on and judged by
	Trusted  = "trusted"  // frozen: judged by, never trained on
	Held     = "held"     // implausible, and waiting for an operator
	Rejected = "rejected"
)

// NewBatch describes a file of labels that is being imported.
type NewBatch struct {
	File string
	// Scope is the survey whose identifiers the labels hold, or the lensing set-up of maps.
	Scope   string
	Trusted bool
	// Maps is what the maps of the batch have in common, and nil for redshifts.
	Maps json.RawMessage
}

// LabelImport says what became of a file's labels.
type LabelImport struct {
	// Batch is 0 if nothing was new.
	Batch int `json:"batch,omitempty"`
	// New were stored; the rest were there already. Matched, of all the file's
	// redshifts, have a galaxy now.
	New     int `json:"new"`
	Matched int `json:"matched"`
}

func digestOf(key string) pgtype.UUID {
	digest := sha256.Sum256([]byte(key))
	return pgtype.UUID{Bytes: [16]byte(digest[:]), Valid: true}
}

// addBatch moves the rows of the temporary table staged, which has a digest
// and the given columns, to table. Those that are there already stay in their
// batch, with two exceptions: a trusted batch takes them from any other kind,
// and a part of a held or rejected batch, such as a cleaned file, starts afresh.
func addBatch(ctx context.Context, tx pgx.Tx, b NewBatch, table, columns string) (result LabelImport, err error) {
	if err := lock(ctx, tx, lockImport); err != nil {
		return result, err
	}
	if _, err := tx.Exec(ctx, `ANALYZE staged`); err != nil {
		return result, err
	}
	reopened, err := column[int](ctx, tx, `SELECT batch_id FROM internal.label_batches b
		WHERE CASE WHEN $1 THEN state <> 'trusted' ELSE state IN ('held', 'rejected') AND EXISTS (
			SELECT FROM `+table+` l WHERE l.batch_id = b.batch_id AND NOT EXISTS (SELECT FROM staged s WHERE s.digest = l.digest)) END`,
		b.Trusted)
	if err != nil {
		return result, err
	}
	state := Pending
	if b.Trusted {
		state = Trusted
	}
	batch, err := column[int](ctx, tx, `INSERT INTO internal.label_batches (name, scope, maps, state, by_operator)
		SELECT $1, $2, $3, $4, $5 WHERE EXISTS (SELECT FROM staged s WHERE NOT EXISTS (
			SELECT FROM `+table+` l WHERE l.digest = s.digest AND l.batch_id <> ALL ($6)))
		RETURNING batch_id`, text(b.File), b.Scope, b.Maps, state, b.Trusted, reopened)
	if err != nil || len(batch) == 0 {
		return result, err
	}
	tag, err := tx.Exec(ctx, `INSERT INTO `+table+` AS l (digest, batch_id, `+columns+`)
		SELECT DISTINCT ON (digest) digest, $1::int, `+columns+` FROM staged
		ON CONFLICT (digest) DO UPDATE SET batch_id = $1 WHERE l.batch_id = ANY ($2)`, batch[0], reopened)
	if err != nil {
		return result, err
	}
	_, err = tx.Exec(ctx, `DELETE FROM internal.label_batches WHERE batch_id IN (
		SELECT batch FROM public.label_batches WHERE batch = ANY ($1) AND labels = 0)`, reopened)
	return LabelImport{Batch: batch[0], New: int(tag.RowsAffected())}, err
}

// LabelBatch is one imported file of labels.
type LabelBatch struct {
	Batch      int       `json:"batch"`
	File       string    `json:"file"`
	Kind       string    `json:"kind"`
	Scope      string    `json:"scope"`
	State      string    `json:"state"`
	Reason     string    `json:"reason,omitempty"`
	ByOperator bool      `json:"by_operator"`
	ImportedAt time.Time `json:"imported_at"`
	Labels     int       `json:"labels"`
	// Maps is as in NewBatch.
	Maps json.RawMessage `json:"-"`
}

// LabelBatches lists the batches, oldest first.
func (db *DB) LabelBatches(ctx context.Context) ([]LabelBatch, error) {
	return list[LabelBatch](ctx, db.pool, `SELECT batch, file, kind, v.scope, v.state, coalesce(v.reason, ''), v.by_operator,
		v.imported_at, labels, maps FROM public.label_batches v JOIN internal.label_batches ON batch_id = batch ORDER BY batch`)
}

// RuleOnLabels sets the state of a batch for an operator, and shows or hides its redshifts.
func (db *DB) RuleOnLabels(ctx context.Context, batch int, state, reason string) error {
	tag, err := db.pool.Exec(ctx, `UPDATE internal.label_batches SET state = $2, reason = $3, by_operator = true
		WHERE batch_id = $1::bigint`, batch, state, text(reason))
	if err != nil {
		return err
	}
	if tag.RowsAffected() == 0 {
		return fmt.Errorf("batch %d is %w: see nightshift labels list", batch, ErrNotFound)
	}
	return db.showLabels(ctx, batch)
}

// JudgeLabels is RuleOnLabels for the program's own checks, which leave alone
// a batch that is held or that an operator has ruled on.
func (db *DB) JudgeLabels(ctx context.Context, batch int, state, reason string) error {
	tag, err := db.pool.Exec(ctx, `UPDATE internal.label_batches SET state = $2, reason = $3
		WHERE batch_id = $1 AND NOT by_operator AND state <> 'held'`, batch, state, text(reason))
	if err != nil || tag.RowsAffected() == 0 {
		return err
	}
	return db.showLabels(ctx, batch)
}

func (db *DB) showLabels(ctx context.Context, batch int) error {
	ids, err := column[int64](ctx, db.pool, `SELECT DISTINCT label_id FROM internal.labels JOIN internal.matches USING (label_id)
		WHERE batch_id = $1`, batch)
	if err != nil {
		return err
	}
	return db.eachLabelChunk(ctx, ids, func(b *pgx.Batch, chunk []int64) { b.Queue(`CALL internal.show_labels($1)`, chunk) })
}
