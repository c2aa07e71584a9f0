package daemon

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"nightshift/catalog"
	"nightshift/ingest/retry"
)

// lease is how long a job may go without a heartbeat before River's leader,
// which looks every 30 seconds, hands it to another worker.
const lease = 15 * time.Second

// leased turns River's limit on a job's length into a limit on its silence. A
// job runs until it is done or until alive ends. This cannot be middleware,
// which runs before River sets the deadline.
type leased[T river.JobArgs] struct {
	river.Worker[T]
	alive context.Context
	db    *catalog.DB
}

// Work implements river.Worker.
func (l leased[T]) Work(ctx context.Context, job *river.Job[T]) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(l.alive, cancel)()
	go func() {
		for retry.Pause(ctx, lease/5) {
			_ = l.db.Heartbeat(ctx, job.JobRow) // at worst the job runs twice, and one result is refused
		}
	}()
	return l.Worker.Work(ctx, job)
}
