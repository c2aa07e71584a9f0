// Package retry waits out what is unavailable.
package retry

import (
	"context"
	"time"
)

// Pause waits, and reports whether ctx is still alive.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// While repeats a call for as long as its error is passing and ctx lives, at
// growing intervals of up to two seconds.
func While(ctx context.Context, passing func(error) bool, call func() error) error {
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		if err := call(); err == nil || !passing(err) || !Pause(ctx, wait) {
			return err
		}
	}
}
