package catalog

import (
	"context"
	"fmt"
	"time"
)

// The queries of the status files serve scrapes and page views. None reads all
// the finished tiles, or all the galaxies.

// RecentSpan is how far back the status of the ledger looks.
const RecentSpan = 24 * time.Hour

// Backlog counts the ledger rows of one state, other than Done, and one priority.
type Backlog struct {
	State    string
	Priority Priority
	// Recent counts those of Rows that were announced within RecentSpan.
	Rows, Recent int
	// Age is the time since the earliest of their announcements, by the database's clock.
	Age time.Duration
}

// Backlogs describes all that is not done.
func (db *DB) Backlogs(ctx context.Context) ([]Backlog, error) {
	return list[Backlog](ctx, db.pool, `
		SELECT state, coalesce(priority, 1), count(*), count(*) FILTER (WHERE announced_at > now() - $1::interval), now() - min(announced_at)
		FROM internal.tiles WHERE state <> 'done' GROUP BY 1, 2 ORDER BY 1, 2`, RecentSpan)
}

// LossError is the error of a KindMessage that stands for announcements which
// Kafka's retention deleted.
func LossError(messages int64) string {
	return fmt.Sprintf("retention deleted %d announcements, from this offset on, before they were read: publish their files again", messages)
}

// RecentLosses adds up the announcements of each LossError within RecentSpan.
func (db *DB) RecentLosses(ctx context.Context) (messages float64, err error) {
	err = db.pool.QueryRow(ctx, `SELECT coalesce(sum(split_part(error, ' ', 3)::numeric), 0) FROM internal.tiles
		WHERE state = 'failed' AND announced_at > now() - $1::interval AND kind = 'message' AND error ~ '^retention deleted \d+ '`,
		RecentSpan).Scan(&messages)
	return messages, err
}

// Activity is the work of one priority that was finished in one step of time.
type Activity struct {
	Start    time.Time
	Priority Priority
	// Rows counts tiles and maps. Galaxies and Area, in square degrees, are sums
	// over the tiles, which may overlap.
	Rows, Galaxies int
	Area           float64
}

// Activities returns the work that was finished since a time, in steps from then.
func (db *DB) Activities(ctx context.Context, since time.Time, step time.Duration) ([]Activity, error) {
	return list[Activity](ctx, db.pool, `
		SELECT date_bin($2, finished_at, $1), coalesce(priority, 1), count(*),
			coalesce(sum(objects) FILTER (WHERE kind = 'tile'), 0), coalesce(sum(area_deg2::float8) FILTER (WHERE kind = 'tile'), 0)
		FROM internal.tiles WHERE state = 'done' AND finished_at >= $1 GROUP BY 1, 2 ORDER BY 1, 2`, since, step)
}

// ModelEvent is one decision about one model.
type ModelEvent struct {
	At                      time.Time
	Model, Decision, Reason string
}

// ModelHistory returns the latest decisions, newest first.
func (db *DB) ModelHistory(ctx context.Context, limit int) ([]ModelEvent, error) {
	return list[ModelEvent](ctx, db.pool, `SELECT decided_at, model, decision, reason FROM public.model_decisions
		ORDER BY decided_at DESC LIMIT $1`, limit)
}

// LastRetraining is how the latest retraining of one scope ended.
type LastRetraining struct{ Kind, Scope, Outcome string }

// LastRetrainings returns one for each scope that has had any.
func (db *DB) LastRetrainings(ctx context.Context) ([]LastRetraining, error) {
	return list[LastRetraining](ctx, db.pool, `SELECT DISTINCT ON (kind, scope) kind, scope, outcome
		FROM internal.retrainings ORDER BY kind, scope, retraining_id DESC`)
}

// HeldBatches counts the batches of labels that wait for an operator.
func (db *DB) HeldBatches(ctx context.Context) (n int, err error) {
	err = db.pool.QueryRow(ctx, `SELECT count(*) FROM internal.label_batches WHERE state = 'held'`).Scan(&n)
	return n, err
}
