package lensing

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"nightshift/baseline/powerspectrum"
	"nightshift/models/network"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/patch"
)

// instrument takes patches to band powers and to a network's inputs. Scoring,
// training and evaluation all measure through it.
type instrument struct {
	*Info
	// blur is that of the coarsest pixels that resolve the bands. The network
	// sees every map through it, so a finer map differs only in having less noise.
	blur float64
	bank [scales]*patch.Radial // for the default
	beam *patch.Radial         // for the paper's network
}

func newInstrument(info *Info) *instrument {
	in := &instrument{Info: info, blur: cosmology.Blur(cosmology.HEALPixWindow(resolution / powerspectrum.Edges[info.Bands]))}
	if info.Arch == Paper {
		in.beam = paperBeam(info.Smoothing * cosmology.Arcmin)
	} else {
		in.bank = filterBank(info.Bands)
	}
	return in
}

// paperBeam smooths, and brings the pixels to about unit size.
func paperBeam(smoothing float64) *patch.Radial {
	beam := inBands(bandsResolved(smoothing), smoothing)
	for i := range beam {
		beam[i] *= 100
	}
	return beam
}

// worker is the memory for measuring one patch at a time.
type worker struct {
	*patch.Transformer
	patch, spare              *patch.Patch
	signal, noise, seen, sent patch.Modes
	maps                      *scaleMaps
}

var workers = sync.Pool{New: func() any {
	return &worker{patch.NewTransformer(), patch.New(), patch.New(), patch.NewModes(), patch.NewModes(), patch.NewModes(), patch.NewModes(), newScaleMaps()}
}}

// gaussian returns the filter that multiplies C_ℓ by exp(-blur ℓ²) within the bands, and by zero beyond.
func gaussian(blur float64, bands int) *patch.Radial {
	return patch.NewRadial(func(ell float64) float64 {
		if ell >= powerspectrum.Edges[bands] {
			return 0
		}
		return math.Exp(-blur * ell * ell / 2)
	})
}

// maskMeasures describe a window: the share that it hides, and its Roughness.
type maskMeasures [4]float64

// aperture is what follows from a patch's window.
type aperture struct {
	*patch.Window
	*powerspectrum.Estimator
	mask maskMeasures
}

func (w *worker) aperture(bands int) aperture {
	window := w.Window(w.patch)
	rough := window.Roughness()
	return aperture{window, powerspectrum.NewEstimator(window, bands), maskMeasures{1 - window.Share(), rough[0], rough[1], rough[2]}}
}

// reading is what is measured of one patch, or the mean over several.
type reading struct {
	powerspectrum.Bands
	Mask maskMeasures
	// Output is the network's summary. The paper's has two values.
	Output [network.Summaries]float64
	// Share is the weight in a mean.
	Share float64
}

func meanReading(readings []reading) (mean reading) {
	for _, r := range readings {
		mean.Share += r.Share
	}
	for _, r := range readings {
		weight := r.Share / mean.Share
		mean.Add(r.Bands, weight)
		floats.AddScaled(mean.Mask[:], weight, r.Mask[:])
		floats.AddScaled(mean.Output[:], weight, r.Output[:])
	}
	return mean
}

// lens is a view, ready for many patches.
type lens struct {
	view
	toNetwork *patch.Radial
}

func (in *instrument) lens(v view) lens { return lens{v, gaussian(in.blur-v.blur, in.Bands)} }

// noiseScale is near the signal's C_ℓ at the smallest scales: noise well below it does not matter.
const noiseScale = 2e-11

// noiseLevel maps the range of noise that the default covers onto [-1, 1].
func (info *Info) noiseLevel(noise float64) float64 {
	if info.Noise == 0 {
		return -1
	}
	return 2*math.Log1p(noise/noiseScale)/math.Log1p(info.Noise/noiseScale) - 1
}

// sharpness is 0 for the coarsest pixels that the network takes, and 1 for point samples.
func (in *instrument) sharpness(v view) float64 { return 1 - v.blur/in.blur }

// features is the length of the default network's input: the noise level, the
// sharpness, the mask's measures, and the shapes.
const features = 2 + len(maskMeasures{}) + shapeFeatures

// read measures w.seen, which is free of smoothing. Unless input is nil it
// writes there the network's input, before any standardizing.
func (in *instrument) read(w *worker, a aperture, l lens, input []float32) reading {
	r := reading{Bands: a.Measure(w.seen, l.noise, l.blur), Mask: a.mask, Share: a.Share()}
	if input == nil {
		return r
	}
	w.sent.Filter(w.seen, l.toNetwork)
	if in.Arch == Paper {
		w.Image(input, w.sent, in.beam)
		return r
	}
	input = append(input[:0], float32(in.noiseLevel(l.noise)), float32(in.sharpness(l.view)))
	for _, v := range r.Mask {
		input = append(input, float32(v))
	}
	w.maps.shapes(input, w.Transformer, w.sent, &in.bank, a.Weight)
	return r
}
