package web

import (
	"context"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"slices"
	"time"

	"nightshift/catalog"
	"nightshift/ops/monitor"
	"nightshift/ops/web/chart"
)

const (
	summaryLife  = 3 * time.Second
	activityStep = 30 * time.Minute
	// pinnedTiles are marked on the sky, and up to stackedGalaxies of theirs make an n(z).
	pinnedTiles     = 200
	stackedGalaxies = 2000
	listedRows      = 6
)

var troubled = []string{catalog.Failed, catalog.Incomplete}

// lane is the progress of one priority over catalog.RecentSpan.
type lane struct {
	Name                           string
	Done, Failed, Pending, Waiting int
}

// Total counts all the rows of the lane.
func (l lane) Total() int { return l.Done + l.Failed + l.Pending + l.Waiting }

// segment is a part of a progress bar, in percent.
type segment struct {
	Class    string
	X, Width float64
}

// Segments returns the lane's bar.
func (l lane) Segments() (bar []segment) {
	var x float64
	for i, n := range []int{l.Done, l.Failed, l.Pending, l.Waiting} {
		width := 100 * float64(n) / float64(max(l.Total(), 1))
		bar, x = append(bar, segment{[]string{l.Name, "failed", "queued", "waiting"}[i], x, width}), x+width
	}
	return bar
}

// summary is the first page. One serves all visitors for a while.
type summary struct {
	At    time.Time
	Lanes [3]lane
	// Sum adds up the lanes, and Parked counts the failures of any age.
	Sum              lane
	Parked, Galaxies int
	Area             float64
	// Oldest is the age of the oldest of tonight's tiles that waits for a worker.
	Oldest time.Duration

	Activity, Sky, NZ template.HTML
	Catalog, Newest   catalog.RedshiftSample
	Latest, Failures  []catalog.TileStatus
	Map               *cosmology
	History           []catalog.ModelEvent
	Drift             drift
}

func (s *site) tonight(ctx context.Context, db *catalog.DB, _ *http.Request) (any, error) {
	return s.summary.Get(ctx, summaryLife, func(ctx context.Context) (*summary, error) {
		sum := &summary{At: time.Now()}
		for _, add := range []func(context.Context, *catalog.DB) error{sum.addProgress, sum.addSky, sum.addLists} {
			if err := add(ctx, db); err != nil {
				return nil, err
			}
		}
		sum.Drift = s.drift(ctx)
		return sum, nil
	})
}

func (s *summary) addProgress(ctx context.Context, db *catalog.DB) error {
	since := s.At.Truncate(time.Hour).Add(time.Hour - catalog.RecentSpan)
	activities, err := db.Activities(ctx, since, activityStep)
	if err != nil {
		return err
	}
	backlogs, err := db.Backlogs(ctx)
	if err != nil {
		return err
	}
	lanes := map[catalog.Priority]*lane{}
	for priority, name := range monitor.Lanes {
		lanes[priority] = &s.Lanes[priority-catalog.Live]
		lanes[priority].Name = name
	}
	var bars []chart.Bar
	for _, a := range activities {
		lanes[a.Priority].Done += a.Rows
		s.Sum.Done, s.Galaxies, s.Area = s.Sum.Done+a.Rows, s.Galaxies+a.Galaxies, s.Area+a.Area
		bars = append(bars, chart.Bar{Start: a.Start, Class: lanes[a.Priority].Name, Count: a.Rows})
	}
	s.Activity = chart.Activity(bars, since, activityStep, catalog.RecentSpan)
	for _, b := range backlogs {
		switch l := lanes[b.Priority]; {
		case slices.Contains(troubled, b.State):
			l.Failed, s.Sum.Failed, s.Parked = l.Failed+b.Recent, s.Sum.Failed+b.Recent, s.Parked+b.Rows
		case b.State == catalog.Waiting:
			l.Waiting, s.Sum.Waiting = l.Waiting+b.Rows, s.Sum.Waiting+b.Rows
		default:
			if l.Pending, s.Sum.Pending = l.Pending+b.Rows, s.Sum.Pending+b.Rows; b.Priority == catalog.Live {
				s.Oldest = max(s.Oldest, b.Age)
			}
		}
	}
	return nil
}

func (s *summary) addSky(ctx context.Context, db *catalog.DB) error {
	latest, err := db.LatestDone(ctx, pinnedTiles)
	if err != nil {
		return err
	}
	s.Latest = slices.Clone(latest[:min(len(latest), listedRows)])
	var pins []chart.Pin
	var ids []int64
	for _, t := range latest {
		if !math.IsNaN(t.RA+t.Dec) && !t.Retracted && s.At.Sub(t.At) < catalog.RecentSpan {
			pins = append(pins, chart.Pin{RA: t.RA, Dec: t.Dec, Link: fmt.Sprint("tile?id=", t.ID), Title: public(t.Name)})
			ids = append(ids, t.ID)
		}
	}
	covered, err := db.Coverage(ctx)
	if err != nil {
		return err
	}
	cells := make([]chart.Point, len(covered))
	for i, c := range covered {
		cells[i] = chart.Point{X: float64(c.RA), Y: float64(c.Dec)}
	}
	s.Sky = chart.Sky(cells, catalog.CoverageStep, pins)

	if s.Catalog, err = db.CatalogRedshifts(ctx); err != nil {
		return err
	}
	if s.Newest, err = db.TileRedshifts(ctx, ids, stackedGalaxies); err != nil {
		return err
	}
	if shown := slices.Concat(histogram("catalog", s.Catalog), histogram("newest", s.Newest)); shown != nil {
		s.NZ = chart.Redshifts(shown...)
	}
	return nil
}

// histogram returns a sample as a density of unit area, or nothing if it is empty.
func histogram(class string, s catalog.RedshiftSample) []chart.Histogram {
	if s.Galaxies == 0 {
		return nil
	}
	h := chart.Histogram{Class: class, Max: s.ZMax}
	for _, n := range s.Counts {
		h.Density = append(h.Density, n*float64(len(s.Counts))/s.ZMax/float64(s.Galaxies))
	}
	return []chart.Histogram{h}
}

func (s *summary) addLists(ctx context.Context, db *catalog.DB) (err error) {
	if s.Failures, err = db.LatestIn(ctx, troubled, listedRows); err != nil {
		return err
	}
	if s.History, err = db.ModelHistory(ctx, listedRows); err != nil {
		return err
	}
	maps, err := db.LatestMaps(ctx, listedRows)
	if i := slices.IndexFunc(maps, func(m catalog.TileStatus) bool { return !m.Retracted }); i >= 0 {
		s.Map, err = cosmologyOf(ctx, db, maps[i])
	}
	return err
}
