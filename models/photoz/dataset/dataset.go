// Package dataset reads labelled galaxies and their cutouts from users' files.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"nightshift/models/photoz"
	"nightshift/models/progress"
	"nightshift/models/simulate"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

// Files say where a sample is. At most one of Cutouts, Frames and Render is set.
type Files struct {
	Tables []string
	// Cutouts holds an array for each table, with a cutout for each of its rows.
	Cutouts []string
	// Frames holds FITS files, and folders of them, to cut stamps from.
	Frames []string
	// Scratch is the folder where stamps cut from frames are kept meanwhile.
	Scratch string
	// Render draws each row's stamp from its magnitudes and size.
	Render bool
	// PlantLink makes the shapes of rendered galaxies depend on their redshift.
	PlantLink bool

	Columns source.Options
	// Dust may be nil if the tables have extinction or are dereddened.
	Dust dust.Map
	// AskDereddened is asked about a table whose column names do not tell. If it
	// is nil, such a table is an error.
	AskDereddened func(table string) (bool, error)
	// Notef, unless nil, is told what was chosen, assumed and left out.
	Notef    func(format string, args ...any)
	Progress progress.Func
}

// Set is a sample whose cutouts stay on disk until it is closed.
type Set struct {
	photoz.Sample
	// Origin says, for a model card or a report, what the sample is made of.
	Origin string
	// Notes holds what Files.Notef was told.
	Notes []string
	// Simulated says whether the cutouts are.
	Simulated bool
	open      []io.Closer
}

// Close releases the files of cutouts.
func (s *Set) Close() (err error) {
	for _, file := range s.open {
		err = errors.Join(err, file.Close())
	}
	return err
}

// Without returns the galaxies of the set that are not in another sample.
func (s *Set) Without(other photoz.Sample) photoz.Sample {
	known := newKnown()
	known.add(other.Sources)
	var rows []int
	for row := range s.Sources {
		if !known.has(&s.Sources[row]) {
			rows = append(rows, row)
		}
	}
	return s.Subset(rows)
}

// Load reads the galaxies that have a reliable redshift, each once, and dereddens them.
func Load(ctx context.Context, p *survey.Profile, f Files) (_ *Set, err error) {
	if err := f.validate(); err != nil {
		return nil, err
	}
	set, notef := &Set{Simulated: f.Render || f.PlantLink}, f.Notef
	f.Notef = func(format string, args ...any) {
		if set.Notes = append(set.Notes, fmt.Sprintf(format, args...)); notef != nil {
			notef(format, args...)
		}
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, set.Close())
		}
	}()
	type place struct {
		array *array
		row   int
	}
	var places []place
	var names []string
	known := newKnown()
	for t, path := range f.Tables {
		cells, err := table.ReadFile(path)
		if err != nil {
			return nil, err
		}
		c, err := f.catalogue(cells, path, p)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		var cutouts *array
		if f.Cutouts != nil {
			if cutouts, err = openArray(f.Cutouts[t], len(p.Bands)); err != nil {
				return nil, err
			}
			set.open = append(set.open, cutouts)
			if err := f.check(cutouts, path, len(c.Sources)); err != nil {
				return nil, err
			}
		}
		rows, counts := c.Labelled()
		f.Notef("%s: %v", path, counts)
		labelled, first := len(rows), len(set.Sources)
		rows = slices.DeleteFunc(rows, func(row int) bool { return known.has(&c.Sources[row]) })
		if len(rows) < labelled {
			f.Notef("%s: %d more left out as duplicates of rows in an earlier table", path, labelled-len(rows))
		}
		for _, row := range rows {
			set.Sources, set.Redshifts = append(set.Sources, c.Sources[row]), append(set.Redshifts, c.Redshift[row])
			places = append(places, place{cutouts, row})
		}
		if t+1 < len(f.Tables) {
			known.add(set.Sources[first:])
		}
		names = append(names, fmt.Sprintf("%s (%d galaxies)", filepath.Base(path), len(rows)))
	}
	if len(set.Sources) == 0 {
		return nil, errors.New("no row is a galaxy with a reliable redshift")
	}
	cutouts := "no cutouts"
	switch {
	case f.Cutouts != nil:
		cutouts, set.Stamp = "cutouts from arrays", func(i int, dst []float32) error { return places[i].array.stamp(places[i].row, dst) }
	case f.Frames != nil:
		cutouts, err = "cutouts from frames", set.cutFrames(ctx, p, f)
	case f.PlantLink:
		cutouts, set.Stamp = "simulated cutouts that hold a planted link between shape and redshift", Rendered(p, set.Sample, true)
	case f.Render:
		cutouts, set.Stamp = "simulated cutouts, rendered from the rows", Rendered(p, set.Sample, false)
	}
	set.Origin = fmt.Sprintf("%s, with %s", strings.Join(names, ", "), cutouts)
	return set, err
}

func (f *Files) validate() error {
	render := f.Render || f.PlantLink
	switch {
	case f.Cutouts != nil && f.Frames != nil, render && (f.Cutouts != nil || f.Frames != nil):
		return errors.New("cutouts can come from arrays, from frames or from rendering, but only from one of them")
	case f.Cutouts != nil && len(f.Cutouts) != len(f.Tables):
		return fmt.Errorf("there are %d tables and %d arrays of cutouts: give one array for each table, in the same order", len(f.Tables), len(f.Cutouts))
	}
	return nil
}

func (f *Files) check(a *array, table string, rows int) error {
	if a.shape[0] != rows {
		return fmt.Errorf("%s holds %d cutouts, but %s has %d rows: they must match row for row", a.path, a.shape[0], table, rows)
	}
	if min(a.height, a.width) < cutout.Side {
		f.Notef("%s: the cutouts are %dx%d and are padded with zeros, but those of tiles are %d wide: cut larger ones, or use frames",
			a.path, a.width, a.height, cutout.Side)
	}
	return nil
}

// catalogue returns a table's sources, dereddened.
func (f *Files) catalogue(t *table.Table, path string, p *survey.Profile) (*source.Catalog, error) {
	c, err := source.FromTable(t, p, f.Columns)
	switch {
	case err != nil:
		return nil, err
	case !c.HasRedshifts:
		return nil, c.Missing("spectroscopic redshifts (redshift)")
	case f.Frames != nil && !c.HasPositions:
		return nil, c.Missing("positions (ra, dec) to cut the frames at")
	case f.Frames == nil && !c.HasMagnitudes:
		return nil, c.Missing("magnitudes (mag_BAND), and there are no frames to measure them on")
	}
	if c.HasMagnitudes && c.Reddening == source.Untold {
		if f.AskDereddened == nil {
			return nil, source.ErrReddeningUntold
		}
		yes, err := f.AskDereddened(path)
		if err != nil {
			return nil, err
		}
		if c.Reddening = source.Observed; yes {
			c.Reddening = source.Dereddened
		}
	}
	err = c.Deredden(f.Dust)
	for _, line := range c.Describe() {
		f.Notef("%s: %s", path, line)
	}
	return c, err
}

// Rendered returns stamps drawn from a sample's rows. A row's stamp is always the same.
func Rendered(p *survey.Profile, s photoz.Sample, plantLink bool) photoz.StampFunc {
	return func(i int, dst []float32) error {
		src, opts := &s.Sources[i], simulate.StampOptions{PlantLink: plantLink}
		if !math.IsNaN(src.EBV) {
			opts.EBV = src.EBV
		}
		// Seeded by the row's magnitude too, so that a test table's noise is not the training table's.
		rng := rand.New(rand.NewPCG(uint64(i), math.Float64bits(src.Mag[p.ReferenceIndex()])))
		simulate.RenderStamp(dst, p, simulate.Galaxy{Mag: src.Mag, Redshift: s.Redshifts[i], PetroRadius: src.PetroRadius}, rng, opts)
		return nil
	}
}

// knownGalaxies recognizes galaxies that were seen before: by their place, to
// an arcsecond, or by having the very same magnitudes.
type knownGalaxies struct {
	places     *sky.Index
	photometry map[string]bool
}

func newKnown() *knownGalaxies { return &knownGalaxies{sky.NewIndex(sky.Arcsecond), map[string]bool{}} }

func (k *knownGalaxies) add(sources []source.Source) {
	for _, s := range sources {
		k.places.Add(s.RA, s.Dec)
		if !slices.ContainsFunc(s.Mag, math.IsNaN) {
			k.photometry[fmt.Sprint(s.Mag)] = true
		}
	}
}

func (k *knownGalaxies) has(s *source.Source) bool {
	_, _, near := k.places.Nearest(s.RA, s.Dec)
	return near || len(k.photometry) > 0 && k.photometry[fmt.Sprint(s.Mag)]
}
