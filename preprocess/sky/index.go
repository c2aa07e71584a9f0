package sky

import "math"

// Index finds the positions within a fixed radius of another. Adding and
// searching take constant time while few positions share a radius. Searches may
// run concurrently, but not beside Add.
type Index struct {
	radius float64
	chord  float64 // the radius as a distance between unit vectors
	points []Vector
	// Each cube of side 2*chord holds a list: last names its newest point, and
	// before the one added ahead of each, as number + 1 so that 0 ends the list.
	last   map[[3]int64]int
	before []int
}

// NewIndex returns an empty index for searches of the given radius in degrees.
func NewIndex(radius float64) *Index {
	const least = 1e-12 // keeps the cubes' numbers in range
	return &Index{radius: radius, chord: max(least, 2*math.Sin(min(radius, 180)*Degree/2)), last: map[[3]int64]int{}}
}

func (x *Index) cell(coordinate float64) int64 { return int64(math.Floor(coordinate / (2 * x.chord))) }

// Add adds a position. Positions are numbered from 0 in the order of adding.
// One that is not finite takes its number and is never found.
func (x *Index) Add(ra, dec float64) {
	v := Unit(ra, dec)
	key := [3]int64{x.cell(v[0]), x.cell(v[1]), x.cell(v[2])}
	x.points, x.before = append(x.points, v), append(x.before, x.last[key])
	if !math.IsNaN(v[0]) {
		x.last[key] = len(x.points)
	}
}

// Within yields the number and separation of each position within the radius, in no order.
func (x *Index) Within(ra, dec float64) func(yield func(i int, separation float64) bool) {
	return func(yield func(int, float64) bool) {
		v := Unit(ra, dec)
		if math.IsNaN(v[0] + x.chord) {
			return
		}
		for a := x.cell(v[0] - x.chord); a <= x.cell(v[0]+x.chord); a++ {
			for b := x.cell(v[1] - x.chord); b <= x.cell(v[1]+x.chord); b++ {
				for c := x.cell(v[2] - x.chord); c <= x.cell(v[2]+x.chord); c++ {
					for n := x.last[[3]int64{a, b, c}]; n > 0; n = x.before[n-1] {
						if s := v.Angle(x.points[n-1]); s <= x.radius && !yield(n-1, s) {
							return
						}
					}
				}
			}
		}
	}
}

// Nearest returns the nearest position within the radius, the first added of equals.
func (x *Index) Nearest(ra, dec float64) (i int, separation float64, ok bool) {
	if i, separation = -1, math.NaN(); len(x.last) == 0 {
		return i, separation, false
	}
	for j, s := range x.Within(ra, dec) {
		if i < 0 || s < separation || s == separation && j < i {
			i, separation = j, s
		}
	}
	return i, separation, i >= 0
}
