// Package cli is the command line: it parses arguments and calls the packages
// that do the work.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"nightshift/ops/config"
)

type commands struct {
	Config string `placeholder:"FILE" help:"YAML file of settings; by default NIGHTSHIFT_CONFIG, or ${default_config} if it exists."`

	Demo    demoCmd    `cmd:"" help:"Run the whole path once, on a broker and a Postgres of its own."`
	Serve   serveCmd   `cmd:"" help:"Run the daemon."`
	Publish publishCmd `cmd:"" help:"Announce tiles or maps on Kafka."`
	Score   scoreCmd   `cmd:"" help:"Score tiles, a photometry table or maps, with no servers."`

	Train struct {
		Photoz  trainPhotozCmd  `cmd:"" help:"Train a redshift model on labelled galaxies."`
		Lensing trainLensingCmd `cmd:"" help:"Train a cosmology model on convergence maps."`
	} `cmd:"" help:"Train a model bundle from files."`
	Compare struct {
		Photoz  comparePhotozCmd  `cmd:"" help:"Compare the redshift models over growing training sets."`
		Lensing compareLensingCmd `cmd:"" help:"Compare contour areas over noise levels and smoothing scales."`
	} `cmd:"" help:"Repeat a paper's comparison of methods."`
	Evaluate struct {
		Photoz  evaluatePhotozCmd  `cmd:"" default:"withargs" help:"Measure a redshift model on labelled galaxies (the default)."`
		Lensing evaluateLensingCmd `cmd:"" help:"Measure a cosmology model on maps of known cosmology."`
	} `cmd:"" help:"Measure a bundle and write a report."`
	Simulate struct {
		Field simulateFieldCmd `cmd:"" help:"Write a simulated tile as FITS frames."`
		Map   simulateMapCmd   `cmd:"" help:"Write simulated convergence maps."`
	} `cmd:"" help:"Make simulated data."`
	Dust struct {
		Fetch dustFetchCmd `cmd:"" help:"Download and verify the SFD dust maps."`
	} `cmd:"" help:"Manage dust maps."`
	Labels  labelsCmd  `cmd:"" help:"Import spectroscopic redshifts and simulated maps, and rule on them."`
	Retrain retrainCmd `cmd:"" help:"Train a challenger on the catalog, and promote it if it is better."`
	Models  modelsCmd  `cmd:"" help:"Inspect and change the registry of models."`
	Rescore rescoreCmd `cmd:"" help:"Queue the tiles and maps that the champions have not scored."`
	Tiles   tilesCmd   `cmd:"" help:"Inspect the ledger, and retry or retract tiles."`
	Export  exportCmd  `cmd:"" help:"Write galaxies, or the rows of a query, to a file."`
	Release releaseCmd `cmd:"" help:"Freeze the catalog."`
	Doctor  doctorCmd  `cmd:"" help:"Check the settings, servers, files, models and device, and say how to mend each fault."`
	Migrate migrateCmd `cmd:"" help:"Create the catalog, or bring its schema up to date."`
	Version versionCmd `cmd:"" help:"Print the version, and how the program was built."`
}

// BeforeResolve is kong's hook between reading the flags and filling in the rest.
func (*commands) BeforeResolve(parsed *kong.Context, e *env) (err error) {
	var path string
	for _, flag := range parsed.Flags() {
		if flag.Name == "config" {
			path = parsed.FlagValue(flag).(string)
		}
	}
	if e.settings, err = config.Load(path, os.Environ()); err == nil {
		parsed.AddResolver(kong.ResolverFunc(e.settings.Resolve))
	}
	return err
}

// The exit statuses of every command.
const (
	exitFailed = 1
	exitUsage  = 2
)

// exitStatus, as a command's error, ends the program with that status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs one command and returns the exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	return Run(ctx, args, stdin, stdout, stderr)
}

func newParser(options ...kong.Option) *kong.Kong {
	return kong.Must(&commands{}, append(options, kong.Name("nightshift"),
		kong.Description("Photometric redshifts and cosmology, from imaging tiles to a Postgres catalog."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.Vars{"default_config": config.DefaultPath})...)
}

// Run is Main, with a context in place of signals.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	e := &env{ctx: ctx, stdin: stdin, stdout: stdout, stderr: stderr}
	helped := false
	parser := newParser(kong.Writers(stdout, stderr), kong.Bind(e), kong.Exit(func(int) { helped = true }))
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parsed, err := parser.Parse(args)
	switch {
	case helped:
		return 0
	case err != nil:
		e.notef("nightshift: %v", err)
		return exitUsage
	}
	err = parsed.Run()
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err != nil {
		e.notef("nightshift: %v", err)
		return exitFailed
	}
	return 0
}
