package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"nightshift/catalog"
	"nightshift/ingest/fetch"
	"nightshift/ingest/retry"
)

const (
	// After so many deaths of its workers a tile runs alone, and then is parked.
	crashesToSuspect = 2
	crashesToPark    = 6
	// downloadAttempts are spread over about two minutes.
	downloadAttempts = 9
	// In an outage each tile is tried again after outageSnooze, and each worker
	// rests for outageBrake, so that a backlog does not spin.
	outageSnooze = 5 * time.Second
	outageBrake  = 250 * time.Millisecond
)

var (
	errIncomplete = errors.New("these bands never arrived")
	errCrashes    = errors.New("it was parked")
	errInternal   = errors.New("a fault in nightshift itself")
)

// fetchError marks an error as being about getting a file, not about its content.
type fetchError struct{ error }

func (e fetchError) Unwrap() error { return e.error }

const causeOutage = "outage"

// Causes lists the values of Outcome.Cause.
var Causes = []string{
	"message", "retention", "incomplete", "outside_sources", "fetch", "download", "input", "crashes", "internal",
	"model", "shutdown", causeOutage,
}

// Outcome is how one attempt at a ledger row ended.
type Outcome struct {
	Kind         catalog.Kind
	Survey, Name string
	Priority     catalog.Priority
	// State is Done, Failed, Incomplete, or Queued if there will be another attempt.
	State string
	// Unless State is Done, Err is why, and Cause is its class.
	Err   error
	Cause string

	Model   string
	Objects int
	Notes   []string
	Stages  Stages
	// Latency is the time since the announcement was recorded.
	Latency time.Duration
}

// judge classifies the error of a job's nth attempt, and returns what River is
// to be told. A snooze uses up no attempt.
func (o *Outcome) judge(ctx context.Context, err error, attempt int) (verdict error) {
	o.State, o.Err = catalog.Failed, err
	_, fetching := errors.AsType[fetchError](err)
	switch {
	case ctx.Err() != nil:
		o.State, o.Cause, verdict = catalog.Queued, "shutdown", river.JobSnooze(0)
	case fetch.Down(err):
		o.State, o.Cause, verdict = catalog.Queued, causeOutage, river.JobSnooze(outageSnooze)
	case errors.Is(err, errModel):
		o.State, o.Cause, verdict = catalog.Queued, "model", river.JobSnooze(outageSnooze)
	case errors.Is(err, fetch.ErrInterrupted):
		if o.Cause = "download"; attempt < downloadAttempts {
			o.State, verdict = catalog.Queued, err
		}
	case errors.Is(err, errIncomplete):
		o.State, o.Cause = catalog.Incomplete, "incomplete"
	case errors.Is(err, errCrashes):
		o.Cause = "crashes"
	case errors.Is(err, errInternal):
		o.Cause = "internal"
	case errors.Is(err, fetch.ErrOutside):
		o.Cause = "outside_sources"
	case fetching:
		o.Cause = "fetch"
	default:
		o.Cause = "input"
	}
	return verdict
}

func (o *Outcome) log(log *slog.Logger) {
	log = log.With("tile", o.Name, "kind", o.Kind)
	for _, note := range o.Notes {
		log.Debug(note)
	}
	switch o.State {
	case catalog.Done:
		log.Info("scored", "objects", o.Objects, "model", o.Model, "latency", o.Latency.Round(time.Millisecond))
	case catalog.Queued:
		log.Warn("delayed", "cause", o.Cause, "error", o.Err)
	default:
		log.Error(o.State, "cause", o.Cause, "error", o.Err)
	}
}

// persist repeats a call to the catalog for as long as that is unavailable, so
// that an outage of Postgres costs a tile neither its work nor an attempt.
func persist[T any](ctx context.Context, call func() (T, error)) (value T, err error) {
	err = persistErr(ctx, func() error {
		value, err = call()
		return err
	})
	return value, err
}

func persistErr(ctx context.Context, call func() error) error {
	return retry.While(ctx, catalog.Unavailable, call)
}
