package main

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"nightshift/models/photoz"
	"nightshift/preprocess/cutout"
)

type speedCmd struct {
	Python string `required:"" help:"An interpreter with onnxruntime and torch."`
	Peer   string `required:"" type:"existingfile" help:"peer.py"`
	Epochs int    `default:"10" help:"Epochs of the paper's network in PyTorch."`
	Turns  int    `default:"3" help:"Times that each side scores."`
}

func (c *speedCmd) peer(result any, args ...string) error {
	cmd := exec.Command(c.Python, append([]string{c.Peer}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", c.Peer, err)
	}
	return json.Unmarshal(out, result)
}

func (c *speedCmd) Run(b *bench) error {
	train, test, err := b.planted()
	if err != nil {
		return err
	}
	_, validation := photoz.HoldOut(train.Sources, 10, 0, 1)

	// A short run of the paper's network gives its rate of training, and a model to score with.
	const warmUp = 4
	var first time.Time
	var stepTimes []float64
	paper, err := b.train(train, photoz.Options{
		Arch: photoz.Paper, Fraction: 0.002, Validation: validation[:32],
		Progress: func(_ string, done, _ int, _ string) {
			if done > warmUp {
				stepTimes = append(stepTimes, time.Since(first).Seconds())
			}
			first = time.Now()
		},
	})
	if err != nil {
		return err
	}
	defer paper.Close()
	fmt.Printf("%d cores; simulated cutouts with a planted link\n", runtime.GOMAXPROCS(0))
	header("Work", "Nightshift", "Peer", "Ratio")
	if err := c.scoring(b, paper, test); err != nil {
		return err
	}
	return c.training(b, train, test, validation, 32/median(stepTimes))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// scoreRate returns the cutouts a second of one caller a core. Unlike the
// peer's, this time includes normalization, flags, quantiles and XGBoost.
func scoreRate(m *photoz.Model, s photoz.Sample) (float64, error) {
	const tile = 400
	var group errgroup.Group
	counts, start := make([]float64, runtime.GOMAXPROCS(0)), time.Now()
	for worker := range counts {
		group.Go(func() (err error) {
			for ; err == nil && time.Since(start) < time.Second; counts[worker] += tile {
				_, err = m.PredictStored(s.Sources[:tile], s.Stamp)
			}
			return err
		})
	}
	err, total := group.Wait(), 0.0
	for _, n := range counts {
		total += n
	}
	return total / time.Since(start).Seconds(), err
}

func (c *speedCmd) scoring(b *bench, paper *photoz.Model, test photoz.Sample) error {
	starter, err := b.starter()
	if err != nil {
		return err
	}
	defer starter.Close()
	var rates [2][]float64
	var peer []float64
	for range c.Turns {
		for i, m := range []*photoz.Model{starter, paper} {
			rate, err := scoreRate(m, test)
			if err != nil {
				return err
			}
			rates[i] = append(rates[i], rate)
		}
		var rate float64
		if err := c.peer(&rate, "score", filepath.Join(b.Data, "..", "peer")); err != nil {
			return err
		}
		peer = append(peer, rate)
	}
	spread := func(x []float64) string {
		return fmt.Sprintf("%.0f (%.0f-%.0f)", median(x), slices.Min(x), slices.Max(x))
	}
	for i, name := range []string{"the default", "the paper's network"} {
		row("Cutouts scored a second: %s, against the paper's on ONNX Runtime | %s | %s | %.2f", name, spread(rates[i]), spread(peer), median(rates[i])/median(peer))
	}
	return nil
}

// writeInputs writes a sample for the peer: for each galaxy the redshift, the
// paper's scalars and its normalized image, as float32.
func (b *bench) writeInputs(path string, s photoz.Sample) error {
	var records []float32
	pixels := make([]float32, cutout.Plane*len(b.profile.Bands))
	for i := range s.Sources {
		if err := s.Stamp(i, pixels); err != nil {
			return err
		}
		cutout.Normalize(pixels, pixels, b.profile, s.Sources[i].EBV, cutout.Paper)
		records = append(photoz.PaperScalars(append(records, float32(s.Redshifts[i])), &s.Sources[i]), pixels...)
	}
	data, err := binary.Append(nil, binary.LittleEndian, records)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func (c *speedCmd) training(b *bench, train, test photoz.Sample, validation []int, paperRate float64) error {
	dir, err := os.MkdirTemp("", "bench-photoz-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fitted := where(train, func(row int) bool { return !slices.Contains(validation, row) })
	for name, s := range map[string]photoz.Sample{"train": fitted, "validation": train.Subset(validation), "test": test} {
		if err := b.writeInputs(filepath.Join(dir, name), s); err != nil {
			return err
		}
	}
	var torch struct{ NMAD, Seconds, Rate float64 }
	if err := c.peer(&torch, "train", dir, strconv.Itoa(c.Epochs)); err != nil {
		return err
	}
	row("Cutouts trained on a second: the paper's network, against PyTorch | %.0f | %.0f | %.2f", paperRate, torch.Rate, paperRate/torch.Rate)
	for fraction := 0.125; fraction <= 2; fraction *= 2 {
		start := time.Now()
		estimates, err := b.estimate(train, test, photoz.Options{Seed: 1, Fraction: fraction, Validation: validation})
		if err != nil {
			return err
		}
		if seconds, nmad := time.Since(start).Seconds(), photoz.Score(estimates, test.Redshifts).Network.NMAD; nmad <= torch.NMAD {
			row("Seconds to the NMAD of PyTorch's best of %d epochs (%.4f): the default at %v of its schedule (%.4f) | %.1f | %.1f | %.1f",
				c.Epochs, torch.NMAD, fraction, nmad, seconds, torch.Seconds, torch.Seconds/seconds)
			return nil
		}
	}
	return fmt.Errorf("the default did not reach PyTorch's NMAD of %.4f", torch.NMAD)
}
