package web

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestACrowdTakesHalfACoreAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newSheets(), time.Now()
		var refused atomic.Int32
		var visitors sync.WaitGroup
		for tile := range int64(queuedSheets + 4) {
			visitors.Go(func() {
				_, err := s.get(t.Context(), sheetKey{tile: tile}, func(context.Context) ([]byte, error) {
					time.Sleep(time.Second)
					return nil, nil
				})
				if errors.Is(err, errBusy) {
					refused.Add(1)
				}
			})
		}
		visitors.Wait()
		if took := time.Since(began); refused.Load() != 4 || took < (2*queuedSheets-1)*time.Second {
			t.Errorf("%d were refused, and the rest took %v", refused.Load(), took)
		}
	})
}

func TestASheetIsKeptAndAFailureBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, cuts, gone := newSheets(), 0, errors.New("gone")
		cut := func(context.Context) ([]byte, error) {
			if cuts++; cuts == 1 {
				return nil, gone
			}
			return nil, nil
		}
		for i, want := range []error{gone, gone, nil, nil, nil} {
			if _, err := s.get(t.Context(), sheetKey{}, cut); !errors.Is(err, want) {
				t.Errorf("visit %d gets %v, want %v", i, err, want)
			}
			time.Sleep(failureLife * 2 / 3)
		}
		if cuts != 2 {
			t.Errorf("it was cut %d times, want 2", cuts)
		}
	})
}
