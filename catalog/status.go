package catalog

import (
	"context"
	"time"
)

// Backlog counts the ledger rows of one state, other than Done, and one priority.
type Backlog struct {
	State    string
	Priority Priority
	Rows     int
	// Age is the time since the earliest of their announcements, by the database's clock.
	Age time.Duration
}

// Backlogs describes all that is not done. It reads one partial index, and so
// takes no longer as finished tiles pile up.
func (db *DB) Backlogs(ctx context.Context) ([]Backlog, error) {
	return list[Backlog](ctx, db.pool, `SELECT state, coalesce(priority, 1), count(*), now() - min(announced_at)
		FROM internal.tiles WHERE state <> 'done' GROUP BY 1, 2 ORDER BY 1, 2`)
}
