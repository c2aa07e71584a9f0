package sky

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"nightshift/preprocess/testenv"
)

func TestGalacticFrameIsAstropys(t *testing.T) {
	for _, name := range []string{"icrs_to_galactic.csv", "galactic_to_icrs.csv"} {
		for _, row := range testenv.Rows(t, "reference", name) {
			ra, dec, l, b := row.Float("ra_deg"), row.Float("dec_deg"), row.Float("l_deg"), row.Float("b_deg")
			if off := max(Unit(ToGalactic(ra, dec)).Angle(Unit(l, b)), Unit(FromGalactic(l, b)).Angle(Unit(ra, dec))); !(off < 1e-10) {
				t.Errorf("%v: off by %g degrees", row, off)
			}
		}
	}
}

func TestTangentIsAstropys(t *testing.T) {
	for _, row := range testenv.Rows(t, "reference", "gnomonic.csv") {
		at := NewTangent(row.Float("ra0_deg"), row.Float("dec0_deg"))
		xi, eta, ra, dec := row.Float("xi_deg"), row.Float("eta_deg"), row.Float("ra_deg"), row.Float("dec_deg")
		x, y := at.Project(ra, dec)
		if off := max(Unit(at.Deproject(xi, eta)).Angle(Unit(ra, dec)), math.Hypot(x-xi, y-eta)); !(off < 1e-10) {
			t.Errorf("%v: off by %g degrees", row, off)
		}
	}
}

func TestIndexFindsWhatAFullSearchDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		radius := rapid.SampledFrom([]float64{Arcsecond, 0.5, 20}).Draw(t, "radius")
		around := NewTangent(rapid.SampledFrom([]float64{0, 123}).Draw(t, "ra"), rapid.SampledFrom([]float64{-90, 0, 45, 90}).Draw(t, "dec"))
		offset := rapid.Float64Range(-2*radius, 2*radius)
		position := func() (ra, dec float64) { return around.Deproject(offset.Draw(t, "xi"), offset.Draw(t, "eta")) }
		ra, dec := position()
		index := NewIndex(radius)
		index.Add(math.NaN(), 0)
		within, nearest, least := 0, -1, math.Inf(1)
		for i := 1; i <= 20; i++ {
			r, d := position()
			index.Add(r, d)
			if s := Separation(ra, dec, r, d); s <= radius {
				if within++; s < least {
					nearest, least = i, s
				}
			}
		}
		for range index.Within(ra, dec) {
			within--
		}
		if got, _, _ := index.Nearest(ra, dec); got != nearest || within != 0 {
			t.Fatalf("nearest is %d, want %d; %d were missed", got, nearest, within)
		}
	})
}
