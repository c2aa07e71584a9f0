package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"nightshift/baseline/metrics"
	"nightshift/models/photoz"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/source"
	"nightshift/preprocess/tile"
)

type starterCmd struct {
	EBV float64 `name:"ebv" required:"" help:"The E(B-V) that the starter's samples were dereddened by."`
}

// fields are the real SDSS fields, with their E(B-V).
var fields = []struct {
	name string
	ebv  float64
}{{"000094-1-0012", 0.0556}, {"006122-1-0013", 0.013}}

func (b *bench) starter() (*photoz.Model, error) {
	starter, err := photoz.Starter()
	if err != nil {
		return nil, err
	}
	return photoz.Load(starter, b.be)
}

func (c *starterCmd) Run(b *bench) error {
	m, err := b.starter()
	if err != nil {
		return err
	}
	defer m.Close()
	typical, err := dust.Constant(c.EBV)
	if err != nil {
		return err
	}
	header("Sample", "NMAD", "XGBoost's", "Bias", "Outliers", "68%", "95%", "Good")
	for _, name := range samples {
		test, err := b.load(typical, name+"-test")
		if err != nil {
			return err
		}
		estimates, err := m.Predict(test.Sources, nil)
		if err != nil {
			return err
		}
		s := photoz.Score(estimates, test.Redshifts)
		row("%s | %.4f | %.4f | %+.4f | %.2f%% | %.1f | %.1f | %.1f%%", name,
			s.Network.NMAD, s.Baseline.NMAD, s.Network.Bias, 100*s.Network.Outliers, 100*s.Cover68, 100*s.Cover95, 100*s.Good)
	}
	for _, field := range fields {
		t, err := b.measureField(field.name, field.ebv)
		if err != nil {
			return err
		}
		estimates, err := m.Predict(t.Sources, t.Stamp)
		if err != nil {
			return err
		}
		printField(field.name, t.Sources, estimates)
	}
	return nil
}

func (b *bench) measureField(name string, ebv float64) (*tile.Tile, error) {
	var inputs []frame.Input
	for _, band := range b.profile.BandNames() {
		path := filepath.Join(b.Data, "fields", name, fmt.Sprintf("frame-%s-%s.fits.bz2", band, name))
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, frame.Input{Name: path, Data: data})
	}
	sets, err := frame.Load(b.profile, inputs)
	if err != nil {
		return nil, err
	}
	dustMap, err := dust.Constant(ebv)
	if err != nil {
		return nil, err
	}
	return tile.Measure(b.profile, sets[0], tile.Options{Dust: dustMap})
}

// printField counts the good among the galaxies whose photometry is sound.
func printField(name string, sources []source.Source, estimates []photoz.Estimate) {
	const g, r = 1, 2
	edges := []float64{0, 17.8, 19, 20.5, 21.5, 30}
	good, all := make([][2]int, len(edges)), make([][2]int, len(edges))
	var apart []float64
	for i, e := range estimates {
		s := sources[i]
		if s.Mag[r] < 20.5 && e.Quantiles != nil {
			apart = append(apart, math.Abs(e.ZPhot-e.ZBaseline)/(1+e.ZBaseline))
		}
		if bin, _ := slices.BinarySearch(edges, s.Mag[r]); s.Flags.Good() {
			red := 0
			if s.Mag[g]-s.Mag[r] >= 1 {
				red = 1
			}
			if all[bin-1][red]++; e.Flags.Good() {
				good[bin-1][red]++
			}
		}
	}
	header(name, "g-r < 1", "g-r > 1")
	for bin, low := range edges[:len(edges)-1] {
		row("%v < r < %v | %d of %d | %d of %d", low, edges[bin+1], good[bin][0], all[bin][0], good[bin][1], all[bin][1])
	}
	slices.Sort(apart)
	fmt.Printf("\nMedian |z_phot - z_baseline|/(1+z) of the %d galaxies with r < 20.5: %.4f\n", len(apart), metrics.Quantile(apart, 0.5))
}
