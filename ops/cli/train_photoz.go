package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gomlx/compute"

	"nightshift/baseline/xgb"
	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/models/photoz"
	"nightshift/ops/config"
)

type trainPhotozCmd struct {
	sampleFlags
	Out  string   `short:"o" default:"photoz.bundle" placeholder:"BUNDLE" help:"The bundle to write (${default})."`
	Seed uint64   `default:"1" help:"Fixes every random choice."`
	Note []string `sep:"none" placeholder:"TEXT" help:"A paragraph for the model card. May be repeated."`

	Arch     photoz.Arch    `group:"Network" default:"default" enum:"default,paper,paper-mlp,paper-convnet" help:"Architecture: ${enum}."`
	Loss     xgb.Loss       `group:"Network" default:"mae" enum:"mae,mse" help:"What the paper's networks and XGBoost minimize: ${enum}."`
	Fraction float64        `group:"Network" default:"1" help:"Share of the training schedule to run."`
	Ignore   []photoz.Input `group:"Network" enum:"errors,size,extinction,seeing" placeholder:"INPUT" help:"Inputs not to use, of ${enum}."`
	From     string         `group:"Network" placeholder:"BUNDLE|starter" help:"Start from this model, and keep what it knows."`

	Tune       int    `group:"XGBoost baseline" xor:"baseline" placeholder:"STEPS" help:"Tune by TPE with 4-fold cross-validation; the paper takes 40 steps."`
	Trees      int    `group:"XGBoost baseline" xor:"baseline" placeholder:"N" help:"Number of trees, when not tuned (1000)."`
	Baseline   string `group:"XGBoost baseline" xor:"baseline" type:"existingfile" placeholder:"JSON" help:"Use this ready-made XGBoost model."`
	NoBaseline bool   `group:"XGBoost baseline" xor:"baseline" help:"Leave the baseline out; libxgboost is then not needed."`

	config.Survey
	config.Device
}

func (c *trainPhotozCmd) Run(e *env) error {
	p, err := e.profile(c.Survey.Survey)
	if err != nil {
		return err
	}
	opts := photoz.Options{
		Profile: p, Arch: c.Arch, Loss: c.Loss, Seed: c.Seed, Fraction: c.Fraction, Ignore: c.Ignore,
		Rendered: c.Render && !c.PlantLink, Checkpoint: c.Out + ".checkpoint", Progress: e.progress(),
	}
	if c.Fraction == 0 {
		return errors.New("--fraction must be above 0")
	}
	if opts.Baseline, err = c.baseline(); err != nil {
		return err
	}
	be, err := backend.Open(c.Device.Device)
	if err != nil {
		return err
	}
	defer be.Finalize()
	if c.From != "" {
		if opts.Champion, err = openPhotoz(c.From, be); err != nil {
			return err
		}
		defer opts.Champion.Close()
	}
	set, err := c.load(e, p, c.Out)
	if err != nil {
		return err
	}
	defer set.Close()
	opts.Notes = append(c.Note, "Sample: "+set.Origin+".")
	b, err := photoz.Train(e.ctx, be, set.Sample, opts)
	if err != nil {
		return resumable(err, opts.Checkpoint)
	}
	if err := b.WriteFile(c.Out); err != nil {
		return err
	}
	e.printf("%s", b.Parts[bundle.CardPart])
	e.notef("wrote %s (%s)", c.Out, b.Name())
	return os.Remove(opts.Checkpoint)
}

func (c *trainPhotozCmd) baseline() (b photoz.Baseline, err error) {
	b = photoz.Baseline{None: c.NoBaseline, Params: xgb.Params{Trees: c.Trees}, Search: xgb.Search{Steps: c.Tune}}
	switch {
	case c.Tune < 0 || c.Trees < 0:
		err = errors.New("--tune and --trees cannot be negative")
	case c.Baseline != "":
		b.JSON, err = os.ReadFile(c.Baseline)
	case !c.NoBaseline:
		if _, err = xgb.Library(); err != nil {
			err = fmt.Errorf("%w; or train with --no-baseline", err)
		}
	}
	return b, err
}

// resumable says of an interrupted run how to go on.
func resumable(err error, checkpoint string) error {
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("interrupted: the same command goes on from %s", checkpoint)
	}
	return err
}

// openPhotoz loads the bundle at path, or the built-in one for "starter".
func openPhotoz(path string, be compute.Backend) (*photoz.Model, error) {
	read := func() (*bundle.Bundle, error) { return bundle.ReadFile(path) }
	if path == "starter" {
		read = photoz.Starter
	}
	b, err := read()
	if err != nil {
		return nil, err
	}
	return photoz.Load(b, be)
}
