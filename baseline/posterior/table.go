package posterior

import (
	"context"
	"errors"
	"math"

	"nightshift/preprocess/parallel"
)

// Table is a model worked out on a grid, for the posteriors of many summaries.
// It is safe for concurrent use.
type Table struct {
	model          Model
	prior          Range
	omegaM, sigma8 []float64
	cells          []factored // with no mean where the probability is zero
}

// NewTable tabulates a model over the whole prior, on side x side cells.
func NewTable(model Model, prior Range, side int) *Table {
	return tabulate(model, prior, prior.OmegaM, prior.Sigma8, side, nil)
}

// tabulate leaves out the cells that a coarser posterior, if there is one, rules out.
func tabulate(model Model, prior Range, omegaM, sigma8 Interval, side int, coarse *Grid) *Table {
	t := &Table{model: model, prior: prior, cells: make([]factored, side*side)}
	for i := range side {
		centre := (float64(i) + 0.5) / float64(side)
		t.omegaM, t.sigma8 = append(t.omegaM, omegaM.At(centre)), append(t.sigma8, sigma8.At(centre))
	}
	// Nothing here can fail, and it is too brief to need cancelling.
	_ = parallel.For(context.Background(), side, func(i int) error {
		for j, sigma8 := range t.sigma8 {
			if p := (Point{t.omegaM[i], sigma8}); prior.Margin(p) >= 0 && (coarse == nil || coarse.reaches(p)) {
				t.cells[i*side+j] = model(p).factor()
			}
		}
		return nil
	})
	return t
}

// negligible is how far a cell's log likelihood may fall below the peak before it counts as zero.
const negligible = 16

// Posterior returns the posterior of a summary whose covariance is the model's divided by weight.
func (t *Table) Posterior(data []float64, weight float64) (*Grid, error) {
	g := &Grid{OmegaM: t.omegaM, Sigma8: t.sigma8, P: make([]float64, len(t.cells))}
	white, peak := make([]float64, len(data)), math.Inf(-1)
	for i, cell := range t.cells {
		g.P[i] = math.Inf(-1)
		if cell.mean != nil {
			g.P[i] = cell.logLikelihood(data, white, weight)
			peak = max(peak, g.P[i])
		}
	}
	if math.IsNaN(peak) || math.IsInf(peak, 0) {
		return nil, errors.New("the likelihood is not finite")
	}
	total := 0.0
	for i, l := range g.P {
		g.P[i] = 0
		if l > peak-negligible {
			g.P[i] = math.Exp(l - peak)
			total += g.P[i]
		}
	}
	for i := range g.P {
		g.P[i] /= total
	}
	g.logP = func(p Point) float64 {
		return t.model(p).factor().logLikelihood(data, make([]float64, len(data)), weight) - peak - math.Log(total)
	}
	return g, nil
}

// Solve returns the posterior of one summary, on a grid that closes in until
// it resolves the posterior however narrow that is.
func (t *Table) Solve(data []float64) (*Grid, error) {
	const resolved = 150 // cells within the 95% contour
	for zoom := 0; ; zoom++ {
		g, err := t.Posterior(data, 1)
		if err != nil {
			return nil, err
		}
		_, area := g.Contour(0.95)
		x, y := g.extent()
		x, y = x.within(t.prior.OmegaM), y.within(t.prior.Sigma8)
		if area > resolved*g.cellArea() || zoom == 3 || (x[1]-x[0])*(y[1]-y[0]) > 0.6*g.cellArea()*float64(len(g.P)) {
			return g, nil
		}
		t = tabulate(t.model, t.prior, x, y, len(t.omegaM), g)
	}
}

// ChiSquare returns the misfit of a summary at a cosmology.
func (t *Table) ChiSquare(data []float64, p Point) float64 { return t.model(p).ChiSquare(data) }
