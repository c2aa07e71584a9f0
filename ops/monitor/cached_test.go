package monitor

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// counting is a query that takes a second, and answers with the number of its run.
func counting(err error) func(context.Context) (int32, error) {
	var runs atomic.Int32
	return func(context.Context) (int32, error) {
		time.Sleep(time.Second)
		return runs.Add(1), err
	}
}

func TestCallersShareOneQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Cached[int32]
		var callers sync.WaitGroup
		query := counting(nil)
		hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := c.Get(hasty, time.Minute, query); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a caller that gives up gets %v", err)
		}
		for range 50 {
			callers.Go(func() {
				if run, err := c.Get(t.Context(), time.Minute, query); run != 1 || err != nil {
					t.Errorf("got run %d and %v, want the first", run, err)
				}
			})
		}
		callers.Wait()
	})
}

func TestHowLongAnAnswerIsKept(t *testing.T) {
	for name, test := range map[string]struct {
		life, kept time.Duration
		err        error
	}{
		"its life":           {time.Minute, time.Minute, nil},
		"longer if slow":     {time.Second, rest * time.Second, nil},
		"an error, not long": {time.Minute, time.Second, errors.New("down")},
	} {
		synctest.Test(t, func(t *testing.T) {
			var c Cached[int32]
			query := counting(test.err)
			for i, wait := range []time.Duration{0, test.kept - 1, 1} {
				time.Sleep(wait)
				if run, err := c.Get(t.Context(), test.life, query); int(run) != 1+i/2 || !errors.Is(err, test.err) {
					t.Errorf("%s: call %d got run %d and %v", name, i, run, err)
				}
			}
		})
	}
}
