package detect

import (
	"math"

	"nightshift/preprocess/background"
)

// A streak is a narrow, straight ridge that keeps its brightness over a length
// at which any galaxy as narrow has faded: a trail, a spike or a bleed.
const (
	ridgeSamples = 16
	ridgeStep    = 4  // pixels between samples, which makes them nearly independent
	ridgeStart   = 10 // pixels from the peak to the first sample
	ridgeFlank   = 7  // pixels from the crest to the ground on either side
	// ridgeLevel is what three samples in four must reach. In noise that
	// happens once in 10^8 tries.
	ridgeLevel = 1.3
)

// ray is a half-line.
type ray struct{ x, y, cos, sin float64 }

// ridge returns the lower quartile of the crest's height above its flanks,
// over one stretch of the ray, or zero if that is below level.
func (im *image) ridge(r ray, level float64) float64 {
	var heights [ridgeSamples]float64
	misses := 0
	for i := range heights {
		t := ridgeStart + ridgeStep*float64(ridgeSamples-1-i) // a galaxy fails soonest at the far end
		at := func(side float64) float64 {
			return im.at(int(r.x+t*r.cos-side*r.sin+1.5)-1, int(r.y+t*r.sin+side*r.cos+1.5)-1)
		}
		if heights[i] = at(0); heights[i] > level/2 {
			heights[i] -= (at(ridgeFlank) + at(-ridgeFlank)) / 2
		}
		if heights[i] < level {
			if misses++; misses > ridgeSamples/4 {
				return 0
			}
		}
	}
	return background.Quantile(heights[:], 0.25)
}

// bestRidge tries directions within spread radians of angle.
func (im *image) bestRidge(x, y, angle, spread, level float64) (best ray, height float64) {
	const step = 0.025 // moves the far end of a stretch by under two pixels
	for turn := -spread; turn <= spread; turn += step {
		sin, cos := math.Sincos(angle + turn)
		if h := im.ridge(ray{x, y, cos, sin}, level); h > height {
			best, height = ray{x, y, cos, sin}, h
		}
	}
	return best, height
}

// streakCell is the side of the squares in which streaks are recorded.
const streakCell = 4

// markStreaks follows the ridge from each elongated peak that is little higher
// than it, and marks the peaks whose light the ridge would spoil.
func (im *image) markStreaks(peaks []Peak) {
	crests := map[[2]int]float64{}
	cell := func(x, y float64) [2]int { return [2]int{int(x) / streakCell, int(y) / streakCell} }
	for _, p := range peaks {
		if major, minor := p.Extent.Eigen(); major < 2*minor || crests[cell(p.X, p.Y)] > 0 {
			continue
		}
		for _, angle := range [...]float64{p.Extent.Angle(), p.Extent.Angle() + math.Pi} {
			r, height := im.bestRidge(p.X, p.Y, angle, 0.3, max(ridgeLevel, p.Height/6))
			if height == 0 {
				continue
			}
			// No streak is longer than the image, which also ends a ring.
			for range (im.width + im.height) / (ridgeSamples * ridgeStep / 2) {
				const length = ridgeStart + ridgeSamples*ridgeStep
				for t := -float64(ridgeStart); t < length; t += streakCell / 2 {
					for side := -ridgeFlank + 1.0; side < ridgeFlank; side += streakCell / 2 {
						at := cell(r.x+t*r.cos-side*r.sin, r.y+t*r.sin+side*r.cos)
						crests[at] = max(crests[at], height)
					}
				}
				x, y := r.x+length/2*r.cos, r.y+length/2*r.sin
				if r, height = im.bestRidge(x, y, math.Atan2(r.sin, r.cos), 0.05, ridgeLevel); height == 0 {
					break
				}
			}
		}
	}
	for i, p := range peaks {
		peaks[i].Streak = p.Height < 30*crests[cell(p.X, p.Y)]
	}
}
