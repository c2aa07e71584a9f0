package detect

import (
	"cmp"
	"math"
	"slices"

	"nightshift/preprocess/lanes"
	"nightshift/preprocess/mixture"
)

// Levels, in standard deviations of the smoothed image.
const (
	isophote   = 2.5 // bounds an island of light
	threshold  = 5   // that a peak must reach
	prominence = 2.5 // by which a peak must rise above the pass to a higher one
	// contrast adds this share of the pass's height to the prominence, so that
	// the arms and knots of a bright galaxy stay part of it.
	contrast = 0.1
)

// Peak is one object of an island of light.
type Peak struct {
	X, Y float64
	// Height is the significance of the peak.
	Height float64
	// Pass is the height of the lowest point on the best way to a higher peak,
	// or zero for the top of an island.
	Pass float64
	// Light is the sum of the significance over the pixels that drain from the
	// peak, and IslandLight the greatest Light on its island.
	Light, IslandLight float64
	// Extent is the covariance of that light.
	Extent mixture.Cov
	// Streak says that the peak lies on a trail or a spike.
	Streak bool
}

// litPixel is a pixel above the isophote. Links are indices of other such.
type litPixel struct {
	x, y   int32
	value  float32
	uphill int32 // the highest of itself and its eight neighbours
	above  int32 // the pixel at y-1, or -1
}

// findLit lists the pixels of row y that are above the isophote, and links them.
func (im *image) findLit(y int32) {
	lit, last, this := im.lit, im.last, im.this
	row := im.pixels[int(y)*im.width:][:im.width]
	for x := lanes.FirstAbove(row, isophote); x < len(row); x++ {
		value := row[x]
		if !(value > isophote) {
			x += lanes.FirstAbove(row[x:], isophote) - 1
			continue
		}
		me, uphill, above, highest := int32(len(lit)), int32(len(lit)), int32(-1), value
		lit = append(lit, litPixel{})
		p := &lit[me]
		p.x, p.y, p.value, this[x+1] = int32(x), y, value, me
		link := func(other, dx, dy int32) bool {
			q := &lit[other]
			if q.y != y+dy || q.x != int32(x)+dx {
				return false
			}
			if q.value >= highest {
				uphill, highest = other, q.value
			}
			if value > lit[q.uphill].value {
				q.uphill = me
			}
			return true
		}
		link(last[x], -1, -1)
		if link(last[x+1], 0, -1) {
			above = last[x+1]
		}
		link(last[x+2], 1, -1)
		link(this[x], -1, 0)
		p.uphill, p.above = uphill, above
	}
	im.lit, im.last, im.this = lit, this, last
}

// basin is the pixels that climb to one summit.
type basin struct {
	summit        litPixel
	pass          float32
	island, owner int32    // links towards the island's top, and the owning peak
	recent        [3]int32 // its latest passes
	// Sums of light, about the summit.
	sum, x, y, xx, xy, yy float64
}

// pass is a place where two basins meet.
type pass struct {
	a, b   int32
	height float32
}

// basins gives each lit pixel its basin, in place of uphill, and lists passes.
func (im *image) basins() ([]basin, []pass) {
	lit := im.lit
	var basins []basin
	for i := range lit {
		if p := &lit[i]; p.uphill == int32(i) {
			n := int32(len(basins))
			basins = append(basins, basin{summit: *p, island: n, owner: n})
			p.uphill = ^n
		}
	}
	var passes []pass
	for i := range lit {
		label := lit[i].uphill
		for label >= 0 {
			label = lit[label].uphill
		}
		for j := int32(i); lit[j].uphill >= 0; {
			lit[j].uphill, j = label, lit[j].uphill
		}
		meet := func(q *litPixel) {
			if q.uphill == label {
				return
			}
			// Of the many pixels along one border, only the highest matters.
			next := pass{^label, ^q.uphill, min(q.value, lit[i].value)}
			b := &basins[next.a]
			for _, at := range b.recent {
				if int(at) < len(passes) && passes[at].a == next.a && passes[at].b == next.b {
					passes[at].height = max(passes[at].height, next.height)
					return
				}
			}
			b.recent = [...]int32{int32(len(passes)), b.recent[0], b.recent[1]}
			passes = append(passes, next)
		}
		if lit[i].above >= 0 {
			meet(&lit[lit[i].above])
		}
		if i > 0 && lit[i-1].y == lit[i].y && lit[i-1].x == lit[i].x-1 {
			meet(&lit[i-1])
		}
	}
	return basins, passes
}

// peaks floods the islands from the top down. Where two parts meet, the lower
// summit stays a peak only if it stands well above the pass.
func (im *image) peaks() []Peak {
	basins, passes := im.basins()
	root := func(i int32, link func(*basin) *int32) int32 {
		for next := link(&basins[i]); *next != i; next = link(&basins[i]) {
			*next = *link(&basins[*next])
			i = *next
		}
		return i
	}
	island, owner := func(b *basin) *int32 { return &b.island }, func(b *basin) *int32 { return &b.owner }
	slices.SortFunc(passes, func(p, q pass) int { return cmp.Compare(q.height, p.height) })
	for _, p := range passes {
		high, low := root(p.a, island), root(p.b, island)
		if high == low {
			continue
		}
		across := p.a
		if basins[high].summit.value < basins[low].summit.value {
			high, low, across = low, high, p.b
		}
		b := &basins[low]
		b.island, b.pass = high, p.height
		if b.summit.value < max(threshold, prominence+(1+contrast)*p.height) {
			b.owner = root(across, owner)
		}
	}
	for i := range basins {
		basins[i].owner = root(int32(i), owner)
	}
	for i := range im.lit {
		p := &im.lit[i]
		b := &basins[basins[^p.uphill].owner]
		v, x, y := float64(p.value), float64(p.x-b.summit.x), float64(p.y-b.summit.y)
		b.sum, b.x, b.y, b.xx, b.xy, b.yy = b.sum+v, b.x+v*x, b.y+v*y, b.xx+v*x*x, b.xy+v*x*y, b.yy+v*y*y
	}
	greatest := make([]float64, len(basins))
	for i := range basins {
		top := root(int32(i), island)
		greatest[top] = max(greatest[top], basins[i].sum)
	}
	var peaks []Peak
	for i := range basins {
		b := &basins[i]
		if b.owner != int32(i) || b.summit.value < threshold || math.IsInf(b.sum, 0) {
			continue
		}
		x, y := b.x/b.sum, b.y/b.sum
		p := Peak{
			Height: float64(b.summit.value), Pass: float64(b.pass),
			Light: b.sum, IslandLight: greatest[root(int32(i), island)],
			Extent: mixture.Cov{XX: b.xx/b.sum - x*x, XY: b.xy/b.sum - x*y, YY: b.yy/b.sum - y*y},
		}
		p.X, p.Y = im.refine(int(b.summit.x), int(b.summit.y))
		peaks = append(peaks, p)
	}
	slices.SortStableFunc(peaks, func(p, q Peak) int { return cmp.Compare(q.Height, p.Height) })
	return peaks
}

// at returns a pixel, or zero off the image.
func (im *image) at(x, y int) float64 {
	if x < 0 || x >= im.width || y < 0 || y >= im.height {
		return 0
	}
	return float64(im.pixels[y*im.width+x])
}

// refine returns the top of the parabolas through a summit and its neighbours.
func (im *image) refine(x, y int) (float64, float64) {
	vertex := func(before, after float64) float64 {
		if curve := 2*im.at(x, y) - before - after; curve > 0 {
			return (after - before) / (2 * curve)
		}
		return 0
	}
	return float64(x) + vertex(im.at(x-1, y), im.at(x+1, y)), float64(y) + vertex(im.at(x, y-1), im.at(x, y+1))
}
