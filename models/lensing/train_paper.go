package lensing

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"nightshift/baseline/posterior"
	"nightshift/models/network"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/parallel"
	"nightshift/preprocess/patch"
)

const (
	paperBatch = 32
	// Patches are held in a pool, which is drawn afresh after so many steps.
	poolSteps   = 128
	poolPatches = 1024
)

// pooled is a training patch with no noise.
type pooled struct {
	patch *patch.Patch
	at    posterior.Point
	blur  float64
}

// fillPool cuts patches from training skies, at most 32 from each.
func (t *trainer) fillPool(ctx context.Context, rng *rand.Rand, size int) (pool []pooled, err error) {
	order := slices.DeleteFunc(rng.Perm(len(t.set.Skies)), func(n int) bool { return t.set.Skies[n].calibrates() })
	for skies := range slices.Chunk(order, 8) {
		parts, seed := make([][]pooled, len(skies)), rng.Uint64()
		err := parallel.For(ctx, len(skies), func(i int) error {
			sky, err := t.load(ctx, skies[i])
			if err != nil {
				return err
			}
			w, rng, places := workers.Get().(*worker), sky.rng(seed, i), slices.Concat(sky.groups...)
			defer workers.Put(w)
			for _, n := range rng.Perm(len(places)) {
				if len(parts[i]) == 32 || !sky.source.Cut(&places[n], w.patch) {
					continue
				}
				if t.masks != nil {
					t.masks(rng)(w.patch, w.spare)
				}
				if w.Window(w.patch).Share() >= minShare {
					parts[i] = append(parts[i], pooled{w.patch.Clone(), sky.At, sky.view.blur})
				}
			}
			return nil
		})
		if pool = append(pool, slices.Concat(parts...)...); err != nil || len(pool) >= size {
			return pool, err
		}
	}
	if len(pool) == 0 {
		return nil, errors.New("the training skies hold no usable patch: give more maps")
	}
	return pool, nil
}

// lesson is all that the curriculum needs to go on from a step.
type lesson struct {
	network.State
	Past map[posterior.Point]pastErrors
}

// teach runs one stage, from the end of the one before or from its own checkpoint.
func (t *trainer) teach(ctx context.Context, s stage, number int, place checkpoint, before lesson, report func(step int)) (lesson, error) {
	now := lesson{Variables: before.Variables, Past: map[posterior.Point]pastErrors{}}
	if _, err := place.load(&now); err != nil || now.Step == s.steps {
		return now, err
	}
	var pool []pooled
	var beam *patch.Radial
	var noise, smoothing float64
	round, seed := -1, t.Seed<<8+uint64(number)
	job := network.Job{
		Net: t.net(), Seed: seed, Start: now.State, Schedule: network.Schedule{Steps: s.steps, Batch: paperBatch, Rate: s.rate},
		Report: func(step int, _ string) { report(step) },
		Save: func(state network.State) error {
			now.State = state
			return place.save(now)
		},
		Prepare: func(step int) (err error) {
			along := float64(step+1) / float64(s.steps)
			noise, smoothing = posterior.Interval(s.noise).At(along), posterior.Interval(s.smoothing).At(along)
			if beam = paperBeam(smoothing); round != step/poolSteps {
				round = step / poolSteps
				pool, err = t.fillPool(ctx, rand.New(rand.NewPCG(seed, uint64(round))), min(poolPatches, s.steps*paperBatch))
			}
			return err
		},
		Fill: func(row int, rng *rand.Rand, dst [][]float32) (float32, error) {
			p := pool[row%len(pool)]
			t.paperInput(dst[0], p, noise, beam, rng)
			gain, bias := 0.0, now.Past[p.at].bias()
			if s.penalty {
				gain = math.Sqrt(penaltyStrength)
			}
			for k, truth := range []float64{p.at.OmegaM, p.at.Sigma8} {
				dst[1][k], dst[1][2+k], dst[1][4] = float32(truth), float32(gain*(bias[k]-newestWeight*truth)), float32(gain*newestWeight)
			}
			return 1, nil
		},
	}
	for row := range poolPatches {
		job.Train = append(job.Train, row)
	}
	if s.penalty {
		job.Observe = func(rows []int, outputs []float32) {
			for i, row := range rows {
				at, out := pool[row%len(pool)].at, outputs[i*len(outputs)/len(rows):]
				now.Past[at] = now.Past[at].with([2]float64{float64(out[0]) - at.OmegaM, float64(out[1]) - at.Sigma8})
			}
		}
	}
	_, err := network.Fit(ctx, t.be, job)
	return now, err
}

// paperInput gives a patch fresh noise of the given deviation, smooths it and mirrors it at random.
func (t *trainer) paperInput(dst []float32, p pooled, noise float64, beam *patch.Radial, rng *rand.Rand) {
	w := workers.Get().(*worker)
	defer workers.Put(w)
	w.ForwardWithNoise(w.signal, w.noise, p.patch, rng)
	w.see(t.expose(view{blur: p.blur}, view{noise: noise * noise, blur: t.blur}, jitter{}))
	w.Image(dst, w.seen, beam)
	if rng.IntN(2) == 0 {
		slices.Reverse(dst)
	}
	if rng.IntN(2) == 0 {
		for row := range slices.Chunk(dst, patch.Side) {
			slices.Reverse(row)
		}
	}
}

func (t *trainer) fitPaper(ctx context.Context) ([]byte, error) {
	stages := curriculum(t.Noise, t.Smoothing*cosmology.Arcmin, t.Fraction)
	for _, s := range stages {
		t.Steps += s.steps
	}
	var last lesson
	place, done := t.root, 0
	for i, s := range stages {
		var err error
		place = place.then(s)
		note := fmt.Sprintf("stage %d of %d", i+1, len(stages))
		last, err = t.teach(ctx, s, i, place, last, func(step int) { t.options.Progress.Report("training", done+step, t.Steps, note) })
		if done += s.steps; err != nil {
			return nil, err
		}
	}
	m, err := t.model(last.Best)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	all, err := t.measure(ctx, place.then("likelihood"), func(sky *openSky, _ *rand.Rand) []exposure {
		if !sky.calibrates() {
			return nil
		}
		return []exposure{t.expose(sky.view, view{noise: t.Noise, blur: t.blur}, jitter{})}
	}, m.summarizeShots)
	if err != nil {
		return nil, err
	}
	return last.Best, t.fitPaperLikelihoods(all)
}

// fitPaperLikelihoods takes the spectrum's covariance from the cosmology that
// has the most realizations, and of equals from the nearest to the fiducial one.
func (t *trainer) fitPaperLikelihoods(all []measured) (err error) {
	var outputs []posterior.Sample
	spectra, best := map[posterior.Point][]posterior.Sample{}, all[0].sky.At
	rank := func(p posterior.Point) float64 {
		return float64(len(spectra[p])) - math.Hypot(p.OmegaM-posterior.Fiducial.OmegaM, p.Sigma8-posterior.Fiducial.Sigma8)/10
	}
	for _, m := range all {
		for _, r := range m.Realizations {
			for _, s := range r.Shots {
				mean := meanReading(s.Readings)
				outputs = append(outputs, m.sample(&r, posterior.Conditions{}, mean.Output[:2]))
				spectra[m.sky.At] = append(spectra[m.sky.At], m.sample(&r, posterior.Conditions{}, mean.Signal))
			}
		}
		if rank(m.sky.At) > rank(best) {
			best = m.sky.At
		}
	}
	if err := t.fitSpectrum(all); err != nil {
		return err
	}
	t.fitted.Radial, err = posterior.InterpolateRadial(outputs)
	return errors.Join(err, t.fitted.Spectrum.Fix(spectra[best]))
}
