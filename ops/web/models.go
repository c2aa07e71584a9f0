package web

import (
	"context"
	"net/http"
	"slices"

	"nightshift/catalog"
)

type registry struct {
	Models  []catalog.Model
	History []catalog.ModelEvent
	Drift   drift
	// Card is that of the model Shown, which is empty if none was asked for.
	Shown, Card string
}

func (s *site) models(ctx context.Context, db *catalog.DB, r *http.Request) (any, error) {
	all, err := db.Models(ctx)
	if err != nil {
		return nil, err
	}
	var champions, others []catalog.Model
	for _, m := range slices.Backward(all) {
		if m.Champion {
			champions = append(champions, m)
		} else if len(others) < listLimit {
			others = append(others, m)
		}
	}
	page := registry{Models: append(champions, others...), Shown: r.FormValue("name")}
	if page.Shown != "" {
		if !slices.ContainsFunc(all, func(m catalog.Model) bool { return m.Name == page.Shown }) {
			return nil, problem{http.StatusNotFound, "The registry has no such model."}
		}
		if page.Card, err = db.Card(ctx, page.Shown); err != nil {
			return nil, err
		}
	}
	page.Drift = s.drift(ctx)
	page.History, err = db.ModelHistory(ctx, listLimit)
	return page, err
}
