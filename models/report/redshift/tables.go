package redshift

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"nightshift/baseline/metrics"
	"nightshift/models/report"
	"nightshift/preprocess/source"
)

var pointRows = []struct {
	name    string
	of      func(metrics.Point) float64
	isShare bool
}{
	{"NMAD", func(p metrics.Point) float64 { return p.NMAD }, false},
	{"σ68", func(p metrics.Point) float64 { return p.Sigma68 }, false},
	{"σ (rms)", func(p metrics.Point) float64 { return p.Sigma }, false},
	{"Bias", func(p metrics.Point) float64 { return p.Bias }, false},
	{"|Δz| > 3 σ68", func(p metrics.Point) float64 { return p.Beyond3Sigma68 }, true},
	{fmt.Sprintf("|Δz| > %g", metrics.OutlierLimit), func(p metrics.Point) float64 { return p.Outliers }, true},
}

func (c Comparison) table(caption string) report.Table {
	t := report.Table{Caption: caption, Header: []string{"Metric", "Network"}}
	columns := []*metrics.Estimate{&c.Network}
	if c.XGBoost != nil {
		t.Header, columns = append(t.Header, "XGBoost", "Difference", "Better"), append(columns, c.XGBoost, c.Difference)
	}
	for _, metric := range pointRows {
		row := []string{metric.name}
		for _, e := range columns {
			if metric.isShare {
				row = append(row, report.Percent(metric.of(e.Value), metric.of(e.Error), 2))
			} else {
				row = append(row, report.PlusMinus(metric.of(e.Value), metric.of(e.Error), 4))
			}
		}
		if c.Difference != nil {
			row = append(row, better(metric.of(c.Difference.Value), metric.of(c.Difference.Error)))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// better names the model that wins by more than twice the paired error.
func better(difference, err float64) string {
	switch {
	case difference < -2*err:
		return "network"
	case difference > 2*err:
		return "XGBoost"
	}
	return "neither"
}

func (m Measured) percent() string { return report.Percent(m.Value, m.Error, 1) }

func (d *Distributions) table(band string) report.Table {
	t := report.Table{Caption: "Coverage of the central intervals", Header: []string{"Sample", "Galaxies", "68% interval", "95% interval"}}
	t.Rows = append(t.Rows, []string{"All", strconv.Itoa(len(d.pit)), d.Of68.percent(), d.Of95.percent()})
	for _, q := range d.Quartiles {
		t.Rows = append(t.Rows, []string{
			fmt.Sprintf("%.2f ≤ %s ≤ %.2f", q.Low, band, q.High), strconv.Itoa(q.Galaxies), q.Of68.percent(), q.Of95.percent(),
		})
	}
	return t
}

func (g *Good) flagTable(galaxies int) report.Table {
	t := report.Table{Caption: "Flags", Header: []string{"Flag", "Galaxies", "Share"}}
	for _, flag := range source.FlagTable {
		if n := g.Flagged[flag.Name]; n > 0 {
			t.Rows = append(t.Rows, []string{flag.Name + ": " + flag.Meaning, strconv.Itoa(n), report.Percent(share(n, galaxies).Value, math.NaN(), 1)})
		}
	}
	return t
}

// String gives the main figures for a terminal.
func (e *Evaluation) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %d galaxies", e.Sample, e.Galaxies)
	if e.Unscored > 0 {
		fmt.Fprintf(&text, ", and %d without an estimate", e.Unscored)
	}
	text.WriteString("\n")
	out := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	t := e.table("")
	rows := append([][]string{t.Header}, t.Rows...)
	if d := e.Distributions; d != nil {
		rows = append(rows, []string{"68% coverage", d.Of68.percent()}, []string{"95% coverage", d.Of95.percent()},
			[]string{"CRPS", report.PlusMinus(d.CRPS.Value, d.CRPS.Error, 4)})
	}
	if e.Good != nil {
		rows = append(rows, []string{"Good", e.Good.Share.percent()})
	}
	for _, row := range rows {
		_, _ = fmt.Fprintln(out, strings.Join(row, "\t"))
	}
	_ = out.Flush() // A Builder cannot fail.
	return text.String()
}
