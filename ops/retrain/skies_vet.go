package retrain

import (
	"context"
	"fmt"
	"slices"

	"nightshift/catalog"
	"nightshift/models/lensing"
)

// vet asks the champion's power spectrum, which depends less than its network on
// how maps were made, about a sample of each pending batch.
func (s *skies) vet(ctx context.Context) ([]Ruling, error) {
	const most = 200
	samples := map[int][]catalog.Sky{}
	evidence := map[int][]lensing.Outcome{}
	for _, sky := range s.all {
		if s.batches[sky.Batch].State != catalog.Pending {
			continue
		}
		evidence[sky.Batch] = nil
		if s.champion != nil && s.unseen(sky) && s.champion.Range.Margin(cosmologyOf(sky)) > 0 && len(samples[sky.Batch]) < most {
			samples[sky.Batch] = append(samples[sky.Batch], sky)
		}
	}
	for batch, sample := range samples {
		noisiest := slices.Min(s.champion.Densities())
		trials, err := s.champion.Evaluate(ctx, s.set(sample), lensing.EvaluateOptions{Densities: []float64{noisiest}, Progress: s.Progress})
		if err != nil {
			return nil, err
		}
		// The realizations of one map are not independent.
		for _, t := range slices.CompactFunc(trials, func(a, b lensing.Trial) bool { return a.Sky == b.Sky }) {
			if o := t.Outcomes[lensing.Spectrum]; o.Credible >= 0 {
				evidence[batch] = append(evidence[batch], o)
			}
		}
	}
	return rule(s.batches, evidence, plausibleCosmologies), nil
}

func plausibleCosmologies(outcomes []lensing.Outcome) (state, reason string) {
	const fewest, region = 10, 0.996
	n, surprising := len(outcomes), 0
	for _, o := range outcomes {
		if o.Credible > region {
			surprising++
		}
	}
	reason = fmt.Sprintf("%d of %d cosmologies lie outside the 99.6%% region of the champion's power spectrum", surprising, n)
	switch {
	case exceeds(surprising, n, mostSurprises):
		return catalog.Held, reason
	case n < fewest:
		return catalog.Pending, fmt.Sprintf("not checked: a champion can judge %d of its maps, and %d are needed", n, fewest)
	}
	return catalog.Accepted, reason
}
