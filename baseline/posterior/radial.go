package posterior

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// Radial is the emulator of Fluri et al. (2018), for summaries of two values.
// Their means, log variances and atanh of their correlation are measured at
// each cosmology, and interpolated with linear radial basis functions.
type Radial struct {
	Nodes []Point
	// Coefs holds, for each of the five, a coefficient for each node and a constant.
	Coefs [5][]float64
	// Floor is the variance of the measured means, as a fraction of one patch's.
	Floor float64
}

// InterpolateRadial fits a Radial to the cosmologies that have enough samples for a covariance.
func InterpolateRadial(samples []Sample) (*Radial, error) {
	const enough = 8
	var order []Point
	patches := 0.0 // in a sample
	groups := map[Point][2][]float64{}
	for _, s := range samples {
		patches += s.Weight / float64(len(samples))
		g, seen := groups[s.At]
		if !seen {
			order = append(order, s.At)
		}
		groups[s.At] = [2][]float64{append(g[0], s.Y[0]), append(g[1], s.Y[1])}
	}
	r := &Radial{}
	var measured []float64
	for _, p := range order {
		if a, b := groups[p][0], groups[p][1]; len(a) >= enough {
			r.Nodes, r.Floor = append(r.Nodes, p), r.Floor+1/(patches*float64(len(a)))
			measured = append(measured, stat.Mean(a, nil), stat.Mean(b, nil),
				math.Log(patches*stat.Variance(a, nil)), math.Log(patches*stat.Variance(b, nil)), math.Atanh(stat.Correlation(a, b, nil)))
		}
	}
	n := len(r.Nodes)
	if n < MinCosmologies {
		return nil, fmt.Errorf("the paper's likelihood needs %d cosmologies with %d held-out realizations each, and has %d", MinCosmologies, enough, n)
	}
	if sum := floats.Sum(measured); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil, errors.New("the network's predictions do not vary from patch to patch: train it for longer")
	}
	r.Floor /= float64(n)
	// The last row makes the nodes' coefficients sum to zero, which keeps the result bounded far from them.
	system := mat.NewDense(n+1, n+1, nil)
	for i, p := range r.Nodes {
		system.SetRow(i, r.terms(p))
		system.Set(n, i, 1)
	}
	var coefs mat.Dense
	if err := coefs.Solve(system, mat.NewDense(n+1, 5, append(measured, 0, 0, 0, 0, 0))); err != nil {
		return nil, fmt.Errorf("interpolating over cosmologies: %w", err)
	}
	for k := range r.Coefs {
		r.Coefs[k] = mat.Col(nil, k, &coefs)
	}
	return r, nil
}

func (r *Radial) terms(p Point) []float64 {
	terms := make([]float64, 0, len(r.Nodes)+1)
	for _, node := range r.Nodes {
		terms = append(terms, math.Hypot(p.OmegaM-node.OmegaM, p.Sigma8-node.Sigma8))
	}
	return append(terms, 1)
}

// At returns the distribution of the mean summary of so many patches, with the Floor included.
func (r *Radial) At(p Point, patches float64) Normal {
	var v [5]float64
	terms, scale := r.terms(p), 1/patches+r.Floor
	for k, coefs := range r.Coefs {
		v[k] = floats.Dot(coefs, terms)
	}
	cross := scale * math.Tanh(v[4]) * math.Exp((v[2]+v[3])/2)
	return Normal{Mean: v[:2], Cov: []float64{scale * math.Exp(v[2]), cross, cross, scale * math.Exp(v[3])}}
}

// Check returns an error unless the Radial, read from a file, is whole.
func (r *Radial) Check() error {
	for k := range 5 {
		if r == nil || len(r.Coefs[k]) != len(r.Nodes)+1 {
			return errors.New("an interpolator's coefficients are missing or of the wrong number")
		}
	}
	return nil
}
