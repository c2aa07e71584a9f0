package photometry

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"nightshift/preprocess/lanes"
)

// maxRadius bounds a patch, in pixels, and with it the cost of any one object.
const maxRadius = 128

// coreReach is how far from the centre cells are single pixels.
const coreReach = 16

// layout tiles the plane about a pixel with square cells, nearest first. They
// are single pixels out to coreReach, and double in side each time the distance
// doubles, so that a large galaxy costs little more than a small one.
type layout struct {
	// x and y are each cell's centre; left and top its first pixel.
	x, y, radius    []float32
	left, top, side []int32
	// reach is how far along either axis the cells up to each one extend.
	reach []int32
	// inBox is the index of a single pixel in the square of them all, or -1.
	inBox []int32
	// singles is the number of cells before the first larger one.
	singles int
	// The variance of a cell grows by these times the squared light of the
	// object itself (softening), of its neighbours (distrust), and of the
	// object when judging whether its model fits (tolerance).
	softening, distrust, tolerance []float32
	// within[r] is the number of cells inside r pixels, in whole vectors.
	within [maxRadius + 1]int
}

var cells = sync.OnceValue(func() *layout {
	type cell struct{ left, top, side int32 }
	centre := func(c cell) (x, y, radius float64) {
		x, y = float64(2*c.left+c.side-1)/2, float64(2*c.top+c.side-1)/2
		return x, y, math.Sqrt(x*x + y*y)
	}
	var all []cell
	for side, inner, outer := int32(1), int32(0), int32(coreReach); outer <= maxRadius; side, inner, outer = 2*side, outer, 2*outer {
		for top := -outer; top < outer; top += side {
			for left := -outer; left < outer; left += side {
				if left < -inner || left >= inner || top < -inner || top >= inner {
					all = append(all, cell{left, top, side})
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b cell) int {
		_, _, ra := centre(a)
		_, _, rb := centre(b)
		return cmp.Compare(ra, rb)
	})
	l := new(layout)
	var reach int32
	for _, c := range all {
		inBox := int32(-1)
		if c.side == 1 {
			inBox = (c.top+coreReach)*2*coreReach + c.left + coreReach
		}
		reach = max(reach, -c.left, -c.top, c.left+c.side-1, c.top+c.side-1)
		l.reach, l.inBox = append(l.reach, reach), append(l.inBox, inBox)
		x, y, r := centre(c)
		l.x, l.y, l.radius = append(l.x, float32(x)), append(l.y, float32(y)), append(l.radius, float32(r))
		l.left, l.top, l.side = append(l.left, c.left), append(l.top, c.top), append(l.side, c.side)
		// As in the SDSS pipeline, the central pixels are not trusted fully, or
		// a nucleus or a slightly wrong PSF would decide a bright galaxy's fit.
		l.softening = append(l.softening, float32(0.1*0.1*math.Exp(-min(r*r/8, 20))))
		l.distrust = append(l.distrust, 0.1*0.1*float32(c.side*c.side))
		l.tolerance = append(l.tolerance, 0.25*0.25)
	}
	l.singles = slices.Index(l.inBox, -1)
	for r := range l.within {
		n, _ := slices.BinarySearch(l.radius, float32(r)+0.01)
		l.within[r] = lanes.Padded(n)
	}
	return l
})

// count returns the number of cells that cover a radius.
func (l *layout) count(radius float64) int {
	if !(radius < maxRadius) {
		return l.within[maxRadius]
	}
	return l.within[max(int(math.Ceil(radius)), 2)]
}

// inside returns a number of cells, in whole vectors, that all lie within a radius.
func (l *layout) inside(radius float64) int {
	return max(l.within[min(max(int(radius), 0), maxRadius)]-lanes.Block, 0)
}
