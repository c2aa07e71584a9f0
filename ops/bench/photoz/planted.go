package main

import (
	"fmt"

	"nightshift/models/photoz"
	"nightshift/models/photoz/dataset"
	"nightshift/preprocess/cutout"
)

type plantedCmd struct {
	Fraction float64 `default:"0.1" help:"Share of the paper's 200 epochs to run."`
}

// planted returns the main sample with simulated stamps that hold a link
// between shape and redshift. They are drawn once, so that no timing includes that.
func (b *bench) planted() (train, test photoz.Sample, err error) {
	if train, test, err = b.split("main"); err != nil {
		return train, test, err
	}
	train = train.Usable(b.profile)
	for _, s := range []*photoz.Sample{&train, &test} {
		size, render := cutout.Plane*len(b.profile.Bands), dataset.Rendered(b.profile, *s, true)
		pixels := make([]float32, size*len(s.Sources))
		for i := range s.Sources {
			if err := render(i, pixels[i*size:][:size]); err != nil {
				return train, test, err
			}
		}
		s.Stamp = func(i int, dst []float32) error {
			copy(dst, pixels[i*size:][:size])
			return nil
		}
	}
	return train, test, nil
}

func (c *plantedCmd) Run(b *bench) error {
	train, test, err := b.planted()
	if err != nil {
		return err
	}
	starter, err := b.starter()
	if err != nil {
		return err
	}
	defer starter.Close()
	fmt.Println("Simulated cutouts.")
	header("Model", "Share of schedule", "NMAD", "Training, CPU s", "Scoring, CPU µs a galaxy")
	for _, run := range []struct {
		name   string
		stamps bool
		opts   photoz.Options
	}{
		{"default, scalars alone", false, photoz.Options{Fraction: 1}},
		{"default", true, photoz.Options{Fraction: 1}},
		{"default, from the starter", true, photoz.Options{Fraction: 1, Champion: starter}},
		{"paper-mlp", false, photoz.Options{Arch: photoz.PaperMLP, Fraction: 1}},
		{"paper", true, photoz.Options{Arch: photoz.Paper, Fraction: c.Fraction}},
	} {
		train, test := train, test
		if !run.stamps {
			train.Stamp, test.Stamp = nil, nil
		}
		run.opts.Seed = 1
		start := cpuSeconds()
		m, err := b.train(train, run.opts)
		if err != nil {
			return err
		}
		trained := cpuSeconds()
		estimates, err := m.PredictStored(test.Sources, test.Stamp)
		if m.Close(); err != nil {
			return err
		}
		row("%s | %v | %.4f | %.0f | %.0f", run.name, run.opts.Fraction, photoz.Score(estimates, test.Redshifts).Network.NMAD,
			trained-start, 1e6*(cpuSeconds()-trained)/float64(len(estimates)))
	}
	return nil
}
