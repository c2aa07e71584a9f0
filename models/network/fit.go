package network

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/train/optimizer"
	"golang.org/x/sync/errgroup"

	"nightshift/models/backend"
)

// ErrDiverged is returned when the loss stops being a finite number.
var ErrDiverged = errors.New("training diverged: the loss is not finite")

// Schedule says how a net is trained, with Adam.
type Schedule struct {
	Steps, Batch int
	// Rate is the largest learning rate and Decay the decoupled weight decay.
	Rate, Decay float64
	// Cosine warms the rate up over 3% of the steps and lowers it to zero along
	// a cosine. Otherwise the rate is constant.
	Cosine bool
}

func (s Schedule) rate(step int) float32 {
	if !s.Cosine {
		return float32(s.Rate)
	}
	t := (float64(step) + 0.5) / float64(s.Steps)
	return float32(s.Rate * min(1, t/0.03) * (1 + math.Cos(math.Pi*t)) / 2)
}

// State is all that a run needs to go on from a step.
type State struct {
	Step int
	// Variables holds the weights and, after the first step, the optimizer's moments.
	Variables []byte
	// Best holds the weights with the lowest validation loss so far, BestLoss.
	Best     []byte
	BestLoss float64
}

// Job is one training run.
type Job struct {
	Net      Net
	Schedule Schedule
	Seed     uint64
	// Train and Validation list the rows of each set. With no Validation the last weights count as the best.
	Train, Validation []int
	// Fill writes a row's inputs and then its target to dst, and returns its
	// weight in the loss. rng is for augmentation, and nil for a validation row.
	// It is called concurrently.
	Fill func(row int, rng *rand.Rand, dst [][]float32) (weight float32, err error)
	// Start is where the run starts: a saved state, other weights as Variables
	// alone, or nothing for random weights.
	Start State
	// Save is called every half minute, at the end, and when ctx ends.
	Save func(State) error
	// Report is called after each step.
	Report func(step int, note string)
	// Prepare, if set, is called before each step, and Observe after it with its rows and their outputs.
	Prepare func(step int) error
	Observe func(rows []int, outputs []float32)
}

// fitter is a job in progress.
type fitter struct {
	Job
	state          State
	store          *model.Store
	step, validate *model.Exec
	batch          *batch
}

// Fit trains the net and returns the weights that had the lowest validation
// loss, which is measured once an epoch and at least 8 times. A run that is
// resumed gives the same weights as one that was never interrupted.
func Fit(ctx context.Context, be compute.Backend, job Job) ([]byte, error) {
	f := &fitter{Job: job, state: job.Start, store: model.NewStore()}
	f.batch = newBatch(job.Schedule.Batch, slices.Concat(job.Net.inputs, [][]int{{job.Net.targets}, {}}))
	if err := f.compile(be); err != nil {
		return nil, err
	}
	defer f.store.Finalize()
	defer f.step.Finalize()
	defer f.validate.Finalize()

	// Given weights are the ones to beat.
	if f.state.Step == 0 && len(f.state.Variables) > 0 {
		if _, err := f.keepBest(); err != nil {
			return nil, err
		}
	}
	steps, perEpoch := job.Schedule.Steps, (len(job.Train)+job.Schedule.Batch-1)/job.Schedule.Batch
	every := max(1, min(perEpoch, steps/8))
	var order []int
	note, saved := "", time.Now()
	for f.state.Step < steps && ctx.Err() == nil {
		epoch, at := f.state.Step/perEpoch, f.state.Step%perEpoch*job.Schedule.Batch
		if order == nil || at == 0 {
			order = slices.Clone(job.Train)
			rand.New(rand.NewPCG(job.Seed, uint64(epoch))).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			for len(order) < perEpoch*job.Schedule.Batch {
				order = append(order, order[len(order)-len(job.Train)])
			}
		}
		if job.Prepare != nil {
			if err := job.Prepare(f.state.Step); err != nil {
				return nil, errors.Join(err, f.save())
			}
		}
		if _, err := f.run(f.step, order[at:at+job.Schedule.Batch], true); err != nil {
			return nil, err
		}
		f.state.Step++
		if f.state.Step%every == 0 || f.state.Step == steps {
			loss, err := f.keepBest()
			if err != nil {
				return nil, err
			}
			if len(job.Validation) > 0 {
				note = fmt.Sprintf("epoch %d, validation loss %.4f", epoch+1, loss)
			}
		}
		job.Report(f.state.Step, note)
		if time.Since(saved) > 30*time.Second {
			if err := f.save(); err != nil {
				return nil, err
			}
			saved = time.Now()
		}
	}
	if err := errors.Join(f.save(), ctx.Err()); err != nil {
		return nil, err
	}
	return f.state.Best, nil
}

func (f *fitter) compile(be compute.Backend) (err error) {
	if len(f.state.Variables) > 0 {
		if f.store, err = backend.Decode(f.state.Variables); err != nil {
			return err
		}
	}
	// The arguments are the inputs, the targets, the weights and the rate.
	n := len(f.Net.inputs)
	loss := func(args []*graph.Node) (value, outputs *graph.Node) {
		outputs = f.Net.forward(&graphLayers{store: f.store, rng: rand.New(rand.NewPCG(f.Seed, math.MaxUint64))}, args[:n])
		return graph.ReduceAllMean(graph.Mul(f.Net.loss(outputs, args[n]), args[n+1])), outputs
	}
	adam := optimizer.Adam().WeightDecay(f.Schedule.Decay).Done()
	f.step, err = model.NewExec(be, f.store, func(scope *model.Scope, args []*graph.Node) *graph.Node {
		value, outputs := loss(args)
		optimizer.LearningRateVar(scope, dtypes.Float32, 0).SetNodeValue(args[n+2])
		adam.UpdateGraph(scope, value.Graph(), value)
		if f.Observe == nil {
			return value
		}
		return graph.Concatenate([]*graph.Node{graph.Reshape(value, 1), graph.Reshape(outputs, -1)}, 0)
	})
	if err != nil {
		return err
	}
	f.validate, err = model.NewExec(be, f.store, func(_ *model.Scope, args []*graph.Node) *graph.Node {
		value, _ := loss(args)
		return value
	})
	return err
}

// run fills the batch with rows and returns their summed loss. Places that are
// left over get no weight.
func (f *fitter) run(exec *model.Exec, rows []int, training bool) (float64, error) {
	weights := f.batch.values[len(f.batch.values)-1]
	clear(weights)
	var group errgroup.Group
	workers := runtime.GOMAXPROCS(0)
	for worker := range workers {
		group.Go(func() (err error) {
			var source rand.PCG
			var rng *rand.Rand
			if training {
				rng = rand.New(&source)
			}
			var dst [][]float32
			for i := worker * len(rows) / workers; i < (worker+1)*len(rows)/workers && err == nil; i++ {
				source.Seed(f.Seed+uint64(f.state.Step)*0x9e3779b97f4a7c15, uint64(i+1)*0xbf58476d1ce4e5b9)
				dst = f.batch.example(dst[:0], i)
				weights[i], err = f.Fill(rows[i], rng, dst[:len(dst)-1])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	var rate []any
	if training {
		rate = []any{f.Schedule.rate(f.state.Step)}
	}
	out, err := f.batch.call(exec, rate...)
	if err != nil {
		return 0, err
	}
	loss := float64(out[0]) * float64(f.batch.examples)
	if math.IsNaN(loss) || math.IsInf(loss, 0) {
		return 0, fmt.Errorf("%w at step %d", ErrDiverged, f.state.Step)
	}
	if training && f.Observe != nil {
		f.Observe(rows, out[1:])
	}
	return loss, nil
}

// keepBest returns the validation loss, and keeps the weights if it is the lowest yet.
func (f *fitter) keepBest() (loss float64, err error) {
	for rows := range slices.Chunk(f.Validation, f.batch.examples) {
		sum, err := f.run(f.validate, rows, false)
		if err != nil {
			return 0, err
		}
		loss += sum / float64(len(f.Validation))
	}
	if f.state.Best == nil || loss < f.state.BestLoss || len(f.Validation) == 0 {
		f.state.BestLoss = loss
		f.state.Best, err = backend.EncodeWeights(f.store)
	}
	return loss, err
}

func (f *fitter) save() (err error) {
	if f.state.Variables, err = backend.EncodeState(f.store); err != nil {
		return err
	}
	return f.Save(f.state)
}
