package web

import (
	"context"
	"time"

	"nightshift/catalog"
)

// driftWait is how long a page waits for the drift, which it can do without.
const driftWait = 2 * time.Second

// drift is that of each quantity.
type drift struct {
	Rows []catalog.Drift
	// Unknown says that the query failed, or is still running.
	Unknown bool
}

func (s *site) drift(ctx context.Context) drift {
	ctx, cancel := context.WithTimeout(ctx, driftWait)
	defer cancel()
	rows, err := s.Monitor.Drift(ctx)
	return drift{rows, err != nil}
}
