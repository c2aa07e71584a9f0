package lensing

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"nightshift/baseline/posterior"
	"nightshift/models/progress"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/parallel"
)

// Trial is both methods' estimates for one realization of a known cosmology.
type Trial struct {
	// Sky is the ID of its map. Trials of one sky are not independent.
	Sky   string
	Truth posterior.Point
	// Density is the noise, as galaxies/arcmin² at the paper's ShapeNoise.
	Density  float64
	Outcomes [len(Methods)]Outcome
}

// Outcome is an estimate, judged against the truth. Its numbers are NaN where the method refused the map.
type Outcome struct {
	// Estimate keeps its Posterior only in the first realization of the first map.
	Estimate
	// LogDensity is the log of the posterior density at the truth: higher is better.
	LogDensity float64
	// Credible is the probability inside the contour through the truth, so the
	// 68% region holds the truth where it is under 0.68.
	Credible float64
	// Area95 is that of the 95% contour in the plane of Ωm and σ8.
	Area95 float64
}

// EvaluateOptions control Evaluate.
type EvaluateOptions struct {
	// Densities are the noise levels to add, in galaxies/arcmin² at the paper's
	// ShapeNoise. Nil selects those of the paper's that the model covers.
	Densities []float64
	// Mask, if not nil, gives each patch of a realization the mask of one of its own.
	Mask *Mask
	// Seed decides the noise, which is the same for every model.
	Seed     uint64
	Progress progress.Func
}

// Evaluate scores maps of known cosmology, in the set's order. A map that
// states noise is scored whole, as Score does. Any other is cut into
// realizations of four patches, and each is scored at every noise level.
func (m *Model) Evaluate(ctx context.Context, set *Set, options EvaluateOptions) ([]Trial, error) {
	if options.Densities == nil {
		options.Densities = m.Densities()
	}
	for _, d := range options.Densities {
		if err := (Setup{GalaxyDensity: &d}).Validate(); err != nil {
			return nil, err
		}
	}
	masks, err := options.Mask.masker()
	if err != nil {
		return nil, err
	}
	seen := m.Skies()
	for _, sky := range set.Skies {
		if _, found := slices.BinarySearch(seen, sky.ID); found {
			return nil, fmt.Errorf("the model was trained on the sky %s, so it cannot be judged on it", sky.ID)
		}
	}
	trials := make([][]Trial, len(set.Skies))
	var cache sync.Map
	done := 0
	var reporting sync.Mutex
	err = parallel.For(ctx, len(set.Skies), func(n int) (err error) {
		trials[n], err = m.evaluateSky(ctx, set, n, options, masks, &cache)
		reporting.Lock()
		defer reporting.Unlock()
		done++
		options.Progress.Report("scoring maps", done, len(trials), "")
		return err
	})
	return slices.Concat(trials...), err
}

// Densities returns those of the paper's noise levels that the model covers, or else its own.
func (info *Info) Densities() []float64 {
	if info.Arch == Paper {
		return []float64{density(info.Noise)}
	}
	return slices.DeleteFunc(slices.Clone(Densities), func(d float64) bool { return cosmology.NoisePower(ShapeNoise, d) > 1.001*info.Noise })
}

func (m *Model) evaluateSky(ctx context.Context, set *Set, n int, options EvaluateOptions, masks masker, cache *sync.Map) (trials []Trial, err error) {
	sky := &set.Skies[n]
	km, err := sky.Load(ctx)
	if err != nil {
		return nil, err
	}
	if noise := km.Setup.noise(); noise > 0 {
		result, err := m.score(ctx, km, cache)
		if err != nil {
			return nil, err
		}
		return []Trial{judge(sky, density(noise), result.Estimates, n == 0)}, nil
	}
	open, err := m.open(sky, km)
	if err != nil {
		return nil, err
	}
	var exposures []exposure
	for _, d := range options.Densities {
		exposures = append(exposures, m.expose(open.view, view{noise: cosmology.NoisePower(ShapeNoise, d), blur: m.blur}, jitter{}))
	}
	rng := sky.rng(options.Seed, n)
	for _, group := range open.groups {
		r, ok := m.realize(open, group, exposures, masks, rng)
		if !ok {
			continue
		}
		if err := m.summarizeShots(&r); err != nil {
			return nil, err
		}
		for i, s := range r.Shots {
			estimates := m.admit(set.Sources, exposures[i].view)
			if err := m.estimate(&estimates, observation{meanReading(s.Readings), exposures[i].view, r.Area, r.Patches}, cache); err != nil {
				return nil, err
			}
			trials = append(trials, judge(sky, options.Densities[i], estimates, n == 0 && len(trials) < len(exposures)))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return trials, ctx.Err()
}

func judge(sky *Sky, density float64, estimates [len(Methods)]Estimate, keep bool) Trial {
	t := Trial{Sky: sky.ID, Truth: sky.At, Density: density}
	for method, e := range estimates {
		o := Outcome{e, math.NaN(), math.NaN(), math.NaN()}
		if e.Posterior != nil {
			o.LogDensity, o.Credible = e.Posterior.Judge(sky.At)
			_, o.Area95 = e.Posterior.Contour(0.95)
		}
		if !keep {
			o.Posterior = nil
		}
		t.Outcomes[method] = o
	}
	return t
}
