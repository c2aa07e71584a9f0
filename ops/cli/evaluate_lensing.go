package cli

import (
	"nightshift/models/backend"
	"nightshift/models/lensing"
	"nightshift/models/lensing/compare"
	"nightshift/ops/config"
)

type evaluateLensingCmd struct {
	Maps          string    `arg:"" optional:"" type:"path" help:"A table of maps (file, omega_m, sigma_8), or its folder. Without it new lognormal maps are simulated."`
	Model         string    `default:"starter" placeholder:"BUNDLE" help:"The model to measure. The default is the built-in starter."`
	Out           string    `short:"o" default:"report.html" placeholder:"FILE" help:"The HTML report (${default}); the JSON goes beside it."`
	Count         int       `default:"500" help:"Number of maps to simulate, each of a cosmology drawn from the prior."`
	Seed          uint64    `default:"1" help:"Fixes the maps and their noise."`
	GalaxyDensity []float64 `group:"Survey" placeholder:"N" help:"Noise to add to maps that have none, at a shape noise of 0.29; inf is no noise. By default the paper's levels."`
	knownMapFlags
	config.Device
}

func (c *evaluateLensingCmd) Run(e *env) error {
	be, err := backend.Open(c.Device.Device)
	if err != nil {
		return err
	}
	defer be.Finalize()
	model, err := openLensing(c.Model, be)
	if err != nil {
		return err
	}
	defer model.Close()
	set, mask, err := c.set(c.Maps, lensing.Simulation{Name: "evaluation", Seed: c.Seed, Count: c.Count, Sources: model.Sources})
	if err != nil {
		return err
	}
	var result compare.Report
	options := lensing.EvaluateOptions{Densities: c.GalaxyDensity, Mask: mask, Seed: c.Seed, Progress: e.progress()}
	if err := result.Evaluate(e.ctx, model, set, options); err != nil {
		return err
	}
	return writeReport(e, c.Out, &result)
}
