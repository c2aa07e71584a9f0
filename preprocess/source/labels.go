package source

import (
	"fmt"

	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

// Label is a galaxy's spectroscopic redshift, with an id, a position or both.
type Label struct {
	// ID is the imaging survey's identifier, exactly as written, or empty.
	ID string
	// RA and Dec are ICRS degrees, or NaN.
	RA, Dec float64
	// Z is the redshift, and ZErr its error or NaN.
	Z, ZErr float64
}

// Labels is what a spectroscopic table holds for training.
type Labels struct {
	// Kept holds one label for each galaxy with a reliable redshift.
	Kept []Label
	// Counts accounts for every row of the table.
	Counts Counts
	// Notes name the columns that were chosen, and what was assumed.
	Notes []string
}

// ReadLabels reads a table of spectra, such as SDSS's specObj or DESI's
// zcatalog, for the survey p. It needs a redshift and ids or positions, and
// reads no photometry. columns is as Options.Columns.
func ReadLabels(path string, p *survey.Profile, columns map[string]string) (*Labels, error) {
	t, err := table.ReadFile(path)
	if err != nil {
		return nil, err
	}
	c, err := spectra(t, p, columns)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i := range c.Sources {
		if c.Reasons[i] == Kept && !c.Sources[i].isLocated() {
			c.Reasons[i] = Unlocated
		}
	}
	rows, counts := c.Labelled()
	labels := &Labels{Kept: make([]Label, len(rows)), Counts: counts, Notes: c.Describe()}
	for i, row := range rows {
		s := &c.Sources[row]
		labels.Kept[i] = Label{ID: s.ID, RA: s.RA, Dec: s.Dec, Z: c.Redshift[row], ZErr: c.RedshiftErr[row]}
	}
	return labels, nil
}

func spectra(t *table.Table, p *survey.Profile, columns map[string]string) (*Catalog, error) {
	f, err := newFinder(t, p, 0, Options{Columns: columns})
	if err != nil {
		return nil, err
	}
	if err := inOrder(f.readIDs, f.readPositions, f.readClasses, f.readRedshifts); err != nil {
		return nil, err
	}
	switch {
	case !f.HasRedshifts:
		return nil, f.Missing("redshifts (redshift, z_spec or z)")
	case f.HasIDs || f.HasPositions:
		return f.Catalog, nil
	case f.rounded != nil:
		return nil, fmt.Errorf("the table has no positions (ra, dec), and %w", f.rounded)
	case len(f.byKey["specobjid"]) > 0:
		return nil, f.Missing("positions (ra, dec) or ids of objects (bestObjID; a specObjID names a spectrum)")
	}
	return nil, f.Missing("positions (ra, dec) or ids (source_id, objID)")
}
