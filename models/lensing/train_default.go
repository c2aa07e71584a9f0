package lensing

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"nightshift/baseline/posterior"
	"nightshift/models/network"
	"nightshift/preprocess/parallel"
)

// The default's schedule.
const (
	exposuresEach = 3
	epochs        = 24
	defaultBatch  = 128
)

// drawExposures spreads a realization's exposures over the noise levels. Some
// sit at the ends, and half at the coarsest pixels, where real maps are.
func (t *trainer) drawExposures(sky *openSky, rng *rand.Rand) (exposures []exposure) {
	for i := range exposuresEach {
		level := min(max((float64(i)+rng.Float64())/exposuresEach*1.16-0.1, 0), 1)
		v := view{noise: noiseScale * math.Expm1(level*math.Log1p(t.Noise/noiseScale)), blur: t.blur * min(1, 2*rng.Float64())}
		exposures = append(exposures, t.expose(sky.view, v, jitter{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()}))
	}
	return exposures
}

func (t *trainer) fitDefault(ctx context.Context) ([]byte, error) {
	place := t.root.then(t.Noise, t.Bands)
	all, err := t.measure(ctx, place, t.drawExposures, nil)
	if err != nil {
		return nil, err
	}
	if err := t.fitSpectrum(all); err != nil {
		return nil, err
	}
	weights, err := t.fitDense(ctx, all, place)
	if err != nil {
		return nil, err
	}
	m, err := t.model(weights)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	all = slices.DeleteFunc(all, func(m measured) bool { return !m.sky.calibrates() })
	err = parallel.For(ctx, len(all), func(i int) (err error) {
		for j := range all[i].Realizations {
			err = errors.Join(err, m.summarizeShots(&all[i].Realizations[j]))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var samples []posterior.Sample
	for _, m := range all {
		for _, r := range m.Realizations {
			for _, s := range r.Shots {
				mean := meanReading(s.Readings)
				samples = append(samples, m.sample(&r, networkConditions(t.noiseLevel(s.Noise), mean.Mask, s.Sharpness, s.Jitter), mean.Output[:]))
			}
		}
	}
	t.fitted.Emulator, err = posterior.Emulate(samples, t.Range, 5, false)
	return weights, err
}

// model returns a Model that can run the network, and has no likelihoods yet.
func (t *trainer) model(weights []byte) (*Model, error) {
	runner, err := network.NewRunner(t.be, t.net(1), weights)
	return &Model{instrument: t.instrument, fitted: t.fitted, runner: runner}, err
}

// example is a shot with its cosmology.
type example struct {
	inputs [][]float32
	at     posterior.Point
}

// fitDense trains the dense layers. A tenth of the training skies choose the checkpoint.
func (t *trainer) fitDense(ctx context.Context, all []measured, place checkpoint) ([]byte, error) {
	job := network.Job{Net: t.net(realizationPatches), Seed: t.Seed}
	var examples []example
	var inputs [][]float32
	for _, m := range all {
		rows := &job.Train
		if m.sky.calibrates() {
			continue
		} else if m.sky.draw("validation")%10 == 0 {
			rows = &job.Validation
		}
		for _, r := range m.Realizations {
			for _, s := range r.Shots {
				*rows, examples, inputs = append(*rows, len(examples)), append(examples, example{s.Inputs, m.sky.At}), append(inputs, s.Inputs...)
			}
		}
	}
	if len(job.Train) == 0 {
		return nil, errors.New("the training skies hold no usable patch: give more maps")
	}
	t.Steps = max(1, int(t.Fraction*float64(max(epochs*len(job.Train)/defaultBatch, 1000))))
	job.Schedule = network.Schedule{Steps: t.Steps, Batch: defaultBatch, Rate: 4e-3, Decay: 0.1, Cosine: true}
	if c := t.options.Champion; c != nil && c.Arch == Default && c.Bands == t.Bands && c.Noise == t.Noise && c.Sources.Same(t.Sources) {
		t.fitted.Scaler, job.Start.Variables, t.StartedFrom, t.skies = c.Scaler, c.bundle.Parts[weightsPart], c.name, append(t.skies, c.Skies()...)
		job.Schedule.Rate /= 3
	} else {
		t.fitted.Scaler = fitScaler(inputs)
	}
	for _, input := range inputs {
		t.fitted.Scaler.apply(input)
	}
	job.Fill = func(row int, _ *rand.Rand, dst [][]float32) (float32, error) {
		e, n := examples[row], t.features()
		for i := range realizationPatches { // a realization of fewer patches repeats them
			copy(dst[0][i*n:], e.inputs[i%len(e.inputs)])
		}
		x, y := Prior.Scale(e.at)
		dst[1][0], dst[1][1] = float32(x), float32(y)
		return 1, nil
	}
	job.Report = func(step int, note string) { t.options.Progress.Report("training", step, t.Steps, note) }
	place = place.then(job.Schedule, t.StartedFrom)
	job.Save = func(state network.State) error { return place.save(state) }
	if _, err := place.load(&job.Start); err != nil {
		return nil, err
	}
	return network.Fit(ctx, t.be, job)
}
