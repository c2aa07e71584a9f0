package photoz

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"nightshift/baseline/metrics"
	"nightshift/models/photoz/density"
	"nightshift/models/simulate"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// curve is a function of magnitude: straight between its points, level beyond them.
type curve []point

type point struct{ X, Y float64 }

// fitCurve sorts points by X, cuts them into at most 12 groups of at least
// size, and joins the quantile of Y at level in each.
func fitCurve(points curve, size int, level float64) curve {
	slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.X, b.X) })
	c := make(curve, min(max(len(points)/size, 1), 12, len(points)))
	for k := range c {
		group := points[k*len(points)/len(c) : (k+1)*len(points)/len(c)]
		y := make([]float64, len(group))
		for i, p := range group {
			y[i] = p.Y
		}
		slices.Sort(y)
		c[k].X, c[k].Y = group[len(group)/2].X, metrics.Quantile(y, level)
	}
	return c
}

// at returns the curve's value, or NaN if it has no points.
func (c curve) at(x float64) float64 {
	for i, p := range c {
		if x < p.X && i > 0 {
			return p.Y + (c[i-1].Y-p.Y)*(p.X-x)/(p.X-c[i-1].X)
		}
		if x < p.X || i == len(c)-1 {
			return p.Y
		}
	}
	return math.NaN()
}

// domain is where the training galaxies lie.
type domain struct {
	// Density is over the reference magnitude, the colours and ln(1+z).
	Density density.Mixture `json:"density"`
	// Floor is the log density of magnitude and colours below which a source is
	// unlike the training set. It follows the magnitude, because noise spreads
	// the colours of faint galaxies thin.
	Floor curve `json:"floor"`
	// LogErrors gives each band's median log error by that band's magnitude.
	LogErrors []curve `json:"log_errors"`
}

// unlikeShare is the share of training galaxies, at each magnitude, that lies below Floor.
const unlikeShare = 0.025

// fitDomain fits the domain to sources that have every band, and their ln(1+z).
func fitDomain(ctx context.Context, sources []*source.Source, y []float64, reference int, seed uint64) (*domain, error) {
	const mostPoints = 20_000
	rng := rand.New(rand.NewPCG(seed, 2))
	points := make([][]float64, len(sources))
	for i, s := range sources {
		points[i] = append(colours(nil, s.Mag, reference), y[i])
	}
	rng.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	fitted := points[:min(len(points), mostPoints)]
	mix, err := density.Fit(ctx, fitted, min(max(len(fitted)/300, 2), 48), 0.004, rng)
	if err != nil {
		return nil, err
	}
	d := &domain{Density: mix}
	bands := len(sources[0].Mag)
	logDensity := make(curve, min(len(points), 5*mostPoints))
	for i := range logDensity {
		logDensity[i].X, logDensity[i].Y = points[i][0], d.logDensity(points[i][:bands])
	}
	d.Floor = fitCurve(logDensity, 800, unlikeShare)
	for b := range bands {
		var logErrors curve
		for _, s := range sources {
			if e := math.Log(s.MagErr[b]); finite(e) {
				logErrors = append(logErrors, point{s.Mag[b], e})
			}
		}
		d.LogErrors = append(d.LogErrors, fitCurve(logErrors, 50, 0.5))
	}
	return d, nil
}

func (d *domain) logDensity(colours []float64) float64 {
	return math.Log(d.Density.At(colours) + 1e-100)
}

// valid reports whether a decoded domain fits the number of bands.
func (d *domain) valid(bands int) bool {
	return len(d.Density) > 0 && len(d.Floor) > 0 && len(d.LogErrors) == bands &&
		!slices.ContainsFunc(d.Density, func(c density.Component) bool { return !c.Valid(bands + 1) })
}

// outsideCuts reports whether a known colour lies outside the profile's cuts.
func outsideCuts(p *survey.Profile, mag []float64) bool {
	for b, cut := range p.ColourCuts {
		if colour := mag[b] - mag[b+1]; colour < cut[0] || colour > cut[1] {
			return true
		}
	}
	return false
}

// judge returns a source's flags, with those that its magnitudes earn.
func (m *Model) judge(s *source.Source) source.Flags {
	flags, reference := s.Flags, m.Info.Profile.ReferenceIndex()
	if outsideCuts(m.Info.Profile, s.Mag) {
		flags |= source.OutsideColourCuts
	}
	var buffer [16]float64
	switch mag := s.Mag[reference]; {
	case mag > m.Info.Valid.Faintest:
		flags |= source.TooFaint
	case mag < m.Info.Valid.Brightest:
		flags |= source.TooBright
	case allFinite(s.Mag) && !m.usual.Reaches(colours(buffer[:0], s.Mag, reference), m.domain.Floor.at(mag)):
		flags |= source.UnlikeTraining
	}
	if !allFinite(s.Mag) {
		flags |= source.MissingBand
	}
	return flags
}

// Draw returns a galaxy from the density fitted to the training set, with
// typical errors for its magnitudes (NaN if the set had none) and no size. The
// density only approximates real galaxies: measure no accuracy on its draws.
func (m *Model) Draw(rng *rand.Rand) simulate.Galaxy {
	bands, reference := len(m.Info.Profile.Bands), m.Info.Profile.ReferenceIndex()
	x := m.domain.Density.Draw(rng)
	s := source.New(bands)
	s.Mag[0] = 0
	for b := 1; b < bands; b++ {
		s.Mag[b] = s.Mag[b-1] - x[b]
	}
	shift := x[0] - s.Mag[reference]
	for b := range s.Mag {
		s.Mag[b] += shift
		s.MagErr[b] = math.Exp(m.domain.LogErrors[b].at(s.Mag[b]))
	}
	return simulate.Galaxy{Mag: s.Mag, MagErr: s.MagErr, Redshift: max(math.Abs(math.Expm1(x[bands])), MinRedshift), PetroRadius: math.NaN()}
}
