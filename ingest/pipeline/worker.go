package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/gomlx/compute"
	"github.com/riverqueue/river"

	"nightshift/catalog"
	"nightshift/ingest/retry"
	"nightshift/models/bundle"
	"nightshift/models/lensing"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/survey"
)

// Config is what a Worker needs.
type Config struct {
	Fetcher
	Backend compute.Backend
	Surveys survey.Set
	// Dust may be nil; then only tiles whose catalogues have extinction are scored.
	Dust dust.Map
	// MapDefaults is the set-up of a map that states none.
	MapDefaults lensing.Setup
	Log         *slog.Logger
	// Observe, if set, is told how each attempt ended.
	Observe func(Outcome)
}

// Worker does the job of one ledger row at a time, on many goroutines at once.
type Worker struct {
	river.WorkerDefaults[catalog.TileJob]
	Config

	redshifts champions[Redshifts]
	cosmology champions[cosmology]
	// floor is shared by all tiles but a suspect, which has it to itself.
	floor sync.RWMutex
}

// NewWorker returns a worker for River.
func NewWorker(c Config) *Worker {
	return &Worker{
		Config:    c,
		redshifts: champions[Redshifts]{kind: bundle.Photoz, load: LoadRedshifts},
		cosmology: champions[cosmology]{kind: bundle.Lensing, load: loadCosmology},
	}
}

// NextRetry implements river.Worker: 1, 2, 4… seconds, up to half a minute.
func (w *Worker) NextRetry(job *river.Job[catalog.TileJob]) time.Time {
	return time.Now().Add(min(time.Second<<min(max(job.Attempt-1, 0), 5), 30*time.Second))
}

// Work implements river.Worker. ctx ends only when the daemon cannot wait any longer.
func (w *Worker) Work(ctx context.Context, job *river.Job[catalog.TileJob]) error {
	err := w.attempt(ctx, job, false)
	if errors.Is(err, errSuspect) {
		err = w.attempt(ctx, job, true)
	}
	if errors.Is(err, catalog.ErrSuperseded) {
		return nil
	}
	return err
}

var errSuspect = errors.New("workers have died on it, so it waits to run alone")

func (w *Worker) attempt(ctx context.Context, job *river.Job[catalog.TileJob], alone bool) error {
	floor := w.floor.RLocker()
	if alone {
		floor = &w.floor
	}
	floor.Lock()
	defer floor.Unlock()
	claim, err := persist(ctx, func() (*catalog.Claim, error) { return w.DB.Claim(ctx, job.Args.TileID, job.ID) })
	if err != nil {
		return err
	}
	outcome := Outcome{
		Kind: claim.Kind, Name: claim.Name, Survey: claim.Survey, Priority: catalog.Priority(job.Priority),
		State: catalog.Done, Stages: Stages{},
	}
	switch {
	case claim.Overdue:
		err = w.overdue(claim)
	case claim.Crashes >= crashesToPark:
		err = fmt.Errorf("%w: %d workers in a row died on it, most likely for lack of memory", errCrashes, claim.Crashes)
	case claim.Crashes >= crashesToSuspect && !alone:
		// So that the tiles beside it do not share the blame.
		return errors.Join(errSuspect, w.release(ctx, claim, catalog.Queued, errSuspect))
	default:
		err = w.process(ctx, claim, &outcome)
	}
	if errors.Is(err, catalog.ErrSuperseded) {
		return err
	}
	var verdict error
	if err != nil {
		verdict = outcome.judge(ctx, err, job.Attempt)
		if err := w.release(ctx, claim, outcome.State, err); err != nil {
			return err
		}
	}
	outcome.Latency = time.Since(claim.AnnouncedAt)
	outcome.log(w.Log)
	if w.Observe != nil {
		w.Observe(outcome)
	}
	if outcome.Cause == causeOutage {
		retry.Pause(ctx, outageBrake)
	}
	return verdict
}

func (w *Worker) release(ctx context.Context, claim *catalog.Claim, state string, cause error) error {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
	}
	return persistErr(ctx, func() error { return w.DB.Release(ctx, claim, state, cause) })
}

func (w *Worker) overdue(claim *catalog.Claim) error {
	missing := "some"
	if p, err := w.Surveys.Get(claim.Survey); err == nil {
		missing = strings.Join(claim.Inputs.MissingBands(p.BandNames()), ", ")
	}
	return fmt.Errorf("%w: %s; announce them, or score what there is with tiles retry", errIncomplete, missing)
}

func (w *Worker) process(ctx context.Context, claim *catalog.Claim, o *Outcome) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			w.Log.Error("a tile caused a panic", "tile", claim.Name, "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("%w: %v", errInternal, cause)
		}
	}()
	if claim.Kind == catalog.KindMap {
		return w.processMap(ctx, claim, o)
	}
	return w.processTile(ctx, claim, o)
}

func (w *Worker) processTile(ctx context.Context, claim *catalog.Claim, o *Outcome) error {
	clock := time.Now()
	profile, err := w.Surveys.Get(claim.Survey)
	if err != nil {
		return err
	}
	files, err := w.Tile(ctx, claim.ID, claim.Inputs)
	if err != nil {
		return fetchError{err}
	}
	defer files.Close()
	o.Stages.lap("fetch", &clock)
	model, err := w.redshifts.get(ctx, w.DB, w.Backend, profile.Name)
	if err != nil {
		return err
	}
	if model != nil && model.Fits(profile) != nil {
		model = nil // the profile's bands have changed since it was trained
	}
	scored, err := TileScorer{Survey: profile, Dust: w.Dust, Model: model, Stages: o.Stages}.Score(files)
	if err != nil {
		return err
	}
	defer scored.Release()
	o.Model, o.Objects, o.Notes, clock = scored.Model, len(scored.Observations), scored.Notes, time.Now()
	defer o.Stages.lap("write", &clock)
	return persistErr(ctx, func() error { return w.DB.WriteTile(ctx, claim, &scored.TileResult) })
}

func (w *Worker) processMap(ctx context.Context, claim *catalog.Claim, o *Outcome) error {
	clock := time.Now()
	files, err := w.Map(ctx, claim.Inputs, w.MapDefaults)
	if err != nil {
		return fetchError{err}
	}
	defer files.Close()
	o.Stages.lap("fetch", &clock)
	model, err := w.cosmology.get(ctx, w.DB, w.Backend, files.Scopes()...)
	if err != nil {
		return err
	}
	if model == nil {
		return errors.New("the registry has no lensing champion: run nightshift migrate")
	}
	result, err := model.score(ctx, files.Map)
	if err != nil {
		return err
	}
	o.Stages.lap("estimate", &clock)
	o.Model, o.Objects = result.Model, len(result.Patches)
	defer o.Stages.lap("write", &clock)
	return persistErr(ctx, func() error { return w.DB.WriteMap(ctx, claim, result) })
}
