package source

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Magnitudes outside these bounds are placeholders, such as 0, DES's 37.5 or 99.
const (
	brightest = 1
	faintest  = 37
)

// AB zero points of the usual flux units.
const (
	nanomaggy  = 22.5
	nanojansky = 31.4
	desCount   = 30
)

var fluxUnits = map[string]float64{
	"nanomaggy": nanomaggy, "nanomaggies": nanomaggy, "nmgy": nanomaggy, "maggy": 0, "maggies": 0,
	"njy": nanojansky, "nanojansky": nanojansky, "ujy": 23.9, "µjy": 23.9, "mjy": 16.4, "jy": 8.9,
}

// family is one way to name a set of photometry columns; * is the band.
type family struct {
	pattern   string
	errors    []string
	reddening Reddening
	isFlux    bool
	// zeroPoint is that of fluxes that carry no unit, or zero if unknown.
	zeroPoint float64
}

// plainErrors are the error names that go with any family of magnitudes.
var plainErrors = []string{"modelMagErr_*", "mag_err_*", "err_*", "*_err", "mag_*_err", "*_mag_err", "err_mag_*", "e_*mag", "e_*", "*_error", "error_*", "sigma_*"}

// families come best first. PSF, fibre and aperture magnitudes are left out:
// for a galaxy they are on another system, so only a mapping selects them.
var families = []family{
	{pattern: "dered_*", reddening: Dereddened},
	{pattern: "*_dered", reddening: Dereddened},
	{pattern: "dered_mag_*", reddening: Dereddened},
	{pattern: "mag_*_dered", reddening: Dereddened},
	{pattern: "modelMag_*", reddening: Observed},
	{pattern: "sof_cm_mag_corrected_*", errors: []string{"sof_cm_mag_err_*"}, reddening: Dereddened},
	{pattern: "bdf_mag_*_corrected", errors: []string{"bdf_mag_err_*"}, reddening: Dereddened},
	{pattern: "mag_auto_*_dered", errors: []string{"magerr_auto_*"}, reddening: Dereddened},
	{pattern: "mag_*"},
	{pattern: "*_mag"},
	{pattern: "*"},
	{pattern: "mag_*_lsst", errors: []string{"mag_err_*_lsst"}},
	{pattern: "sof_cm_mag_*", errors: []string{"sof_cm_mag_err_*"}, reddening: Observed},
	{pattern: "bdf_mag_*", errors: []string{"bdf_mag_err_*"}, reddening: Observed},
	{pattern: "mag_auto_*", errors: []string{"magerr_auto_*"}, reddening: Observed},
	{pattern: "*_cmodel_mag", errors: []string{"*_cmodel_magerr", "*_cmodel_magsigma"}, reddening: Observed},
	{pattern: "mag_*_cmodel", errors: []string{"magerr_*_cmodel"}, reddening: Observed},
	{pattern: "modelFlux_*", errors: []string{"modelFlux_ivar_*"}, reddening: Observed, isFlux: true, zeroPoint: nanomaggy},
	{pattern: "cModelMag_*", errors: []string{"cModelMagErr_*"}, reddening: Observed},
	{pattern: "*_cModelFlux", errors: []string{"*_cModelFluxErr", "*_cmodel_fluxsigma"}, reddening: Observed, isFlux: true, zeroPoint: nanojansky},
	{pattern: "sof_cm_flux_*", errors: []string{"sof_cm_flux_err_*"}, reddening: Observed, isFlux: true, zeroPoint: desCount},
	{pattern: "bdf_flux_*", errors: []string{"bdf_flux_err_*"}, reddening: Observed, isFlux: true, zeroPoint: desCount},
	{pattern: "flux_auto_*", errors: []string{"fluxerr_auto_*"}, reddening: Observed, isFlux: true, zeroPoint: desCount},
	{pattern: "flux_*", errors: []string{"flux_err_*", "flux_ivar_*"}, isFlux: true},
	{pattern: "*_flux", errors: []string{"*_flux_err", "*_flux_ivar"}, isFlux: true},
}

// bandColumns returns the columns that may be a family's measure in one band.
func (f *finder) bandColumns(fam family, band int) []ref {
	refs := f.bandCandidates(band, fam.pattern)
	if fam.pattern == "*" && key(f.profile.Bands[band].Name) == "z" {
		// A join of photometry and spectra has two columns z, and numbers one or both.
		refs = slices.DeleteFunc(append(refs, f.candidates("z1", "z2", "z_x", "z_y")...), func(r ref) bool {
			_, redshifts := f.mostly(r)
			return redshifts
		})
	}
	return refs
}

// bestFamily returns the family that, with the user's mapping, has most bands.
func (f *finder) bestFamily() (best family, bands int) {
	for _, fam := range families {
		n, own := 0, 0
		for b := range f.profile.Bands {
			switch {
			case f.mapped[f.bandRole("mag", b)].found() || f.mapped[f.bandRole("flux", b)].found():
				n++
			case len(f.bandColumns(fam, b)) > 0:
				n, own = n+1, own+1
			}
		}
		if n > bands {
			if best, bands = fam, n; own == 0 {
				best = f.mappedFamily()
			}
		}
	}
	return best, bands
}

// mappedFamily returns the family of the column that the user gave for the
// reference band, so that its errors and reddening are still known by name.
func (f *finder) mappedFamily() family {
	band := f.profile.ReferenceIndex()
	r, isFlux := f.mapped[f.bandRole("mag", band)], false
	if !r.found() {
		r, isFlux = f.mapped[f.bandRole("flux", band)], true
	}
	for _, fam := range families {
		name := key(strings.ReplaceAll(fam.pattern, "*", f.profile.Reference))
		if r.found() && fam.isFlux == isFlux && (key(r.Name) == name || key(r.Name) == key(fam.pattern)) {
			return fam
		}
	}
	return family{isFlux: isFlux}
}

func (f *finder) readMagnitudes() error {
	fam, bands := f.bestFamily()
	if 2*bands <= len(f.profile.Bands) {
		if bands > 0 {
			f.notef("only %d of the %d bands of %s have a column, so the table's magnitudes are not used", bands, len(f.profile.Bands), f.profile.Name)
		}
		return nil
	}
	f.HasMagnitudes, f.Reddening = true, f.reddeningOf(fam)
	for b, band := range f.profile.Bands {
		_, byMag := f.mapped[f.bandRole("mag", b)]
		read := f.readBandMagnitudes
		if !byMag && (fam.isFlux || f.mapped[f.bandRole("flux", b)].found()) {
			read = f.readBandFluxes
		}
		mags, errs, err := read(fam, b)
		if err != nil {
			return err
		}
		missing := 0
		for i, mag := range mags {
			if s := &f.Sources[i]; mag >= brightest && mag <= faintest {
				s.Mag[b], s.MagErr[b] = mag, errs[i]
			} else {
				s.Flags |= MissingBand
				missing++
			}
		}
		if missing > 0 {
			f.notef("%d of %d rows have no magnitude in %s", missing, len(mags), band.Name)
		}
	}
	return nil
}

func (f *finder) reddeningOf(fam family) Reddening {
	// Our own output has dereddened mag_* beside the E(B-V) that was taken out.
	isOurs := fam.pattern == "mag_*" && f.table.Column("z_baseline") != nil && f.table.Column("ebv") != nil
	switch {
	case fam.reddening == Dereddened || isOurs:
		return Dereddened
	case f.opts.Reddening != Untold:
		return f.opts.Reddening
	case f.extinction != nil:
		return Observed
	}
	return fam.reddening
}

// errorColumns returns a band's candidates under the first of the patterns
// that most bands have. A lone z_err is thus left to be the redshift's.
func (f *finder) errorColumns(patterns []string, band int) []ref {
	for _, pattern := range patterns {
		n := 0
		for b, band := range f.profile.Bands {
			if len(f.byKey[key(strings.ReplaceAll(pattern, "*", band.Name))]) > 0 || len(f.bandCandidates(b, pattern)) > 0 {
				n++
			}
		}
		if 2*n > len(f.profile.Bands) {
			return f.bandCandidates(band, pattern)
		}
	}
	return nil
}

func (f *finder) readBandMagnitudes(fam family, band int) (mags, errs []float64, err error) {
	r := f.choose(f.bandRole("mag", band), f.bandColumns(fam, band))
	if mags, err = f.values(r); err != nil || !r.found() {
		return mags, nil, err
	}
	patterns := slices.Concat(fam.errors, plainErrors)
	if fam.pattern == "" {
		patterns = plainErrors[1:] // modelMagErr is not the error of another magnitude.
	}
	errs, err = f.measured(f.choose(f.bandRole("mag_err", band), f.errorColumns(patterns, band)), math.SmallestNonzeroFloat32, math.MaxFloat32)
	return mags, errs, err
}

func (f *finder) readBandFluxes(fam family, band int) (mags, errs []float64, err error) {
	r := f.choose(f.bandRole("flux", band), f.bandColumns(fam, band))
	if mags, err = f.measured(r, -math.MaxFloat32, math.MaxFloat32); err != nil || !r.found() {
		return mags, nil, err
	}
	e := f.choose(f.bandRole("flux_err", band), f.errorColumns(fam.errors, band))
	if errs, err = f.measured(e, 0, math.MaxFloat32); err != nil {
		return nil, nil, err
	}
	isInverseVariance := e.found() && strings.Contains(key(e.Name), "ivar")
	zeroPoint, hasUnit := fluxUnits[strings.ToLower(unitOf(r.Column))]
	switch {
	case f.opts.FluxZeroPoint != 0:
		zeroPoint = f.opts.FluxZeroPoint
	case hasUnit:
	case fam.zeroPoint != 0:
		zeroPoint = fam.zeroPoint
	case isInverseVariance: // The Legacy Surveys' names.
		zeroPoint = nanomaggy
	default:
		return nil, nil, fmt.Errorf("column %s is a flux with no known unit: give it one (nJy, uJy, nanomaggy), or state the zero point", r.Name)
	}
	if band == f.profile.ReferenceIndex() {
		f.notef("magnitudes are computed from fluxes, with a zero point of %g", zeroPoint)
	}
	scale, b := math.Pow(10, 0.4*(nanomaggy-zeroPoint)), f.profile.Bands[band]
	for i, flux := range mags {
		sigma := errs[i]
		if isInverseVariance {
			sigma = 1 / math.Sqrt(sigma)
		}
		if flux == 0 || math.IsInf(sigma, 0) { // Either stands for "not observed".
			flux = math.NaN()
		}
		mags[i], errs[i] = b.Magnitude(flux*scale), b.MagnitudeError(flux*scale, sigma*scale)
	}
	return mags, errs, nil
}
