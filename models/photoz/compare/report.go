package compare

import (
	"encoding/json"
	"fmt"
	"image/color"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"nightshift/baseline/metrics"
	"nightshift/baseline/xgb"
	"nightshift/models/photoz"
	"nightshift/models/report"
)

// measures are the paper's, with the decimals to show.
var measures = []struct {
	name     string
	decimals int
	of       func(metrics.Point) float64
}{
	{"NMAD", 4, func(p metrics.Point) float64 { return p.NMAD }},
	{"sigma68", 4, func(p metrics.Point) float64 { return p.Sigma68 }},
	{"sigma", 4, func(p metrics.Point) float64 { return p.Sigma }},
	{"bias", 4, func(p metrics.Point) float64 { return p.Bias }},
	{"% beyond 3 sigma68", 2, func(p metrics.Point) float64 { return 100 * p.Beyond3Sigma68 }},
	{"% beyond 0.15", 2, func(p metrics.Point) float64 { return 100 * p.Outliers }},
}

var colours = map[string]color.NRGBA{
	XGBoost: report.Orange, string(photoz.Default): report.Blue, string(photoz.Paper): report.Green,
	string(photoz.PaperMLP): report.Grey, string(photoz.PaperConvnet): {0xcc, 0x79, 0xa7, 0xff},
}

func (r *Result) method() string {
	return fmt.Sprintf("Scores on %d test galaxies, as the mean of %d of 4 folds. The networks ran %.3g of their schedules; XGBoost had %d TPE steps, where the paper has 40.",
		r.TestRows, len(r.Rows[0].Folds), r.Fraction, r.TuneSteps)
}

func (r *Result) table() report.Table {
	t := report.Table{Header: []string{"model", "loss", "galaxies"}}
	for _, m := range measures {
		t.Header = append(t.Header, m.name)
	}
	for _, row := range r.Rows {
		cells := []string{row.Model, string(row.Loss), strconv.Itoa(row.Size)}
		for _, m := range measures {
			cells = append(cells, report.Number(m.of(row.Mean), m.decimals))
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

// String gives the table for a terminal.
func (r *Result) String() string {
	var text strings.Builder
	w, t := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0), r.table()
	for _, cells := range append([][]string{t.Header}, t.Rows...) {
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // a strings.Builder cannot fail
	}
	_ = w.Flush()
	return text.String() + r.method()
}

// WriteJSON writes the result.
func (r *Result) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// WriteHTML writes one self-contained page: for each loss, each measure against
// the size of the training set, and then the table.
func (r *Result) WriteHTML(w io.Writer) error {
	page := report.New("Redshift models compared", r.Sample)
	page.Notice(r.method())
	for _, loss := range []xgb.Loss{xgb.MAE, xgb.MSE} {
		if slices.ContainsFunc(r.Rows, func(row Row) bool { return row.Loss == loss }) {
			page.Section("Trained for "+strings.ToUpper(string(loss)), "The default architecture always maximizes its likelihood.")
			page.Figures(r.figures(loss)...)
		}
	}
	page.Section("Every run", "")
	page.Table(r.table())
	return page.Write(w)
}

func (r *Result) figures(loss xgb.Loss) (figures []*report.Figure) {
	for _, m := range measures {
		f := report.NewFigure(m.name, "galaxies", m.name)
		for _, model := range allModels {
			var x, y []float64
			for _, row := range r.Rows {
				if row.Model == model && (row.Loss == loss || row.Loss == "") {
					x, y = append(x, float64(row.Size)), append(y, m.of(row.Mean))
				}
			}
			if x != nil {
				f.Line(model, colours[model], x, y)
				f.Points("", colours[model], x, y)
			}
		}
		figures = append(figures, f)
	}
	return figures
}
