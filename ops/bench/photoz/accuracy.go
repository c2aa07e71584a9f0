package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"nightshift/baseline/metrics"
	"nightshift/baseline/xgb"
	"nightshift/models/photoz"
	"nightshift/models/photoz/compare"
	"nightshift/models/report/redshift"
	"nightshift/preprocess/source"
)

type accuracyCmd struct {
	Seeds int    `default:"5"`
	Tune  int    `default:"12" help:"TPE steps."`
	Folds int    `default:"1" help:"How many of the four folds each step is scored on."`
	Cache string `help:"Prefix of files that keep XGBoost's results, which take longest."`
}

// trees is what XGBoost gave on a sample's test rows, for each seed.
type trees struct {
	Params xgb.Params
	// Paper holds the residuals with the paper's inputs, and All with the errors too.
	Paper, All [][]float64
}

func withErrors(dst []float32, s *source.Source) []float32 {
	dst = photoz.PaperScalars(dst, s)
	for _, e := range s.MagErr {
		dst = append(dst, float32(e))
	}
	return dst
}

func (c *accuracyCmd) trees(b *bench, name string, train, test photoz.Sample) (t trees, err error) {
	path := ""
	if c.Cache != "" {
		path = c.Cache + name
	}
	cache, err := photoz.OpenCheckpoint(path, []photoz.Sample{train, test}, c.Seeds, c.Tune, c.Folds)
	if err != nil {
		return t, err
	}
	if found, err := cache.Load("trees", &t); found {
		return t, err
	}
	search := xgb.Search{Steps: c.Tune, FoldsUsed: c.Folds}
	if t.Params, err = train.TuneTrees(b.ctx, train.Trees(photoz.PaperScalars), search, xgb.Options{Seed: 1}); err != nil {
		return t, err
	}
	grow := func(runs *[][]float64, features func([]float32, *source.Source) []float32) error {
		for seed := range c.Seeds {
			m, err := xgb.Train(b.ctx, train.Trees(features), t.Params, xgb.Options{Seed: uint64(seed + 1)})
			if err != nil {
				return err
			}
			dz, err := compare.TreeResiduals(m, test.Trees(features))
			if err != nil {
				return err
			}
			*runs = append(*runs, dz)
		}
		return nil
	}
	if err := grow(&t.Paper, photoz.PaperScalars); err != nil {
		return t, err
	}
	if math.IsNaN(train.Sources[0].MagErr[0]) {
		t.All = t.Paper
	} else if err := grow(&t.All, withErrors); err != nil {
		return t, err
	}
	return t, cache.Save("trees", t)
}

// result holds a sample's evaluations, one for each seed.
type result struct {
	name  string
	trees trees
	runs  []*redshift.Evaluation
}

func (r result) each(of func(*redshift.Evaluation) float64) (values []float64) {
	for _, e := range r.runs {
		values = append(values, of(e))
	}
	return values
}

func (r result) mean(of func(*redshift.Evaluation) float64) float64 {
	return stat.Mean(r.each(of), nil)
}

func (c *accuracyCmd) measure(b *bench, name string) (result, error) {
	r := result{name: name}
	train, test, err := b.split(name)
	if err == nil {
		r.trees, err = c.trees(b, name, train.Usable(b.profile), test)
	}
	if err != nil {
		return r, err
	}
	fmt.Printf("%s: XGBoost has %v\n", name, r.trees.Params)
	for seed := range c.Seeds {
		estimates, err := b.estimate(train, test, photoz.Options{Seed: uint64(seed + 1)})
		if err != nil {
			return r, err
		}
		in := compare.ReportInput(b.profile, test, estimates)
		for i, z := range test.Redshifts {
			in.ZBaseline[i] = z + r.trees.Paper[seed][i]*(1+z)
		}
		e, err := redshift.Evaluate(in)
		if err != nil {
			return r, err
		}
		r.runs = append(r.runs, e)
	}
	return r, nil
}

func (c *accuracyCmd) Run(b *bench) error {
	version, err := xgb.Library()
	if err != nil {
		return err
	}
	fmt.Printf("%s; %d TPE steps on %d of 4 folds; means of %d seeds\n", version, c.Tune, c.Folds, c.Seeds)
	var results []result
	for _, name := range samples {
		r, err := c.measure(b, name)
		if err != nil {
			return err
		}
		results = append(results, r)
	}
	printScatter(results)
	printTails(results)
	printCoverage(results)
	return nil
}

type evaluation = *redshift.Evaluation

func printScatter(results []result) {
	header("Sample", "Test galaxies", "Default (± over seeds)", "XGBoost", "Gain (± paired)", "XGBoost with errors too")
	var gains []float64
	for _, r := range results {
		ours, spread := stat.MeanStdDev(r.each(func(e evaluation) float64 { return e.Network.Value.NMAD }), nil)
		theirs, all := r.mean(func(e evaluation) float64 { return e.XGBoost.Value.NMAD }), 0.0
		for _, dz := range r.trees.All {
			all += metrics.Measure(dz).NMAD / float64(len(r.trees.All))
		}
		gains = append(gains, 100*(1-ours/theirs))
		row("%s | %d | %.5f ± %.5f | %.5f | %.1f ± %.1f%% | %.5f", r.name, r.runs[0].Galaxies, ours, spread, theirs,
			gains[len(gains)-1], 100*r.mean(func(e evaluation) float64 { return e.Difference.Error.NMAD })/theirs, all)
	}
	fmt.Printf("\nMean gain in NMAD: %.1f%%\n", stat.Mean(gains, nil))
}

func printTails(results []result) {
	header("Sample", "Bias", "XGBoost's", "Difference in size", "Outliers", "XGBoost's", "Difference")
	for _, r := range results {
		row("%s | %+.4f | %+.4f | %+.4f ± %.4f | %.2f%% | %.2f%% | %+.2f ± %.2f", r.name,
			r.mean(func(e evaluation) float64 { return e.Network.Value.Bias }),
			r.mean(func(e evaluation) float64 { return e.XGBoost.Value.Bias }),
			r.mean(func(e evaluation) float64 { return e.Difference.Value.Bias }),
			r.mean(func(e evaluation) float64 { return e.Difference.Error.Bias }),
			100*r.mean(func(e evaluation) float64 { return e.Network.Value.Outliers }),
			100*r.mean(func(e evaluation) float64 { return e.XGBoost.Value.Outliers }),
			100*r.mean(func(e evaluation) float64 { return e.Difference.Value.Outliers }),
			100*r.mean(func(e evaluation) float64 { return e.Difference.Error.Outliers }))
	}
}

func printCoverage(results []result) {
	header("Sample", "68%", "by quartile of r", "95%", "by quartile of r", "Good")
	for _, r := range results {
		var of68, of95 [4]float64
		for q := range of68 {
			of68[q] = 100 * r.mean(func(e evaluation) float64 { return e.Distributions.Quartiles[q].Of68.Value })
			of95[q] = 100 * r.mean(func(e evaluation) float64 { return e.Distributions.Quartiles[q].Of95.Value })
		}
		row("%s | %.1f | %.1f | %.1f | %.1f | %.1f%%", r.name,
			100*r.mean(func(e evaluation) float64 { return e.Distributions.Of68.Value }), of68,
			100*r.mean(func(e evaluation) float64 { return e.Distributions.Of95.Value }), of95,
			100*r.mean(func(e evaluation) float64 { return e.Good.Share.Value }))
	}
}
