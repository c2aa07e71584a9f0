package chart

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nightshift/baseline/posterior"
)

// area is the signed area of a polygon.
func area(loop []Point) (sum float64) {
	for i, p := range loop {
		q := loop[(i+1)%len(loop)]
		sum += (p.X*q.Y - q.X*p.Y) / 2
	}
	return sum
}

func TestTheSkyMapKeepsAreasAndHasEastToTheLeft(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ra, dec := rapid.Float64Range(0, 358).Draw(t, "ra"), rapid.Float64Range(-80, 78).Draw(t, "dec")
		corner, east, north := mollweide(ra, dec), mollweide(ra+2, dec), mollweide(ra, dec+2)
		got := math.Abs(area([]Point{corner, east, mollweide(ra+2, dec+2), north})) / (2 * math.Pi * skyRadius * skyRadius)
		want := (math.Sin((dec+2)*math.Pi/180) - math.Sin(dec*math.Pi/180)) / 360
		if math.Abs(got/want-1) > 0.005 || east.X >= corner.X || north.Y >= corner.Y {
			t.Fatalf("a cell of %g of the sky takes %g of the map, from %v east to %v and north to %v", want, got, corner, east, north)
		}
	})
}

func TestNeighbouringCellsMakeOneStrip(t *testing.T) {
	_, drawn, _ := strings.Cut(string(Sky([]Point{{0, 0}, {2, 0}, {4, 0}, {8, 0}, {10, 2}}, 2, nil)), `"covered"`)
	if strips := strings.Count(drawn, "M"); strips != 3 {
		t.Errorf("%d strips, want 3", strips)
	}
}

func gridOf(side int, p func(x, y float64) float64) *posterior.Grid {
	g := new(posterior.Grid)
	for i := range side {
		g.OmegaM, g.Sigma8 = append(g.OmegaM, float64(i)), append(g.Sigma8, float64(i))
		for j := range side {
			g.P = append(g.P, p(float64(i), float64(j)))
		}
	}
	return g
}

func TestContoursOfANormalAreItsEllipses(t *testing.T) {
	const sx, sy = 4, 8
	g := gridOf(80, func(x, y float64) float64 {
		u, v := (x-30)/sx, (y-40)/sy
		return math.Exp(-(u*u+v*v)/2) / (2 * math.Pi * sx * sy)
	})
	for _, probability := range []float64{0.68, 0.95} {
		level, _ := g.Contour(probability)
		loops := outlines(g, level)
		if len(loops) != 1 {
			t.Fatalf("%d loops at %g", len(loops), probability)
		}
		for _, p := range loops[0] {
			if radius := math.Hypot((p.X-30)/sx, (p.Y-40)/sy); math.Abs(radius-math.Sqrt(-2*math.Log(1-probability))) > 0.03 {
				t.Fatalf("the contour of %g passes %v, %g deviations out", probability, p, radius)
			}
		}
	}
}

func TestOutlinesEncloseJustTheCellsAboveTheLevel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := gridOf(6, func(_, _ float64) float64 { return float64(rapid.IntRange(0, 3).Draw(t, "p")) })
		loops := outlines(g, 1.5)
		for cell, p := range g.P {
			// A ray from a point inside crosses the loops an odd number of times.
			x, y, inside := float64(cell/6), float64(cell%6)+1e-9, false
			for _, loop := range loops {
				for k, b := range loop[1:] {
					if a := loop[k]; (a.Y > y) != (b.Y > y) && a.X+(y-a.Y)/(b.Y-a.Y)*(b.X-a.X) > x {
						inside = !inside
					}
				}
			}
			if inside != (p > 1.5) {
				t.Fatalf("cell %d holds %g, and inside is %t", cell, p, inside)
			}
		}
	})
}

func TestOddDistributionsAreDrawnOrLeftOut(t *testing.T) {
	levels := []float64{0.16, 0.5, 0.84}
	if got := Distribution(nil, levels, 1); got != "" {
		t.Errorf("no quantiles give %s", got)
	}
	got := string(Distribution(slices.Repeat([]float64{0.2}, 3), levels, 1, Mark{"baseline", 0.3}, Mark{"spectrum", math.NaN()}))
	if strings.Contains(got, "NaN") || strings.Contains(got, "Inf") || strings.Count(got, `"mark `) != 1 {
		t.Errorf("equal quantiles and an unknown mark give %s", got)
	}
}
