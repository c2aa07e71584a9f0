// Package cosmology computes the power spectra of matter and of weak lensing
// convergence in flat ΛCDM, with no radiation or neutrinos. Lengths are
// comoving Mpc, not Mpc/h.
package cosmology

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/integrate/quad"

	"nightshift/baseline/posterior"
)

// The parameters that are held fixed.
const (
	Hubble        = 0.7
	OmegaB        = 0.046
	SpectralIndex = 0.96

	cmbKelvin      = 2.7255
	hubbleDistance = 2997.92458 / Hubble // c/H0
)

// Universe is one cosmology.
type Universe struct {
	posterior.Point
	transfer  transfer
	amplitude float64   // of the linear spectrum today
	variance  []float64 // the linear variance today in each step of wavenumbers
}

// New returns the cosmology of the given Ωm, from 0.05 to 1, and σ8, from 0.1 to 2.
func New(p posterior.Point) (*Universe, error) {
	if !(p.OmegaM >= 0.05 && p.OmegaM <= 1 && p.Sigma8 >= 0.1 && p.Sigma8 <= 2) {
		return nil, fmt.Errorf("omega_m must be from 0.05 to 1 and sigma_8 from 0.1 to 2, not %g and %g", p.OmegaM, p.Sigma8)
	}
	u := &Universe{Point: p, transfer: newTransfer(p.OmegaM)}
	u.normalize()
	return u, nil
}

// expansion returns H(z)/H0.
func (u *Universe) expansion(z float64) float64 {
	return math.Sqrt(u.OmegaM*(1+z)*(1+z)*(1+z) + 1 - u.OmegaM)
}

// gaussNodes and gaussWeights integrate over [0, 1].
var gaussNodes, gaussWeights = func() (x, w []float64) {
	x, w = make([]float64, 24), make([]float64, 24)
	quad.Legendre{}.FixedLocations(x, w, 0, 1)
	return x, w
}()

func integrate(f func(float64) float64, to float64) (sum float64) {
	for i, x := range gaussNodes {
		sum += gaussWeights[i] * f(x*to)
	}
	return sum * to
}

// distance returns the comoving distance to redshift z.
func (u *Universe) distance(z float64) float64 {
	return hubbleDistance * integrate(func(z float64) float64 { return 1 / u.expansion(z) }, z)
}

// growth returns the linear growth factor, 1 today: D ∝ H ∫ da/(aH)³ (Heath 1977).
func (u *Universe) growth(z float64) float64 {
	// The integral is taken over s = sqrt(a), in which it is smooth at 0.
	f := func(s float64) float64 {
		ah := s * s * u.expansion(1/(s*s)-1)
		return s / (ah * ah * ah)
	}
	return u.expansion(z) * integrate(f, 1/math.Sqrt(1+z)) / integrate(f, 1)
}
