package lensing

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"nightshift/baseline/posterior"
	"nightshift/baseline/powerspectrum"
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
				departures := t.fitted.Spectrum.Data(mean.Signal, mean.Noise)
				floats.Sub(departures, t.fitted.Spectrum.Model(mean.Noise, mean.Mask.conditions(), r.Patches, powerspectrum.Doubts{})(m.sky.At).Mean)
				for b := range departures {
					departures[b] /= powerspectrum.Deviation(b)
				}
				samples = append(samples, m.sample(&r, summaryConditions(t.noiseLevel(s.Noise), mean.Mask, s.Sharpness, s.Jitter, departures), mean.Output[:]))
			}
		}
	}
	t.fitted.Emulator, err = posterior.Emulate(samples, t.Range, 5, false)
	return weights, err
}

// model returns a Model that can run the network, and has no likelihoods yet.
func (t *trainer) model(weights []byte) (*Model, error) {
	runner, err := network.NewRunner(t.be, t.net(), weights)
	return &Model{instrument: t.instrument, fitted: t.fitted, runner: runner}, err
}

// example is a shot, with what is known of it besides its patches' features, and its target.
type example struct {
	inputs [][]float32
	known  []float32
	target [2]float32
}

// example's target is ln Ωm and the log of the power near the middle of the
// bands. In those the spectrum's long, curved posterior is nearly an ellipse.
func (t *trainer) example(s shot, at posterior.Point) example {
	e := example{inputs: s.Inputs, known: []float32{float32(t.noiseLevel(s.Noise))}}
	for _, signal := range meanReading(s.Readings).Signal {
		// This is a log where the signal is strong, and linear where noise can make it negative.
		e.known = append(e.known, float32(math.Asinh(signal/(s.Noise+noiseScale/20))))
	}
	power := func(p posterior.Point) float64 {
		return t.fitted.Spectrum.Signal.MeanAt(p, maskMeasures{}.conditions())[t.Bands/2]
	}
	x, _ := Prior.Scale(at)
	e.target = [2]float32{float32(x), float32(math.Log(power(at) / power(posterior.Fiducial)))}
	return e
}

// fitDense trains the dense layers. A tenth of the training skies choose the checkpoint.
func (t *trainer) fitDense(ctx context.Context, all []measured, place checkpoint) ([]byte, error) {
	job := network.Job{Net: network.SummaryTrainer(features, realizationPatches, 1+t.Bands), Seed: t.Seed}
	var examples []example
	var inputs, known [][]float32
	for _, m := range all {
		rows := &job.Train
		if m.sky.calibrates() {
			continue
		} else if m.sky.draw("validation")%10 == 0 {
			rows = &job.Validation
		}
		for _, r := range m.Realizations {
			for _, s := range r.Shots {
				e := t.example(s, m.sky.At)
				*rows, examples = append(*rows, len(examples)), append(examples, e)
				inputs, known = append(inputs, e.inputs...), append(known, e.known)
			}
		}
	}
	if len(job.Train) == 0 {
		return nil, errors.New("the training skies hold no usable patch: give more maps")
	}
	t.Steps = max(1, int(t.Fraction*float64(max(epochs*len(job.Train)/defaultBatch, 1000))))
	job.Schedule = network.Schedule{Steps: t.Steps, Batch: defaultBatch, Rate: 4e-3, Decay: 0.1, Cosine: true}
	if c := t.options.Champion; c != nil && c.Arch == Default && c.Bands == t.Bands && c.Noise == t.Noise && c.Sources.Same(t.Sources) {
		t.fitted.Scaler, t.fitted.KnownScaler = c.Scaler, c.KnownScaler
		job.Start.Variables, t.StartedFrom, t.skies = c.bundle.Parts[weightsPart], c.name, append(t.skies, c.Skies()...)
		job.Schedule.Rate /= 3
	} else {
		t.fitted.Scaler, t.fitted.KnownScaler = fitScaler(inputs), fitScaler(known)
	}
	for _, input := range inputs {
		t.fitted.Scaler.apply(input)
	}
	for _, input := range known {
		t.fitted.KnownScaler.apply(input)
	}
	job.Fill = func(row int, _ *rand.Rand, dst [][]float32) (float32, error) {
		e := &examples[row]
		for i := range realizationPatches { // a realization of fewer patches repeats them
			copy(dst[0][i*features:], e.inputs[i%len(e.inputs)])
		}
		copy(dst[1], e.known)
		copy(dst[2], e.target[:])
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
