package posterior

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// fitter holds the work of Emulate.
type fitter struct {
	*Emulator
	samples                        []Sample
	weights                        []float64 // of each sample in the fit of the means
	meanRows, spreadRows, linkRows [][]float64
}

func (f *fitter) rows(b basis) [][]float64 {
	rows := make([][]float64, len(f.samples))
	for i, s := range f.samples {
		rows[i] = b.terms(f.Range, s.At, s.Conditions)
	}
	return rows
}

// each returns a value for each sample.
func (f *fitter) each(value func(i int) float64) []float64 {
	values := make([]float64, len(f.samples))
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func (f *fitter) fitMeans(weights []float64) ([][]float64, error) {
	r, err := newRegression(f.meanRows, weights)
	if err != nil {
		return nil, err
	}
	fit := r.fit
	if f.Relative {
		fit = r.fitLog
	}
	means := make([][]float64, len(f.samples[0].Y))
	for k := range means {
		means[k] = fit(f.each(func(i int) float64 { return f.samples[i].Y[k] }))
	}
	return means, nil
}

// residual returns value k of sample i less its mean, scaled to the scatter of a whole patch.
func (f *fitter) residual(i, k int) float64 {
	s, mean := f.samples[i], floats.Dot(f.Mean[k], f.meanRows[i])
	if f.Relative {
		return (s.Y[k]/math.Exp(mean) - 1) * math.Sqrt(s.Weight)
	}
	return (s.Y[k] - mean) * math.Sqrt(s.Weight)
}

// fitCovariance takes from each residual what the earlier ones predict of it,
// as Gram-Schmidt does, with coefficients that vary from sample to sample.
func (f *fitter) fitCovariance() error {
	n := len(f.Mean)
	spread, err := newRegression(f.spreadRows, f.each(func(int) float64 { return 1 }))
	if err != nil {
		return err
	}
	left := make([][]float64, n)
	f.LogSpread, f.Links = make([][]float64, n), make([][][]float64, n)
	for k := range left {
		left[k] = f.each(func(i int) float64 { return f.residual(i, k) })
	}
	for j, own := range left {
		f.LogSpread[j] = spread.fitLog(f.each(func(i int) float64 { return own[i]*own[i] + 1e-30 }))
		// Least squares of y on own·terms is that of y/own on the terms, weighted by own².
		link, err := newRegression(f.linkRows, f.each(func(i int) float64 { return own[i] * own[i] / f.spread(i, j) }))
		if err != nil {
			return err
		}
		for k := j + 1; k < n; k++ {
			coefs := link.fit(f.each(func(i int) float64 { return left[k][i] * own[i] / (own[i]*own[i] + 1e-30) }))
			f.Links[k] = append(f.Links[k], coefs)
			for i, row := range f.linkRows {
				left[k][i] -= floats.Dot(coefs, row) * own[i]
			}
		}
	}
	f.weights = f.each(func(i int) float64 { return f.samples[i].Weight / f.spread(i, 0) })
	return nil
}

func (f *fitter) spread(i, k int) float64 {
	return math.Exp(floats.Dot(f.LogSpread[k], f.spreadRows[i]))
}

// measureFloor adds the fit's two errors, in units of one patch's variance.
// Its scatter is a quarter of the squared difference of fits to the two halves
// of the skies. What the polynomials cannot follow leaves the same mean
// residual in both halves in a small cell of cosmology and noise, so it is the
// mean product of those, plus the scatter, which the fit has taken out of them.
func (f *fitter) measureFloor() error {
	var halves [2][][]float64
	for h := range halves {
		var err error
		halves[h], err = f.fitMeans(f.each(func(i int) float64 {
			if f.samples[i].Half != (h == 1) {
				return 0
			}
			return f.weights[i]
		}))
		if err != nil {
			return err
		}
	}
	n := len(f.Mean)
	type sums struct {
		residual [2][]float64
		count    [2]float64
	}
	var groups []*sums
	byCell, scatter := map[[3]int]*sums{}, 0.0
	for i, s := range f.samples {
		x, y := f.Range.Scale(s.At)
		cell := [3]int{int(6 * (x + 1)), int(6 * (y + 1)), int(1.5 * (s.Noise + 1))}
		g, h := byCell[cell], 0
		if g == nil {
			g = &sums{residual: [2][]float64{make([]float64, n), make([]float64, n)}}
			byCell[cell], groups = g, append(groups, g)
		}
		if s.Half {
			h = 1
		}
		g.count[h] += math.Sqrt(s.Weight)
		cov := f.At(s.At, s.Conditions, 1).Cov
		for k := range n {
			apart := floats.Dot(halves[0][k], f.meanRows[i]) - floats.Dot(halves[1][k], f.meanRows[i])
			scatter += apart * apart / 4 / cov[k*n+k] / float64(n*len(f.samples))
			g.residual[h][k] += f.residual(i, k) / math.Sqrt(cov[k*n+k])
		}
	}
	var product, pairs float64
	for _, g := range groups {
		product += floats.Dot(g.residual[0], g.residual[1]) / float64(n)
		pairs += g.count[0] * g.count[1]
	}
	f.Floor = scatter
	if pairs > 0 {
		f.Floor += max(0, product/pairs+scatter)
	}
	return nil
}
