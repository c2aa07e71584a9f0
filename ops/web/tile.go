package web

import (
	"cmp"
	"context"
	"fmt"
	"html/template"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"

	"nightshift/catalog"
	"nightshift/ingest/fetch"
	"nightshift/ops/web/chart"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/survey"
)

const galaxiesPerPage = 48

// gallery is one page of a tile's galaxies.
type gallery struct {
	catalog.TileStatus
	// Profile is nil for a map, a message, or a survey that is no longer configured.
	Profile     *survey.Profile
	Band        string
	Page, Pages int
	Galaxies    []catalog.GalaxyStatus
}

func (s *site) gallery(ctx context.Context, db *catalog.DB, r *http.Request) (g gallery, err error) {
	id, err := strconv.ParseInt(r.FormValue("id"), 10, 64)
	if err != nil {
		return g, catalog.ErrNotFound
	}
	if g.TileStatus, err = db.TileStatus(ctx, id); err != nil || g.Kind != catalog.KindTile || g.Objects == 0 {
		return g, err
	}
	g.Pages = (g.Objects + galaxiesPerPage - 1) / galaxiesPerPage
	if g.Page, err = strconv.Atoi(cmp.Or(r.FormValue("page"), "1")); err != nil || g.Page < 1 || g.Page > g.Pages {
		return g, problem{http.StatusNotFound, fmt.Sprintf("This tile's galaxies are on pages 1 to %d.", g.Pages)}
	}
	if g.Profile, g.Band = s.Surveys[g.Survey], g.Bands[len(g.Bands)/2]; g.Profile != nil {
		g.Band = g.Profile.Reference
	}
	g.Galaxies, err = db.TileGalaxies(ctx, g.TileStatus, g.Band, (g.Page-1)*galaxiesPerPage, galaxiesPerPage)
	return g, err
}

// card is one galaxy on the page.
type card struct {
	catalog.GalaxyStatus
	// Offset is where its thumbnail begins on the sheet.
	Offset       int
	Distribution template.HTML
}

type tilePage struct {
	gallery
	Files     []string
	Cards     []card
	Cosmology *cosmology
	// Side is that of a thumbnail and Width that of the sheet, in pixels.
	Side, Width int
	// Previous and Next are pages, or zero.
	Previous, Next int
}

func (s *site) tile(ctx context.Context, db *catalog.DB, r *http.Request) (any, error) {
	g, err := s.gallery(ctx, db, r)
	if err != nil {
		return nil, err
	}
	page := tilePage{gallery: g, Files: filesOf(g.Inputs), Side: cutout.Side, Width: cutout.Side * len(g.Galaxies), Previous: g.Page - 1}
	if g.Page < g.Pages {
		page.Next = g.Page + 1
	}
	if g.Kind == catalog.KindMap {
		page.Cosmology, err = cosmologyOf(ctx, db, g.TileStatus)
	}
	// One axis for all, so that they can be compared.
	zMax := 0.4
	for _, galaxy := range g.Galaxies {
		if reach := galaxy.ZPhot + 3*galaxy.ZErr; reach > zMax {
			zMax = math.Ceil(5*reach) / 5
		}
	}
	for i, galaxy := range g.Galaxies {
		page.Cards = append(page.Cards, card{galaxy, i * cutout.Side, chart.Distribution(galaxy.Quantiles, galaxy.Levels, zMax,
			chart.Mark{Class: "baseline", Z: galaxy.ZBaseline}, chart.Mark{Class: "spectrum", Z: galaxy.ZSpec})})
	}
	return page, err
}

// filesOf lists what was announced, without secrets.
func filesOf(in catalog.Inputs) (files []string) {
	for _, uri := range slices.Concat(slices.Sorted(maps.Values(in.Images)), in.Files, []string{in.Catalog, in.PSField, in.URI, in.Mask}) {
		if uri != "" {
			files = append(files, fetch.Redact(uri))
		}
	}
	return files
}
