package compare

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"nightshift/models/lensing"
	"nightshift/models/report"
)

// Report is how both methods did on maps of known cosmology.
type Report struct {
	Maps lensing.Kind
	Rows []Row
}

// Row is one model at one noise level.
type Row struct {
	Model string
	Info  *lensing.Info
	// Smoothing is in a patch's pixels.
	Smoothing float64
	lensing.Level
}

func (r *Row) noise() string {
	if math.IsInf(r.Density, 1) {
		return "no noise"
	}
	return fmt.Sprintf("%.3g/arcmin²", r.Density)
}

func (r *Row) name() string {
	return fmt.Sprintf("%s, %.2g px, %s", r.Info.Arch, r.Smoothing, r.noise())
}

func percent(share float64) string { return report.Percent(share, math.NaN(), 1) }

func counts(flags map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		parts = append(parts, fmt.Sprintf("%d %s", flags[name], name))
	}
	return strings.Join(parts, ", ")
}

func (r *Report) tables() []report.Table {
	areas := report.Table{
		Caption: "The 95% contours in the plane of Ωm and σ8: geometric means over realizations.",
		Header:  []string{"network, smoothing, noise", "realizations", "cnn area", "spectrum area", "ratio", "cnn S8 error", "spectrum S8 error"},
	}
	checks := report.Table{
		Caption: "Calibration. A pull is (S8 - truth)/error. Misled: good, and more than two errors off.",
		Header:  []string{"network, smoothing, noise, method", "68% covers", "95% covers", "mean pull", "pull width", "within 2σ", "good", "misled", "flags"},
	}
	for _, row := range r.Rows {
		network, spectrum := row.Methods[lensing.Network], row.Methods[lensing.Spectrum]
		areas.Rows = append(areas.Rows, []string{
			row.name(), strconv.Itoa(len(row.Trials)), report.Number(network.Area95, 4), report.Number(spectrum.Area95, 4),
			report.PlusMinus(row.AreaRatio, row.AreaRatioErr, 3), report.Number(network.S8Err, 4), report.Number(spectrum.S8Err, 4),
		})
		for _, method := range lensing.Methods {
			t := row.Methods[method]
			checks.Rows = append(checks.Rows, []string{
				row.name() + ", " + method.String(), percent(t.Cover68), percent(t.Cover95), report.Number(t.Bias, 2), report.Number(t.PullWidth, 2),
				percent(t.Within2), percent(t.Good), percent(t.Misled), counts(t.Spoiled),
			})
		}
	}
	return []report.Table{areas, checks}
}

// basis says what the figures were measured on.
func (r *Report) basis() string {
	notes := []string{fmt.Sprintf("Measured on %s maps.", r.Maps)}
	for _, row := range r.Rows {
		info := row.Info
		note := fmt.Sprintf("The %s network ran %.3g of its schedule, on %d %s maps.", info.Arch, info.Fraction, info.TrainingSkies, info.Maps)
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if r.Maps == lensing.LognormalMaps {
		notes = append(notes, "A gain on lognormal maps is not a gain on the real sky.")
	}
	return strings.Join(notes, " ")
}

// String returns the tables as text.
func (r *Report) String() string {
	var text strings.Builder
	text.WriteString(r.basis() + "\n")
	for _, table := range r.tables() {
		text.WriteString("\n" + table.Caption + "\n")
		columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		for _, row := range append([][]string{table.Header}, table.Rows...) {
			_, _ = fmt.Fprintln(columns, strings.Join(row, "\t")) // a Builder cannot fail
		}
		_ = columns.Flush()
	}
	return text.String()
}

// WriteHTML writes the tables, with contours and curves of coverage.
func (r *Report) WriteHTML(w io.Writer) error {
	page := report.New("Cosmology from convergence maps", "The network and the power spectrum")
	page.Notice(r.basis())
	for _, table := range r.tables() {
		page.Table(table)
	}
	for _, row := range r.Rows {
		first := row.Trials[0]
		contours := Contours("The first map", first.Outcomes[lensing.Network].Estimate, first.Outcomes[lensing.Spectrum].Estimate)
		contours.Points("truth", report.Grey, []float64{first.Truth.OmegaM}, []float64{first.Truth.Sigma8})
		page.Section(row.name(), "Model "+row.Model+".")
		page.Figures(contours, coverage(row.Trials))
	}
	page.Section("What the errors leave out", lensing.Caveat)
	return page.Write(w)
}

// WriteJSON writes the tables' numbers. One that is not finite, such as the density of no noise, is null.
func (r *Report) WriteJSON(w io.Writer) error {
	number := func(v float64) any {
		if math.IsNaN(v - v) {
			return nil
		}
		return v
	}
	var rows []map[string]any
	for _, row := range r.Rows {
		entry := map[string]any{
			"model": row.Model, "arch": row.Info.Arch, "fraction": row.Info.Fraction, "steps": row.Info.Steps, "smoothing_pixels": row.Smoothing,
			"galaxy_density": number(row.Density), "realizations": len(row.Trials),
			"area_ratio": number(row.AreaRatio), "area_ratio_err": number(row.AreaRatioErr),
		}
		for _, method := range lensing.Methods {
			t := row.Methods[method]
			entry[method.String()] = map[string]any{
				"cover68": number(t.Cover68), "cover95": number(t.Cover95), "mean_pull": number(t.Bias), "pull_width": number(t.PullWidth),
				"within_2_sigma": number(t.Within2), "misled": number(t.Misled), "good": number(t.Good), "flags": t.Spoiled,
				"area95": number(t.Area95), "s8_err": number(t.S8Err), "log_density": number(t.LogDensity),
			}
		}
		rows = append(rows, entry)
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(map[string]any{"maps": r.Maps, "rows": rows})
}
