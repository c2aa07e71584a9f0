package cli

import (
	"os"

	"nightshift/baseline/posterior"
	"nightshift/models/backend"
	"nightshift/models/lensing"
	"nightshift/models/lensing/compare"
	"nightshift/ops/config"
)

type compareLensingCmd struct {
	Maps     string         `type:"path" and:"maps" placeholder:"TABLE|DIR" help:"Maps to train on, as for train lensing. Without them lognormal maps are simulated."`
	TestMaps string         `type:"path" and:"maps" placeholder:"TABLE|DIR" help:"Maps of other skies to compare on."`
	Out      string         `short:"o" default:"comparison.html" placeholder:"FILE" help:"The HTML report (${default}); the JSON goes beside it."`
	Arch     []lensing.Arch `default:"default,paper" enum:"default,paper" help:"Architectures: ${enum}."`
	Fraction float64        `default:"1" help:"Share of the paper's curriculum to run. The default network always runs its whole schedule."`
	Skies    int            `placeholder:"N" help:"Number of maps to simulate for training: 12000 by default, and 76800 for the paper."`
	Count    int            `default:"200" help:"Number of maps of the fiducial cosmology to simulate for the comparison."`
	Seed     uint64         `default:"1" help:"Fixes every random choice."`

	GalaxyDensity   []float64 `group:"Survey" default:"inf,100,30,15,8.53" help:"Noise levels, in galaxies per arcmin² at a shape noise of 0.29; inf is no noise."`
	SmoothingPixels []float64 `group:"Survey" default:"0.5,1,1.5,2,2.5" help:"Smoothing scales, in pixels of 2.34 arcmin."`
	knownMapFlags
	config.Device
}

func (c *compareLensingCmd) Run(e *env) error {
	if c.Fraction == 0 {
		return errNoFraction
	}
	be, err := backend.Open(c.Device.Device)
	if err != nil {
		return err
	}
	defer be.Finalize()
	plan := compare.Plan{Densities: c.GalaxyDensity, Smoothings: c.SmoothingPixels}
	plan.Seed, plan.Checkpoint, plan.Progress = c.Seed, c.Out+".checkpoint", e.progress()
	if plan.Test, _, err = c.set(c.TestMaps, lensing.Simulation{Name: "comparison", Seed: c.Seed, Count: c.Count, Fixed: c.Count, At: posterior.Fiducial}); err != nil {
		return err
	}
	var result compare.Report
	for _, arch := range c.Arch {
		if plan.Arch, plan.Fraction = arch, 1; arch == lensing.Paper {
			plan.Fraction = c.Fraction
		}
		if plan.Training, plan.Mask, err = c.set(c.Maps, lensing.Training(arch, c.Skies, c.Seed)); err != nil {
			return err
		}
		if err := result.Run(e.ctx, be, plan); err != nil {
			return resumable(err, plan.Checkpoint)
		}
	}
	if err := writeReport(e, c.Out, &result); err != nil {
		return err
	}
	return os.RemoveAll(plan.Checkpoint)
}
