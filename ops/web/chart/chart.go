// Package chart lays out the status page's figures as SVG. It sets classes and
// no styles, which the page's content security policy forbids.
package chart

import (
	"fmt"
	"html/template"
	"strings"

	"gonum.org/v1/plot"

	"nightshift/models/report"
)

// Point is a position, in a figure's units or in the data's.
type Point struct{ X, Y float64 }

// canvas is one SVG element in the making.
type canvas struct{ strings.Builder }

func newCanvas(width, height float64, label string) *canvas {
	c := new(canvas)
	c.add(`<svg viewBox="0 0 %g %g" role="img" aria-label="%s">`, width, height, label)
	return c
}

// add writes markup. It escapes each argument that is a string.
func (c *canvas) add(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = template.HTMLEscapeString(text)
		}
	}
	fmt.Fprintf(c, format, args...)
}

// path draws lines through each list of points.
func (c *canvas) path(class string, lines ...[]Point) {
	c.add(`<path class="%s" d="`, class)
	for _, line := range lines {
		command := 'M'
		for _, p := range line {
			c.add("%c%.1f %.1f", command, p.X, p.Y)
			command = 'L'
		}
	}
	c.add(`"/>`)
}

func (c *canvas) text(class string, at Point, text string) {
	c.add(`<text class="%s" x="%.1f" y="%.1f">%s</text>`, class, at.X, at.Y, text)
}

func (c *canvas) done() template.HTML { return template.HTML(c.String() + "</svg>") }

// axes is a canvas with a rectangle of data on it.
type axes struct {
	*canvas
	// low and high are the data's limits, and from and to where those lie.
	low, high, from, to Point
}

func newAxes(width, height float64, label string, low, high Point) axes {
	return axes{newCanvas(width, height, label), low, high, Point{44, height - 36}, Point{width - 12, 8}}
}

func (a axes) at(x, y float64) Point {
	return Point{
		a.from.X + (x-a.low.X)/(a.high.X-a.low.X)*(a.to.X-a.from.X),
		a.from.Y + (y-a.low.Y)/(a.high.Y-a.low.Y)*(a.to.Y-a.from.Y),
	}
}

// rule draws the grid and the labels. Nil xTicks selects round numbers.
func (a axes) rule(xLabel, yLabel string, xTicks []plot.Tick) {
	if xTicks == nil {
		xTicks = report.RoundTicks(a.low.X, a.high.X)
	}
	for _, tick := range xTicks {
		foot := a.at(tick.Value, a.low.Y)
		a.path("axis", []Point{foot, {foot.X, foot.Y + 4}})
		a.text("middle", Point{foot.X, foot.Y + 17}, tick.Label)
	}
	for _, tick := range report.RoundTicks(a.low.Y, a.high.Y) {
		left := a.at(a.low.X, tick.Value)
		a.path("grid", []Point{left, a.at(a.high.X, tick.Value)})
		a.text("end", Point{left.X - 6, left.Y + 4}, tick.Label)
	}
	a.path("axis", []Point{a.from, {a.to.X, a.from.Y}})
	a.text("middle label", Point{(a.from.X + a.to.X) / 2, a.from.Y + 33}, xLabel)
	a.add(`<text class="middle label" transform="translate(10 %.1f) rotate(-90)">%s</text>`, (a.from.Y+a.to.Y)/2, yLabel)
}
