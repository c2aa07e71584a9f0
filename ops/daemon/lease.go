package daemon

import (
	"context"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"nightshift/catalog"
	"nightshift/ingest/retry"
)

// lease is how long a job may go without a heartbeat before River's leader,
// which looks every 30 seconds, hands it to another worker.
const lease = 15 * time.Second

// leaseMiddleware turns River's limit on a job's length into a limit on its
// silence. A job runs until it is done or until alive ends.
func leaseMiddleware(alive context.Context, db *catalog.DB) rivertype.Middleware {
	return river.WorkerMiddlewareFunc(func(ctx context.Context, job *rivertype.JobRow, work func(context.Context) error) error {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(alive, cancel)()
		go func() {
			for retry.Pause(ctx, lease/5) {
				_ = db.Heartbeat(ctx, job) // at worst the job runs twice, and one result is refused
			}
		}()
		return work(ctx)
	})
}
