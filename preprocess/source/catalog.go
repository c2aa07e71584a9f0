package source

import (
	"fmt"
	"strings"

	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

// Reddening says whether Milky Way dust is still in a table's magnitudes.
type Reddening int

// The states of a table's magnitudes.
const (
	// Untold means that neither the column names nor the user have said.
	Untold Reddening = iota
	Observed
	Dereddened
)

// Options say what column names cannot.
type Options struct {
	// Columns maps a role to the column that fills it, or to "none". The roles
	// are id, ra, dec, redshift, redshift_err, redshift_warning,
	// redshift_quality, primary, class, ebv, petro_radius and seeing, and for each band
	// mag_BAND, mag_err_BAND, flux_BAND, flux_err_BAND and extinction_BAND.
	// One of the last kind may leave out its band, and name a vector column or a
	// pattern with * for the band: "mag" to "psfMag_*".
	Columns map[string]string
	// Reddening is the user's word on the magnitudes. Observed does not
	// overrule names such as dered_r, so one answer serves a mix of tables.
	Reddening Reddening
	// FluxZeroPoint is the AB magnitude of a flux of 1 in the flux columns.
	// Zero takes it from their unit, or from the survey that uses those names.
	FluxZeroPoint float64
}

// Catalog is a table understood as objects on the sky. Its slices have one
// element for each row of the table, in order.
type Catalog struct {
	// Sources hold the magnitudes as the table has them until Deredden is called.
	Sources []Source
	// Redshift and RedshiftErr are spectroscopic, NaN where there is none.
	Redshift, RedshiftErr []float64
	// Reasons say why a row is not a galaxy or not an object, or are Kept.
	Reasons []Reason

	// HasIDs, HasPositions, HasMagnitudes and HasRedshifts say which columns
	// were found, and HasExtinction whether there is E(B-V) or extinction.
	HasIDs, HasPositions, HasMagnitudes, HasRedshifts, HasExtinction bool
	// Reddening is the present state of the magnitudes.
	Reddening Reddening
	// Chosen lists the columns that were used.
	Chosen []Choice
	// Notes tell the user what was assumed or could not be used.
	Notes []string

	profile *survey.Profile
	columns []string
	// ebv is the table's own E(B-V), and extinction its own A in each band.
	ebv        []float64
	extinction [][]float64
	// verdicts say why a row's redshift is no label. They are nil with no redshifts.
	verdicts []Reason
}

// Choice records the column that fills a role.
type Choice struct{ Role, Column string }

// FromTable finds the columns of a table by their usual names and reads them.
// It needs positions or magnitudes. Call Deredden before using the magnitudes.
func FromTable(t *table.Table, p *survey.Profile, opts Options) (*Catalog, error) {
	f, err := newFinder(t, p, len(p.Bands), opts)
	if err != nil {
		return nil, err
	}
	if err := inOrder(f.readIDs, f.readPositions, f.readExtinction, f.readMagnitudes, f.readSizes, f.readClasses, f.readRedshifts); err != nil {
		return nil, err
	}
	if !f.HasPositions && !f.HasMagnitudes {
		return nil, f.Missing(fmt.Sprintf("positions (ra, dec) or %s magnitudes (mag_%s…)", p.Name, p.Reference))
	}
	return f.Catalog, nil
}

func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// Missing returns the error for a table that lacks what a command needs, such
// as "redshifts (redshift)". It lists the columns that the table has.
func (c *Catalog) Missing(what string) error {
	const shown = 40
	names := strings.Join(c.columns[:min(shown, len(c.columns))], ", ")
	if len(c.columns) > shown {
		names += fmt.Sprintf(" and %d more", len(c.columns)-shown)
	}
	return fmt.Errorf("found no %s among the columns %.1000s; rename them, or map each role to its column", what, names)
}

// Describe returns lines for the user: the columns chosen, then the notes.
func (c *Catalog) Describe() []string {
	pairs := make([]string, len(c.Chosen))
	for i, choice := range c.Chosen {
		pairs[i] = choice.Role + "=" + choice.Column
	}
	return append([]string{"columns: " + strings.Join(pairs, " ")}, c.Notes...)
}

func (c *Catalog) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// newSources is New for many, with one allocation for all their magnitudes.
func newSources(n, bands int) []Source {
	blank := New(bands)
	sources, values := make([]Source, n), unknowns(2*n*bands)
	for i := range sources {
		blank.Mag, blank.MagErr, values = values[:bands:bands], values[bands:2*bands:2*bands], values[2*bands:]
		sources[i] = blank
	}
	return sources
}
