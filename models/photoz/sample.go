package photoz

import (
	"math/rand/v2"
	"slices"

	"nightshift/preprocess/healpix"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// Sample is a set of galaxies with spectroscopic redshifts.
type Sample struct {
	// Sources have dereddened magnitudes.
	Sources   []source.Source
	Redshifts []float64
	// Stamp is nil if there are no cutouts.
	Stamp StampFunc
}

// Subset returns the given rows, in that order.
func (s Sample) Subset(rows []int) Sample {
	sub := Sample{Sources: make([]source.Source, len(rows)), Redshifts: make([]float64, len(rows))}
	for i, row := range rows {
		sub.Sources[i], sub.Redshifts[i] = s.Sources[row], s.Redshifts[row]
	}
	if s.Stamp != nil {
		sub.Stamp = func(i int, dst []float32) error { return s.Stamp(rows[i], dst) }
	}
	return sub
}

// Usable returns the rows that Train would not leave out.
func (s Sample) Usable(p *survey.Profile) Sample {
	var rows []int
	var leftOut Summary
	for row := range s.Sources {
		if leftOut.admit(p, &s.Sources[row], s.Redshifts[row]) {
			rows = append(rows, row)
		}
	}
	return s.Subset(rows)
}

// admit reports whether a galaxy is fit to train on, and counts it if not.
func (s *Summary) admit(p *survey.Profile, galaxy *source.Source, z float64) bool {
	switch {
	case !(z >= MinRedshift && z <= MaxRedshift):
		s.BadRedshift++
	case !slices.ContainsFunc(galaxy.Mag, finite):
		s.NoMagnitudes++
	case outsideCuts(p, galaxy.Mag):
		s.OutsideCuts++
	default:
		return true
	}
	return false
}

// HoldOut returns the rows outside and inside one of the k folds that Folds makes.
func HoldOut(sources []source.Source, k, fold int, seed uint64) (kept, held []int) {
	for row, f := range Folds(sources, k, seed) {
		if f == fold {
			held = append(held, row)
		} else {
			kept = append(kept, row)
		}
	}
	return kept, held
}

// Folds deals sources into k folds of nearly equal size, and returns the fold
// of each. Sources with positions go by whole regions of sky, since neighbours
// share their calibration, their seeing and often their redshift. The regions
// are the largest HEALPix pixels, from 3.7 degrees down to 26 arcseconds, of
// which none holds more than a fifth of a fold.
func Folds(sources []source.Source, k int, seed uint64) []int {
	var regions [][]int
	for nside, largest := 16, len(sources); nside <= 8192 && (regions == nil || largest*5*k > len(sources)); nside *= 2 {
		grid, _ := healpix.NewGrid(nside) // a power of two is always valid
		regions, largest = nil, 1
		index := map[int]int{}
		for i, s := range sources {
			pixel := -1 - i
			if finite(s.RA + s.Dec) {
				pixel = grid.Pixel(s.RA, s.Dec)
			}
			r, ok := index[pixel]
			if !ok {
				r, index[pixel], regions = len(regions), len(regions), append(regions, nil)
			}
			regions[r] = append(regions[r], i)
			largest = max(largest, len(regions[r]))
		}
	}
	folds, dealt := make([]int, len(sources)), 0
	for _, r := range rand.New(rand.NewPCG(seed, 3)).Perm(len(regions)) {
		for _, i := range regions[r] {
			folds[i] = dealt * k / len(sources)
		}
		dealt += len(regions[r])
	}
	return folds
}
