// Package powerspectrum is the classical estimator of cosmology: the band
// powers of a map's patches, with noise and mask taken out, and their likelihood.
package powerspectrum

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"nightshift/preprocess/patch"
)

// Edges are the multipoles between which power is averaged. The few modes
// below the first are measured only to correct the others for the mask.
var Edges = [...]float64{60, 100, 150, 220, 300, 400, 512, 640, 800, 1024, 1250, 1500, 1750, patch.MaxEll}

// MaxBands is the number of bands.
const MaxBands = len(Edges) - 1

// BandsBelow returns the number of bands that end at or below a multipole.
func BandsBelow(ell float64) int { return max(0, bandOf(ell)-1) }

// bandOf counts the modes below the first edge as band 0.
func bandOf(ell float64) int {
	b, found := slices.BinarySearch(Edges[:], ell)
	if found {
		b++
	}
	return b
}

// shape is a typical convergence spectrum, in any unit. It weights what varies within a band.
func shape(ell float64) float64 { return math.Pow(ell*ell+60*60, -0.62) }

// geometry is what the bands' limits alone decide. Its arrays include band 0.
type geometry struct {
	band *patch.Radial
	// modes counts independent modes; shape is the mean of shape over them, and
	// square and spread are the mean and variance of ℓ², weighted by it.
	modes, shape, square, spread [len(Edges)]float64
	// coupling[ring][b*len(Edges)+c] is the power that a window ring moves into
	// band b from a spectrum that is shape in band c. The last band has no end.
	coupling [patch.Rings][len(Edges) * len(Edges)]float64
}

var bands = sync.OnceValue(func() *geometry {
	const n, radii, angles, steps = len(Edges), 4, 24, 4
	g := &geometry{band: patch.NewRadial(func(ell float64) float64 { return float64(bandOf(ell)) })}
	var members [n][]float64
	for ell := range patch.Multipoles {
		b, s := bandOf(ell), shape(ell)
		members[b] = append(members[b], ell)
		g.shape[b], g.square[b], g.spread[b] = g.shape[b]+s, g.square[b]+s*ell*ell, g.spread[b]+s*ell*ell*ell*ell
	}
	// Looked up at every few multipoles.
	from, power := make([]int, 2*patch.MaxEll), make([]float64, 2*patch.MaxEll)
	for i := patch.Fundamental / 2 / steps; i < len(from); i++ {
		from[i], power[i] = min(bandOf(float64(i*steps)), n-1), shape(float64(i*steps))/(radii*angles)
	}
	for b, ells := range members {
		slices.Sort(ells)
		g.modes[b], g.square[b] = float64(len(ells)), g.square[b]/g.shape[b]
		g.spread[b], g.shape[b] = g.spread[b]/g.shape[b]-g.square[b]*g.square[b], g.shape[b]/g.modes[b]
		g.coupling[0][b*n+b] = g.shape[b]
		for sample := range radii * angles {
			ell := ells[(2*sample+1)*len(ells)/(2*radii*angles)]
			cos := math.Cos(math.Pi * (float64(sample*7%angles) + 0.5) / angles)
			for ring := 1; ring < patch.Rings; ring++ {
				q := float64(ring) * patch.Fundamental / 2
				i := int(math.Sqrt(ell*ell+q*q-2*ell*q*cos)/steps + 0.5)
				g.coupling[ring][b*n+from[i]] += power[i]
			}
		}
	}
	return g
})

// Bands is the power of a patch, or the mean over several, with the mask and the pixel window undone.
type Bands struct {
	// Signal has the noise taken off, and so may be negative. Noise is what was taken off.
	Signal, Noise []float64
}

// Estimator measures band powers under one window, by inverting the coupling
// of bands that it causes (Hivon et al. 2002).
type Estimator struct {
	inverse mat.Dense
	passed  float64
}

// NewEstimator returns an estimator of the first count bands.
func NewEstimator(w *patch.Window, count int) *Estimator {
	const n = len(Edges)
	var all [n * n]float64
	for ring, power := range w.Power {
		floats.AddScaled(all[:], power, bands().coupling[ring][:])
	}
	coupling := mat.NewDense(count+1, count+1, nil)
	for b := range count + 1 {
		coupling.SetRow(b, all[b*n:][:count+1])
		coupling.Set(b, count, floats.Sum(all[b*n+count:(b+1)*n]))
	}
	e := &Estimator{passed: w.Noise}
	_ = e.inverse.Inverse(coupling) // a window that keeps any share of a patch leaves it well conditioned
	return e
}

// Measure returns the band powers of modes that hold white noise of the given
// C_ℓ, and a signal whose C_ℓ the pixels have multiplied by exp(-blur ℓ²).
func (e *Estimator) Measure(m patch.Modes, noise, blur float64) Bands {
	g, n := bands(), e.inverse.RawMatrix().Rows
	power := make([]float64, n)
	m.MeanPower(power, g.band)
	out := Bands{make([]float64, n-1), make([]float64, n-1)}
	for b := 1; b < n; b++ {
		row, scale := e.inverse.RawRowView(b), g.shape[b]*math.Exp(blur*g.square[b]-blur*blur*g.spread[b]/2)
		out.Noise[b-1] = scale * floats.Sum(row) * noise * e.passed
		out.Signal[b-1] = scale*floats.Dot(row, power) - out.Noise[b-1]
	}
	return out
}

// Add adds other, times a weight.
func (b *Bands) Add(other Bands, weight float64) {
	if b.Signal == nil {
		*b = Bands{make([]float64, len(other.Signal)), make([]float64, len(other.Signal))}
	}
	floats.AddScaled(b.Signal, weight, other.Signal)
	floats.AddScaled(b.Noise, weight, other.Noise)
}
