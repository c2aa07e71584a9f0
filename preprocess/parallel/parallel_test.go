package parallel

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestEachPieceIsDoneOnce(t *testing.T) {
	done := make([]int, 1000)
	if err := For(t.Context(), len(done), func(i int) error { done[i]++; return nil }); err != nil || slices.Min(done) != 1 || slices.Max(done) != 1 {
		t.Errorf("done from %d to %d times: %v", slices.Min(done), slices.Max(done), err)
	}
}

func TestWorkStops(t *testing.T) {
	failure := errors.New("failure")
	err := For(t.Context(), 1<<30, func(i int) error {
		if i == 3 {
			return failure
		}
		return nil
	})
	if !errors.Is(err, failure) {
		t.Errorf("after a failure: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := For(ctx, 1<<30, func(int) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("after the context ended: %v", err)
	}
}
