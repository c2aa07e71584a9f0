package retrain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"

	"nightshift/baseline/posterior"
	"nightshift/catalog"
	"nightshift/models/bundle"
	"nightshift/models/lensing"
)

// Maps is what the simulated maps of one batch have in common.
type Maps struct {
	Kind lensing.Kind `json:"kind"`
	// Stated is what their headers may lack.
	Stated lensing.Setup `json:"stated"`
	// Smoothing is lensing.Options.Smoothing.
	Smoothing float64 `json:"smoothing"`
	// Mask is the path of the survey's mask, or empty.
	Mask string `json:"mask,omitempty"`
}

// ImportMaps registers the maps of a set, which stay where they are. It reads
// each first, so that no later run stumbles on one.
func ImportMaps(ctx context.Context, db *catalog.DB, batch catalog.NewBatch, set *lensing.Set, maps Maps) (scope string, _ catalog.LabelImport, err error) {
	if err := set.Check(ctx, maps.Smoothing); err != nil {
		return "", catalog.LabelImport{}, err
	}
	maps.Kind, maps.Stated.Sources, batch.Scope = set.Kind, set.Sources, set.Scope(maps.Smoothing)
	skies := make([]catalog.Sky, len(set.Skies))
	for i, s := range set.Skies {
		skies[i] = catalog.Sky{ID: s.ID, OmegaM: s.At.OmegaM, Sigma8: s.At.Sigma8}
		if skies[i].Path, err = filepath.Abs(s.Path); err != nil {
			return "", catalog.LabelImport{}, err
		}
	}
	if batch.Maps, err = json.Marshal(maps); err != nil {
		return "", catalog.LabelImport{}, err
	}
	result, err := db.ImportSkies(ctx, batch, skies)
	return batch.Scope, result, err
}

// realism orders the kinds of map. A model is never trained on a mixture, nor
// on a kind below its champion's.
func realism(kind lensing.Kind) int {
	return slices.Index([]lensing.Kind{lensing.GaussianMaps, lensing.LognormalMaps, lensing.NBodyMaps}, kind)
}

// skies is the contest for the model of one lensing set-up.
type skies struct {
	*Trainer
	batches batches
	maps    map[int]Maps
	all     []catalog.Sky
	// champion is nil if the set-up has none. seen holds the IDs of its skies, in order.
	champion *lensing.Model
	seen     []string
}

func (t *Trainer) openSkies(ctx context.Context, scope string, champion *bundle.Bundle, b batches) (_ contest, err error) {
	s := &skies{Trainer: t, batches: b, maps: map[int]Maps{}}
	for number, batch := range b {
		if batch.Kind != string(bundle.Lensing) || batch.Scope != scope {
			continue
		}
		var maps Maps
		if err := json.Unmarshal(batch.Maps, &maps); err != nil {
			return nil, fmt.Errorf("batch %d: %w", number, err)
		}
		s.maps[number] = maps
	}
	if s.all, err = t.DB.Skies(ctx, scope); err != nil {
		return nil, err
	}
	if champion != nil {
		if s.champion, err = lensing.Load(champion, t.Backend); err != nil {
			return nil, err
		}
		s.seen = s.champion.Skies()
	}
	return s, nil
}

func (s *skies) close() {
	if s.champion != nil {
		s.champion.Close()
	}
}

// chosen returns the usable maps of the most realistic kind, and the settings of the latest batch of them.
func (s *skies) chosen() (chosen []catalog.Sky, latest Maps) {
	best, last := 0, 0
	if s.champion != nil {
		best = realism(s.champion.Maps)
	}
	chosen = slices.DeleteFunc(slices.Clone(s.all), func(sky catalog.Sky) bool { return s.batches.unusable(sky.Batch) })
	for _, sky := range chosen {
		best = max(best, realism(s.maps[sky.Batch].Kind))
	}
	chosen = slices.DeleteFunc(chosen, func(sky catalog.Sky) bool { return realism(s.maps[sky.Batch].Kind) < best })
	for _, sky := range chosen {
		last = max(last, sky.Batch)
	}
	return chosen, s.maps[last]
}

func (s *skies) gather(context.Context) (keys []int64, _ error) {
	chosen, _ := s.chosen()
	for _, sky := range chosen {
		keys = append(keys, exampleKey(sky.Number, s.batches.trusted(sky.Batch)))
	}
	return keys, nil
}

func (s *skies) unseen(sky catalog.Sky) bool {
	_, seen := slices.BinarySearch(s.seen, sky.ID)
	return !seen
}

// split returns the maps to train on, and those of skies that neither model has been trained on.
func (s *skies) split() (train, holdout, trusted []catalog.Sky) {
	chosen, _ := s.chosen()
	frozen := map[string]bool{}
	for _, sky := range chosen {
		frozen[sky.ID] = frozen[sky.ID] || s.batches.trusted(sky.Batch)
	}
	for _, sky := range chosen {
		switch {
		case !frozen[sky.ID] && !heldOut(skyNumber(sky.ID)):
			train = append(train, sky)
		case !s.unseen(sky):
		case s.batches.trusted(sky.Batch):
			trusted = append(trusted, sky)
		default:
			holdout = append(holdout, sky)
		}
	}
	return train, holdout, trusted
}

func skyNumber(id string) int { return int(crc32.ChecksumIEEE([]byte(id))) }

func cosmologyOf(sky catalog.Sky) posterior.Point {
	return posterior.Point{OmegaM: sky.OmegaM, Sigma8: sky.Sigma8}
}

// set returns maps, of which there are some, as a model takes them.
func (s *skies) set(list []catalog.Sky) *lensing.Set {
	first := s.maps[list[0].Batch]
	set := &lensing.Set{Kind: first.Kind, Sources: first.Stated.Sources}
	for _, sky := range list {
		set.Skies = append(set.Skies, lensing.Sky{ID: sky.ID, At: cosmologyOf(sky), Load: func(context.Context) (*lensing.Map, error) {
			m, err := lensing.Open(sky.Path, "", s.maps[sky.Batch].Stated, lensing.Setup{})
			if err != nil {
				err = fmt.Errorf("%w; import the maps of batch %d from where they are now, or reject it", err, sky.Batch)
			}
			return m, err
		}})
	}
	return set
}

// mask returns the survey's mask, or nil.
func (s *skies) mask() (*lensing.Mask, error) {
	if _, latest := s.chosen(); latest.Mask != "" {
		return lensing.OpenMask(latest.Mask)
	}
	return nil, nil
}

func (s *skies) train(ctx context.Context) (*bundle.Bundle, error) {
	train, holdout, _ := s.split()
	if len(train) == 0 || len(holdout) < fewestSkies {
		return nil, fmt.Errorf("%w: there are %d maps to train on and %d to judge by, and %d to judge by are needed",
			errTooFew, len(train), len(holdout), fewestSkies)
	}
	mask, err := s.mask()
	if err != nil {
		return nil, err
	}
	_, latest := s.chosen()
	b, err := lensing.Train(ctx, s.Backend, s.set(train), lensing.Options{
		Seed: uint64(len(train)), Fraction: s.Fraction, Smoothing: latest.Smoothing, Mask: mask, Champion: s.champion, Progress: s.Progress,
	})
	if errors.Is(err, lensing.ErrTooFew) {
		err = fmt.Errorf("%w: %w", errTooFew, err)
	}
	return b, err
}
