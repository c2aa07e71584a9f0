package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrSuperseded says that a tile was announced again, or taken over by another
// worker, after it was claimed. Nothing was written, and nothing need be done.
var ErrSuperseded = errors.New("the tile has a newer job")

// Claim is a worker's right to write the result of one tile or map.
type Claim struct {
	ID           int64
	Revision     int
	Kind         Kind
	Survey, Name string
	Inputs       Inputs
	// Overdue says that the tile was waiting for bands, and has waited too long.
	Overdue bool
	// Crashes counts the workers that took the tile and never came back.
	Crashes     int
	AnnouncedAt time.Time
}

// Claim marks a tile as running on behalf of a job. It fails with
// ErrSuperseded if the tile no longer needs that job.
func (db *DB) Claim(ctx context.Context, tile, job int64) (*Claim, error) {
	claims, err := list[Claim](ctx, db.pool, `
		UPDATE internal.tiles SET revision = revision + 1, crashes = crashes + (state = 'running')::int,
			state = CASE state WHEN 'waiting' THEN state ELSE 'running' END
		WHERE tile_id = $1 AND job_id = $2 AND state IN ('waiting', 'queued', 'running')
		RETURNING tile_id, revision, kind, survey, name, inputs, state = 'waiting', crashes, announced_at`, tile, job)
	if err != nil {
		return nil, err
	}
	if len(claims) == 0 {
		return nil, ErrSuperseded
	}
	return &claims[0], nil
}

// Release ends a claim without a result, and records why. The state is Failed,
// Incomplete, or Queued if the job will run again. Earlier rows of the tile stay.
func (db *DB) Release(ctx context.Context, c *Claim, state string, cause error) error {
	return db.transact(ctx, func(tx pgx.Tx) error {
		if err := c.hold(ctx, tx); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `UPDATE internal.tiles SET state = $2, error = $3, finished_at = now() WHERE tile_id = $1`,
			c.ID, state, text(cause.Error()))
		return err
	})
}

// hold locks the claim's ledger row until tx ends, if the claim still stands.
func (c *Claim) hold(ctx context.Context, tx pgx.Tx) error {
	tag, err := tx.Exec(ctx, `SELECT FROM internal.tiles WHERE tile_id = $1 AND revision = $2 FOR NO KEY UPDATE`, c.ID, c.Revision)
	if err == nil && tag.RowsAffected() == 0 {
		return ErrSuperseded
	}
	return err
}

// Payload returns the file of a band that came inside its message.
func (db *DB) Payload(ctx context.Context, tile int64, band string) ([]byte, error) {
	var data []byte
	err := db.pool.QueryRow(ctx, `SELECT data FROM internal.payloads WHERE tile_id = $1 AND band = $2`, tile, band).Scan(&data)
	return data, err
}
