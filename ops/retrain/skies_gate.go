package retrain

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"nightshift/baseline/posterior"
	"nightshift/catalog"
	"nightshift/models/bundle"
	"nightshift/models/lensing"
)

// bout is both models' estimates of one realization at one noise level.
type bout struct {
	old, new *lensing.Trial
}

// blindLoss is minus the log density of a posterior that is flat over the
// usual prior, whose area is about a third. It stands in for a missing champion.
const blindLoss = -1.1

// worstLoss is the loss of a refusal or of a wild miss, so that one cannot outweigh all the rest.
const worstLoss = 8

func (s *skies) judge(ctx context.Context, b *bundle.Bundle) (v Verdict, err error) {
	challenger, err := lensing.Load(b, s.Backend)
	if err != nil {
		return v, err
	}
	defer challenger.Close()
	_, held, frozen := s.split()
	holdout, err := s.bouts(ctx, challenger, held)
	if err != nil {
		return v, err
	}
	trusted, err := s.bouts(ctx, challenger, frozen)
	if err != nil {
		return v, err
	}
	whole, rival := compareMaps("on the holdout", lensing.Network, holdout), "the champion's"
	if s.champion == nil {
		whole.name, rival = "than a blind guess", "a blind guess"
	}
	v.Summary = fmt.Sprintf("on %d held-out skies the network's log posterior at the truth is %+.2f ± %.2f against %s",
		countSkies(holdout), -whole.value, whole.error, rival)
	v.better(whole)
	for _, method := range lensing.Methods {
		var credible []float64
		for _, b := range holdout {
			credible = append(credible, b.new.Outcomes[method].Credible)
		}
		// Its errors include a term for theory, which simulations do not show.
		v.calibrated("calibrated "+method.String(), credible, countSkies(holdout), true)
	}
	v.noWorse(sliceMaps(holdout, trusted))
	if s.champion != nil {
		v.check("keeps the champion's valid range", "share of its prior that is left out", priorDraws,
			lostPrior(s.champion.Range, challenger.Range), mostLost)
		if countSkies(trusted) < fewestSkies {
			agreeOnMaps(&v, holdout)
		}
	}
	return v, nil
}

// bouts scores maps with both models, under the same noise.
func (s *skies) bouts(ctx context.Context, challenger *lensing.Model, list []catalog.Sky) (bouts []bout, err error) {
	const most = 2000 // the list is in a random order
	if len(list) == 0 {
		return nil, nil
	}
	set := s.set(list[:min(len(list), most)])
	options := lensing.EvaluateOptions{Densities: cmp.Or(s.champion, challenger).Densities(), Seed: 1, Progress: s.Progress}
	if options.Mask, err = s.mask(); err != nil {
		return nil, err
	}
	fresh, err := challenger.Evaluate(ctx, set, options)
	if err != nil {
		return nil, err
	}
	for i := range fresh {
		bouts = append(bouts, bout{new: &fresh[i]})
	}
	if s.champion == nil {
		return bouts, nil
	}
	old, err := s.champion.Evaluate(ctx, set, options)
	if err != nil {
		return nil, err
	}
	if len(old) != len(fresh) {
		return nil, fmt.Errorf("the champion cuts the holdout into %d realizations, and the challenger into %d", len(old), len(fresh))
	}
	for i := range old {
		bouts[i].old = &old[i]
	}
	return bouts, nil
}

const fewestSkies = 10

func countSkies(bouts []bout) int {
	ids := map[string]bool{}
	for _, b := range bouts {
		ids[b.new.Sky] = true
	}
	return len(ids)
}

// sliceMaps compares both methods on each part of the maps that must not get worse.
func sliceMaps(holdout, trusted []bout) (differences []difference) {
	add := func(name string, bouts []bout) {
		for _, method := range lensing.Methods {
			if countSkies(bouts) >= fewestSkies {
				differences = append(differences, compareMaps(fmt.Sprintf("in %s %s", method, name), method, bouts))
			}
		}
	}
	add("on the holdout", holdout)
	add("on the trusted maps", trusted)
	for _, density := range lensing.Densities {
		add(fmt.Sprintf("at %g galaxies/arcmin²", density), only(holdout, func(b bout) bool { return b.new.Density == density }))
	}
	for _, s8 := range []posterior.Interval{{0, 0.7}, {0.7, 0.9}, {0.9, 3}} {
		add(fmt.Sprintf("at S8 %g to %g", s8[0], s8[1]), only(holdout, func(b bout) bool {
			estimate := cmp.Or(b.old, b.new).Outcomes[lensing.Spectrum].S8
			return estimate >= s8[0] && estimate < s8[1]
		}))
	}
	return differences
}

func compareMaps(name string, method lensing.Method, bouts []bout) difference {
	loss := func(t *lensing.Trial) float64 {
		if t == nil {
			return blindLoss
		}
		if loss := -t.Outcomes[method].LogDensity; loss < worstLoss {
			return loss
		}
		return worstLoss
	}
	pairs := make([]pair, len(bouts))
	for i, b := range bouts {
		pairs[i] = pair{loss(b.old), loss(b.new), skyNumber(b.new.Sky)}
	}
	mean, standardError := change(pairs)
	return difference{name, "fall in the log posterior at the truth", len(bouts), mean, standardError}
}

const priorDraws = 2000

// lostPrior returns the share of one range that another leaves out. A model of
// a few like cosmologies wins on their holdout by knowing no others.
func lostPrior(old, fresh posterior.Range) (share float64) {
	rng := rand.New(rand.NewPCG(1, 4))
	for range priorDraws {
		if !(fresh.Margin(old.Draw(rng)) >= 0) {
			share += 1.0 / priorDraws
		}
	}
	return share
}

// agreeOnMaps checks that S8 has not moved, as it would if the stated cosmologies were all a little off.
func agreeOnMaps(v *Verdict, holdout []bout) {
	for _, method := range lensing.Methods {
		shift := func(b bout) float64 {
			old := b.old.Outcomes[method]
			return (b.new.Outcomes[method].S8 - old.S8) / old.S8Err
		}
		if both := only(holdout, func(b bout) bool { return !math.IsNaN(shift(b)) }); len(both) > 0 {
			v.check("agrees with the champion in "+method.String(), "mean shift of S8 in units of its error", len(both), math.Abs(mean(both, shift)), mostShift)
		}
	}
}
