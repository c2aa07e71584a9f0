package monitor

import (
	"context"
	"time"

	"nightshift/catalog"
)

// registry is what a scrape tells of the models.
type registry struct {
	models []catalog.Model
}

func (s *state) collectModels(ctx context.Context, out scrape) error {
	r, err := s.registry.Get(ctx, time.Second, func(ctx context.Context) (r registry, err error) {
		r.models, err = s.monitor.Catalog().Models(ctx)
		return r, err
	})
	if err != nil {
		return err
	}
	champion := out.gauge("nightshift_champion_info", "The model that scores new data.", "kind", "scope", "model")
	for _, m := range r.models {
		if m.Champion {
			champion(1, m.Kind, m.Scope, m.Name)
		}
	}
	return nil
}
