package posterior

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Sample is the mean summary of a few simulated patches.
type Sample struct {
	At Point
	Conditions
	// Weight is the number of whole, independent patches that they amount to.
	Weight float64
	// Half says which of two sets of independent skies they are from.
	Half bool
	Y    []float64
}

// Emulator gives the mean and covariance of one patch's summary as smooth
// functions of cosmology, noise and mask. The covariance is L D L', with L
// unit lower triangular, so it is positive definite everywhere (Pourahmadi 1999).
type Emulator struct {
	Range Range
	// Relative says that the summary is positive: its log is what is smooth,
	// and the covariance is that of summary/mean.
	Relative bool
	// Floor is the variance of the emulated mean's own error, as a fraction of
	// one patch's variance. It is measured, and does not shrink with a map's area.
	Floor float64

	MeanBasis, SpreadBasis, LinkBasis basis
	Mean, LogSpread                   [][]float64   // coefficients of the mean and of ln D
	Links                             [][][]float64 // coefficients of L below its diagonal
}

// MinCosmologies is the fewest cosmologies that an Emulator can be fitted to.
const MinCosmologies = 6

// ErrTooFew is wrapped by the error about too few samples.
var ErrTooFew = errors.New("too few")

// Emulate fits an Emulator. Its polynomials have at most the given degree, and
// less where there are few cosmologies or samples.
func Emulate(samples []Sample, r Range, degree int, relative bool) (*Emulator, error) {
	cosmologies, noisy := map[Point]bool{}, 0
	for _, s := range samples {
		cosmologies[s.At] = true
		if s.Noise != samples[0].Noise {
			noisy = 1
		}
	}
	if len(cosmologies) < MinCosmologies || len(samples) < max(50, 5*len(samples[0].Y)) {
		return nil, fmt.Errorf("%d realizations in %d cosmologies are %w to calibrate a likelihood: give more maps", len(samples), len(cosmologies), ErrTooFew)
	}
	// within returns the richest basis that has so many samples for each term.
	within := func(degree, perTerm, least int) basis {
		for ; ; degree-- {
			b := basis{degree, noisy * degree, degree / 4}
			if degree == least || (degree+1)*(degree+2) <= len(cosmologies) && perTerm*len(b.terms(r, Fiducial, samples[0].Conditions)) <= len(samples) {
				return b
			}
		}
	}
	e := &Emulator{Range: r, Relative: relative, MeanBasis: within(degree, 15, 1), SpreadBasis: within(3, 100, 0), LinkBasis: within(2, 400, 0)}
	f := fitter{Emulator: e, samples: samples, weights: make([]float64, len(samples))}
	for i, s := range samples {
		f.weights[i] = s.Weight
	}
	f.meanRows, f.spreadRows, f.linkRows = f.rows(e.MeanBasis), f.rows(e.SpreadBasis), f.rows(e.LinkBasis)
	// The second pass weights each sample by the variance that the first found.
	for range 2 {
		var err error
		if e.Mean, err = f.fitMeans(f.weights); err != nil {
			return nil, err
		}
		if err := f.fitCovariance(); err != nil {
			return nil, err
		}
	}
	return e, f.measureFloor()
}

// At returns the distribution of the mean summary of so many patches, with the Floor included.
func (e *Emulator) At(p Point, c Conditions, patches float64) Normal {
	n := len(e.Mean)
	d := Normal{Mean: e.MeanAt(p, c), Cov: make([]float64, n*n)}
	spread, link := e.SpreadBasis.terms(e.Range, p, c), e.LinkBasis.terms(e.Range, p, c)
	column := make([]float64, n)
	for j := range n {
		deviation := math.Sqrt(math.Exp(floats.Dot(e.LogSpread[j], spread)) * (1/patches + e.Floor))
		clear(column)
		column[j] = deviation
		for k := j + 1; k < n; k++ {
			column[k] = deviation * floats.Dot(e.Links[k][j], link)
		}
		d.AddNuisance(column)
	}
	return d
}

// MeanAt returns the mean summary.
func (e *Emulator) MeanAt(p Point, c Conditions) []float64 {
	terms, mean := e.MeanBasis.terms(e.Range, p, c), make([]float64, len(e.Mean))
	for k, coefs := range e.Mean {
		if mean[k] = floats.Dot(coefs, terms); e.Relative {
			mean[k] = math.Exp(mean[k])
		}
	}
	return mean
}

// Slopes returns how each value of the mean changes with each linear condition:
// the result's [j][k] is for condition j and value k. The summary must not be Relative.
func (e *Emulator) Slopes(p Point, c Conditions) [][]float64 {
	b, n := e.MeanBasis, len(e.Mean)
	terms := basis{b.LinearDegree, min(b.LinearDegree, b.NoiseDegree), 0}.terms(e.Range, p, Conditions{Noise: c.Noise})
	slopes, values := make([][]float64, len(c.Linear)), make([]float64, n*len(c.Linear))
	for j := range slopes {
		slopes[j] = values[j*n:][:n]
		for k, coefs := range e.Mean {
			slopes[j][k] = floats.Dot(terms, coefs[len(coefs)-(len(slopes)-j)*len(terms):][:len(terms)])
		}
	}
	return slopes
}

// Check returns an error unless the Emulator, read from a file, is whole and
// gives summaries of n values under conditions like c.
func (e *Emulator) Check(n int, c Conditions) error {
	fits := func(b basis, coefs [][]float64, n int) bool {
		if min(b.Degree, b.NoiseDegree, b.LinearDegree) < 0 || max(b.Degree, b.NoiseDegree, b.LinearDegree) > maxDegree {
			return false
		}
		terms := len(b.terms(e.Range, Fiducial, c))
		return len(coefs) == n && !slices.ContainsFunc(coefs, func(c []float64) bool { return len(c) != terms })
	}
	whole := e != nil && fits(e.MeanBasis, e.Mean, n) && fits(e.SpreadBasis, e.LogSpread, n) && len(e.Links) == n
	for k := 0; whole && k < n; k++ {
		whole = fits(e.LinkBasis, e.Links[k], k)
	}
	if !whole {
		return errors.New("an emulator's coefficients are missing or of the wrong number")
	}
	return nil
}
