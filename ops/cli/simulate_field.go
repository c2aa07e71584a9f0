package cli

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/models/photoz"
	"nightshift/models/simulate"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

type simulateFieldCmd struct {
	Out            string             `short:"o" default:"." placeholder:"DIR" help:"Folder for the frames and truth tables."`
	Survey         string             `placeholder:"NAME" help:"Survey profile. The default is that of --model, else the configured one."`
	Model          string             `xor:"from" type:"existingfile" placeholder:"BUNDLE" help:"Draw galaxies from this bundle's fitted density. The default is the starter's."`
	Rows           string             `xor:"from" type:"existingfile" placeholder:"TABLE" help:"Draw galaxies from the rows of this table."`
	Seed           uint64             `default:"1" help:"Selects the galaxies, the night and the noise."`
	Tiles          int                `default:"1" help:"Number of tiles, side by side."`
	Width          int                `default:"2048" help:"Width in pixels."`
	Height         int                `default:"1489" help:"Height in pixels."`
	Galaxies       int                `placeholder:"N" help:"Galaxies on each tile. The default is one for every 10,000 pixels."`
	Stars          float64            `default:"1" help:"Density of stars, against that at high Galactic latitude."`
	RA             *float64           `name:"ra" and:"position" placeholder:"DEG" help:"Centre of the first tile. By default each seed has its own place."`
	Dec            *float64           `and:"position" placeholder:"DEG" help:"Centre of the first tile."`
	EBV            float64            `name:"ebv" placeholder:"MAG" help:"E(B-V) that dims everything. The default is none."`
	PlantLink      bool               `help:"Make each galaxy's axis ratio tell its redshift, to test an image branch."`
	ZeroPointShift map[string]float64 `placeholder:"BAND=MAG" mapsep:"," help:"Make a band fainter than its header says, as a calibration fault would."`
	Format         string             `enum:"csv,fits,parquet" default:"csv" help:"Format of the truth tables: ${enum}."`
}

func (c *simulateFieldCmd) Run(e *env) error {
	if c.Tiles < 1 {
		return fmt.Errorf("--tiles must be at least 1, not %d", c.Tiles)
	}
	p, draw, err := c.population(e)
	if err != nil {
		return err
	}
	opts := simulate.FileOptions{Tiles: c.Tiles, Format: table.Format("." + c.Format), Progress: e.progress()}
	opts.Width, opts.Height, opts.Galaxies, opts.Stars = c.Width, c.Height, c.Galaxies, c.Stars
	opts.Seed, opts.EBV, opts.PlantLink = c.Seed, c.EBV, c.PlantLink
	opts.RA, opts.Dec = simulate.Place(c.Seed)
	if c.RA != nil {
		opts.RA, opts.Dec = *c.RA, *c.Dec
	}
	opts.ZeroPointShift = make([]float64, len(p.Bands))
	for band, shift := range c.ZeroPointShift {
		b := p.BandIndex(band)
		if b < 0 {
			return fmt.Errorf("--zero-point-shift: the survey %s has the bands %s, not %q", p.Name, strings.Join(p.BandNames(), ", "), band)
		}
		opts.ZeroPointShift[b] = shift
	}
	tiles, err := simulate.WriteFields(e.ctx, c.Out, p, draw, opts)
	for _, t := range tiles {
		e.printf("%s\n%s\n", strings.Join(t.Frames, "\n"), t.Truth)
	}
	return err
}

// population returns the survey, and where its galaxies come from.
func (c *simulateFieldCmd) population(e *env) (*survey.Profile, func(*rand.Rand) simulate.Galaxy, error) {
	p, err := e.profile(c.Survey)
	if err != nil {
		return nil, nil, err
	}
	if c.Rows != "" {
		galaxies, err := c.readRows(e, p)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", c.Rows, err)
		}
		return p, simulate.Rows(galaxies), nil
	}
	model, err := c.loadModel()
	if err != nil {
		return nil, nil, err
	}
	model.Close() // drawing needs no network
	switch trained := model.Info.Profile; {
	case trained.Name == p.Name && slices.Equal(trained.BandNames(), p.BandNames()):
		return p, model.Draw, nil
	case c.Model == "":
		e.notef("no model describes the galaxies of %s, so these have smooth spectra and no redshifts: give --rows or --model for real ones", p.Name)
		return p, nil, nil
	case c.Survey == "":
		return trained, model.Draw, nil
	default:
		return nil, nil, fmt.Errorf("%s was trained for the survey %s, not %s", c.Model, trained.Name, p.Name)
	}
}

func (c *simulateFieldCmd) loadModel() (*photoz.Model, error) {
	b, err := photoz.Starter()
	if c.Model != "" {
		b, err = bundle.ReadFile(c.Model)
	}
	if err != nil {
		return nil, err
	}
	be, err := backend.Open("cpu")
	if err != nil {
		return nil, err
	}
	return photoz.Load(b, be)
}

// readRows returns the table's galaxies that have every magnitude, and a
// reliable redshift if it has any.
func (c *simulateFieldCmd) readRows(e *env, p *survey.Profile) ([]simulate.Galaxy, error) {
	t, err := table.ReadFile(c.Rows)
	if err != nil {
		return nil, err
	}
	catalog, err := source.FromTable(t, p, source.Options{})
	if err != nil {
		return nil, err
	}
	if !catalog.HasMagnitudes {
		return nil, catalog.Missing("magnitudes")
	}
	if catalog.Deredden(nil) != nil {
		e.notef("the table does not give its extinction, so its magnitudes are taken as dereddened")
	}
	rows, counts := catalog.Galaxies()
	if catalog.HasRedshifts {
		rows, counts = catalog.Labelled()
	}
	var galaxies []simulate.Galaxy
	for _, row := range rows {
		if s := catalog.Sources[row]; !slices.ContainsFunc(s.Mag, math.IsNaN) {
			galaxies = append(galaxies, simulate.Galaxy{Mag: s.Mag, MagErr: s.MagErr, Redshift: catalog.Redshift[row], PetroRadius: s.PetroRadius})
		}
	}
	e.notef("%v; %d have every magnitude", counts, len(galaxies))
	if galaxies == nil {
		return nil, errors.New("no row is a galaxy with a magnitude in every band")
	}
	return galaxies, nil
}
