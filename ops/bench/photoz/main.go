// Command photoz takes the measurements in docs/accuracy.md, and times the
// redshift networks beside their Python peers. ops/bench/photoz.mk runs it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/gomlx/compute"

	"nightshift/models/backend"
	"nightshift/models/photoz"
	"nightshift/models/photoz/dataset"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// samples are the labelled SDSS samples under galaxies/ in the data folder.
var samples = []string{"main", "blue", "boss"}

// bench is what every measurement is given.
type bench struct {
	Data   string `required:"" type:"existingdir" help:"The folder of real data."`
	Device string `default:"cpu" help:"cpu or cuda."`

	ctx     context.Context
	be      compute.Backend
	profile *survey.Profile
}

func main() {
	var cli struct {
		bench
		Accuracy accuracyCmd `cmd:"" help:"The default against tuned XGBoost, and its calibration."`
		Folds    foldsCmd    `cmd:"" help:"Coverage by cross-validation, for a sample with few test rows."`
		Flags    flagsCmd    `cmd:"" help:"Galaxies unlike the training set."`
		Starter  starterCmd  `cmd:"" help:"The starter on held-out galaxies and on real fields."`
		Planted  plantedCmd  `cmd:"" help:"Both architectures on simulated pixels with a planted link."`
		Speed    speedCmd    `cmd:"" help:"Scoring and training beside ONNX Runtime and PyTorch."`
		Memory   memoryCmd   `cmd:"" help:"Peak memory of training on many cutouts."`
	}
	parsed := kong.Parse(&cli)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	be, err := backend.Open(cli.Device)
	parsed.FatalIfErrorf(err)
	cli.ctx, cli.be, cli.profile = ctx, be, survey.SDSS()
	parsed.FatalIfErrorf(parsed.Run(&cli.bench))
}

// load reads tables such as "main-train". With no dust their magnitudes are
// taken as given; else those not named as dereddened are corrected by it.
func (b *bench) load(dustMap dust.Map, tables ...string) (*dataset.Set, error) {
	files := dataset.Files{Dust: dustMap, Columns: source.Options{Reddening: source.Dereddened}}
	if dustMap != nil {
		files.Columns.Reddening = source.Observed
	}
	for _, name := range tables {
		files.Tables = append(files.Tables, filepath.Join(b.Data, "galaxies", name+".csv"))
	}
	return dataset.Load(b.ctx, b.profile, files)
}

// split returns a sample's training and test rows, as given.
func (b *bench) split(name string) (train, test photoz.Sample, err error) {
	first, err := b.load(nil, name+"-train")
	if err != nil {
		return train, test, err
	}
	second, err := b.load(nil, name+"-test")
	if err != nil {
		return train, test, err
	}
	return first.Sample, second.Sample, nil
}

// train returns a network with no baseline.
func (b *bench) train(s photoz.Sample, opts photoz.Options) (*photoz.Model, error) {
	opts.Profile, opts.Baseline.None = b.profile, true
	trained, err := photoz.Train(b.ctx, b.be, s, opts)
	if err != nil {
		return nil, err
	}
	return photoz.Load(trained, b.be)
}

// estimate trains on one sample and scores another.
func (b *bench) estimate(train, test photoz.Sample, opts photoz.Options) ([]photoz.Estimate, error) {
	m, err := b.train(train, opts)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	return m.PredictStored(test.Sources, test.Stamp)
}

// where returns the rows whose source passes a test.
func where(s photoz.Sample, keep func(row int) bool) photoz.Sample {
	var rows []int
	for row := range s.Sources {
		if keep(row) {
			rows = append(rows, row)
		}
	}
	return s.Subset(rows)
}

// header and row print a Markdown table.
func header(names ...string) {
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(names, " | "), strings.Repeat("---|", len(names)))
}

func row(format string, args ...any) { fmt.Printf("| "+format+" |\n", args...) }

// cpuSeconds returns the processor time that the process has used.
func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}
