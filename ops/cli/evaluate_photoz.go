package cli

import (
	"nightshift/models/backend"
	"nightshift/models/photoz/compare"
	"nightshift/ops/config"
)

type evaluatePhotozCmd struct {
	sampleFlags
	Model string `default:"starter" placeholder:"BUNDLE" help:"The model to measure. The default is the built-in starter."`
	Out   string `short:"o" default:"report.html" placeholder:"FILE" help:"The HTML report (${default}); the JSON goes beside it."`
	Seed  uint64 `default:"1" help:"Seeds the bootstrap."`

	config.Device
}

func (c *evaluatePhotozCmd) Run(e *env) error {
	be, err := backend.Open(c.Device.Device)
	if err != nil {
		return err
	}
	defer be.Finalize()
	model, err := openPhotoz(c.Model, be)
	if err != nil {
		return err
	}
	defer model.Close()
	_, page := reportPaths(c.Out)
	set, err := c.load(e, model.Info.Profile, page)
	if err != nil {
		return err
	}
	defer set.Close()
	evaluation, err := compare.Evaluate(e.ctx, model, set, c.Seed)
	if err != nil {
		return err
	}
	return writeReport(e, c.Out, evaluation)
}
