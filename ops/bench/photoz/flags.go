package main

import (
	"slices"

	"nightshift/baseline/metrics"
	"nightshift/models/photoz"
)

type flagsCmd struct {
	Samples []string `default:"main,blue,boss"`
}

// hole is a range of one colour, as quantiles of the training set.
type hole struct {
	name      string
	band      int // the bluer of the two
	low, high float64
}

var holes = []hole{
	{"bluest fifth in g-r", 1, 0, 0.2}, {"middle fifth in g-r", 1, 0.4, 0.6}, {"reddest fifth in g-r", 1, 0.8, 1},
	{"middle 30% in r-i", 2, 0.35, 0.65}, {"reddest fifth in r-i", 2, 0.8, 1},
}

// Run trains once for each hole, each time with another seed.
func (c *flagsCmd) Run(b *bench) error {
	header("Trained on", "Shown", "Galaxies", "Not good", "Good, and inside the 68%", "and the 95% interval", "Not good or inside the 95%")
	for _, name := range c.Samples {
		train, test, err := b.split(name)
		if err != nil {
			return err
		}
		for i, h := range holes {
			inside := h.fit(train)
			kept := where(train, func(row int) bool { return !inside(train.Sources[row].Mag) })
			shown := where(test, func(row int) bool { return inside(test.Sources[row].Mag) })
			if err := b.printStrangers("the rest of "+name, h.name, kept, shown, uint64(i+1)); err != nil {
				return err
			}
		}
	}
	bright, err := b.load(nil, "main-train", "blue-train")
	if err != nil {
		return err
	}
	deep, err := b.load(nil, "boss-test")
	if err != nil {
		return err
	}
	return b.printStrangers("main and blue", "boss", bright.Sample, deep.Sample, 1)
}

// fit returns whether magnitudes lie in the hole. One at an end has no outer bound.
func (h hole) fit(s photoz.Sample) func(mag []float64) bool {
	var colours []float64
	for _, src := range s.Sources {
		colours = append(colours, src.Mag[h.band]-src.Mag[h.band+1])
	}
	slices.Sort(colours)
	low, high := metrics.Quantile(colours, h.low), metrics.Quantile(colours, h.high)
	return func(mag []float64) bool {
		colour := mag[h.band] - mag[h.band+1]
		return (h.low == 0 || colour >= low) && (h.high == 1 || colour < high)
	}
}

func (b *bench) printStrangers(trained, shown string, train, test photoz.Sample, seed uint64) error {
	estimates, err := b.estimate(train, test, photoz.Options{Seed: seed})
	if err != nil {
		return err
	}
	var good []photoz.Estimate
	var redshifts []float64
	for i, e := range estimates {
		if e.Flags.Good() {
			good, redshifts = append(good, e), append(redshifts, test.Redshifts[i])
		}
	}
	s, share := photoz.Score(good, redshifts), float64(len(good))/float64(len(estimates))
	missed := 0.0
	if good != nil {
		missed = share * (1 - s.Cover95)
	}
	row("%s | %s | %d | %.0f%% | %.0f%% | %.0f%% | %.1f%%", trained, shown, len(estimates), 100*(1-share), 100*s.Cover68, 100*s.Cover95, 100*(1-missed))
	return nil
}
