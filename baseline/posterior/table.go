package posterior

import (
	"errors"
	"math"
)

// Side is the number of cells along each axis of the grids that Solve returns.
const Side = 100

// Table is a model worked out on a grid, for the posteriors of many summaries.
// It is safe for concurrent use.
type Table struct {
	model          Model
	prior          Range
	omegaM, sigma8 []float64
	cells          []factored // with no mean outside the prior
}

// NewTable tabulates a model over the whole prior, on side x side cells.
func NewTable(model Model, prior Range, side int) *Table {
	return tabulate(model, prior, prior.OmegaM, prior.Sigma8, side)
}

func tabulate(model Model, prior Range, omegaM, sigma8 Interval, side int) *Table {
	t := &Table{model: model, prior: prior, cells: make([]factored, side*side)}
	for i := range side {
		centre := (float64(i) + 0.5) / float64(side)
		t.omegaM, t.sigma8 = append(t.omegaM, omegaM.At(centre)), append(t.sigma8, sigma8.At(centre))
	}
	for i := range t.cells {
		if p := (Point{t.omegaM[i/side], t.sigma8[i%side]}); prior.Margin(p) >= 0 {
			t.cells[i] = model(p).factor()
		}
	}
	return t
}

// negligible is how far a cell's log likelihood may fall below the peak before it counts as zero.
const negligible = 25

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
func Solve(model Model, prior Range, data []float64) (*Grid, error) {
	omegaM, sigma8 := prior.OmegaM, prior.Sigma8
	for zoom := 0; ; zoom++ {
		g, err := tabulate(model, prior, omegaM, sigma8, Side).Posterior(data, 1)
		if err != nil {
			return nil, err
		}
		x, y := g.extent()
		x, y = Interval{max(x[0], omegaM[0]), min(x[1], omegaM[1])}, Interval{max(y[0], sigma8[0]), min(y[1], sigma8[1])}
		if zoom == 3 || (x[1]-x[0])*(y[1]-y[0]) > 0.4*(omegaM[1]-omegaM[0])*(sigma8[1]-sigma8[0]) {
			return g, nil
		}
		omegaM, sigma8 = x, y
	}
}
