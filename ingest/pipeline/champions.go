package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/gomlx/compute"

	"nightshift/catalog"
	"nightshift/models/bundle"
	"nightshift/models/lensing"
	"nightshift/models/photoz"
	"nightshift/preprocess/survey"
)

// Describe returns the registry's entry for a bundle.
func Describe(b *bundle.Bundle, origin string) catalog.NewModel {
	m := catalog.NewModel{Name: b.Name(), Kind: string(b.Kind), Scope: b.Scope, Origin: origin, Card: string(b.Parts[bundle.CardPart])}
	info, noInfo := photoz.ReadInfo(b)
	if trends, err := photoz.ReadTrends(b); noInfo == nil && err == nil { // a lensing bundle has neither
		m.Population = &catalog.Population{
			Rows:  info.Training.Rows + info.Training.Replayed,
			Bands: info.Profile.BandNames(), Reference: info.Profile.Bands[info.Profile.ReferenceIndex()].Name,
			Brightest: info.Valid.Brightest, Faintest: info.Valid.Faintest, Edges: trends.Edges, Offsets: trends.Offsets, Quantiles: trends.Quantiles,
		}
	}
	return m
}

// Stored returns a bundle of the registry.
func Stored(ctx context.Context, db *catalog.DB, name string) (*bundle.Bundle, error) {
	file, err := db.Bundle(ctx, name)
	if err != nil {
		return nil, err
	}
	return bundle.Decode(file)
}

// Prepare brings a catalog up to date, and gives it the built-in models where
// it has no champion. Several processes may call it at once.
func Prepare(ctx context.Context, db *catalog.DB, surveys survey.Set) error {
	var flags []catalog.Flag
	for _, f := range lensing.FlagTable {
		flags = append(flags, catalog.Flag{AppliesTo: "cosmology", Name: f.Name, Spoils: f.Spoils, Meaning: f.Meaning})
	}
	if err := db.Migrate(ctx, surveys.Sorted(nil), flags); err != nil {
		return err
	}
	for _, starter := range []func() (*bundle.Bundle, error){photoz.Starter, lensing.Starter} {
		b, err := starter()
		if err != nil {
			return err
		}
		if err := db.AddStarter(ctx, Describe(b, catalog.Starter), b.Encode); err != nil {
			return err
		}
	}
	return nil
}

// champions keeps the loaded champions of one kind, by scope. The registry is
// asked for each tile, so a new champion scores the very next one.
type champions[M any] struct {
	kind bundle.Kind
	load func(*bundle.Bundle, compute.Backend) (*M, error)

	mutex  sync.Mutex
	loaded map[string]named[M]
}

type named[M any] struct {
	name  string
	model *M
}

// errModel marks a champion that this process cannot run. No tile is to blame.
var errModel = errors.New("the champion cannot be loaded")

// get returns the champion of the first of scopes that has one, or nil.
func (c *champions[M]) get(ctx context.Context, db *catalog.DB, be compute.Backend, scopes ...string) (*M, error) {
	names, err := persist(ctx, func() (map[string]string, error) { return db.Champions(ctx, string(c.kind)) })
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, scope := range scopes {
		name := names[scope]
		if name == "" {
			continue
		}
		if c.loaded[scope].name != name {
			var model *M
			b, err := Stored(ctx, db, name)
			if err == nil {
				model, err = c.load(b, be)
			}
			if err != nil {
				return nil, fmt.Errorf("%w: %s: %w", errModel, name, err)
			}
			if c.loaded == nil {
				c.loaded = map[string]named[M]{}
			}
			c.loaded[scope] = named[M]{name, model}
		}
		return c.loaded[scope].model, nil
	}
	return nil, nil
}
