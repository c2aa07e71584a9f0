package source

import (
	"math"
	"slices"
	"strings"
)

// maxRedshift is above any spectroscopic sample's typical redshift, and below
// any galaxy survey's typical magnitude.
const maxRedshift = 9

const (
	// manyOutliers is the one SDSS warning that marks good spectra of high signal.
	manyOutliers = 16
	// secure is the lowest trusted grade in DEEP2, GAMA and 2dF.
	secure = 3
	// largestError is in units of 1+z. A label this poor rivals the estimate.
	largestError = 0.01
)

func (f *finder) redshiftColumn() ref {
	candidates := f.candidates("z_spec", "spec_z", "zsp", "spectroscopic_redshift", "specz_redshift", "redshift",
		"z_true", "true_redshift", "redshift_true", "zs", "z_helio", "z_best")
	for _, r := range f.candidates("z", "z1", "z2", "z_x", "z_y", "z_noqso") {
		if magnitudes, _ := f.mostly(r); !magnitudes {
			candidates = append(candidates, r)
		}
	}
	return f.choose("redshift", candidates)
}

// readRedshifts follows readClasses: a star is counted as one, whatever its redshift.
func (f *finder) readRedshifts() error {
	r := f.redshiftColumn()
	var err error
	if f.Redshift, err = f.measured(r, -0.1, maxRedshift); err != nil || !r.found() {
		f.RedshiftErr = f.unknown
		return err
	}
	f.HasRedshifts = true
	// BOSS fits each spectrum again without quasar templates.
	fit := ""
	if key(r.Name) == "znoqso" {
		fit = "_noqso"
	}
	errorColumns := f.candidates(r.Name+"_err", r.Name+"_error", "e_"+r.Name, "redshift_err")
	// Beside z_phot, z_err is the error of that, and beside r_err of a magnitude.
	if f.table.Column("z_phot") == nil && len(f.byKey[key(f.profile.Reference+"_err")]) == 0 {
		errorColumns = append(errorColumns, f.candidates("z_err"+fit)...)
	}
	if f.RedshiftErr, err = f.values(f.choose("redshift_err", errorColumns)); err != nil {
		return err
	}
	warning, err := f.values(f.choose("redshift_warning", f.candidates("zwarning"+fit, "zwarn", "redshift_warning")))
	if err != nil {
		return err
	}
	grades := f.choose("redshift_quality", f.candidates("z_quality", "redshift_quality", "z_qual", "nq", "qop", "quality"))
	quality, err := f.values(grades)
	if err != nil {
		return err
	}
	if grades.found() && len(quality) > 0 && !slices.ContainsFunc(quality, func(q float64) bool { return q >= secure }) {
		f.notef("no row of %s has a secure grade (%d or more); if zero means good there, map it to redshift_warning, and redshift_quality to none", grades.Name, secure)
	}
	f.verdicts = make([]Reason, len(f.Redshift))
	for i, z := range f.Redshift {
		sigma := f.RedshiftErr[i]
		if isSentinel(sigma) {
			sigma = math.NaN()
		}
		switch {
		case math.IsNaN(z):
			f.verdicts[i] = NoRedshift
		case quality[i] < secure || math.Abs(warning[i]) > 0 && warning[i] != manyOutliers:
			f.verdicts[i] = WarnedRedshift
		case z <= 0 || sigma < 0 || sigma > largestError*(1+z): // SDSS marks a failed fit with a negative error.
			f.verdicts[i] = BadRedshift
		}
		if sigma < 0 || isSentinel(f.RedshiftErr[i]) {
			f.RedshiftErr[i] = math.NaN()
		}
	}
	return f.readRepeats()
}

// readRepeats finds the spectra that a survey has replaced by a better one.
func (f *finder) readRepeats() error {
	cells, err := f.texts(f.choose("primary", f.candidates("specPrimary", "sciencePrimary", "zcat_primary")))
	for i, cell := range cells {
		if cell == "0" || strings.EqualFold(cell, "false") || strings.EqualFold(cell, "f") {
			f.verdicts[i] = NotPrimary
		}
	}
	return err
}
