package redshift

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"nightshift/baseline/metrics"
	"nightshift/models/report"
)

// WriteHTML writes the report as one self-contained page.
func (e *Evaluation) WriteHTML(w io.Writer) error {
	page := report.New("Photometric redshift accuracy", fmt.Sprintf("Model %s, on %s", e.Model, e.Sample))
	for _, notice := range e.Notices {
		page.Notice(notice)
	}
	page.Facts(e.facts()...)

	page.Section("Point estimates", "Δz = (z_phot − z_spec)/(1 + z_spec). Errors are from the bootstrap. The difference is network less "+
		"XGBoost on the same resamples (for bias, of its size), and a model is called better only beyond twice that error.")
	page.Table(e.table(fmt.Sprintf("All %d galaxies", e.Galaxies)))
	scatter := []*report.Figure{e.scatter("Network", report.Blue, e.rows.ZPhot)}
	if e.XGBoost != nil {
		scatter = append(scatter, e.scatter("XGBoost", report.Orange, e.rows.ZBaseline))
	}
	page.Figures(scatter...)

	page.Section("Residuals", "Lines are the median of Δz and bands its central 68%, in bins of equal count. A slope against z_spec is "+
		"expected of any estimator, which pulls towards the common redshifts; a slope against z_phot is a fault.")
	var residuals []*report.Figure
	for _, t := range e.Trends {
		residuals = append(residuals, t.residualFigure())
	}
	page.Figures(residuals[:byFirstColour]...)
	page.Figures(residuals[byFirstColour:]...)

	if d := e.Distributions; d != nil {
		page.Section("Distributions", "The PIT is each distribution's probability below the true redshift. It is flat if the distributions "+
			"are honest, high at both ends if they are too narrow, and high in the middle if they are too wide.")
		page.Figures(d.pitFigure(), d.coverageFigure(), e.NZ.figure())
		page.Table(d.table(e.rows.Profile.Reference))
	} else {
		page.Section("Redshift distribution", "")
		page.Figures(e.NZ.figure())
	}
	if g := e.Good; g != nil {
		page.Section("Good galaxies", "A galaxy is good when no flag spoils its estimate.")
		// The second colour is g-r in ugriz, which parts blue galaxies from red.
		colour := min(byFirstColour+1, len(e.Trends)-1)
		page.Figures(e.Trends[byPhotometric].goodFigure(), e.Trends[byMagnitude].goodFigure(), e.Trends[colour].goodFigure())
		if g.Galaxies > 0 {
			page.Table(g.table(fmt.Sprintf("The %d good galaxies", g.Galaxies)))
		}
		if len(g.Flagged) > 0 {
			page.Table(g.flagTable(e.Galaxies + e.Unscored))
		}
	}
	if len(e.Notes) > 0 {
		page.Section("The sample", "")
		for _, note := range e.Notes {
			page.Section("", note)
		}
	}
	return page.Write(w)
}

func (e *Evaluation) facts() []report.Fact {
	none := math.NaN()
	facts := []report.Fact{
		{Label: "Galaxies", Value: strconv.Itoa(e.Galaxies), Note: "with spectroscopic redshifts"},
		{Label: "NMAD", Value: report.Number(e.Network.Value.NMAD, 4)},
		{Label: "Outliers", Value: report.Percent(e.Network.Value.Outliers, none, 2)},
	}
	if e.Unscored > 0 {
		facts[0].Note = fmt.Sprintf("and %d without an estimate", e.Unscored)
	}
	if e.XGBoost != nil {
		facts[1].Note = "XGBoost " + report.Number(e.XGBoost.Value.NMAD, 4)
		facts[2].Note = "XGBoost " + report.Percent(e.XGBoost.Value.Outliers, none, 2)
	}
	if d := e.Distributions; d != nil {
		facts = append(facts,
			report.Fact{Label: "68% intervals cover", Value: report.Percent(d.Of68.Value, none, 1), Note: "95% intervals: " + report.Percent(d.Of95.Value, none, 1)},
			report.Fact{Label: "CRPS", Value: report.Number(d.CRPS.Value, 4), Note: "± " + report.Number(d.CRPS.Error, 4) + ", in redshift"})
	}
	if e.Good != nil {
		facts = append(facts, report.Fact{Label: "Good", Value: report.Percent(e.Good.Share.Value, none, 1), Note: "no spoiling flag"})
	}
	return facts
}

func (e *Evaluation) scatter(model string, c color.NRGBA, estimates []float64) *report.Figure {
	f := report.NewFigure(model, "z_spec", "z_phot")
	f.Aspect = 0.9
	f.Caption = fmt.Sprintf("Shaded by the log of the count. Dashes mark equality and |Δz| = %g. Galaxies off the plot are drawn at its edge.", metrics.OutlierLimit)
	f.Density(c, e.rows.ZSpec, estimates, 0, slices.Max(e.NZ.Edges))
	for _, dz := range []float64{-metrics.OutlierLimit, 0, metrics.OutlierLimit} {
		f.Guide(1+dz, dz)
	}
	return f
}

func (t Trend) label() string { return strings.Replace(t.By, "-", " − ", 1) }

func (t Trend) residualFigure() *report.Figure {
	f := report.NewFigure("By "+t.label(), t.label(), "Δz")
	reach := 0.0
	series := func(name string, c color.NRGBA, of func(TrendBin) Spread) {
		var x, low, middle, high []float64
		for _, bin := range t.Bins {
			s := of(bin)
			x, low, middle, high = append(x, bin.Median), append(low, s.P16), append(middle, s.Median), append(high, s.P84)
			reach = max(reach, -s.P16, s.P84)
		}
		f.Band(name, c, x, low, high)
		f.Line(name, c, x, middle)
		f.Points(name, c, x, middle)
	}
	f.Legend("Network", report.Blue)
	if len(t.Bins) > 0 && t.Bins[0].XGBoost != nil {
		series("XGBoost", report.Orange, func(b TrendBin) Spread { return *b.XGBoost })
	}
	series("Network", report.Blue, func(b TrendBin) Spread { return b.Network })
	if t.By == "z_phot" {
		f.Caption = "The bins are of the network's estimate."
	}
	f.Guide(0, 0)
	f.Range(math.NaN(), math.NaN(), -1.1*reach, 1.1*reach)
	return f
}

func (t Trend) goodFigure() *report.Figure {
	f := report.NewFigure("Good, by "+t.label(), t.label(), "share of galaxies")
	var x, y, errs []float64
	for _, bin := range t.Bins {
		x, y, errs = append(x, bin.Median), append(y, bin.GoodShare.Value), append(errs, bin.GoodShare.Error)
	}
	f.Line("", report.Green, x, y)
	f.ErrorBars("", report.Green, x, y, errs)
	f.Range(math.NaN(), math.NaN(), 0, 1.03)
	return f
}

func (d *Distributions) pitFigure() *report.Figure {
	f := report.NewFigure("PIT", "PIT", "density")
	noise := math.Sqrt(float64(len(d.PIT)-1) / float64(len(d.pit)))
	f.Histogram("Network", report.Blue, floats.Span(make([]float64, len(d.PIT)+1), 0, 1), d.PIT, false)
	f.Band("Flat, ± counting noise", report.Grey, []float64{0, 1}, []float64{1 - noise, 1 - noise}, []float64{1 + noise, 1 + noise})
	f.Guide(0, 1)
	f.Range(0, 1, 0, max(1.5, 1.1*slices.Max(d.PIT)))
	f.Caption = "Kolmogorov–Smirnov distance from flat: " + report.PlusMinus(d.PITDistance.Value, d.PITDistance.Error, 3) + "."
	return f
}

func (d *Distributions) coverageFigure() *report.Figure {
	f := report.NewFigure("Coverage", "probability of the central interval", "covered less nominal, points")
	nominal := floats.Span(make([]float64, 51), 0, 1)
	var excess, low, high []float64
	for _, p := range nominal {
		covered, _ := metrics.Coverage(d.pit, p)
		noise := 200 * math.Sqrt(p*(1-p)/float64(len(d.pit)))
		excess, low, high = append(excess, 100*(covered-p)), append(low, -noise), append(high, noise)
	}
	f.Line("Network", report.Blue, nominal, excess)
	f.Band("Twice the binomial error", report.Grey, nominal, low, high)
	f.Guide(0, 0)
	reach := 1.1 * max(5, slices.Max(high), slices.Max(excess), -slices.Min(excess))
	f.Range(0, 1, -reach, reach)
	f.Caption = "Below zero the intervals are too narrow."
	return f
}

func (nz NZ) figure() *report.Figure {
	f := report.NewFigure("n(z)", "redshift", "density")
	f.Histogram("Spectra", report.Grey, nz.Edges, nz.Spectroscopic, true)
	if nz.XGBoost != nil {
		f.Histogram("XGBoost", report.Orange, nz.Edges, nz.XGBoost, false)
	}
	if nz.Stacked != nil {
		f.Histogram("Network, stacked", report.Blue, nz.Edges, nz.Stacked, false)
		f.Caption = "The stack is the mean of the network's distributions."
	} else {
		f.Histogram("Network", report.Blue, nz.Edges, nz.Network, false)
	}
	f.Range(math.NaN(), math.NaN(), 0, 1.05*f.Plot.Y.Max)
	return f
}
