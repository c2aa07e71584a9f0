package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"nightshift/models/photoz"
	"nightshift/models/photoz/dataset"
	"nightshift/models/report/redshift"
	"nightshift/preprocess/survey"
)

// Evaluate measures a model, and its baseline, on the galaxies of a set that
// it was not trained on.
func Evaluate(ctx context.Context, m *photoz.Model, set *dataset.Set, seed uint64) (*redshift.Evaluation, error) {
	var notices []string
	var rows []int
	untold := 0
	for row, s := range set.Sources {
		trained, known := m.TrainedOn(s.RA, s.Dec)
		if !trained {
			rows = append(rows, row)
		}
		if !known {
			untold++
		}
	}
	if rows == nil {
		return nil, errors.New("the model was trained on every one of these galaxies: measure it on others")
	}
	if seen := len(set.Sources) - len(rows); seen > 0 {
		notices = append(notices, fmt.Sprintf("%d galaxies that the model was trained on are left out.", seen))
	}
	if untold > 0 {
		notices = append(notices, fmt.Sprintf("For lack of positions, %d galaxies could not be checked against the model's training set.", untold))
	}
	if set.Simulated {
		notices = append(notices, "The cutouts are simulated, so what they add says nothing of real ones.")
	}
	sample := set.Subset(rows)
	stamp := sample.Stamp
	if stamp != nil {
		stamp = func(i int, dst []float32) error { return cmp.Or(ctx.Err(), sample.Stamp(i, dst)) }
	}
	estimates, err := m.PredictStored(sample.Sources, stamp)
	if err != nil {
		return nil, err
	}
	in := ReportInput(m.Info.Profile, sample, estimates)
	in.Sample, in.Model, in.Notices, in.Notes, in.Seed = set.Origin, m.Name(), notices, set.Notes, seed
	if !m.HasBaseline() {
		in.ZBaseline = nil
	}
	return redshift.Evaluate(in)
}

// ReportInput lays out a sample and its estimates for redshift.Evaluate.
func ReportInput(p *survey.Profile, s photoz.Sample, estimates []photoz.Estimate) redshift.Input {
	in := redshift.Input{Profile: p, Levels: photoz.QuantileLevels, ZSpec: s.Redshifts}
	for i, e := range estimates {
		in.Mag, in.ZPhot, in.ZBaseline = append(in.Mag, s.Sources[i].Mag), append(in.ZPhot, e.ZPhot), append(in.ZBaseline, e.ZBaseline)
		in.Quantiles, in.Flags = append(in.Quantiles, e.Quantiles), append(in.Flags, e.Flags)
	}
	return in
}
