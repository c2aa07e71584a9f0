package photoz

import (
	"context"
	"fmt"
	"math"
	"slices"

	"nightshift/baseline/xgb"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// Baseline says how a bundle gets its XGBoost model. The zero value trains one
// with xgb's default settings, which needs libxgboost.
type Baseline struct {
	// None leaves the baseline out; ZBaseline is then NaN.
	None bool
	// JSON is a ready-made model of redshift from PaperScalars, with or without
	// the last of them, the radius.
	JSON []byte
	// Params are the settings to train with, unless Search.Steps is positive:
	// then they are tuned.
	Params xgb.Params
	Search xgb.Search
}

func parseBaseline(trees []byte, p *survey.Profile) (*xgb.Model, error) {
	m, err := xgb.Parse(trees)
	if err != nil {
		return nil, fmt.Errorf("baseline: %w", err)
	}
	if n := 2 * len(p.Bands); m.Features() != n && m.Features() != n-1 {
		return nil, fmt.Errorf("the baseline takes %d features, but %s gives %d: the magnitudes, the colours of neighbouring bands "+
			"and, optionally, the Petrosian radius", m.Features(), p.Name, n)
	}
	return m, nil
}

func predictBaseline(m *xgb.Model, dst []Estimate, sources []source.Source) error {
	rows := make([]float32, 0, len(sources)*m.Features()+1)
	for i := range sources {
		rows = PaperScalars(rows, &sources[i])[:(i+1)*m.Features()]
	}
	redshifts, err := m.Predict(rows)
	for i, z := range redshifts {
		if slices.ContainsFunc(sources[i].Mag, finite) {
			dst[i].ZBaseline = max(float64(z), 0)
		}
	}
	return err
}

// Trees returns the sample as XGBoost's data, with the features that the function appends.
func (s Sample) Trees(features func([]float32, *source.Source) []float32) xgb.Data {
	var d xgb.Data
	for i := range s.Sources {
		d.X, d.Y = features(d.X, &s.Sources[i]), append(d.Y, float32(s.Redshifts[i]))
	}
	d.Features = len(d.X) / max(len(d.Y), 1)
	return d
}

// TuneTrees tunes XGBoost on the sample, with folds that keep regions of sky whole.
func (s Sample) TuneTrees(ctx context.Context, d xgb.Data, search xgb.Search, opts xgb.Options) (xgb.Params, error) {
	search.Groups = Folds(s.Sources, 24, opts.Seed)
	params, _, err := xgb.Tune(ctx, d, search, opts)
	return params, err
}

func (t *trainer) trainBaseline() error {
	if t.Baseline.None {
		return nil
	}
	if t.Baseline.JSON != nil {
		t.bundle.Parts[BaselinePart] = t.Baseline.JSON
		_, err := parseBaseline(t.Baseline.JSON, t.Profile)
		return err
	}
	var done struct {
		Params xgb.Params
		Trees  []byte
	}
	found, err := t.checkpoint.Load(BaselinePart, &done)
	if err != nil {
		return err
	}
	if !found {
		if done.Params, done.Trees, err = t.growTrees(); err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
	}
	t.info.Baseline, t.bundle.Parts[BaselinePart] = &done.Params, done.Trees
	return t.checkpoint.Save(BaselinePart, done)
}

func (t *trainer) growTrees() (params xgb.Params, trees []byte, err error) {
	// Every 8th row has a band or its radius hidden, or the trees would send a
	// galaxy that lacks one down arbitrary branches.
	sample, sized, bands := t.Subset(t.train), t.sized(), len(t.Profile.Bands)
	for i := 0; i < len(t.train); i += 8 {
		s, hide := &sample.Sources[i], i/8%(bands+1)
		if s.Mag = slices.Clone(s.Mag); hide < bands {
			s.Mag[hide] = math.NaN()
		} else {
			s.PetroRadius = math.NaN()
		}
	}
	data := sample.Trees(func(dst []float32, s *source.Source) []float32 {
		if dst = PaperScalars(dst, s); !sized {
			return dst[:len(dst)-1]
		}
		return dst
	})
	params, opts := t.Baseline.Params, xgb.Options{Loss: t.Loss, Seed: t.Seed, Progress: t.Progress}
	if t.Baseline.Search.Steps > 0 {
		if params, err = sample.TuneTrees(t.ctx, data, t.Baseline.Search, opts); err != nil {
			return params, nil, err
		}
	}
	m, err := xgb.Train(t.ctx, data, params, opts)
	if err != nil {
		return params, nil, err
	}
	return params, m.JSON(), nil
}
