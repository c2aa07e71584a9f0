package patch

import (
	"math"

	"nightshift/preprocess/vec"
)

const (
	block  = vec.Block
	blocks = Side / block
)

// Footprint is a coarse picture of where a patch has data.
type Footprint struct {
	// cover is the mean mask in each block, and weight that times the squared taper.
	cover, weight [blocks * blocks]float32
}

// Area returns the area that has data, in deg².
func (f *Footprint) Area() float64 {
	return vec.Dot(f.cover[:], ones) * Degrees * Degrees / (blocks * blocks)
}

// probes holds a point of each block. They are spread within their blocks, or
// patches whose edges are parallel would overlap by whole blocks only.
var probes = func() (points [blocks * blocks][2]float64) {
	for b := range points {
		column, row := float64(b%blocks), float64(b/blocks)
		points[b] = [2]float64{(column+(row+0.5)/blocks)*block - Side/2, (row+(column+0.5)/blocks)*block - Side/2}
	}
	return points
}()

// Overlap returns the area in deg² that a set of patches have data in, and
// the number of whole, independent patches whose mean is as precise as theirs.
//
// A mean of the patches' statistics, each weighted by its Window's Share, is a
// mean over the sky with the weight U that is the sum of their squared
// windows. So it is as precise as an even mean over the area (∫U)²/∫U².
func Overlap(places []Place, footprints []*Footprint) (area, independent float64) {
	var sum, squares float64
	for i := range places {
		var total, count [blocks * blocks]float64
		for j := range places {
			if x, y := places[i].locate(0, 0, &places[j]); math.Hypot(x, y) > 1.45*Side {
				continue
			}
			for b := range total {
				x, y := places[i].locate(probes[b][0], probes[b][1], &places[j])
				if math.Abs(x) < Side/2 && math.Abs(y) < Side/2 {
					total[b] += float64(footprints[j].weight[int(y+Side/2)/block*blocks+int(x+Side/2)/block])
					count[b]++
				}
			}
		}
		for b, weight := range footprints[i].weight {
			area += float64(footprints[i].cover[b]) / count[b]
			sum, squares = sum+float64(weight), squares+float64(weight)*total[b]
		}
	}
	whole := WholeWindow().weight[:]
	return area * Degrees * Degrees / (blocks * blocks), sum * sum / squares * vec.Dot(whole, whole) / math.Pow(vec.Dot(whole, ones), 2)
}
