package lensing

import (
	"fmt"
	"math"
	"math/rand/v2"

	"nightshift/baseline/powerspectrum"
	"nightshift/preprocess/patch"
)

// realizationPatches is the number of patches in a realization: 400 deg².
const realizationPatches = 4

// openSky is a sky with no noise, to be cut into realizations.
type openSky struct {
	*Sky
	source patch.Source
	view   view
	// groups holds the places of each realization, which are far apart on a large map.
	groups [][]patch.Place
}

func (in *instrument) open(sky *Sky, m *Map) (*openSky, error) {
	o := &openSky{Sky: sky, view: m.view()}
	switch {
	case o.view.noise > 0 || o.view.smoothing > 0:
		return nil, fmt.Errorf("%s states noise or smoothing, and a training map must have neither: both are added afresh", sky.ID)
	case o.view.bands < in.Bands:
		return nil, fmt.Errorf("%s has pixels too coarse for multipoles up to %.0f: set the smoothing to at least its pixel's side", sky.ID, powerspectrum.Edges[in.Bands])
	case m.Setup.Sources != nil && !in.Sources.Same(m.Setup.Sources):
		return nil, fmt.Errorf("%s has the sources %s, not %s", sky.ID, m.Setup.Sources.Name, in.Sources.Name)
	}
	o.source = m.source()
	places := o.source.Places()
	o.groups = make([][]patch.Place, (len(places)+realizationPatches-1)/realizationPatches)
	for i, at := range places {
		o.groups[i%len(o.groups)] = append(o.groups[i%len(o.groups)], at)
	}
	return o, nil
}

// exposure is one way to observe a sky that has no noise.
type exposure struct {
	lens
	jitter jitter
	signal *patch.Radial
	// noise is the root of the C_ℓ that is added.
	noise float64
}

// expose returns the exposure that gives the sky the noise and blur of v, but for the jitter.
func (in *instrument) expose(sky view, v view, j jitter) exposure {
	v.bands, v.blurStated = in.Bands, sky.blurStated
	return exposure{
		lens: in.lens(v), jitter: j, noise: math.Sqrt(v.noise * (1 + j.Noise*jitterSizes.Noise)),
		signal: patch.NewRadial(func(ell float64) float64 {
			x := min(ell, powerspectrum.Edges[in.Bands]) * min(ell, powerspectrum.Edges[in.Bands])
			far := x / (patch.MaxEll * patch.MaxEll)
			return math.Exp(((sky.blur-v.blur)*x + j.Blur*jitterSizes.Blur*far + j.Alias*jitterSizes.Alias*far*far) / 2)
		}),
	}
}

// see sets w.seen from w.signal and w.noise.
func (w *worker) see(e exposure) {
	w.seen.Filter(w.signal, e.signal)
	w.seen.Add(w.noise, e.noise)
}

// realization is a few patches of one sky, under several exposures.
type realization struct {
	// Clean is their mean reading with no noise.
	Clean reading
	// Area is in deg², and Patches the number of whole, independent ones that it amounts to.
	Area, Patches float64
	Shots         []shot
}

// shot is a realization under one exposure.
type shot struct {
	Noise, Sharpness float64
	Jitter           jitter
	Readings         []reading
	// Inputs are the network's, for each patch in turn.
	Inputs [][]float32
}

// realize measures a group of places, and reports whether any has enough data. masks may be nil.
func (in *instrument) realize(sky *openSky, group []patch.Place, exposures []exposure, masks masker, rng *rand.Rand) (r realization, ok bool) {
	w := workers.Get().(*worker)
	defer workers.Put(w)
	mask := func(_, _ *patch.Patch) {}
	if masks != nil {
		mask = masks(rng)
	}
	for _, e := range exposures {
		r.Shots = append(r.Shots, shot{Noise: e.view.noise, Sharpness: in.sharpness(e.view), Jitter: e.jitter})
	}
	var clean []reading
	var places []patch.Place
	var footprints []*patch.Footprint
	for _, at := range group {
		if !sky.source.Cut(&at, w.patch) {
			continue
		}
		mask(w.patch, w.spare)
		a := w.aperture(in.Bands)
		if a.Share() < minShare {
			continue
		}
		places, footprints = append(places, at), append(footprints, &a.Footprint)
		w.ForwardWithNoise(w.signal, w.noise, w.patch, rng)
		clean = append(clean, reading{Bands: a.Measure(w.signal, 0, sky.view.blur), Mask: a.mask, Share: a.Share()})
		for i, e := range exposures {
			w.see(e)
			s, input := &r.Shots[i], make([]float32, in.inputSize())
			s.Readings, s.Inputs = append(s.Readings, in.read(w, a, e.lens, input)), append(s.Inputs, input)
		}
	}
	if len(places) == 0 {
		return r, false
	}
	r.Clean = meanReading(clean)
	r.Area, r.Patches = patch.Overlap(places, footprints)
	return r, true
}

func (info *Info) inputSize() int {
	if info.Arch == Paper {
		return patch.Side * patch.Side
	}
	return features
}

// summarizeShots runs the network on a realization's shots, and frees their inputs.
func (m *Model) summarizeShots(r *realization) error {
	var inputs [][]float32
	for i, s := range r.Shots {
		inputs, r.Shots[i].Inputs = append(inputs, s.Inputs...), nil
	}
	outputs := make([]reading, len(inputs))
	err := m.summarize(outputs, func(i int, input []float32) { copy(input, inputs[i]) })
	for _, s := range r.Shots {
		for i := range s.Readings {
			s.Readings[i].Output, outputs = outputs[0].Output, outputs[1:]
		}
	}
	return err
}
