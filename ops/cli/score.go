package cli

import (
	"errors"
	"fmt"

	"nightshift/ingest/fetch"
	"nightshift/ingest/pipeline"
	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/models/photoz"
	"nightshift/ops/config"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

type scoreCmd struct {
	Files   []string `arg:"" name:"file" help:"The bands of one or more tiles, or folders of them; or one photometry table; or convergence maps."`
	Out     string   `short:"o" placeholder:"FILE" help:"Write .csv, .fits, .parquet, .ecsv or .vot, in place of CSV on stdout. A FITS file is also a qp ensemble."`
	Model   string   `type:"existingfile" placeholder:"BUNDLE" help:"Model bundle, in place of the built-in one."`
	Preview string   `placeholder:"PNG" help:"Also draw the tile and its cutouts, or the map's contours."`

	Column       map[string]string `group:"Tables" placeholder:"ROLE=NAME" mapsep:"," help:"The column of a role, where its name does not tell: --column mag_r=RMAG."`
	Dereddened   bool              `group:"Tables" help:"The table's magnitudes are corrected for dust already."`
	BaselineOnly bool              `group:"Tables" help:"Give z_baseline alone, which is much quicker."`

	tileFlags
	mapFlags
	config.Survey
	config.Dust
	config.Maps
	config.Device
	config.Sources
}

func (c *scoreCmd) Run(e *env) error {
	if c.Out != "" {
		if _, err := table.FormatOf(c.Out); err != nil {
			return err
		}
	}
	parser, err := e.parser(c.Survey.Survey)
	if err != nil {
		return err
	}
	store, err := c.Store(c.files(&c.mapFlags, c.Files)...)
	if err != nil {
		return err
	}
	var all inputs
	err = sortInputs(e, store, parser, c.Files, &c.tileFlags, &c.mapFlags, 0, func(in inputs) error {
		all.tiles, all.maps, all.tables = append(all.tiles, in.tiles...), in.maps, in.tables
		return nil
	})
	switch tiles, maps, tables := len(all.tiles), len(all.maps), len(all.tables); {
	case err != nil:
		return err
	case tiles > 0 && maps+tables == 0:
		return c.scoreTiles(e, store, all.tiles)
	case tables == 1 && tiles+maps == 0:
		return c.scoreTable(e, fetch.Path(all.tables[0]), parser.Default)
	case maps > 0 && tiles+tables == 0:
		if c.defaults, err = c.Setup(); err != nil {
			return err
		}
		for i, uri := range all.maps {
			if !fetch.Local(uri) {
				return fmt.Errorf("%s: score reads maps from local files", fetch.Redact(uri))
			}
			all.maps[i] = fetch.Path(uri)
		}
		return scoreMaps(e, all.maps, &c.mapFlags, c.Model, c.Device.Device, c.Out, c.Preview)
	case tiles+maps+tables == 0:
		return errors.New("no file fits a survey's file pattern: name the files of one tile, or give --tile")
	case tiles > 0 && tables > 0:
		_, err := all.messages(&c.mapFlags)
		return err
	}
	return errors.New("score takes tiles, or one table, or maps: give each kind, and each table, a run of its own")
}

// redshifts returns the model for a survey, which is nil if none was named and
// the built-in one is for another.
func (c *scoreCmd) redshifts(e *env, p *survey.Profile) (*pipeline.Redshifts, error) {
	open := photoz.Starter
	if c.Model != "" {
		open = func() (*bundle.Bundle, error) { return bundle.ReadFile(c.Model) }
	}
	b, err := open()
	if err != nil {
		return nil, err
	}
	be, err := backend.Open(c.Device.Device)
	if err != nil {
		return nil, err
	}
	if !backend.SIMD() {
		e.notef("this binary was built without GOEXPERIMENT=simd, so its networks are many times slower: build it with make")
	}
	model, err := pipeline.LoadRedshifts(b, be)
	if err != nil {
		return nil, err
	}
	model.BaselineOnly = c.BaselineOnly
	if err = model.Fits(p); err != nil && c.Model == "" {
		e.notef("no model is built in for %s, so there are no redshifts: train one, and give it with --model", p.Name)
		return nil, nil
	}
	return model, err
}

func (c *scoreCmd) columns() source.Options {
	opts := source.Options{Columns: c.Column}
	if c.Dereddened {
		opts.Reddening = source.Dereddened
	}
	return opts
}
