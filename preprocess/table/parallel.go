package table

import (
	"cmp"
	"runtime"
	"sync"
)

// inParts shares n rows among the cores, and returns the error of the first
// part that has one.
func inParts(n int, do func(from, to int) error) error {
	const leastRows = 20_000
	errs := make([]error, max(1, min(runtime.GOMAXPROCS(0), n/leastRows)))
	var parts sync.WaitGroup
	for i := range errs {
		parts.Go(func() { errs[i] = do(i*n/len(errs), (i+1)*n/len(errs)) })
	}
	parts.Wait()
	return cmp.Or(errs...)
}
