// Package daemon runs the service: intake from Kafka, and the workers that
// turn ledger rows into catalog rows.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"nightshift/catalog"
	"nightshift/ingest/announce"
	"nightshift/ingest/kafka"
	"nightshift/ingest/pipeline"
	"nightshift/ingest/retry"
	"nightshift/models/backend"
	"nightshift/ops/config"
	"nightshift/ops/monitor"
	"nightshift/preprocess/survey"
)

const (
	mebibyte = 1 << 20
	// workerMemory is the default budget of each worker, and baseMemory what the
	// process needs beside the budget: models, dust map and messages.
	workerMemory = 512 * mebibyte
	baseMemory   = 384 * mebibyte
)

// Options is what a daemon is started with.
type Options struct {
	Settings config.All
	Surveys  survey.Set
	// ConfigPath is the file that Surveys came from, or empty.
	ConfigPath string
	Log        *slog.Logger
	// Observe, if set, is told how each attempt at a tile, map or message ended.
	Observe func(pipeline.Outcome)
}

// daemon holds the parts that the settings describe.
type daemon struct {
	Options
	parser  announce.Parser
	cluster *kafka.Cluster
	work    pipeline.Config
	workers int
	// retrainTimes is nil if there is no schedule.
	retrainTimes river.PeriodicSchedule
	monitor      *monitor.Monitor
}

// Run serves until ctx ends, and then lets the tiles in progress finish. It
// returns early only for a fault in the settings or the schema: a server that is
// down is waited for.
func Run(ctx context.Context, opts Options) error {
	d := &daemon{Options: opts}
	if err := d.configure(); err != nil {
		return err
	}
	defer d.cluster.Close()
	stop, err := d.listen()
	if err != nil {
		return err
	}
	defer stop()
	if err := d.connect(ctx); err != nil {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // it was told to stop
		}
		return err
	}
	defer d.work.DB.Close()
	d.monitor.Connected(d.work.DB)
	return d.serve(ctx)
}

// configure does all that needs no server.
func (d *daemon) configure() error {
	s := d.Settings
	if err := s.Check(); err != nil {
		return err
	}
	d.workers = s.WorkerCount()
	memory := cmp.Or(int64(s.Memory)*mebibyte, int64(d.workers)*workerMemory)
	d.parser.Surveys = d.Surveys
	d.monitor = monitor.New(s.Device.Device, d.workers, d.Log)
	d.work = pipeline.Config{Surveys: d.Surveys, Log: d.Log, Observe: func(o pipeline.Outcome) {
		if d.monitor.Observe(o); d.Observe != nil {
			d.Observe(o)
		}
	}}
	d.work.Budget = pipeline.NewBudget(memory)

	var errs [7]error
	d.parser.Default, errs[0] = d.Surveys.Get(s.Survey.Survey)
	d.cluster, errs[1] = s.Cluster()
	d.work.Store, errs[2] = s.Store()
	d.work.Dust, errs[3] = s.DustMap()
	d.work.MapDefaults, errs[4] = s.Setup()
	d.work.Backend, errs[5] = backend.Open(s.Device.Device)
	d.retrainTimes, errs[6] = s.Times()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), memory+baseMemory))
	if d.work.Dust == nil {
		d.Log.Warn("neither dust nor ebv is set: a tile fails unless its catalogue has extinction columns")
	}
	if len(d.work.Store.Sources()) == 0 {
		d.Log.Warn("sources is not set: only files that come inside messages are read")
	}
	if s.Device.Device == "cpu" && !backend.SIMD() {
		d.Log.Warn("this binary was built without GOEXPERIMENT=simd, so its networks are many times slower: build it with make")
	}
	return nil
}

func (d *daemon) connect(ctx context.Context) error {
	say := sync.OnceFunc(func() { d.Log.Warn("waiting for Postgres") })
	return retry.While(ctx, catalog.Unavailable, func() error {
		db, err := d.Settings.Connect(ctx, d.workers)
		if err == nil {
			if err = pipeline.Prepare(ctx, db, d.Surveys); err != nil {
				db.Close()
			}
		}
		if err != nil && catalog.Unavailable(err) {
			say()
			d.Log.Debug("Postgres is unavailable", "cause", err)
		}
		d.work.DB = db
		return err
	})
}

func (d *daemon) serve(ctx context.Context) error {
	// Jobs outlive ctx by the drain.
	draining, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	workers := river.NewWorkers()
	river.AddWorker(workers, leased[catalog.TileJob]{pipeline.NewWorker(d.work), draining, d.work.DB})
	queues := &river.Config{
		Workers:    workers,
		Queues:     map[string]river.QueueConfig{catalog.TileQueue: {MaxWorkers: d.workers}},
		JobTimeout: lease, RescueStuckJobsAfter: lease, JobStuckThreshold: 24 * time.Hour,
		FetchCooldown: river.FetchCooldownMin, FetchPollInterval: 500 * time.Millisecond,
		// The ledger is the record.
		CompletedJobRetentionPeriod: time.Minute,
		Logger:                      slog.New(quieter{d.Log.Handler()}),
	}
	d.schedule(ctx, queues)
	jobs, err := d.work.DB.NewJobClient(queues)
	if err != nil {
		return err
	}
	if err := retry.While(ctx, catalog.Unavailable, func() error { return jobs.Start(context.WithoutCancel(ctx)) }); err != nil {
		return err
	}

	intake := &pipeline.Intake{DB: d.work.DB, Parser: d.parser, Patience: d.Settings.BandTimeout, Log: d.Log, Observe: d.work.Observe}
	var consumers sync.WaitGroup
	var lanes []*kafka.Consumer
	for _, backfill := range []bool{false, true} {
		consumer := d.cluster.Consumer(d.cluster.Lane(backfill), intake, d.Log)
		consumers.Go(func() { consumer.Run(ctx) })
		lanes = append(lanes, consumer)
	}
	d.monitor.Consuming(lanes)
	d.Log.Info("serving", "topic", d.Settings.Topic, "workers", d.workers, "device", d.Settings.Device.Device, "simd", backend.SIMD())

	<-ctx.Done()
	d.monitor.Draining()
	d.Log.Info("draining")
	defer time.AfterFunc(d.Settings.DrainTimeout, abort).Stop()
	const lastWords = 3 * time.Second
	limit, cancel := context.WithTimeout(context.WithoutCancel(ctx), d.Settings.DrainTimeout+lastWords)
	defer cancel()
	if err := jobs.Stop(limit); err != nil {
		d.Log.Warn("some tiles did not finish, and another worker will take them over")
	}
	consumers.Wait()
	return nil
}

// quieter passes on only warnings and errors: River reports each routine step.
type quieter struct{ slog.Handler }

func (q quieter) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && q.Handler.Enabled(ctx, level)
}
