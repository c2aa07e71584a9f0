package cosmology

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// wavenumbers, in 1/Mpc, are the steps of integrals over ln k.
var wavenumbers = floats.LogSpan(make([]float64, 700), 1e-4, 1e4)

// linear returns the linear Δ² = k³P/2π² today.
func (u *Universe) linear(k float64) float64 {
	t := u.transfer.at(k)
	return u.amplitude * math.Pow(k, 3+SpectralIndex) * t * t
}

// normalize sets the amplitude that gives σ8 in spheres of 8 Mpc/h.
func (u *Universe) normalize() {
	u.amplitude, u.variance = 1, make([]float64, len(wavenumbers))
	step, total := math.Log(wavenumbers[1]/wavenumbers[0]), 0.0
	for i, k := range wavenumbers {
		x := k * 8 / Hubble
		window := 3 * (math.Sin(x) - x*math.Cos(x)) / cube(x)
		u.variance[i] = u.linear(k) * step
		total += u.variance[i] * window * window
	}
	u.amplitude = u.Sigma8 * u.Sigma8 / total
	floats.Scale(u.amplitude, u.variance)
}

// smoothed returns the linear variance today under a Gaussian filter of radius
// r, and the first and second derivatives of its log by ln r.
func (u *Universe) smoothed(r float64) (variance, slope, curvature float64) {
	var first, second float64
	for i, k := range wavenumbers {
		y := k * k * r * r
		if y > 30 {
			break
		}
		v := u.variance[i] * math.Exp(-y)
		variance, first, second = variance+v, first-2*y*v, second+4*y*(y-1)*v
	}
	slope = first / variance
	return variance, slope, second/variance - slope*slope
}

// matterPower returns the non-linear P(k) in Mpc³ at redshift z: halofit as
// revised by Takahashi et al. (2012, ApJ 761, 152), equations A1 to A14.
func (u *Universe) matterPower(z float64) func(k float64) float64 {
	growth2 := u.growth(z) * u.growth(z)
	// Newton's method finds the radius at which the variance is 1. Where even the
	// smallest scales are linear it stops at a radius too small to matter.
	r, slope, curvature := 1.0, 0.0, 0.0
	for range 30 {
		var variance float64
		variance, slope, curvature = u.smoothed(r)
		miss := math.Log(variance * growth2)
		if math.Abs(miss) < 1e-6 {
			break
		}
		r = max(r*math.Exp(min(max(-miss/slope, -1), 1)), 1e-3)
	}
	n, c := -3-slope, -curvature
	ten := func(x float64) float64 { return math.Pow(10, x) }
	a := ten(1.5222 + n*(2.8553+n*(2.3706+n*(0.9903+n*0.2250))) - 0.6038*c)
	b := ten(-0.5642 + n*(0.5864+n*0.5716) - 1.5474*c)
	cn := ten(0.3698 + n*(2.0404+n*0.8161) + 0.5869*c)
	gamma := 0.1971 - 0.0843*n + 0.8460*c
	alpha := math.Abs(6.0835 + n*(1.3373-n*0.1959) - 5.5274*c)
	beta := 2.0379 + n*(-0.7354+n*(0.3157+n*(1.2490+n*0.3980))) - 0.1682*c
	nu := ten(5.2105 + 3.6902*n)
	matter := u.OmegaM * cube(1+z) / (u.expansion(z) * u.expansion(z))
	f1, f2, f3 := math.Pow(matter, -0.0307), math.Pow(matter, -0.0585), math.Pow(matter, 0.0743)
	return func(k float64) float64 {
		linear, y := growth2*u.linear(k), k*r
		twoHalo := linear * math.Pow(1+linear, beta) / (1 + alpha*linear) * math.Exp(-y/4-y*y/8)
		oneHalo := a * math.Pow(y, 3*f1) / (1 + b*math.Pow(y, f2) + math.Pow(cn*f3*y, 3-gamma)) / (1 + nu/(y*y))
		return (twoHalo + oneHalo) * 2 * math.Pi * math.Pi / cube(k)
	}
}
