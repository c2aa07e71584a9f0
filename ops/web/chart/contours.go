package chart

import (
	"html/template"
	"math"
	"slices"

	"nightshift/baseline/posterior"
)

// Posterior is one method's, to be drawn in a class.
type Posterior struct {
	Class string
	Grid  *posterior.Grid
}

// Contours draws the 95% and 68% regions of each posterior, the last on top.
func Contours(posteriors ...Posterior) template.HTML {
	low, high := Point{math.Inf(1), math.Inf(1)}, Point{math.Inf(-1), math.Inf(-1)}
	var regions [][][]Point
	for _, p := range posteriors {
		for _, probability := range []float64{0.95, 0.68} {
			level, _ := p.Grid.Contour(probability)
			regions = append(regions, outlines(p.Grid, level))
			for _, at := range slices.Concat(regions[len(regions)-1]...) {
				low, high = Point{min(low.X, at.X), min(low.Y, at.Y)}, Point{max(high.X, at.X), max(high.Y, at.Y)}
			}
		}
	}
	if !(high.X > low.X && high.Y > low.Y) {
		return ""
	}
	dx, dy := (high.X-low.X)/8, (high.Y-low.Y)/8
	a := newAxes(440, 250, "68% and 95% contours of Ωm and σ8", Point{low.X - dx, low.Y - dy}, Point{high.X + dx, high.Y + dy})
	a.rule("Ωm", "σ8", nil)
	for i, loops := range regions {
		for _, loop := range loops {
			for k, at := range loop {
				loop[k] = a.at(at.X, at.Y)
			}
		}
		a.path("area "+posteriors[i/2].Class, loops...)
	}
	return a.done()
}

// outlines returns the closed loops around the cells whose probability reaches
// level, by marching squares. Beyond the grid the probability is zero.
func outlines(g *posterior.Grid, level float64) (loops [][]Point) {
	type node struct{ i, j int }
	type crossing struct{ in, out node }
	value := func(n node) float64 {
		if n.i < 0 || n.j < 0 || n.i >= len(g.OmegaM) || n.j >= len(g.Sigma8) {
			return 0
		}
		return g.P[n.i*len(g.Sigma8)+n.j]
	}
	// Going round a square, each way out of the region is joined to the next way in.
	next := map[crossing]crossing{}
	for i := -1; i < len(g.OmegaM); i++ {
		for j := -1; j < len(g.Sigma8); j++ {
			corners := [4]node{{i, j}, {i + 1, j}, {i + 1, j + 1}, {i, j + 1}}
			inside := func(k int) bool { return value(corners[k%4]) >= level }
			for k := range corners {
				if inside(k) && !inside(k+1) {
					back := k + 2
					for !inside(back) {
						back++
					}
					next[crossing{corners[k], corners[(k+1)%4]}] = crossing{corners[back%4], corners[(back-1)%4]}
				}
			}
		}
	}
	place := func(c crossing) Point {
		t := (value(c.in) - level) / (value(c.in) - value(c.out))
		along := func(centres []float64, from, to int) float64 {
			return centres[0] + (float64(from)+t*float64(to-from))*(centres[1]-centres[0])
		}
		return Point{along(g.OmegaM, c.in.i, c.out.i), along(g.Sigma8, c.in.j, c.out.j)}
	}
	for start := range next { // those of a loop are deleted before they come up
		loop := []Point{place(start)}
		for at, more := start, true; more; {
			to := next[at]
			delete(next, at)
			loop, at, more = append(loop, place(to)), to, to != start
		}
		loops = append(loops, loop)
	}
	return loops
}
