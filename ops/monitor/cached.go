package monitor

import (
	"context"
	"sync"
	"time"
)

const (
	// An answer is kept for rest times as long as it took, so that a query that
	// has grown slow still takes only a small share of one connection.
	rest         = 20
	queryTimeout = 20 * time.Second
)

// Cached shares the answer of one query among any number of callers.
type Cached[T any] struct {
	mutex   sync.Mutex
	value   T
	err     error
	expires time.Time
	// pending is closed when the query in progress ends, and is nil if there is none.
	pending chan struct{}
}

// Get returns an answer that is kept for at least life, or else runs the query.
// The query goes on if ctx ends, so that a later caller has its answer.
func (c *Cached[T]) Get(ctx context.Context, life time.Duration, query func(context.Context) (T, error)) (value T, err error) {
	c.mutex.Lock()
	if c.pending == nil && !time.Now().Before(c.expires) {
		c.pending = make(chan struct{})
		go c.refresh(context.WithoutCancel(ctx), life, query)
	}
	pending := c.pending
	c.mutex.Unlock()
	if pending != nil {
		select {
		case <-pending:
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.value, c.err
}

func (c *Cached[T]) refresh(ctx context.Context, life time.Duration, query func(context.Context) (T, error)) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	began := time.Now()
	value, err := query(ctx)
	took := time.Since(began)
	if life = max(life, rest*took); err != nil {
		life = max(time.Second, took) // so that the end of an outage soon shows
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	close(c.pending)
	c.value, c.err, c.expires, c.pending = value, err, time.Now().Add(life), nil
}
