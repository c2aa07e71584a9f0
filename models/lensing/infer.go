package lensing

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"nightshift/baseline/posterior"
	"nightshift/baseline/powerspectrum"
	"nightshift/preprocess/patch"
)

// observation is the mean reading of a map's patches.
type observation struct {
	reading
	view view
	// area is in deg², and patches the number of whole, independent ones that it amounts to.
	area, patches float64
}

// doubts returns the errors of theory, which no area averages away. The sizes
// for a stated pixel window bound what is measured between our spectra and
// CCL's, between flat and spherical maps, and in the noise that projection
// passes. A window that is only assumed may be absent, or come with aliasing.
func (v view) doubts() powerspectrum.Doubts {
	d := powerspectrum.Doubts{Amplitude: 0.005, Blur: 0.01, Alias: 0.01, Noise: 0.001}
	if window := v.blur * patch.MaxEll * patch.MaxEll; !v.blurStated {
		d.Blur, d.Alias = d.Blur+window/2, d.Alias+window*window/3
	}
	return d
}

// jitter is a draw of the errors that doubts describe, in units of jitterSizes.
// The default is trained through them, and its response to each is calibrated.
type jitter struct{ Blur, Alias, Noise float64 }

var jitterSizes = jitter{Blur: 0.05, Alias: 0.03, Noise: 0.005}

func (m maskMeasures) conditions() posterior.Conditions { return posterior.Conditions{Linear: m[:]} }

// summaryConditions are those of the default's summaries. The last are how far
// the band powers lie from their means, in units of a Gaussian patch's deviation.
func summaryConditions(level float64, mask maskMeasures, sharpness float64, j jitter, departures []float64) posterior.Conditions {
	return posterior.Conditions{Noise: level, Linear: slices.Concat(mask[:], []float64{sharpness, j.Blur, j.Alias, j.Noise}, departures)}
}

// likelihood returns the distribution of a method's data.
func (m *Model) likelihood(method Method, seen observation) posterior.Model {
	doubts := seen.view.doubts()
	spectrum := m.Spectrum.Model(seen.Noise, seen.Mask.conditions(), seen.patches, doubts)
	switch {
	case method == Spectrum:
		return spectrum
	case m.Arch == Paper:
		return func(p posterior.Point) posterior.Normal {
			d := m.Radial.At(p, seen.patches)
			p.Sigma8 *= 1 + doubts.Amplitude/2
			shift := m.Radial.At(p, 1).Mean
			floats.Sub(shift, d.Mean)
			d.AddNuisance(shift)
			return d
		}
	}
	// The default's likelihood is the spectrum's, times that of the summaries
	// given the spectrum. So it can only add to what the spectrum knows.
	c := summaryConditions(m.noiseLevel(seen.view.noise), seen.Mask, m.sharpness(seen.view), jitter{}, make([]float64, m.Bands))
	jitters := [...]float64{doubts.Blur / jitterSizes.Blur, doubts.Alias / jitterSizes.Alias, doubts.Noise / jitterSizes.Noise}
	return func(p posterior.Point) posterior.Normal {
		rest, slopes := m.Emulator.At(p, c, seen.patches), m.Emulator.Slopes(p, c)
		first := len(slopes) - m.Bands
		for j, size := range jitters {
			shift := slopes[first-len(jitters)+j]
			floats.Scale(size, shift)
			rest.AddNuisance(shift)
		}
		for b, slope := range slopes[first:] {
			floats.Scale(1/powerspectrum.Deviation(b), slope)
		}
		return spectrum(p).Extend(slopes[first:], rest)
	}
}

func (m *Model) data(method Method, r reading) []float64 {
	spectrum := m.Spectrum.Data(r.Signal, r.Noise)
	switch {
	case method == Spectrum:
		return spectrum
	case m.Arch == Paper:
		return r.Output[:2]
	}
	return slices.Concat(spectrum, r.Output[:])
}

// gridSide is the number of cells along each axis of a posterior.
const gridSide = 100

// table tabulates a likelihood. Those of unmasked maps are shared through a cache, if there is one.
func (m *Model) table(method Method, seen observation, cache *sync.Map) *posterior.Table {
	build := func() *posterior.Table { return posterior.NewTable(m.likelihood(method, seen), m.Range, gridSide) }
	if cache == nil || seen.Mask != (maskMeasures{}) {
		return build()
	}
	type key struct {
		Method
		view
		patches float32
	}
	once, _ := cache.LoadOrStore(key{method, seen.view, float32(seen.patches)}, sync.OnceValue(build))
	return once.(func() *posterior.Table)()
}

// gaussianOmegaM is the Ωm beyond which the network has seen too little structure
// to tell a map from a Gaussian field. At one S8, more matter means weaker
// contrasts, so a Gaussian field passes for the top of the prior, and with a wrong S8.
const gaussianOmegaM = 0.52

// estimate fills in the estimates that admit gave.
func (m *Model) estimate(estimates *[len(Methods)]Estimate, seen observation, cache *sync.Map) error {
	for _, method := range Methods {
		e, data := &estimates[method], m.data(method, seen.reading)
		if e.refused() {
			continue
		}
		e.AreaDeg2 = seen.area
		if sum := floats.Sum(data); math.IsNaN(sum - sum) {
			e.Flags |= NoFit // the pixels are so large that they overflow
			continue
		}
		table := m.table(method, seen, cache)
		grid, err := table.Solve(data)
		if err != nil {
			return err
		}
		e.Posterior, e.Summary = grid, grid.Summary()
		limit := distuv.ChiSquared{K: float64(max(len(data)-2, 2))}.Quantile(1 - 1e-5)
		if table.ChiSquare(data, grid.Peak()) > limit {
			e.Flags |= NoFit
		}
		if grid.NearEdge(m.Range, 0.04) > 0.32 {
			e.Flags |= AtEdge
		}
		if slices.ContainsFunc([]int{0, 1, 2, 3}, func(i int) bool { return seen.Mask[i] > m.MaskLimits[i]+0.005 && (i > 0 || method == Network) }) {
			e.Flags |= OtherMask
		}
	}
	network, spectrum := &estimates[Network], &estimates[Spectrum]
	if network.Posterior != nil {
		// The paper's two summaries fit almost anything, so the spectrum vouches for the map.
		network.Flags |= spectrum.Flags & NoFit
		if m.Maps == LognormalMaps && posterior.Tension(network.Summary, spectrum.Summary) > 2.5 {
			network.Flags |= Disagrees
		}
		if m.Maps == LognormalMaps && network.OmegaM > max(gaussianOmegaM, spectrum.OmegaM) {
			network.Flags |= TooGaussian
		}
	}
	return nil
}
