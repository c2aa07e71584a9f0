// Package cli is the command line: it parses arguments and calls the packages
// that do the work.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"nightshift/models/progress"
	"nightshift/preprocess/survey"
)

type commands struct {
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
}

// env is what every command's Run method is given.
type env struct {
	ctx            context.Context // ends on SIGINT or SIGTERM
	stdin          io.Reader
	stdout, stderr io.Writer
}

// profile returns the named survey's profile; "" means the configured one.
func (e *env) profile(string) (*survey.Profile, error) { return survey.SDSS(), nil }

// progress returns a reporter that draws on stderr.
func (e *env) progress() progress.Func {
	return func(stage string, done, total int, note string) { e.notef("%s %d/%d %s", stage, done, total, note) }
}

// notef tells the user something, on stderr.
func (e *env) notef(format string, args ...any) { _, _ = fmt.Fprintf(e.stderr, format+"\n", args...) }

// printf writes a result, on stdout.
func (e *env) printf(format string, args ...any) { _, _ = fmt.Fprintf(e.stdout, format, args...) }

// Main runs one command and returns the exit status.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	e := &env{ctx: ctx, stdin: stdin, stdout: stdout, stderr: stderr}
	parsed, err := kong.Must(&commands{}, kong.Name("nightshift"), kong.Writers(stdout, stderr)).Parse(args)
	if err == nil {
		err = parsed.Run(e)
	}
	if err != nil {
		e.notef("nightshift: %v", err)
		return 1
	}
	return 0
}
