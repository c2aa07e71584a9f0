package cli

import (
	"os"

	"nightshift/baseline/xgb"
	"nightshift/models/backend"
	"nightshift/models/photoz"
	"nightshift/models/photoz/compare"
	"nightshift/ops/config"
)

type comparePhotozCmd struct {
	sampleFlags
	Out  string `short:"o" default:"comparison.html" placeholder:"FILE" help:"The HTML report (${default}); the JSON goes beside it."`
	Seed uint64 `default:"1" help:"Fixes every random choice."`

	Test        []string   `group:"Comparison" sep:"none" type:"existingfile" placeholder:"TABLE" help:"Galaxies to score on. The default is a fifth of the sample, by regions of sky."`
	TestCutouts []string   `group:"Comparison" sep:"none" type:"existingfile" placeholder:"ARRAY" help:"The cutouts of each --test table."`
	Models      []string   `group:"Comparison" placeholder:"NAME" help:"Of xgboost, paper-mlp, paper-convnet, paper and default. The default is all that the sample allows."`
	Loss        []xgb.Loss `group:"Comparison" default:"mae,mse" enum:"mae,mse" help:"Losses to train with."`
	Sizes       []int      `group:"Comparison" placeholder:"N" help:"Sizes of training set. The default is 1/8, 1/4, 1/2 and all of the sample, up to 128,000."`
	Folds       int        `group:"Comparison" default:"4" help:"How many of the four folds to run."`
	Fraction    float64    `group:"Comparison" default:"1" help:"Share of the networks' schedules to run."`
	Tune        int        `group:"Comparison" default:"40" help:"TPE steps for XGBoost, at each size and loss."`

	config.Survey
	config.Device
}

func (c *comparePhotozCmd) Run(e *env) error {
	p, err := e.profile(c.Survey.Survey)
	if err != nil {
		return err
	}
	be, err := backend.Open(c.Device.Device)
	if err != nil {
		return err
	}
	defer be.Finalize()
	_, page := reportPaths(c.Out)
	set, err := c.load(e, p, page)
	if err != nil {
		return err
	}
	defer set.Close()
	kept, held := photoz.HoldOut(set.Sources, 5, 0, c.Seed)
	pool, test := set.Subset(kept), set.Subset(held)
	if c.Test != nil {
		flags := c.sampleFlags
		flags.Tables, flags.Cutouts = c.Test, c.TestCutouts
		other, err := flags.load(e, p, page)
		if err != nil {
			return err
		}
		defer other.Close()
		pool, test = set.Sample, other.Without(set.Sample)
		if shared := len(other.Sources) - len(test.Sources); shared > 0 {
			e.notef("%d test galaxies are also in the training tables, and are left out", shared)
		}
	}
	opts := compare.Options{
		Profile: p, Models: c.Models, Losses: c.Loss, Sizes: c.Sizes, Folds: c.Folds, Fraction: c.Fraction, TuneSteps: c.Tune,
		Seed: c.Seed, Checkpoint: page + ".checkpoint", Progress: e.progress(),
	}
	result, err := compare.Run(e.ctx, be, pool, test, opts)
	if err != nil {
		return resumable(err, opts.Checkpoint)
	}
	result.Sample = set.Origin
	if err := writeReport(e, c.Out, result); err != nil {
		return err
	}
	return os.Remove(opts.Checkpoint)
}
