package posterior

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Normal is the distribution of a summary at one cosmology.
type Normal struct {
	Mean []float64
	Cov  []float64 // row by row
	// Simulations, if not zero, is the number N of simulations that Cov was
	// estimated from. The likelihood is then (1 + Q/(N-1))^(-N/2), that of
	// Sellentin & Heavens (2016), where a Gaussian has exp(-Q/2).
	Simulations float64
}

// Model gives the distribution of a summary at any cosmology in a range.
type Model func(Point) Normal

// AddNuisance widens the distribution by a shift of all the means together,
// whose standard deviation is shift.
func (d Normal) AddNuisance(shift []float64) {
	n := len(d.Mean)
	for i, a := range shift[:n] {
		if a != 0 {
			floats.AddScaled(d.Cov[i*n:][:n], a, shift[:n])
		}
	}
}

// Extend returns the joint distribution of d's values x and of further ones,
// which are rest plus the sum over j of slopes[j] times x[j]'s departure from its mean.
func (d Normal) Extend(slopes [][]float64, rest Normal) Normal {
	n, m := len(d.Mean), len(rest.Mean)
	size := n + m
	joint := Normal{Mean: slices.Concat(d.Mean, rest.Mean), Cov: make([]float64, size*size)}
	for i := range n {
		row := joint.Cov[i*size:][:size]
		copy(row, d.Cov[i*n:][:n])
		for k := range m {
			for j, slope := range slopes {
				row[n+k] += row[j] * slope[k]
			}
			joint.Cov[(n+k)*size+i] = row[n+k]
		}
	}
	for k := range m {
		row := joint.Cov[(n+k)*size:][:size]
		copy(row[n:], rest.Cov[k*m:][:m])
		for l := range m {
			for j, slope := range slopes {
				row[n+l] += row[j] * slope[l]
			}
		}
	}
	return joint
}

// ChiSquare returns Q = (data - mean)' Cov⁻¹ (data - mean).
func (d Normal) ChiSquare(data []float64) float64 {
	return d.factor().chiSquare(data, make([]float64, len(data)))
}

// factored is a Normal that is ready for many likelihoods.
type factored struct {
	mean        []float64
	lower       []float64 // the Cholesky factor's rows, packed, with its diagonal inverted
	logDet      float64
	simulations float64
}

// factor gives NaN if the covariance is not positive definite.
func (d Normal) factor() factored {
	n := len(d.Mean)
	f := factored{mean: d.Mean, lower: make([]float64, n*(n+1)/2), simulations: d.Simulations}
	for i := range n {
		row := f.lower[i*(i+1)/2:][:i+1]
		for j := range row {
			other, sum := f.lower[j*(j+1)/2:][:j+1], d.Cov[i*n+j]
			for k := range j {
				sum -= row[k] * other[k]
			}
			if j < i {
				row[j] = sum * other[j]
			} else {
				row[j] = 1 / math.Sqrt(sum)
				f.logDet += math.Log(sum)
			}
		}
	}
	return f
}

func (f factored) chiSquare(data, white []float64) (q float64) {
	at := 0
	for i, mean := range f.mean {
		sum := data[i] - mean
		for k, l := range f.lower[at : at+i] {
			sum -= l * white[k]
		}
		white[i] = sum * f.lower[at+i]
		q += white[i] * white[i]
		at += i + 1
	}
	return q
}

// logLikelihood leaves out what does not depend on cosmology. The covariance is divided by weight.
func (f factored) logLikelihood(data, white []float64, weight float64) float64 {
	q := weight * f.chiSquare(data, white)
	if n := f.simulations; n > 0 {
		q = n * math.Log1p(q/(n-1))
	}
	return -(q + f.logDet) / 2
}

// Log returns the distribution of the logs of positive values, taking them to be lognormal. It overwrites d.
func (d Normal) Log() Normal {
	n := len(d.Mean)
	for i, a := range d.Mean {
		for j, b := range d.Mean {
			d.Cov[i*n+j] /= a * b
		}
	}
	// Scaling whole rows and columns keeps the covariance positive definite.
	for i, mean := range d.Mean {
		variance := math.Log1p(d.Cov[i*n+i])
		scale := math.Sqrt(variance / d.Cov[i*n+i])
		for j := range n {
			d.Cov[i*n+j] *= scale
			d.Cov[j*n+i] *= scale
		}
		d.Mean[i] = math.Log(mean) - variance/2
	}
	return d
}
