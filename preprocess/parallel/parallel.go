// Package parallel spreads independent pieces of work over the processors.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// For calls do for each i from 0 to n-1, taking them in order, and stops at
// the first error or when ctx ends.
func For(ctx context.Context, n int, do func(i int) error) error {
	group, running := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < n && err == nil; i = int(next.Add(1)) - 1 {
				if err = running.Err(); err == nil {
					err = do(i)
				}
			}
			return err
		})
	}
	return group.Wait()
}
