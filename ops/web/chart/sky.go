package chart

import (
	"fmt"
	"html/template"
	"math"

	"nightshift/preprocess/sky"
)

const (
	skyWidth, skyHeight = 760, 372
	skyRadius           = 180 // from the equator to a pole
)

// mollweide places a position on an equal-area map that has RA 0 at the right
// edge, RA 360 at the left, and so east to the left.
func mollweide(ra, dec float64) Point {
	// 2θ + sin 2θ = π sin δ. Bisection holds at the poles, where Newton's method stalls.
	low, high, want := -math.Pi/2, math.Pi/2, math.Pi*math.Sin(dec*math.Pi/180)
	for range 20 {
		if middle := (low + high) / 2; 2*middle+math.Sin(2*middle) < want {
			low = middle
		} else {
			high = middle
		}
	}
	sin, cos := math.Sincos((low + high) / 2)
	return Point{skyWidth/2 + 2*skyRadius*(1-ra/180)*cos, skyHeight/2 - skyRadius*sin}
}

// trace projects a curve over t from 0 to 1, in pieces that end at the map's edge.
func trace(steps int, curve func(t float64) (ra, dec float64)) (lines [][]Point) {
	last := math.Inf(1)
	for i := range steps + 1 {
		ra, dec := curve(float64(i) / float64(steps))
		if math.Abs(ra-last) > 180 {
			lines = append(lines, nil)
		}
		lines[len(lines)-1], last = append(lines[len(lines)-1], mollweide(ra, dec)), ra
	}
	return lines
}

// Pin is a linked position on the sky.
type Pin struct {
	RA, Dec     float64
	Link, Title string
}

// Sky draws the whole sky, with cells of a side in degrees, and pins. The cells
// are given by their least RA and Dec, and are ordered by Dec and then RA.
func Sky(cells []Point, side float64, pins []Pin) template.HTML {
	c := newCanvas(skyWidth, skyHeight, "Map of the sky that tiles cover")
	c.add(`<ellipse class="globe" cx="%d" cy="%d" rx="%d" ry="%d"/>`, skyWidth/2, skyHeight/2, 2*skyRadius, skyRadius)
	for ra := 30.0; ra < 360; ra += 30 {
		c.path("grid", trace(60, func(t float64) (float64, float64) { return ra, 90 * math.Cos(math.Pi*t) })...)
	}
	for dec := -60.0; dec <= 60; dec += 30 {
		c.path("grid", []Point{mollweide(0, dec), mollweide(360, dec)})
	}
	c.path("galaxy", trace(360, func(t float64) (float64, float64) { return sky.FromGalactic(360*t, 0) })...)

	var strips [][]Point
	for i := 0; i < len(cells); {
		first := cells[i]
		for i++; i < len(cells) && cells[i] == (Point{cells[i-1].X + side, first.Y}); {
			i++
		}
		end, top := cells[i-1].X+side, min(first.Y+side, 90)
		corner := mollweide(first.X, first.Y)
		strips = append(strips, []Point{corner, mollweide(end, first.Y), mollweide(end, top), mollweide(first.X, top), corner})
	}
	c.path("covered", strips...)

	for ra := 60.0; ra < 360; ra += 60 {
		at := mollweide(ra, -30)
		c.text("middle", Point{at.X, at.Y + 14}, fmt.Sprintf("%g°", ra))
	}
	for dec := -60.0; dec <= 60; dec += 30 {
		at := mollweide(360, dec)
		c.text("end", Point{at.X - 5 - math.Abs(dec)/5, at.Y + 4 - dec/15}, fmt.Sprintf("%g°", dec))
	}
	for _, pin := range pins {
		at := mollweide(pin.RA, pin.Dec)
		c.add(`<a href="%s"><circle class="pin" cx="%.1f" cy="%.1f" r="2.2"><title>%s</title></circle></a>`, pin.Link, at.X, at.Y, pin.Title)
	}
	return c.done()
}
