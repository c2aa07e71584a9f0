// Package source defines an object on the sky as the models and the catalog
// see it, whether it was measured on a tile or read from a table.
package source

import "math"

// Source is one object. A number that is not known is NaN, never a sentinel.
type Source struct {
	// ID is the survey's own identifier, exactly as written, or empty.
	ID string
	// RA and Dec are ICRS degrees.
	RA, Dec float64
	// Mag holds the dereddened model magnitudes and MagErr their one-sigma
	// errors, in the order of the survey's bands.
	Mag, MagErr []float64
	// PetroRadius is the Petrosian radius in the reference band, in arcseconds.
	PetroRadius float64
	// EBV is the raw SFD E(B-V) that was taken out of Mag.
	EBV float64
	// Seeing is the FWHM of the reference band's PSF, in arcseconds.
	Seeing float64
	// Flags say what is wrong or unusual about the measurement.
	Flags Flags
}

// New returns a source of the given number of bands with every number unknown.
func New(bands int) Source {
	nan := math.NaN()
	values := make([]float64, 2*bands)
	for i := range values {
		values[i] = nan
	}
	return Source{
		RA: nan, Dec: nan, PetroRadius: nan, EBV: nan, Seeing: nan,
		Mag: values[:bands:bands], MagErr: values[bands:],
	}
}
