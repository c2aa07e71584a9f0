package source

import (
	"errors"
	"math"
	"slices"

	"nightshift/preprocess/survey"
)

// Dust gives the raw SFD E(B-V) at ICRS degrees, or NaN where it is unknown.
type Dust interface {
	EBV(ra, dec float64) float64
}

var (
	// ErrReddeningUntold asks the user for Options.Reddening.
	ErrReddeningUntold = errors.New("the column names do not tell whether the magnitudes are corrected for Milky Way dust: " +
		"say that they are dereddened, or give a dust map (--dust) or an E(B-V) (--ebv) to correct them with")
	// ErrNoExtinction means that nothing says how much dust there is.
	ErrNoExtinction = errors.New("the table has no extinction or E(B-V) column, and zero is never assumed: " +
		"give a dust map (--dust) or an E(B-V) (--ebv)")
	errNoPositions = errors.New("the table has no positions (ra, dec) to look up in the dust map, and no extinction columns: " +
		"add either, or give one E(B-V) for all rows (--ebv)")
)

// Deredden takes A = coefficient × ebv out of each observed magnitude. If ebv is
// NaN the magnitudes become NaN and the source is flagged NoDust.
func (s *Source) Deredden(p *survey.Profile, ebv float64) {
	if s.EBV = ebv; math.IsNaN(ebv) {
		s.Flags |= NoDust
	}
	for b := range s.Mag {
		s.Mag[b] -= p.Bands[b].Extinction * ebv
	}
}

// Deredden corrects the magnitudes and sets each source's EBV, from m or, if m
// is nil, from the table's own columns. Either way the coefficients are the
// profile's: magnitudes that the table dereddened with extinction columns of
// its own are first reddened again. Other dereddened magnitudes stay as they are.
//
// Where Reddening is Untold, giving m says that the magnitudes are observed;
// without m the error is ErrReddeningUntold, and the caller may set Reddening
// and call again. A second call after success changes no magnitude.
func (c *Catalog) Deredden(m Dust) error {
	mapIsUseless := m != nil && !c.HasPositions && math.IsNaN(m.EBV(math.NaN(), math.NaN()))
	if mapIsUseless && !c.HasExtinction && c.Reddening != Dereddened {
		return errNoPositions
	}
	if c.HasMagnitudes && c.Reddening == Untold {
		if m == nil {
			return ErrReddeningUntold
		}
		c.notef("the magnitudes are taken as observed, and dereddened here")
	}
	if mapIsUseless {
		m = nil
	}
	if m == nil && !c.HasExtinction && c.Reddening != Dereddened {
		return ErrNoExtinction
	}
	unknown := 0
	for i := range c.Sources {
		s := &c.Sources[i]
		ebv := math.NaN()
		if c.HasExtinction {
			ebv = c.ebv[i]
		}
		if c.Reddening == Dereddened && !c.redden(i) {
			if math.IsNaN(ebv) && m != nil && c.HasPositions {
				ebv = m.EBV(s.RA, s.Dec) // The cutouts still need it.
			}
			if math.IsNaN(s.EBV) {
				s.EBV = ebv
			}
			continue
		}
		if m != nil {
			ebv = m.EBV(s.RA, s.Dec)
		}
		if s.Deredden(c.profile, ebv); math.IsNaN(ebv) {
			unknown++
		}
	}
	if unknown > 0 {
		c.notef("%d of %d rows have no E(B-V), so no dereddened magnitudes", unknown, len(c.Sources))
	}
	c.Reddening, c.extinction = Dereddened, nil
	return nil
}

// redden puts the table's own extinction back into a row, if that is known.
func (c *Catalog) redden(row int) bool {
	if c.extinction == nil || math.IsNaN(c.ebv[row]) {
		return false
	}
	for b, extinction := range c.extinction {
		c.Sources[row].Mag[b] += extinction[row]
	}
	return true
}

// maxExtinction is above the SFD map's largest value in any band.
const maxExtinction = 1000

func (f *finder) readExtinction() error {
	bands := f.profile.Bands
	extinction := make([][]float64, len(bands))
	found := 0
	for b := range bands {
		r := f.choose(f.bandRole("extinction", b), f.bandCandidates(b, "extinction_*", "ext_*", "a_*", "*_extinction", "a_sed_sfd98_*"))
		if r.found() {
			found++
		}
		var err error
		if extinction[b], err = f.measured(r, 0, maxExtinction); err != nil {
			return err
		}
	}
	r := f.choose("ebv", f.candidates("ebv", "ebv_sfd", "ebv_sfd98", "sfd_ebv"))
	if f.HasExtinction = found > 0 || r.found(); !f.HasExtinction {
		return nil
	}
	var err error
	if f.ebv, err = f.measured(r, 0, maxExtinction); err != nil || found == 0 {
		return err
	}
	// Gaps are filled below, and absent columns share their memory.
	f.ebv = slices.Clone(f.ebv)
	for b := range extinction {
		extinction[b] = slices.Clone(extinction[b])
	}
	coefficients := f.coefficientsOf(extinction, found, r.found())
	for i := range f.ebv {
		if math.IsNaN(f.ebv[i]) {
			f.ebv[i], _ = fitEBV(extinction, i, coefficients)
		}
		for b := range bands {
			if math.IsNaN(extinction[b][i]) {
				extinction[b][i] = coefficients[b] * f.ebv[i]
			}
		}
	}
	f.extinction = extinction
	return nil
}

// coefficientsOf returns the A/E(B-V) that the extinction columns were made
// with. SDSS changed them after DR12, and the ratios between bands tell which
// a table has: A_g/A_r is 1.379 before and 1.446 after.
func (f *finder) coefficientsOf(extinction [][]float64, bandsFound int, hasEBV bool) []float64 {
	var current, former []float64
	for _, band := range f.profile.Bands {
		current, former = append(current, band.Extinction), append(former, band.FormerExtinction)
	}
	if slices.Contains(former, 0) {
		return current
	}
	misfit := func(coefficients []float64) (sum float64) {
		for i, given := range f.ebv {
			ebv, residual := fitEBV(extinction, i, coefficients)
			if !math.IsNaN(given) {
				residual += (ebv - given) * (ebv - given)
			}
			if !math.IsNaN(residual) {
				sum += residual
			}
		}
		return sum
	}
	switch {
	case bandsFound == 1 && !hasEBV:
		f.notef("one extinction column cannot show its coefficients; those of 1998 (SDSS to DR12) are assumed, so add a second band's if the table is newer")
	case misfit(current) < misfit(former):
		return current
	default:
		f.notef("the extinction columns have the coefficients of 1998; E(B-V) is recovered from them, and the profile's coefficients are applied")
	}
	return former
}

// fitEBV solves A_b = k_b E(B-V) for one row by least squares, over the bands
// that it has, and returns the sum of squared residuals too.
func fitEBV(extinction [][]float64, row int, k []float64) (ebv, residual float64) {
	var ak, kk, aa float64
	for b := range k {
		if a := extinction[b][row]; !math.IsNaN(a) {
			ak, kk, aa = ak+a*k[b], kk+k[b]*k[b], aa+a*a
		}
	}
	return ak / kk, aa - ak*ak/kk
}
