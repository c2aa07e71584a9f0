package web

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"nightshift/catalog"
)

// listLimit bounds each list. The command line has all of it.
const listLimit = 200

type tileList struct {
	Show, Query string
	Rows        []catalog.TileStatus
	Limit       int
}

func (*site) tiles(ctx context.Context, db *catalog.DB, r *http.Request) (_ any, err error) {
	l := tileList{Show: cmp.Or(r.FormValue("show"), "scored"), Query: strings.TrimSpace(r.FormValue("name")), Limit: listLimit}
	switch {
	case l.Query != "":
		l.Show = ""
		l.Rows, err = db.TilesFrom(ctx, l.Query, listLimit)
	case l.Show == "scored":
		l.Rows, err = db.LatestDone(ctx, listLimit)
	case l.Show == "failed":
		l.Rows, err = db.LatestIn(ctx, troubled, listLimit)
	case l.Show == "pending":
		l.Rows, err = db.LatestIn(ctx, []string{catalog.Running, catalog.Queued, catalog.Waiting}, listLimit)
	case l.Show == "maps":
		l.Rows, err = db.LatestMaps(ctx, listLimit)
	default:
		err = problem{http.StatusBadRequest, "show must be scored, failed, pending or maps."}
	}
	return l, err
}
