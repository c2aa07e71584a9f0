package chart

import (
	"html/template"
	"math"
	"slices"
)

// Histogram is a density in equal bins from 0 to Max.
type Histogram struct {
	Class   string
	Max     float64
	Density []float64
}

// Redshifts draws n(z) for each of some samples.
func Redshifts(samples ...Histogram) template.HTML {
	var high Point
	for _, s := range samples {
		high = Point{max(high.X, s.Max), max(high.Y, 1.08*slices.Max(s.Density))}
	}
	a := newAxes(440, 250, "Redshift distribution", Point{}, high)
	a.rule("redshift z", "n(z)", nil)
	for _, s := range samples {
		line, width := []Point{a.at(0, 0)}, s.Max/float64(len(s.Density))
		for i, n := range s.Density {
			line = append(line, a.at(float64(i)*width, n), a.at(float64(i+1)*width, n))
		}
		a.path("area "+s.Class, append(line, a.at(s.Max, 0)))
	}
	return a.done()
}

// Mark is a redshift to point out. One that is NaN is not drawn.
type Mark struct {
	Class string
	Z     float64
}

// Distribution draws one galaxy's redshift density, from its quantiles at some
// probabilities, on an axis from 0 to zMax.
func Distribution(quantiles, levels []float64, zMax float64, marks ...Mark) template.HTML {
	const width, foot = 144, 30
	var curve []Point
	var peak float64
	for i := range min(len(quantiles), len(levels)) - 1 {
		density := (levels[i+1] - levels[i]) / max(quantiles[i+1]-quantiles[i], 1e-6)
		curve, peak = append(curve, Point{(quantiles[i] + quantiles[i+1]) / 2, density}), max(peak, density)
	}
	if curve == nil {
		return ""
	}
	a := axes{newCanvas(width, foot+12, "Probability of each redshift"), Point{}, Point{zMax, peak}, Point{1, foot}, Point{width - 1, 2}}
	line := []Point{a.at(quantiles[0], 0)}
	for _, p := range curve {
		line = append(line, a.at(p.X, p.Y))
	}
	a.path("axis", []Point{a.from, {a.to.X, foot}})
	a.path("area network", append(line, a.at(quantiles[len(quantiles)-1], 0)))
	for _, m := range marks {
		if !math.IsNaN(m.Z) {
			a.path("mark "+m.Class, []Point{a.at(m.Z, 0), a.at(m.Z, 0.55*peak)})
		}
	}
	a.text("small", Point{0, foot + 11}, "0")
	a.add(`<text class="small end" x="%d" y="%d">%g</text>`, width, foot+11, zMax)
	return a.done()
}
