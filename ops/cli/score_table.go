package cli

import (
	"errors"
	"fmt"

	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

// scoreTable writes one row for each row of a photometry table, in order.
func (c *scoreCmd) scoreTable(e *env, path string, p *survey.Profile) error {
	model, err := c.redshifts(e, p)
	if err != nil {
		return err
	}
	t, err := table.ReadFile(path)
	if err != nil {
		return err
	}
	rows, err := c.readSources(e, t, p)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	part := scoredRows{}
	if rows.HasRedshifts {
		part.redshifts = rows.Redshift
	}
	if part.observations, err = model.Observe(p, rows.Sources, nil); err != nil {
		return err
	}
	return writeScored(e, c.Out, p, model, part)
}

func (c *scoreCmd) readSources(e *env, t *table.Table, p *survey.Profile) (*source.Catalog, error) {
	rows, err := source.FromTable(t, p, c.columns())
	if err != nil {
		return nil, err
	}
	if !rows.HasMagnitudes {
		return nil, rows.Missing("magnitudes")
	}
	dustMap, err := c.DustMap()
	if err != nil {
		return nil, err
	}
	if err = rows.Deredden(dustMap); errors.Is(err, source.ErrReddeningUntold) {
		err = fmt.Errorf("%w; --dereddened says that they are corrected", err)
	}
	for _, line := range rows.Describe() {
		e.notef("%s", line)
	}
	return rows, err
}
