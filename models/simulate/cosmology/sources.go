package cosmology

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"nightshift/baseline/posterior"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/table"
)

// Sources is the redshift distribution of the lensed galaxies.
type Sources struct {
	// Name is "fluri2018", or "nz-" and a digest of the table that was read.
	Name string `json:"name"`
	// N is n(z) at each Z, in any unit. It is linear between them and zero outside.
	Z []float64 `json:"z"`
	N []float64 `json:"n"`
}

// Fluri2018 returns n(z) = z² exp(-z/0.24) for 0.1 < z < 1.5.
func Fluri2018() *Sources {
	s := &Sources{Name: "fluri2018", Z: floats.Span(make([]float64, 141), 0.1, 1.5)}
	for _, z := range s.Z {
		s.N = append(s.N, z*z*math.Exp(-z/0.24))
	}
	return s
}

// ParseSources reads a table whose two columns are z and n(z). A single
// row puts all the sources at one redshift.
func ParseSources(data []byte) (*Sources, error) {
	t, err := table.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("n(z): %w", err)
	}
	if len(t.Columns) != 2 {
		return nil, fmt.Errorf("an n(z) table must have two columns, z and n, not %d", len(t.Columns))
	}
	z, errZ := t.Columns[0].Floats()
	n, errN := t.Columns[1].Floats()
	if err := errors.Join(errZ, errN); err != nil {
		return nil, fmt.Errorf("n(z): %w", err)
	}
	return newSources(z, n)
}

// SourcesHDU names the table in which a map's file may carry its n(z).
const SourcesHDU = "NZ"

// ReadSources reads a FITS table of z and n(z).
func ReadSources(hdu *fits.HDU) (*Sources, error) {
	t, err := hdu.Table()
	if err != nil {
		return nil, err
	}
	if len(t.Columns) != 2 {
		return nil, fmt.Errorf("the %s table must have two columns, z and n, not %d", SourcesHDU, len(t.Columns))
	}
	z, errZ := t.Columns[0].Float64s()
	n, errN := t.Columns[1].Float64s()
	if err := errors.Join(errZ, errN); err != nil {
		return nil, fmt.Errorf("n(z): %w", err)
	}
	return newSources(z, n)
}

// Write adds the table that ReadSources reads.
func (s *Sources) Write(w *fits.Writer) error {
	t, err := w.BeginTable(len(s.Z), []fits.Field{{Name: "Z", Type: fits.Float64}, {Name: "N", Type: fits.Float64}}, fits.Card{Key: "EXTNAME", Value: SourcesHDU})
	if err != nil {
		return err
	}
	for i, z := range s.Z {
		t.Float(z)
		t.Float(s.N[i])
	}
	return t.Close()
}

// newSources names a table. One that lenses as the built-in n(z) does gets its name.
func newSources(z, n []float64) (*Sources, error) {
	digest := sha256.Sum256(fmt.Append(nil, z, n))
	s := &Sources{Name: fmt.Sprintf("nz-%x", digest[:4]), Z: z, N: n}
	if err := s.Validate(); err != nil {
		return nil, err
	}
	if builtIn := Fluri2018(); builtIn.Same(s) {
		return builtIn, nil
	}
	return s, nil
}

// Same reports whether two distributions give the same C_ℓ to 0.3%, which is 0.1% in S8.
func (s *Sources) Same(other *Sources) bool {
	return s.Name == other.Name || len(s.Z) > 0 && len(other.Z) > 0 && s.mismatch(other) < 0.003
}

// Validate returns an error unless the distribution can be used.
func (s *Sources) Validate() error {
	const maxRows, maxRedshift = 100_000, 20
	if s == nil || len(s.Z) == 0 || len(s.Z) > maxRows || len(s.N) != len(s.Z) {
		return fmt.Errorf("an n(z) must have from 1 to %d rows", maxRows)
	}
	for i, z := range s.Z {
		if !(z >= 0 && z <= maxRedshift && s.N[i] >= 0 && s.N[i] < 1e300) || i > 0 && z <= s.Z[i-1] {
			return fmt.Errorf("n(z) row %d is %g, %g: z must rise, from 0 to at most %d, and n must not be negative", i+1, z, s.N[i], maxRedshift)
		}
	}
	if z, share := s.shares(); len(z) == 0 || floats.Dot(z, share) < 0.05 {
		return errors.New("the n(z) is empty, or its mean redshift is under 0.05")
	}
	return nil
}

// shares returns the redshifts that hold sources, and the fraction at each by the trapezoid rule.
func (s *Sources) shares() (z, share []float64) {
	for i, n := range s.N {
		if len(s.Z) > 1 {
			n *= s.Z[min(i+1, len(s.Z)-1)] - s.Z[max(i-1, 0)]
		}
		if n > 0 {
			z, share = append(z, s.Z[i]), append(share, n)
		}
	}
	floats.Scale(1/floats.Sum(share), share)
	return z, share
}

// mismatch returns the largest fractional difference that it makes to C_ℓ, for
// ℓ from 100 to 2000 in the fiducial cosmology, to use other in place of s.
func (s *Sources) mismatch(other *Sources) (worst float64) {
	u, _ := New(posterior.Fiducial) // which is in range
	ells := []float64{100, 500, 2000}
	ours := u.Convergence(s, ells)
	for i, theirs := range u.Convergence(other, ells) {
		worst = max(worst, math.Abs(theirs/ours[i]-1))
	}
	return worst
}
