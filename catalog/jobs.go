package catalog

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

// TileQueue is the River queue of TileJob.
const TileQueue = "tiles"

// Priority orders the work on tiles, lowest first.
type Priority int

// Tonight's tiles go before a backfill, and a backfill before rescoring.
const (
	Live Priority = iota + 1
	Backfill
	Rescore
)

// TileJob asks a worker to look at one row of the ledger.
type TileJob struct {
	TileID int64 `json:"tile_id"`
}

// Kind implements river.JobArgs.
func (TileJob) Kind() string { return "tile" }

// NewJobClient returns a River client on this catalog's job tables.
func (db *DB) NewJobClient(config *river.Config) (*river.Client[pgx.Tx], error) {
	config.Schema = privateSchema
	if db.pooled { // LISTEN needs a server connection of its own
		config.PollOnly, config.FetchPollInterval = true, 200*time.Millisecond
	}
	return river.NewClient(riverpgxv5.New(db.pool), config)
}

// Heartbeat says that a job's worker is alive. River rescues a running job by
// the age of attempted_at alone, so renewing it lets the job of a killed worker
// be rescued in seconds while a slow job runs for as long as it needs.
func (db *DB) Heartbeat(ctx context.Context, job *rivertype.JobRow) error {
	_, err := db.pool.Exec(ctx, `UPDATE internal.river_job SET attempted_at = now()
		WHERE id = $1 AND attempt = $2 AND state = 'running'`, job.ID, job.Attempt)
	return err
}
