// Package pipeline takes a tile or a map from its files to its rows. The
// daemon's workers, score and retraining all go through it, so a model is
// trained on what it is served.
package pipeline

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"nightshift/catalog"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
	"nightshift/preprocess/tile"
)

// Stages holds the time spent in each stage: fetch, decode, measure, estimate, write.
type Stages map[string]time.Duration

// lap adds the time since *start to a stage, and restarts the clock.
func (s Stages) lap(stage string, start *time.Time) {
	now := time.Now()
	if s != nil {
		s[stage] += now.Sub(*start)
	}
	*start = now
}

// TileScorer scores tiles of one survey with one model.
type TileScorer struct {
	Survey *survey.Profile
	// Dust may be nil for a tile whose catalogue has its own extinction.
	Dust dust.Map
	// Model may be nil.
	Model *Redshifts
	// Columns says what a catalogue's column names do not.
	Columns source.Options
	// Inspect, if set, sees each detector while its pixels are at hand.
	Inspect func(t *tile.Tile, observations []catalog.Observation) error
	// Stages, if set, is added to.
	Stages Stages
}

// Scored is a tile's result. Stamp gives the pixels of its last detector, until Release.
type Scored struct {
	catalog.TileResult
	// Notes tell what was chosen, left out or could not be measured.
	Notes []string

	pixels    frame.Set
	detectors []*tile.Tile // without their pixels
}

// Release lets later tiles reuse this one's memory.
func (s *Scored) Release() {
	s.pixels.Release()
	s.pixels, s.Stamp = frame.Set{}, nil
}

// Score measures a tile, one detector at a time, and estimates its redshifts.
func (ts TileScorer) Score(files *TileFiles) (*Scored, error) {
	clock := time.Now()
	scored := &Scored{Survey: ts.Survey}
	opts := tile.Options{Dust: ts.Dust, PSField: files.PSField}
	if files.Catalog != nil {
		t, err := table.Parse(files.Catalog)
		if err == nil {
			opts.Catalog, err = source.FromTable(t, ts.Survey, ts.Columns)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", files.CatalogName, err)
		}
		scored.Notes = opts.Catalog.Describe()
	} else if ts.Dust == nil {
		return nil, ErrNoDust
	}
	for set, err := range frame.Sets(ts.Survey, files.Frames) {
		if err != nil {
			return nil, err
		}
		ts.Stages.lap("decode", &clock)
		scored.Release()
		scored.pixels = set
		t, err := tile.Measure(ts.Survey, set, opts)
		if err != nil {
			return nil, err
		}
		ts.Stages.lap("measure", &clock)
		if err := ts.estimate(scored, t); err != nil {
			return nil, err
		}
		ts.Stages.lap("estimate", &clock)
		scored.Notes = slices.Concat(scored.Notes, set.Notes, t.Notes)
	}
	if len(scored.detectors) == 0 {
		return nil, errors.New("the files hold no image")
	}
	scored.summarize()
	if ts.Model != nil {
		scored.Model = ts.Model.Name
	}
	return scored, nil
}

// ErrNoDust is the error of a tile with no catalogue, while there is no dust map.
var ErrNoDust = fmt.Errorf("%w (set --dust MAP or --ebv VALUE)", tile.ErrNoDust)

// estimate adds one detector's galaxies to the result.
func (ts TileScorer) estimate(scored *Scored, t *tile.Tile) error {
	var seeing, depth []float64
	for _, b := range t.Bands {
		seeing, depth = append(seeing, b.Seeing), append(depth, b.Depth)
	}
	if flags := ts.Survey.TileFlags(seeing, depth); len(flags) > 0 {
		scored.Flags = slices.Compact(slices.Sorted(slices.Values(append(flags, scored.Flags...))))
		for i := range t.Sources {
			t.Sources[i].Flags |= source.BadTile
		}
	}
	observations, err := ts.Model.Observe(ts.Survey, t.Sources, t.Stamp)
	if err == nil && ts.Inspect != nil {
		err = ts.Inspect(t, observations)
	}
	first := len(scored.Observations)
	scored.Observations = append(scored.Observations, observations...)
	scored.Stamp = func(i int) []float32 {
		if i < first {
			return nil
		}
		stamp := make([]float32, cutout.Plane*len(ts.Survey.Bands))
		t.Stamp(i-first, stamp)
		return stamp
	}
	scored.detectors = append(scored.detectors, &tile.Tile{Bands: t.Bands, MJD: t.MJD, RA: t.RA, Dec: t.Dec, Corners: t.Corners, Dust: t.Dust})
	return err
}

// summarize describes the tile by the sum, or the median, of its detectors.
func (s *Scored) summarize() {
	var centre sky.Vector
	for _, t := range s.detectors {
		plane := sky.NewTangent(t.RA, t.Dec)
		var twiceArea float64
		for i, corner := range t.Corners {
			s.CornerRA, s.CornerDec = append(s.CornerRA, corner[0]), append(s.CornerDec, corner[1])
			next := t.Corners[(i+1)%len(t.Corners)]
			x0, y0 := plane.Project(corner[0], corner[1])
			x1, y1 := plane.Project(next[0], next[1])
			twiceArea += x0*y1 - x1*y0
		}
		s.Area += math.Abs(twiceArea) / 2
		for axis, x := range sky.Unit(t.RA, t.Dec) {
			centre[axis] += x
		}
	}
	s.RA, s.Dec = centre.LonLat()
	s.Dust, s.MJD = s.detectors[0].Dust, s.median(func(t *tile.Tile) float64 { return t.MJD })
	if night, ok := s.Survey.Night(s.MJD); ok {
		s.Night = &night
	}
	pixelArea := s.Survey.PixelScale * s.Survey.PixelScale
	for b := range s.Survey.Bands {
		s.Seeing = append(s.Seeing, s.median(func(t *tile.Tile) float64 { return t.Bands[b].Seeing }))
		s.Sky = append(s.Sky, s.median(func(t *tile.Tile) float64 { return t.Bands[b].Sky / pixelArea }))
		s.ZeroPoint = append(s.ZeroPoint, s.median(func(t *tile.Tile) float64 { return t.Bands[b].ZeroPoint }))
		s.Depth = append(s.Depth, s.median(func(t *tile.Tile) float64 { return t.Bands[b].Depth }))
	}
}

func (s *Scored) median(value func(*tile.Tile) float64) float64 {
	var known []float64
	for _, t := range s.detectors {
		if v := value(t); !math.IsNaN(v) {
			known = append(known, v)
		}
	}
	if known == nil {
		return math.NaN()
	}
	slices.Sort(known)
	return known[len(known)/2]
}
