// Package convergence simulates weak-lensing convergence, flat or on the whole
// sky, as a sum of six independent lognormal slabs of matter. Each slab has its
// Limber spectrum, and can be no emptier than empty. Nothing in it is tuned.
package convergence

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"nightshift/baseline/posterior"
	"nightshift/models/simulate/cosmology"
)

// Field is the statistics of the convergence in one cosmology. It is safe for concurrent use.
type Field struct {
	*transform
	slabs    []slab
	gaussian bool
}

// slab's convergence is depth·(exp(g - σ²/2) - 1) for a Gaussian field g of
// variance σ². In a Gaussian Field it is g.
type slab struct {
	depth float64
	power []float64 // g's C_ℓ at the transform's nodes
}

// finest is the highest nside whose scales are simulated. Finer maps sample the same field.
const finest = 1024

// New returns the Field for maps of the given nside, or for flat ones if that
// is 0. A Gaussian field has the same spectrum, and nothing else.
func New(p posterior.Point, sources *cosmology.Sources, nside int, gaussian bool) (*Field, error) {
	u, err := cosmology.New(p)
	if err != nil {
		return nil, err
	}
	f := &Field{transform: flatTransform(), gaussian: gaussian}
	if nside > 0 && nside < finest {
		f.transform = newTransform(nside)
	}
	total := make([]float64, len(f.nodes))
	for _, s := range u.Slabs(sources, cosmology.SlabSides, f.nodes) {
		for i, ell := range f.nodes {
			s.Power[i] *= math.Exp(-cosmology.Blur(f.window) * ell * ell)
		}
		if floats.Add(total, s.Power); !gaussian && s.Depth > 0 {
			floats.Scale(1/(s.Depth*s.Depth), s.Power)
			f.slabs = append(f.slabs, slab{s.Depth, f.solve(s.Power)})
		}
	}
	if gaussian {
		f.slabs = []slab{{1, total}}
	}
	return f, nil
}

// PixelWindow returns the side, in radians, of a square pixel that blurs as much as the field is blurred.
func (f *Field) PixelWindow() float64 { return f.window }

// transform relates spectra, given at a few nodes, to correlation functions.
type transform struct {
	window float64
	// Spectra are exact to 2.1 nside, and roll off to nothing at maxEll.
	maxEll int
	nodes  []float64
	// ξ at each angle is forward times the spectrum, and C_ℓ at each node is backward times ξ.
	forward, backward [][]float64
}

var flatTransform = sync.OnceValue(func() *transform { return newTransform(finest) })

func newTransform(nside int) *transform {
	const nodes, angles = 96, 320
	t := &transform{window: cosmology.HEALPixWindow(math.Sqrt(math.Pi/3) / float64(nside)), maxEll: 5 * nside / 2}
	for _, ell := range floats.LogSpan(make([]float64, nodes), 2, float64(t.maxEll)) {
		t.nodes = append(t.nodes, math.Round(ell))
	}
	t.nodes = slices.Compact(t.nodes)
	// Beyond this angle ξ is so small that the exponential is linear.
	theta, weights := make([]float64, angles), make([]float64, angles)
	quad.Legendre{}.FixedLocations(theta, weights, 0, min(math.Pi, 150/float64(nside)))
	t.forward, t.backward = make([][]float64, angles), make([][]float64, len(t.nodes))
	for i := range theta {
		t.forward[i] = make([]float64, len(t.nodes))
	}
	x := make([]float64, angles)
	for i := range x {
		x[i] = math.Cos(theta[i])
	}
	before, legendre := slices.Repeat([]float64{1}, angles), slices.Clone(x)
	for l := 2.0; l <= float64(t.maxEll); l++ {
		node, low, high := t.between(l)
		for i, p := range legendre {
			before[i], legendre[i] = p, ((2*l-1)*x[i]*p-(l-1)*before[i])/l
			t.forward[i][node] += low * (2*l + 1) / (4 * math.Pi) * legendre[i]
			t.forward[i][node+1] += high * (2*l + 1) / (4 * math.Pi) * legendre[i]
		}
		if node, found := slices.BinarySearch(t.nodes, l); found {
			for i, p := range legendre {
				t.backward[node] = append(t.backward[node], 2*math.Pi*weights[i]*math.Sin(theta[i])*p)
			}
		}
	}
	return t
}

// between returns the weights of a node and the next in the spectrum at ell.
// ℓC_ℓ is linear in ln ℓ between nodes.
func (t *transform) between(ell float64) (node int, low, high float64) {
	node, _ = slices.BinarySearch(t.nodes, ell)
	node = min(max(node-1, 0), len(t.nodes)-2)
	a, b := t.nodes[node], t.nodes[node+1]
	f := math.Log(ell/a) / math.Log(b/a)
	rollOff := (1 + math.Cos(math.Pi*min(max((ell/float64(t.maxEll)-0.84)/0.16, 0), 1))) / 2
	return node, rollOff * (1 - f) * a / ell, rollOff * f * b / ell
}

// amplitude returns the root of a slab's spectrum.
func (t *transform) amplitude(s slab, ell float64) float64 {
	node, low, high := t.between(ell)
	return math.Sqrt(low*s.power[node] + high*s.power[node+1])
}

// solve returns the spectrum of the band-limited g for which exp(g - σ²/2) has
// the target spectrum, whose correlation function is exp(ξ) - 1.
func (t *transform) solve(target []float64) []float64 {
	power, excess := slices.Clone(target), make([]float64, len(t.forward))
	// exp(ξ) of the target's own ξ could overflow, so the steps start from below.
	floats.Scale(1/(1+floats.Dot(t.forward[0], power)), power)
	for range 24 {
		for i, row := range t.forward {
			xi := floats.Dot(row, power)
			excess[i] = math.Expm1(xi) - xi
		}
		for i, row := range t.backward {
			power[i] *= math.Pow(target[i]/(power[i]+max(floats.Dot(row, excess), 0)), 0.7)
		}
	}
	return power
}
