package chart

import (
	"html/template"
	"time"

	"gonum.org/v1/plot"
)

// Bar is the count of one class in one step of time.
type Bar struct {
	Start time.Time
	Class string
	Count int
}

// Activity stacks bars in steps from a whole hour, since, over a span.
func Activity(bars []Bar, since time.Time, step, span time.Duration) template.HTML {
	heights, highest := map[int64]int{}, 5
	for _, b := range bars {
		heights[b.Start.Unix()] += b.Count
		highest = max(highest, heights[b.Start.Unix()])
	}
	a := newAxes(440, 170, "Tiles scored over time", Point{}, Point{span.Hours(), 1.08 * float64(highest)})
	var ticks []plot.Tick
	for hour := range int(span.Hours()) + 1 {
		if at := since.Add(time.Duration(hour) * time.Hour).UTC(); at.Hour()%4 == 0 {
			ticks = append(ticks, plot.Tick{Value: float64(hour), Label: at.Format("15:04")})
		}
	}
	a.rule("UTC", "", ticks)
	clear(heights)
	for _, b := range bars {
		hour, below := b.Start.Sub(since).Hours(), heights[b.Start.Unix()]
		heights[b.Start.Unix()] += b.Count
		top, foot := a.at(hour, float64(below+b.Count)), a.at(hour+0.8*step.Hours(), float64(below))
		a.add(`<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f"><title>%s: %d %s</title></rect>`,
			b.Class, top.X, top.Y, foot.X-top.X, foot.Y-top.Y, b.Start.UTC().Format("15:04"), b.Count, b.Class)
	}
	return a.done()
}
