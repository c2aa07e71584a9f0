package main

import (
	"nightshift/models/photoz"
	"nightshift/models/photoz/compare"
	"nightshift/models/report/redshift"
)

type foldsCmd struct {
	Sample string `default:"main"`
}

// Run measures coverage on every row of a training set, each scored by a model that did not see it.
func (c *foldsCmd) Run(b *bench) error {
	const folds = 4
	all, _, err := b.split(c.Sample)
	if err != nil {
		return err
	}
	estimates := make([]photoz.Estimate, len(all.Sources))
	for fold := range folds {
		kept, held := photoz.HoldOut(all.Sources, folds, fold, 1)
		scored, err := b.estimate(all.Subset(kept), all.Subset(held), photoz.Options{Seed: uint64(fold + 1)})
		if err != nil {
			return err
		}
		for i, row := range held {
			estimates[row] = scored[i]
		}
	}
	in := compare.ReportInput(b.profile, all, estimates)
	in.ZBaseline = nil
	e, err := redshift.Evaluate(in)
	if err == nil {
		printCoverage([]result{{name: c.Sample + ", cross-validated", runs: []evaluation{e}}})
	}
	return err
}
