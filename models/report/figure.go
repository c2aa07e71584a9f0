package report

import (
	"errors"
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Colours of series, which stay apart under the common kinds of colour
// blindness (Okabe & Ito 2008). Blue is the network and Orange the baseline.
var (
	Blue   = color.NRGBA{0x00, 0x72, 0xb2, 0xff}
	Orange = color.NRGBA{0xd5, 0x5e, 0x00, 0xff}
	Green  = color.NRGBA{0x00, 0x9e, 0x73, 0xff}
	Grey   = color.NRGBA{0x58, 0x62, 0x74, 0xff}
)

// Figure is one plot. Its methods pass over points that are not finite, and a
// series with a name is listed in the legend.
type Figure struct {
	// Plot may be changed or added to, for what the methods do not draw.
	Plot *plot.Plot
	// Caption is shown under the plot.
	Caption string
	// Aspect is height over width; NewFigure sets 3/4.
	Aspect float64

	title  string
	legend []legendEntry
	err    error
}

type legendEntry struct{ Name, Colour string }

type drawnFigure struct {
	Title, Caption string
	Legend         []legendEntry
	SVG            template.HTML
}

// NewFigure starts a figure.
func NewFigure(title, xLabel, yLabel string) *Figure {
	p := plot.New()
	p.BackgroundColor = nil
	p.X.Label.Text, p.Y.Label.Text = xLabel, yLabel
	sans := font.Font{Typeface: "Liberation", Variant: "Sans"}
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = font.From(sans, 11), font.From(sans, 10)
		axis.Color, axis.Tick.Color, axis.Tick.Label.Color = Grey, Grey, Grey
		axis.Padding, axis.Label.Padding, axis.Tick.Length = 0, 5, 4
		axis.Tick.Marker = plot.TickerFunc(RoundTicks)
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xe8}, color.Gray{0xe8}
	p.Add(grid)
	return &Figure{Plot: p, Aspect: 0.75, title: title}
}

// RoundTicks marks multiples of 1, 2 or 5 times a power of ten.
func RoundTicks(low, high float64) []plot.Tick {
	const most = 7
	if !(high > low) || math.IsInf(high-low, 0) {
		return nil
	}
	power := math.Pow(10, math.Floor(math.Log10((high-low)/most)))
	step := power
	for _, factor := range []float64{2, 5, 10} {
		if (high-low)/step > most {
			step = factor * power
		}
	}
	decimals := max(0, -int(math.Floor(math.Log10(step)+1e-9)))
	var ticks []plot.Tick
	for i := range most + 1 {
		if v := (math.Ceil(low/step) + float64(i)) * step; v <= high {
			ticks = append(ticks, plot.Tick{Value: v, Label: Number(v, decimals)})
		}
	}
	return ticks
}

// Range fixes the axes; NaN leaves a limit to the data. Call it after adding
// the series, which widen the axes to fit.
func (f *Figure) Range(xLow, xHigh, yLow, yHigh float64) {
	limits := [...]*float64{&f.Plot.X.Min, &f.Plot.X.Max, &f.Plot.Y.Min, &f.Plot.Y.Max}
	for i, v := range [...]float64{xLow, xHigh, yLow, yHigh} {
		if isFinite(v) {
			*limits[i] = v
		}
	}
}

// Legend lists a name with its colour, once.
func (f *Figure) Legend(name string, c color.NRGBA) {
	entry := legendEntry{name, fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)}
	if name != "" && !slices.Contains(f.legend, entry) {
		f.legend = append(f.legend, entry)
	}
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// finite returns the indices at which every one of the series is finite.
func (f *Figure) finite(series ...[]float64) []int {
	if slices.ContainsFunc(series, func(s []float64) bool { return len(s) != len(series[0]) }) {
		f.err = errors.New("the coordinates of a series differ in length")
		return nil
	}
	var kept []int
	for i := range series[0] {
		if !slices.ContainsFunc(series, func(s []float64) bool { return !isFinite(s[i]) }) {
			kept = append(kept, i)
		}
	}
	return kept
}

func pointsAt(indices []int, x, y []float64) plotter.XYs {
	points := make(plotter.XYs, len(indices))
	for i, at := range indices {
		points[i] = plotter.XY{X: x[at], Y: y[at]}
	}
	return points
}

func (f *Figure) draw() (drawnFigure, error) {
	if f.err != nil {
		return drawnFigure{}, f.err
	}
	const width, margin = 340, 6
	canvas := vgsvg.New(width, vg.Length(width*f.Aspect))
	f.Plot.Draw(draw.Crop(draw.New(canvas), 0, -margin, margin/2, -margin))
	var svg strings.Builder
	if _, err := canvas.WriteTo(&svg); err != nil {
		return drawnFigure{}, err
	}
	_, element, _ := strings.Cut(svg.String(), "<svg")
	label := strconv.Quote(template.HTMLEscapeString(f.title))
	// The canvas escapes all text that it draws.
	return drawnFigure{f.title, f.Caption, f.legend, template.HTML(`<svg role="img" aria-label=` + label + element)}, nil
}
