package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"nightshift/catalog"
	"nightshift/ops/config"
	"nightshift/preprocess/table"
)

type exportCmd struct {
	Out   string `short:"o" placeholder:"FILE" help:"Write .csv, .fits, .parquet, .ecsv or .vot, in place of CSV on stdout."`
	Query string `short:"q" placeholder:"SQL" xor:"region,release,survey,columns,where" help:"Export the rows of one SELECT, in place of galaxies. With -, read it from stdin."`

	Cone    []float64 `group:"Galaxies" placeholder:"RA,DEC,RADIUS" xor:"region" help:"Only within a cone. All three are degrees."`
	Box     []float64 `group:"Galaxies" placeholder:"RA_MIN,RA_MAX,DEC_MIN,DEC_MAX" xor:"region" help:"Only within a box. From 350 to 10 crosses RA 0."`
	Polygon []float64 `group:"Galaxies" placeholder:"RA,DEC,RA,DEC" xor:"region" help:"Only within a polygon of three or more vertices."`
	Release string    `group:"Galaxies" placeholder:"NAME" xor:"release" help:"Read a release, in place of the live catalog."`
	Of      string    `group:"Galaxies" name:"survey" placeholder:"NAME" xor:"survey" help:"Only this survey's, with a column for each of its bands."`
	Columns string    `group:"Galaxies" placeholder:"SQL" xor:"columns" help:"Columns to write, such as ra,dec,z_phot; by default all."`
	Where   string    `group:"Galaxies" placeholder:"SQL" xor:"where" help:"A condition, such as 'good AND mag_r < 20'."`
	config.Database
}

// Validate is kong's hook for checking arguments.
func (c *exportCmd) Validate() (err error) {
	switch {
	case c.Cone != nil && len(c.Cone) != 3:
		return errors.New("--cone takes three numbers: RA,DEC,RADIUS in degrees")
	case c.Box != nil && len(c.Box) != 4:
		return errors.New("--box takes four numbers: RA_MIN,RA_MAX,DEC_MIN,DEC_MAX in degrees")
	case c.Polygon != nil && (len(c.Polygon) < 6 || len(c.Polygon)%2 != 0):
		return errors.New("--polygon takes RA,DEC in degrees for each of three or more vertices")
	case c.Out != "":
		_, err = table.FormatOf(c.Out)
	}
	return err
}

func (c *exportCmd) Run(e *env) error {
	// Not Catalog: the reader's role cannot see the schema's version, and views outlast it.
	db, err := c.Connect(e.ctx, 0)
	if err != nil {
		return err
	}
	defer db.Close()
	query, err := c.sql(e, db)
	if err != nil {
		return err
	}
	rows, err := db.Export(e.ctx, query, func(fields []table.Field) (*table.Writer, error) { return e.createTable(c.Out, fields) })
	if err == nil && c.Out != "" {
		e.notef("Wrote %d rows to %s.", rows, c.Out)
	}
	return err
}

func (c *exportCmd) sql(e *env, db *catalog.DB) (string, error) {
	if c.Query == "-" {
		query, err := io.ReadAll(e.stdin)
		return string(query), err
	}
	if c.Query != "" {
		return c.Query, nil
	}
	if c.Release != "" {
		releases, err := db.Releases(e.ctx)
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(releases, func(r catalog.Release) bool { return r.Name == c.Release }) {
			return "", fmt.Errorf("release %q is %w: see nightshift release list", c.Release, catalog.ErrNotFound)
		}
	}
	s := catalog.Selection{Release: c.Release, Survey: c.Of, Polygon: c.Polygon, Columns: c.Columns, Where: c.Where}
	if c.Cone != nil {
		s.Cone = &catalog.Cone{RA: c.Cone[0], Dec: c.Cone[1], Radius: c.Cone[2]}
	}
	if c.Box != nil {
		s.Box = &catalog.Box{RAMin: c.Box[0], RAMax: c.Box[1], DecMin: c.Box[2], DecMax: c.Box[3]}
	}
	return s.SQL(), nil
}
