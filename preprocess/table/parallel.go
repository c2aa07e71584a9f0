package table

import (
	"cmp"
	"runtime"
	"sync"
)

// leastParallelRows is the least work that repays a goroutine.
const leastParallelRows = 20_000

// inTurns does n jobs at once, as far as there are workers for them, and then
// finishes each in order. It returns the first error, and finishes none after it.
func inTurns[W any](n int, workers chan W, do, finish func(job int, worker W) error) error {
	turn := make(chan error, 1)
	turn <- nil
	for job := range n {
		worker, before, done := <-workers, turn, make(chan error, 1)
		go func() {
			err := do(job, worker)
			if err = cmp.Or(<-before, err); err == nil {
				err = finish(job, worker)
			}
			workers <- worker
			done <- err
		}()
		turn = done
	}
	return <-turn
}

// inParts shares n rows among the cores, and returns the error of the first
// part that has one.
func inParts(n int, do func(from, to int) error) error {
	errs := make([]error, max(1, min(runtime.GOMAXPROCS(0), n/leastParallelRows)))
	var parts sync.WaitGroup
	for i := range errs {
		parts.Go(func() { errs[i] = do(i*n/len(errs), (i+1)*n/len(errs)) })
	}
	parts.Wait()
	return cmp.Or(errs...)
}
