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
	"sync/atomic"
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

// cost is the seconds that some work took. Other programs distort the
// processor's time less than the clock's.
type cost struct{ Wall, CPU float64 }

// stopwatch returns a function that gives the cost so far, for each of so many units of work.
func stopwatch() func(units float64) cost {
	wall, cpu := time.Now(), cpuSeconds()
	return func(units float64) cost {
		return cost{time.Since(wall).Seconds() / units, (cpuSeconds() - cpu) / units}
	}
}

// printCosts prints a row of medians and ranges, in the given number of units a second.
func printCosts(work string, unit float64, ours, theirs []cost) {
	var cells []any
	for _, of := range []func(cost) float64{func(c cost) float64 { return c.Wall }, func(c cost) float64 { return c.CPU }} {
		var medians []float64
		for _, costs := range [][]cost{ours, theirs} {
			var x []float64
			for _, c := range costs {
				x = append(x, unit*of(c))
			}
			slices.Sort(x)
			medians = append(medians, x[len(x)/2])
			cell := fmt.Sprintf("%.1f", x[len(x)/2])
			if len(x) > 1 {
				cell = fmt.Sprintf("%.1f (%.1f-%.1f)", x[len(x)/2], x[0], x[len(x)-1])
			}
			cells = append(cells, cell)
		}
		cells = append(cells, medians[1]/medians[0])
	}
	row("%s | %s | %s | %.2f | %s | %s | %.2f", append([]any{work}, cells...)...)
}

func (c *speedCmd) peer(b *bench, result any, args ...string) error {
	cmd := exec.Command(c.Python, append([]string{c.Peer, b.Device}, args...)...)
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

	// A short run of the paper's network gives its cost of training, and a model to score with.
	const warmUp, batch = 4, 32
	fraction := map[string]float64{"cpu": 0.002, "cuda": 0.02}[b.Device]
	var step func(float64) cost
	var steps []cost
	paper, err := b.train(train, photoz.Options{
		Arch: photoz.Paper, Fraction: fraction, Validation: validation[:batch],
		Progress: func(_ string, done, _ int, _ string) {
			if done > warmUp {
				steps = append(steps, step(batch))
			}
			step = stopwatch()
		},
	})
	if err != nil {
		return err
	}
	defer paper.Close()
	fmt.Printf("%d cores; simulated cutouts with a planted link\n", runtime.GOMAXPROCS(0))
	header("Work", "Nightshift", "Peer", "Ratio", "Nightshift, CPU time", "Peer", "Ratio")
	if err := c.scoring(b, paper, test); err != nil {
		return err
	}
	return c.training(b, train, test, validation, steps)
}

// scoreCost returns the cost of a cutout, with one caller a core. Unlike the
// peer's, it includes normalization, flags, quantiles and XGBoost.
func scoreCost(m *photoz.Model, s photoz.Sample) (cost, error) {
	const tile = 400
	if _, err := m.PredictStored(s.Sources[:tile], s.Stamp); err != nil { // to compile the networks
		return cost{}, err
	}
	var group errgroup.Group
	var scored atomic.Int64
	start, stop := time.Now(), stopwatch()
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() (err error) {
			for ; err == nil && time.Since(start) < 1500*time.Millisecond; scored.Add(tile) {
				_, err = m.PredictStored(s.Sources[:tile], s.Stamp)
			}
			return err
		})
	}
	err := group.Wait()
	return stop(float64(scored.Load())), err
}

func (c *speedCmd) scoring(b *bench, paper *photoz.Model, test photoz.Sample) error {
	starter, err := b.starter()
	if err != nil {
		return err
	}
	defer starter.Close()
	var ours [2][]cost
	theirs := make([]cost, c.Turns)
	for turn := range c.Turns {
		for i, m := range []*photoz.Model{starter, paper} {
			each, err := scoreCost(m, test)
			if err != nil {
				return err
			}
			ours[i] = append(ours[i], each)
		}
		if err := c.peer(b, &theirs[turn], "score", filepath.Join(b.Data, "..", "peer")); err != nil {
			return err
		}
	}
	peer := map[string]string{"cpu": "ONNX Runtime", "cuda": "PyTorch"}[b.Device]
	for i, name := range []string{"the default", "the paper's network"} {
		printCosts("Scoring, µs a cutout: "+name+", against the paper's on "+peer, 1e6, ours[i], theirs)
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

func (c *speedCmd) training(b *bench, train, test photoz.Sample, validation []int, paperSteps []cost) error {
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
	var torch struct {
		NMAD float64
		// Best is the cost of reaching the best checkpoint, and Steps that of a cutout in each epoch.
		Best  cost
		Steps []cost
	}
	if err := c.peer(b, &torch, "train", dir, strconv.Itoa(c.Epochs)); err != nil {
		return err
	}
	printCosts("Training, µs a cutout: the paper's network, against PyTorch", 1e6, paperSteps, torch.Steps)
	for fraction := 0.125; fraction <= 2; fraction *= 2 {
		stop := stopwatch()
		estimates, err := b.estimate(train, test, photoz.Options{Seed: 1, Fraction: fraction, Validation: validation})
		if err != nil {
			return err
		}
		if ours, nmad := stop(1), photoz.Score(estimates, test.Redshifts).Network.NMAD; nmad <= torch.NMAD {
			printCosts(fmt.Sprintf("Seconds to the NMAD of PyTorch's best of %d epochs (%.4f): the default at %v of its schedule (%.4f)",
				c.Epochs, torch.NMAD, fraction, nmad), 1, []cost{ours}, []cost{torch.Best})
			return nil
		}
	}
	return fmt.Errorf("the default did not reach PyTorch's NMAD of %.4f", torch.NMAD)
}
