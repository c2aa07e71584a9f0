package lensing

import (
	"context"
	"math"
	"sync"

	"nightshift/baseline/posterior"
	"nightshift/preprocess/parallel"
	"nightshift/preprocess/patch"
)

// Score estimates a map's cosmology by both methods. A map that a method
// cannot use is no error: its Estimate has flags and no numbers.
func (m *Model) Score(ctx context.Context, km *Map) (*Result, error) {
	return m.score(ctx, km, nil)
}

// score leaves out the patches' own estimates if it is given a cache of tables.
func (m *Model) score(ctx context.Context, km *Map, cache *sync.Map) (*Result, error) {
	v := km.view()
	v.bands = min(v.bands, m.Bands)
	result := &Result{Model: m.name, Estimates: m.admit(km.Setup.Sources, v)}
	if result.Estimates[Spectrum].refused() {
		return result, nil
	}
	source := km.source()
	places := source.Places()
	readings, footprints, err := m.readAll(ctx, source, places, v, !result.Estimates[Network].refused())
	if err != nil {
		return nil, err
	}
	used := 0
	for i, footprint := range footprints {
		if footprint != nil {
			places[used], readings[used], footprints[used] = places[i], readings[i], footprint
			used++
		}
	}
	if used == 0 {
		for i := range result.Estimates {
			result.Estimates[i].Flags |= TooSmall
		}
		return result, nil
	}
	seen := observation{reading: meanReading(readings[:used]), view: v}
	seen.area, seen.patches = patch.Overlap(places[:used], footprints[:used])
	if err := m.estimate(&result.Estimates, seen, cache); err != nil || cache != nil {
		return result, err
	}
	result.Patches = make([]PatchResult, used)
	for i := range result.Patches {
		result.Patches[i] = PatchResult{Index: places[i].Index, RA: places[i].RA, Dec: places[i].Dec, AreaDeg2: footprints[i].Area()}
	}
	return result, m.estimatePatches(ctx, result, seen, readings)
}

// refusals are the flags that leave a method with no estimate.
const refusals = NoiseUnstated | OtherSources | OtherNoise | TooCoarse | TooSmall

func (e *Estimate) refused() bool { return e.Flags&refusals != 0 }

// admit returns estimates that hold only the flags that follow from a set-up.
func (m *Model) admit(sources *Sources, v view) (estimates [len(Methods)]Estimate) {
	when := func(condition bool, flag Flags) Flags {
		if condition {
			return flag
		}
		return 0
	}
	both := when(sources == nil, SourcesUnstated) | when(sources != nil && !m.Sources.Same(sources), OtherSources) |
		when(math.IsNaN(v.noise), NoiseUnstated) | when(v.bands < minBands, TooCoarse)
	otherNoise := v.noise > 1.001*m.Noise
	if m.Arch == Paper {
		otherNoise = math.Abs(v.noise-m.Noise) > 0.002*m.Noise || v.noise > 0 && m.sharpness(v) > 0.05
		both |= when(otherNoise, OtherNoise)
	}
	estimates[Network].Flags = both | when(otherNoise, OtherNoise) | when(v.bands < m.Bands, TooCoarse) | when(m.Maps == LognormalMaps, Lognormal)
	estimates[Spectrum].Flags = both | when(v.bands < m.Bands && v.bands >= minBands, FewerScales)
	for _, method := range Methods {
		estimates[method].Method, estimates[method].Summary = method, posterior.Unknown()
	}
	return estimates
}

// readAll measures every place. One that is not used has no footprint.
func (m *Model) readAll(ctx context.Context, source patch.Source, places []patch.Place, v view, withNetwork bool) ([]reading, []*patch.Footprint, error) {
	readings, footprints := make([]reading, len(places)), make([]*patch.Footprint, len(places))
	l, unsmooth, least := m.lens(v), gaussian(-v.smoothing*v.smoothing, v.bands), minShare
	if v.smoothing > 0 {
		least = 0.995 // how the smoothing met a hole is not known, so it cannot be undone there
	}
	const chunk = 16
	err := parallel.For(ctx, (len(places)+chunk-1)/chunk, func(c int) error {
		w := workers.Get().(*worker)
		defer workers.Put(w)
		first, count := c*chunk, min(chunk, len(places)-c*chunk)
		read := func(i int, input []float32) {
			if !source.Cut(&places[i], w.patch) {
				return
			}
			if a := w.aperture(v.bands); a.Share() >= least {
				w.Forward(w.signal, w.patch)
				w.seen.Filter(w.signal, unsmooth)
				readings[i], footprints[i] = m.read(w, a, l, input), new(a.Footprint)
			}
		}
		if !withNetwork {
			for i := range count {
				read(first+i, nil)
			}
			return nil
		}
		return m.summarize(readings[first:first+count], func(i int, input []float32) { read(first+i, input) })
	})
	return readings, footprints, err
}

// summarize sets the Output of each reading, given a function that writes its input.
func (m *Model) summarize(readings []reading, fill func(i int, input []float32)) error {
	return m.runner.Run(len(readings), func(i int, inputs [][]float32) error {
		clear(inputs[0])
		fill(i, inputs[0])
		m.Scaler.apply(inputs[0])
		return nil
	}, func(i int, out []float32) {
		for k := range readings[i].Output {
			readings[i].Output[k] = float64(out[k])
		}
	})
}

// estimatePatches gives each patch its own posterior, on a coarse grid and for the map's mean mask.
func (m *Model) estimatePatches(ctx context.Context, result *Result, seen observation, readings []reading) error {
	seen.patches = 1
	for _, method := range Methods {
		var table *posterior.Table
		if result.Estimates[method].Posterior != nil {
			table = posterior.NewTable(m.likelihood(method, seen), m.Range, 32)
		}
		err := parallel.For(ctx, len(result.Patches), func(i int) error {
			result.Patches[i].Estimates[method] = posterior.Unknown()
			if table == nil {
				return nil
			}
			r := readings[i]
			r.Noise = seen.Noise
			g, err := table.Posterior(m.data(method, r), r.Share)
			if err == nil {
				result.Patches[i].Estimates[method] = g.Summary()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
