package photoz

import (
	"math/rand/v2"

	"nightshift/preprocess/healpix"
	"nightshift/preprocess/source"
)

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
