package report

import (
	"errors"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const lineWidth = 1.5

// Line joins points in order.
func (f *Figure) Line(name string, c color.NRGBA, x, y []float64) {
	f.Legend(name, c)
	if points := pointsAt(f.finite(x, y), x, y); len(points) > 0 {
		f.Plot.Add(&plotter.Line{XYs: points, Color: c, Width: lineWidth})
	}
}

// Points marks points. For more than a few thousand use Density.
func (f *Figure) Points(name string, c color.NRGBA, x, y []float64) {
	f.Legend(name, c)
	if points := pointsAt(f.finite(x, y), x, y); len(points) > 0 {
		f.Plot.Add(&plotter.Scatter{XYs: points, Color: c, Radius: 2.2, Shape: draw.CircleGlyph{}})
	}
}

// ErrorBars marks points with a bar from y - yErr to y + yErr.
func (f *Figure) ErrorBars(name string, c color.NRGBA, x, y, yErr []float64) {
	for _, i := range f.finite(x, y, yErr) {
		bar := plotter.XYs{{X: x[i], Y: y[i] - yErr[i]}, {X: x[i], Y: y[i] + yErr[i]}}
		f.Plot.Add(&plotter.Line{XYs: bar, Color: c, Width: 1})
	}
	f.Points(name, c, x, y)
}

// Band shades between two curves.
func (f *Figure) Band(name string, c color.NRGBA, x, low, high []float64) {
	f.Legend(name, c)
	kept := f.finite(x, low, high)
	outline := pointsAt(kept, x, low)
	slices.Reverse(kept)
	if c.A = 0x2c; len(kept) > 1 {
		f.Plot.Add(&plotter.Polygon{XYs: []plotter.XYs{append(outline, pointsAt(kept, x, high)...)}, Color: c})
	}
}

// Histogram outlines bars of the given heights between edges, of which there is
// one more, and shades them if filled.
func (f *Figure) Histogram(name string, c color.NRGBA, edges, heights []float64, filled bool) {
	if len(edges) != len(heights)+1 {
		f.err = errors.New("a histogram needs one more edge than heights")
		return
	}
	var x, y []float64
	for i, height := range heights {
		x, y = append(x, edges[i], edges[i+1]), append(y, height, height)
	}
	if filled {
		f.Band(name, c, x, make([]float64, len(x)), y)
	}
	f.Line(name, c, x, y)
}

// Guide draws the dashed line y = slope x + intercept across the axes.
func (f *Figure) Guide(slope, intercept float64) { f.Plot.Add(guide{slope, intercept}) }

type guide struct{ slope, intercept float64 }

func (g guide) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	var ends []vg.Point
	for _, v := range []float64{p.X.Min, p.X.Max} {
		ends = append(ends, vg.Point{X: x(v), Y: y(g.slope*v + g.intercept)})
	}
	c.StrokeLines(draw.LineStyle{Color: Grey, Width: 0.7, Dashes: []vg.Length{3, 3}}, c.ClipLinesXY(ends)...)
}

// Density shades a square grid by the logarithm of the number of points in each
// cell, so that one outlier shows beside a million others, in a page of fixed
// size. Both axes run from low to high, and points beyond go to the edge cells.
func (f *Figure) Density(c color.NRGBA, x, y []float64, low, high float64) {
	if !(high > low) || !isFinite(high-low) {
		f.err = errors.New("a density plot needs a finite range")
		return
	}
	const side = 120
	cell := func(v float64) int { return int(min(max(side*(v-low)/(high-low), 0), side-1)) }
	counts := make([]int, side*side)
	for _, i := range f.finite(x, y) {
		counts[(side-1-cell(y[i]))*side+cell(x[i])]++
	}
	picture := image.NewNRGBA(image.Rect(0, 0, side, side))
	most := math.Log(float64(max(2, slices.Max(counts))))
	for i, n := range counts {
		if n == 0 {
			continue
		}
		// From a tint of the colour, through the colour, to a shade of it.
		depth := math.Log(float64(n)) / most
		shade := func(v uint8) uint8 { return uint8(float64(v) * min(1, 1.7-1.4*depth)) }
		picture.SetNRGBA(i%side, i/side, color.NRGBA{shade(c.R), shade(c.G), shade(c.B), uint8(min(255, 100+310*depth))})
	}
	f.Plot.Add(plotter.NewImage(picture, low, low, high, high))
}
