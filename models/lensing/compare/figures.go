package compare

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"nightshift/baseline/posterior"
	"nightshift/models/lensing"
	"nightshift/models/report"
)

var colours = [...]color.NRGBA{lensing.Network: report.Blue, lensing.Spectrum: report.Orange}

// Contours draws the 68% and 95% regions of estimates.
func Contours(title string, estimates ...lensing.Estimate) *report.Figure {
	f := report.NewFigure(title, "Ωm", "σ8")
	for _, e := range slices.Backward(estimates) {
		if e.Posterior == nil {
			continue
		}
		for _, probability := range []float64{0.95, 0.68} {
			for x, edges := range regions(e.Posterior, probability) {
				f.Band(e.Method.String(), colours[e.Method], x, edges[0], edges[1])
				back := slices.Clone(x)
				slices.Reverse(back)
				slices.Reverse(edges[1])
				f.Line("", colours[e.Method], slices.Concat(x, back, x[:1]), slices.Concat(edges[0], edges[1], edges[0][:1]))
			}
		}
	}
	return f
}

// regions yields the lower and upper edge of each part of a contour. A lensing
// posterior has one peak in σ8 at each Ωm, and is about Gaussian there.
func regions(g *posterior.Grid, probability float64) func(func(x []float64, edges [2][]float64) bool) {
	return func(yield func([]float64, [2][]float64) bool) {
		level, _ := g.Contour(probability)
		n := len(g.Sigma8)
		var x []float64
		var edges [2][]float64
		for i, omegaM := range g.OmegaM {
			column := g.P[i*n:][:n]
			if low := slices.IndexFunc(column, func(p float64) bool { return p >= level }); low >= 0 {
				high := n - 1
				for column[high] < level {
					high--
				}
				cross := func(in, out int) float64 {
					if out < 0 || out == n {
						return g.Sigma8[in]
					}
					return g.Sigma8[in] + (g.Sigma8[out]-g.Sigma8[in])*math.Log(column[in]/level)/math.Log(column[in]/column[out])
				}
				x, edges[0], edges[1] = append(x, omegaM), append(edges[0], cross(low, low-1)), append(edges[1], cross(high, high+1))
				if i < len(g.OmegaM)-1 {
					continue
				}
			}
			if len(x) > 0 && !yield(x, edges) {
				return
			}
			x, edges = nil, [2][]float64{}
		}
	}
}

// coverage draws how often a region of each probability holds the truth.
func coverage(trials []lensing.Trial) *report.Figure {
	f := report.NewFigure("Coverage", "probability of the region", "share that hold the truth")
	for _, method := range lensing.Methods {
		var x, y []float64
		for step := range 51 {
			held := 0.0
			for _, t := range trials {
				if t.Outcomes[method].Credible <= float64(step)/50 {
					held++
				}
			}
			x, y = append(x, float64(step)/50), append(y, held/float64(len(trials)))
		}
		f.Line(method.String(), colours[method], x, y)
	}
	f.Guide(1, 0)
	f.Range(0, 1, 0, 1)
	return f
}

// MaxPreviews is the most maps that WritePreview draws.
const MaxPreviews = 12

// WritePreview draws the contours of named maps as a PNG image.
func WritePreview(w io.Writer, names []string, results []*lensing.Result) error {
	results = results[:min(len(results), MaxPreviews)]
	tiles := draw.Tiles{Cols: min(len(results), 3), Rows: (len(results) + 2) / 3, PadTop: 8, PadBottom: 8, PadLeft: 8, PadRight: 14, PadX: 20, PadY: 20}
	image := vgimg.NewWith(vgimg.UseWH(vg.Length(460*tiles.Cols), vg.Length(380*tiles.Rows)), vgimg.UseDPI(144))
	for i, result := range results {
		p := Contours("", result.Estimates[:]...).Plot
		p.Title.Text, p.Legend.Top, p.Legend.Padding = names[i]+": 68% and 95% regions", true, 4
		p.Title.TextStyle.Font, p.Legend.TextStyle.Font = p.X.Label.TextStyle.Font, p.X.Tick.Label.Font
		for _, e := range result.Estimates {
			label := fmt.Sprintf("%s: S8 = %s", e.Method, report.PlusMinus(e.S8, e.S8Err, 3))
			if e.Flags != 0 {
				label += " (" + strings.Join(e.Flags.Names(), ", ") + ")"
			}
			p.Legend.Add(label, &plotter.Line{Color: colours[e.Method], Width: 2})
		}
		p.Y.Max += 0.15 * (p.Y.Max - p.Y.Min) // room for the legend
		p.Draw(tiles.At(draw.New(image), i%tiles.Cols, i/tiles.Cols))
	}
	_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(w)
	return err
}
