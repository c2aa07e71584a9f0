package photometry

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"nightshift/preprocess/mixture"
)

// findPSFs measures the stars in each band, for its drift and, unless it has
// one, its PSF.
func (s *Scene) findPSFs() {
	stars, size := s.findStars()
	if stars != nil {
		stars = append(s.saturatedStars(), stars...)
	}
	for i := range s.Bands {
		b := s.Bands[(s.ref+i)%len(s.Bands)] // the reference first
		if b == nil {
			continue
		}
		var seen []star
		for _, candidate := range stars {
			place := b.Registration.At(candidate.x, candidate.y)
			if !place.Near(b.Frame, 0) {
				continue
			}
			withProfile := b.PSF == nil && len(seen) < maxProfiles
			if one, ok := s.patch.measureStar(b, place.X, place.Y, size*math.Abs(place.Det()), withProfile); ok {
				one.adrift = candidate.adrift
				seen = append(seen, one)
			}
		}
		if i > 0 {
			b.drift = fitDrift(seen, plane{float64(b.Frame.Width), float64(b.Frame.Height)})
		}
		if b.PSF == nil {
			b.PSF = cmp.Or(fitPSF(seen, b.Frame.Width, b.Frame.Height), guessedPSF(size))
		}
		b.sharpest = float32(0.55 * b.PSF.mean.At(1, 0) / b.PSF.mean.At(0, 0))
	}
}

const (
	// typicalSize is the adaptive variance of a PSF of 3.3 pixels FWHM.
	typicalSize = 2.25
	// maxStars bounds the cost of the PSF; more would not improve it.
	maxStars = 80
	// maxProfiles is the number of them, brightest first, whose wings are measured.
	maxProfiles = 32
)

// saturatedStars returns the faintest of the peaks that saturate in the
// reference band. In a shallower band they are the best stars, and the only
// ones that show the PSF's wings.
func (s *Scene) saturatedStars() (stars []star) {
	const most = maxProfiles / 3
	for _, o := range s.Objects {
		if o.Height < 500 {
			break
		}
		s.patch.gather(s.Bands[s.ref], o.X, o.Y, 2)
		if o.Pass == 0 && slices.ContainsFunc(s.patch.holes, func(h hole) bool { return h.fault == saturated }) {
			stars = append(stars, star{x: o.X, y: o.Y, adrift: true})
		}
	}
	return stars[max(len(stars)-most, 0):]
}

// findStars returns the stars among the brightest isolated peaks, and their
// size. Stars are known by being many of one size, with hardly anything
// smaller and a gap before the galaxies. Without such a group the size is a
// guess: the typical one, or that of the smallest object if that is less.
func (s *Scene) findStars() ([]star, float64) {
	p, ref := s.patch, s.Bands[s.ref]
	var round []star
	for _, o := range s.Objects {
		if len(round) == 3*maxStars || o.Height < 15 {
			break
		}
		if o.Pass > o.Height/10 || o.Streak {
			continue
		}
		p.gather(ref, o.X, o.Y, 14)
		if slices.ContainsFunc(p.holes, func(h hole) bool { return h.fault != masked }) {
			continue
		}
		m, ok := p.adapt(mixture.Round(typicalSize), 2)
		if major, minor := m.cov.Eigen(); ok && m.sn > 15 && minor > 0.4*major && minor > 1.05*leastVariance {
			round = append(round, star{x: float64(p.x0) + p.cx, y: float64(p.y0) + p.cy, moments: m})
		}
	}
	sorted := slices.SortedFunc(slices.Values(round), func(a, b star) int { return cmp.Compare(a.cov.Mean(), b.cov.Mean()) })
	sizes, below := make([]float64, len(sorted)), make([]float64, len(sorted)+1)
	for i, c := range sorted {
		sizes[i], below[i+1] = c.cov.Mean(), below[i]+min(c.sn/30, 1) // faint ones scatter, and are often galaxies
	}
	count := func(low, high float64) float64 {
		return below[sort.SearchFloat64s(sizes, high)] - below[sort.SearchFloat64s(sizes, low)]
	}
	const span = 1.3
	low, best, smallest := 0.0, 1.9, typicalSize
	for _, size := range sizes {
		smallest = min(smallest, size)
		alike, smaller, larger := count(size, span*size), count(0, size/1.15), count(span*1.05*size, span*span*1.05*size)
		if score := alike - 3*smaller; score > best && alike > 1.5*larger {
			low, best = size, score
		}
	}
	round = slices.DeleteFunc(round, func(c star) bool { return !(c.cov.Mean() > low/1.1 && c.cov.Mean() < low*span*1.05) })
	if len(round) == 0 {
		return nil, smallest
	}
	round = round[:min(len(round), maxStars)]
	return round, medianOf(round, func(c *star) float64 { return c.cov.Mean() })
}
