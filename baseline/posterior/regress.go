package posterior

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Conditions are what a summary depends on besides cosmology.
type Conditions struct {
	// Noise runs from -1 to 1 over the noise levels that were simulated.
	Noise float64
	// Linear holds small departures from the usual, such as measures of a mask.
	// Their effects add, so they may be averaged over patches.
	Linear []float64
}

// basis is the products of Chebyshev polynomials in the scaled cosmology and
// the noise, up to a total degree, and then each linear condition times those of low degree.
type basis struct {
	Degree, NoiseDegree, LinearDegree int
}

const maxDegree = 7

func chebyshev(x float64) (t [maxDegree + 1]float64) {
	t[0], t[1] = 1, x
	for i := 2; i <= maxDegree; i++ {
		t[i] = 2*x*t[i-1] - t[i-2]
	}
	return t
}

func (b basis) terms(r Range, p Point, c Conditions) []float64 {
	x, y := r.Scale(p)
	tx, ty, tn := chebyshev(x), chebyshev(y), chebyshev(c.Noise)
	terms := make([]float64, 0, (b.Degree+1)*(b.Degree+2)/2*(1+b.NoiseDegree/2)+10*len(c.Linear))
	add := func(factor float64, degree, noiseDegree int) {
		for i := 0; i <= degree; i++ {
			for j := 0; i+j <= degree; j++ {
				for k := 0; k <= noiseDegree && i+j+k <= max(degree, noiseDegree); k++ {
					terms = append(terms, factor*tx[i]*ty[j]*tn[k])
				}
			}
		}
	}
	add(1, b.Degree, b.NoiseDegree)
	for _, m := range c.Linear {
		add(m, b.LinearDegree, min(b.LinearDegree, b.NoiseDegree))
	}
	return terms
}

// regression is weighted least squares on fixed rows of terms.
type regression struct {
	rows    [][]float64
	weights []float64
	normal  mat.Cholesky
}

func newRegression(rows [][]float64, weights []float64) (*regression, error) {
	n := len(rows[0])
	sums, total := make([]float64, n*n), 0.0
	for s, row := range rows {
		if w := weights[s]; w != 0 {
			total += w
			for i, v := range row {
				floats.AddScaled(sums[i*n+i:(i+1)*n], w*v, row[i:])
			}
		}
	}
	// A trace of ridge settles the terms that the samples do not tell apart.
	for i := range n {
		sums[i*n+i] += 1e-8 * total
	}
	r := &regression{rows: rows, weights: weights}
	if !r.normal.Factorize(mat.NewSymDense(n, sums)) {
		return nil, errors.New("the simulations' summaries are not finite, or do not vary")
	}
	return r, nil
}

// fit returns the coefficients that best give y.
func (r *regression) fit(y []float64) []float64 {
	coefs := make([]float64, len(r.rows[0]))
	for s, row := range r.rows {
		floats.AddScaled(coefs, r.weights[s]*y[s], row)
	}
	v := mat.NewVecDense(len(coefs), coefs)
	_ = r.normal.SolveVecTo(v, v) // it can only warn of a condition number, which the ridge bounds
	return coefs
}

// fitLog returns the coefficients of ln E[y], for y whose scatter grows with
// its positive mean: Fisher scoring of a gamma model with a log link.
func (r *regression) fitLog(y []float64) []float64 {
	z := make([]float64, len(y))
	for s := range z {
		z[s] = math.Log(math.Abs(y[s]))
	}
	coefs := r.fit(z)
	for range 8 {
		for s, row := range r.rows {
			z[s] = y[s] / math.Exp(floats.Dot(coefs, row))
		}
		mean := floats.Dot(z, r.weights) / floats.Sum(r.weights)
		coefs[0] += math.Log(mean)
		floats.Scale(1/mean, z)
		floats.AddConst(-1, z)
		// A full step can overshoot where a few samples lie far out.
		step := r.fit(z)
		floats.AddScaled(coefs, min(1, 1/floats.Norm(step, 2)), step)
	}
	return coefs
}
