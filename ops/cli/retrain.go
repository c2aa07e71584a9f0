package cli

import (
	"os"

	"golang.org/x/term"

	"nightshift/catalog"
	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/ops/config"
	"nightshift/ops/retrain"
)

type retrainCmd struct {
	Kind    bundle.Kind `arg:"" enum:"photoz,lensing" help:"What to retrain: ${enum}."`
	Scope   string      `aliases:"survey" placeholder:"NAME" help:"Only this survey or lensing set-up; by default each that has labels."`
	DryRun  bool        `help:"Train and judge, but store no model and hold no batch."`
	Force   bool        `help:"Train even if the labels are those of the last run."`
	JSON    bool        `name:"json" help:"Print a report as JSON, news or not."`
	Verbose bool        `short:"v" help:"Show progress, and say why nothing was done, as on a terminal."`

	config.Retraining
	config.Database
	config.Sources
	config.Device
}

// Help is kong's hook for a longer description.
func (*retrainCmd) Help() string {
	return "The exit status is 0 for promoted, 1 for failed, 2 for wrong usage, 3 for rejected, 4 for nothing new and 5 for already running."
}

var retrainStatus = map[retrain.Outcome]exitStatus{
	retrain.Promoted: 0, retrain.Failed: exitFailed, retrain.Rejected: 3, retrain.NothingNew: 4, retrain.Busy: 5,
}

func (c *retrainCmd) Run(e *env) error {
	if f, ok := e.stderr.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		c.Verbose = true
	}
	report, err := c.run(e)
	if err != nil {
		report = retrain.Report{Kind: c.Kind, Outcome: retrain.Failed, DryRun: c.DryRun, Error: err.Error(), Results: []retrain.Result{}}
	}
	if !c.JSON {
		c.print(e, report)
	} else if err := e.printJSON(report); err != nil {
		return err
	}
	return retrainStatus[report.Outcome]
}

func (c *retrainCmd) run(e *env) (report retrain.Report, err error) {
	t := retrain.Trainer{
		Surveys: e.settings.Surveys, Scope: c.Scope, Fraction: c.RetrainFraction, KeepBaseline: c.RetrainKeepBaseline, Force: c.Force, DryRun: c.DryRun,
	}
	if c.Verbose {
		t.Progress = e.progress()
	}
	if t.Store, err = c.Store(); err != nil {
		return report, err
	}
	if t.Backend, err = backend.Open(c.Device.Device); err != nil {
		return report, err
	}
	defer t.Backend.Finalize()
	err = withCatalog(e, c.Database, func(db *catalog.DB) error {
		t.DB = db
		report = t.Run(e.ctx, c.Kind)
		return nil
	})
	return report, err
}

// print says nothing unless there is news, since cron mails whatever it is told.
func (c *retrainCmd) print(e *env, report retrain.Report) {
	chatty, mood := c.Verbose || c.DryRun, "was"
	if c.DryRun {
		mood = "would be"
	}
	switch {
	case report.Error != "":
		e.notef("nightshift: %s", report.Error)
	case chatty && report.Outcome == retrain.Busy:
		e.printf("Another retrain %s is running.\n", c.Kind)
	case chatty && len(report.Results) == 0:
		e.printf("There are no labels to learn from: see nightshift labels import.\n")
	}
	for _, r := range report.Results {
		for _, held := range r.Held {
			e.printf("%s: %s: %s\n", r.Scope, held.File, describeBatch(held.Batch, held.State, held.Reason))
		}
		switch {
		case r.Outcome == retrain.Failed:
			e.notef("nightshift: %s: %s", r.Scope, r.Reason)
		case r.Outcome != retrain.NothingNew:
			e.printf("%s: %s %s %s: %s.\n", r.Scope, r.Challenger, mood, r.Outcome, r.Reason)
		case chatty:
			e.printf("%s: %s.\n", r.Scope, r.Reason)
		}
		for _, note := range r.Notes {
			e.printf("%s: %s\n", r.Scope, note)
		}
	}
}
