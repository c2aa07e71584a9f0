package lensing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gomlx/compute"

	"nightshift/baseline/posterior"
	"nightshift/baseline/powerspectrum"
	"nightshift/models/bundle"
	"nightshift/models/progress"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/parallel"
)

// Options control Train. The zero value trains the Default for maps of the paper's resolution.
type Options struct {
	Arch Arch
	Seed uint64
	// Fraction scales the number of steps. Zero selects 1, which for Paper takes weeks on two cores.
	Fraction float64
	// GalaxyDensity, in galaxies/arcmin², and ShapeNoise give the largest noise
	// for Default, and the only one for Paper; +Inf is no noise. Zero selects
	// ShapeNoise, and a density of 5 for Default and 8.53 for Paper, or else the Champion's noise.
	GalaxyDensity, ShapeNoise float64
	// Smoothing is a Gaussian's deviation in arcmin. The model uses multipoles
	// up to 2.05 over it, and at most 2048, so it takes maps whose pixels and
	// smoothing are no larger.
	Smoothing float64
	// Mask is the survey's own. If it is nil, Default draws masks at random and Paper uses none.
	Mask *Mask
	// Champion, if it is a Default of the same set-up, gives the weights to start from.
	Champion *Model
	// Checkpoint is a folder in which work is kept, so that a run that is
	// repeated goes on where it stopped. The caller removes it.
	Checkpoint string
	Progress   progress.Func
}

// Bands returns the number of the spectrum's bands that the model will use.
func (o Options) Bands() int { return bandsResolved(o.Smoothing * cosmology.Arcmin) }

// Scope returns that of a model trained on the set, which has Sources, with that Options.Smoothing.
func (s *Set) Scope(smoothing float64) string {
	return scope(s.Sources, bandsResolved(smoothing*cosmology.Arcmin))
}

// ErrTooFew is wrapped by Train's error about a set that is too small.
var ErrTooFew = posterior.ErrTooFew

// suits fails unless the set's sources and a smoothing make a set-up.
func (s *Set) suits(smoothing float64) error {
	if s.Sources == nil {
		return errors.New("the training maps do not state their source n(z)")
	}
	if !(smoothing >= 0) || bandsResolved(smoothing*cosmology.Arcmin) < minBands {
		return fmt.Errorf("the smoothing must be from 0 to %.0f arcmin, not %g", resolution/powerspectrum.Edges[minBands]/cosmology.Arcmin, smoothing)
	}
	return s.Sources.Validate()
}

// Check reads each map, and fails if Train would refuse one under that Options.Smoothing.
func (s *Set) Check(ctx context.Context, smoothing float64) error {
	if err := s.suits(smoothing); err != nil {
		return err
	}
	t := &trainer{instrument: &instrument{Info: &Info{Sources: s.Sources, Bands: bandsResolved(smoothing * cosmology.Arcmin)}}, set: s}
	return parallel.For(ctx, len(s.Skies), func(n int) error {
		_, err := t.load(ctx, n)
		return err
	})
}

func (o Options) info(set *Set) (*Info, error) {
	if err := set.suits(o.Smoothing); err != nil {
		return nil, err
	}
	info := &Info{
		Arch: cmp.Or(o.Arch, Default), Maps: set.Kind, Sources: set.Sources, Range: set.Range, Seed: o.Seed, Fraction: cmp.Or(o.Fraction, 1),
		Smoothing: o.Smoothing, Bands: o.Bands(),
	}
	density, shapeNoise := cmp.Or(o.GalaxyDensity, map[Arch]float64{Default: 5, Paper: 8.53}[info.Arch]), cmp.Or(o.ShapeNoise, ShapeNoise)
	info.Noise = cosmology.NoisePower(shapeNoise, density)
	if o.Champion != nil && o.GalaxyDensity == 0 && o.ShapeNoise == 0 && o.Champion.Arch == info.Arch {
		info.Noise = o.Champion.Noise
	}
	var points []posterior.Point
	for i := range set.Skies {
		if points = append(points, set.Skies[i].At); set.Skies[i].calibrates() {
			info.CalibrationSkies++
		}
	}
	if info.TrainingSkies = len(points) - info.CalibrationSkies; info.Range == (posterior.Range{}) {
		info.Range = posterior.RangeOf(points)
	}
	switch {
	case info.Arch != Default && info.Arch != Paper:
		return nil, fmt.Errorf("the architecture must be default or paper, not %q", info.Arch)
	case !(info.Fraction > 0 && info.Fraction <= 100):
		return nil, fmt.Errorf("the fraction must be above 0 and at most 100, not %g", info.Fraction)
	case info.TrainingSkies < 2 || info.CalibrationSkies < posterior.MinCosmologies:
		return nil, fmt.Errorf("%d maps are %w: two in five skies are kept to calibrate the network, and those need %d cosmologies", len(points), ErrTooFew, posterior.MinCosmologies)
	case math.IsNaN(info.Range.Margin(points[0])):
		return nil, errors.New("the training maps must vary in both omega_m and sigma_8")
	}
	return info, Setup{GalaxyDensity: &density, ShapeNoise: &shapeNoise}.Validate()
}

// trainer is a run of Train.
type trainer struct {
	*instrument
	options Options
	be      compute.Backend
	set     *Set
	masks   masker
	// root stands for the maps, the mask and the seed.
	root   checkpoint
	fitted fitted
	skies  []string
}

// Train fits a network and both likelihoods to maps that have no noise. The
// same maps and options give the same bundle, however often the run is stopped.
func Train(ctx context.Context, be compute.Backend, set *Set, options Options) (*bundle.Bundle, error) {
	info, err := options.info(set)
	if err != nil {
		return nil, err
	}
	t := &trainer{instrument: newInstrument(info), options: options, be: be, set: set}
	t.root = checkpoint{folder: options.Checkpoint}.then(info.Arch, info.Seed, info.Maps, info.Sources.Name)
	for _, sky := range set.Skies {
		t.root, t.skies = t.root.then(sky.ID, sky.At), append(t.skies, sky.ID)
	}
	if options.Mask != nil {
		t.root = t.root.then(options.Mask.digest())
		if t.masks, err = options.Mask.masker(); err != nil {
			return nil, err
		}
	} else if info.Arch == Default {
		t.masks = randomMasks
	}
	fit := t.fitDefault
	if info.Arch == Paper {
		fit = t.fitPaper
	}
	weights, err := fit(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(t.skies)
	b := bundle.New(bundle.Lensing, scope(info.Sources, info.Bands))
	b.Parts[weightsPart], b.Parts[skiesPart] = weights, []byte(strings.Join(slices.Compact(t.skies), "\n"))
	b.Parts[bundle.CardPart] = []byte(info.card(&t.fitted))
	return b, errors.Join(b.PutJSON(infoPart, info), b.PutJSON(fittedPart, t.fitted))
}

// measured is the realizations of one sky.
type measured struct {
	sky          *Sky
	Realizations []realization
}

// measure realizes every sky of the set, under the exposures that expose gives.
// finish, which may be nil, is given each realization before it is kept.
func (t *trainer) measure(ctx context.Context, place checkpoint, expose func(*openSky, *rand.Rand) []exposure, finish func(*realization) error) ([]measured, error) {
	all := make([]measured, len(t.set.Skies))
	// A chunk's length does not depend on the machine, so that a run can move.
	length := min(max(len(all)/40, 8), 512)
	for first := 0; first < len(all); first += length {
		chunk, at := all[first:min(first+length, len(all))], place.then(first)
		var saved []measured
		found, err := at.load(&saved)
		if copy(chunk, saved); err == nil && !found {
			err = parallel.For(ctx, len(chunk), func(i int) (err error) {
				chunk[i].Realizations, err = t.measureSky(ctx, first+i, expose, finish)
				return err
			})
			if err == nil {
				err = at.save(chunk)
			}
		}
		if err != nil {
			return nil, err
		}
		t.options.Progress.Report("measuring maps", first+len(chunk), len(all), "")
	}
	for i := range all {
		all[i].sky = &t.set.Skies[i]
		for _, r := range all[i].Realizations {
			for k, v := range r.Clean.Mask {
				t.MaskLimits[k] = max(t.MaskLimits[k], v)
			}
		}
	}
	return all, nil
}

func (t *trainer) load(ctx context.Context, n int) (*openSky, error) {
	m, err := t.set.Skies[n].Load(ctx)
	if err != nil {
		return nil, err
	}
	return t.open(&t.set.Skies[n], m)
}

func (t *trainer) measureSky(ctx context.Context, n int, expose func(*openSky, *rand.Rand) []exposure, finish func(*realization) error) (all []realization, err error) {
	sky, err := t.load(ctx, n)
	if err != nil {
		return nil, err
	}
	rng := sky.rng(t.Seed, n)
	for _, group := range sky.groups {
		r, ok := t.realize(sky, group, expose(sky, rng), t.masks, rng)
		if ok && finish != nil {
			err = finish(&r)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if ok {
			all = append(all, r)
		}
	}
	return all, nil
}

// sample returns a realization's entry for an emulator.
func (m *measured) sample(r *realization, c posterior.Conditions, y []float64) posterior.Sample {
	return posterior.Sample{At: m.sky.At, Conditions: c, Weight: r.Patches, Half: m.sky.draw("half")%2 == 0, Y: y}
}

func (t *trainer) fitSpectrum(all []measured) (err error) {
	var samples []posterior.Sample
	for _, m := range all {
		for _, r := range m.Realizations {
			samples = append(samples, m.sample(&r, r.Clean.Mask.conditions(), r.Clean.Signal))
		}
	}
	t.fitted.Spectrum, err = powerspectrum.Fit(samples, t.Range)
	return err
}
