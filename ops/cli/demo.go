package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"nightshift/catalog"
	"nightshift/ingest/announce"
	"nightshift/ingest/pipeline"
	"nightshift/models/backend"
	"nightshift/models/lensing"
	"nightshift/models/photoz"
	"nightshift/models/simulate"
	"nightshift/ops/config"
	"nightshift/ops/daemon"
	"nightshift/ops/embedded"
)

type demoCmd struct {
	Files []string `arg:"" optional:"" name:"file" help:"Frames and maps to score. By default a field and a map are simulated."`
	Stay  bool     `help:"Keep the servers up until Ctrl-C, for psql and the status page."`

	tileFlags
	mapFlags
	config.Survey
	config.Dust
	config.Maps
	config.Device
	config.Sources
}

// demoEBV dims the simulated field.
const demoEBV = 0.03

func (c *demoCmd) Run(e *env) error {
	dir, err := os.MkdirTemp("", "nightshift-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if len(c.Files) == 0 {
		if err := c.simulate(e, dir); err != nil {
			return err
		}
	}
	settings, err := c.settings()
	if err != nil {
		return err
	}
	parser, messages, err := c.announcements(e, settings)
	if err != nil {
		return err
	}

	e.notef("Starting Postgres and a Kafka broker")
	servers, err := embedded.Start(e.ctx, dir, func(step string) { e.notef("%s", step) })
	if err != nil {
		return err
	}
	defer servers.Stop()
	useEmbedded(&settings, servers)

	// The demo ends when the daemon does, and the daemon when the demo does.
	ctx, cancel := context.WithCancelCause(e.ctx)
	outcomes, stopped := make(chan pipeline.Outcome, len(messages)), make(chan struct{})
	go func() {
		defer close(stopped)
		cancel(daemon.Run(ctx, daemon.Options{
			Settings: settings, Surveys: e.settings.Surveys, Log: slog.New(slog.DiscardHandler),
			Observe: func(o pipeline.Outcome) {
				select {
				case outcomes <- o:
				default: // later work, published while the demo stays up
				}
			},
		}))
	}()
	defer func() {
		cancel(nil)
		<-stopped
	}()

	cluster, err := settings.Cluster()
	if err != nil {
		return err
	}
	defer cluster.Close()
	if err := (&publisher{env: e, parser: parser, cluster: cluster}).send(messages, false); err != nil {
		return err
	}
	e.notef("Announced %d on the topic %s", len(messages), settings.Topic)
	failures := awaitOutcomes(ctx, e, outcomes, len(messages))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := errors.Join(showSamples(e, settings.Database), failures); err != nil {
		return err
	}
	if !c.Stay {
		e.printf("\nTo keep the servers up and query them with psql, run this again with --stay (make demo ARGS=--stay).\n")
		return nil
	}
	e.printf("\nUp until Ctrl-C, which deletes this catalog.\n  psql '%s'\n  http://%s\nFor other nightshift commands: . %s\n",
		servers.Postgres.URL, settings.Listen, servers.Env)
	if <-ctx.Done(); e.ctx.Err() == nil {
		return context.Cause(ctx)
	}
	return nil
}

// simulate writes a field and a map, and makes them the demo's files.
func (c *demoCmd) simulate(e *env, dir string) error {
	e.notef("Simulating an SDSS field and a convergence map")
	b, err := photoz.Starter()
	if err != nil {
		return err
	}
	be, err := backend.Open("cpu")
	if err != nil {
		return err
	}
	model, err := photoz.Load(b, be)
	if err != nil {
		return err
	}
	defer model.Close()
	var opts simulate.FileOptions
	opts.Seed, opts.EBV = 1, demoEBV
	opts.RA, opts.Dec = simulate.Place(opts.Seed)
	fields, err := simulate.WriteFields(e.ctx, dir, model.Info.Profile, model.Draw, opts)
	if err != nil {
		return err
	}
	c.Files, c.Dust, c.Survey.Survey = fields[0].Frames, config.Dust{EBV: new(demoEBV)}, model.Info.Profile.Name
	var kappa bytes.Buffer
	if err := lensing.WriteDemo(&kappa, opts.Seed); err != nil {
		return err
	}
	path := filepath.Join(dir, "simulated-map.fits")
	c.Files = append(c.Files, path)
	return os.WriteFile(path, kappa.Bytes(), 0o600)
}

// settings returns the daemon's, which may read just the demo's files.
func (c *demoCmd) settings() (config.All, error) {
	s := config.Defaults()
	s.Survey, s.Dust, s.Maps, s.Device, s.Sources = c.Survey, c.Dust, c.Maps, c.Device, c.Sources
	s.Sources.Sources = slices.Concat(c.Sources.Sources, c.files(&c.mapFlags, c.Files))
	s.Listen, s.DrainTimeout = "off", time.Second
	if !c.Stay {
		return s, nil
	}
	port, err := embedded.FreePort()
	s.Listen = fmt.Sprintf("127.0.0.1:%d", port)
	return s, err
}

func (c *demoCmd) announcements(e *env, settings config.All) (parser announce.Parser, messages []announce.Message, err error) {
	if parser, err = e.parser(c.Survey.Survey); err != nil {
		return parser, nil, err
	}
	store, err := settings.Store()
	if err != nil {
		return parser, nil, err
	}
	err = sortInputs(e, store, parser, c.Files, &c.tileFlags, &c.mapFlags, 0, func(in inputs) error {
		if len(in.tiles) > 0 && c.Catalog == "" && c.Dust == (config.Dust{}) {
			return pipeline.ErrNoDust
		}
		for i := range in.tiles {
			in.tiles[i].Complete = true
		}
		more, err := in.messages(&c.mapFlags)
		messages = append(messages, more...)
		return err
	})
	if err == nil && len(messages) == 0 {
		err = errors.New("no file fits a survey's file pattern")
	}
	return parser, messages, err
}

// awaitOutcomes reports each of n outcomes as it comes, and returns the failures.
func awaitOutcomes(ctx context.Context, e *env, outcomes <-chan pipeline.Outcome, n int) (failures error) {
	for i := range n {
		select {
		case <-ctx.Done():
			return nil
		case o := <-outcomes:
			if o.Err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s %s: %w", o.Kind, o.Name, o.Err))
				continue
			}
			things := map[catalog.Kind]string{catalog.KindTile: "galaxies", catalog.KindMap: "patches"}[o.Kind]
			e.notef("Scored %s %s (%d of %d): %d %s in %v", o.Kind, o.Name, i+1, n, o.Objects, things, o.Latency.Round(time.Millisecond))
		}
	}
	if backend.SIMD() {
		return failures
	}
	e.notef("This binary was built without GOEXPERIMENT=simd, so its networks are many times slower: build it with make.")
	return failures
}

func showSamples(e *env, database config.Database) error {
	db, err := database.Catalog(e.ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, sample := range []catalog.Sample{catalog.SampleTotals, catalog.SampleGalaxies, catalog.SampleCosmology} {
		rows, err := db.Show(e.ctx, sample)
		if err != nil {
			return err
		}
		if len(rows) > 1 {
			e.printf("\n%s\n\n", sample)
			e.printTable(rows)
		}
	}
	return nil
}
