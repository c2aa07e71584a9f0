package photoz

import (
	"fmt"
	"strings"

	"nightshift/baseline/metrics"
)

// card returns the model card, in Markdown.
func (info *Info) card() string {
	var card strings.Builder
	line := func(format string, args ...any) { card.WriteString(fmt.Sprintf(format, args...) + "\n") }
	p, set, v := info.Profile, info.Training, info.Validation
	line("# Photometric redshifts for %s\n", p.Name)
	for _, note := range info.Notes {
		line("%s\n", note)
	}
	line("- Network: %s architecture, %.3g of its schedule, seed %d.", info.Arch, info.Fraction, info.Seed)
	if info.StartedFrom != "" {
		line("- Started from %s; %d galaxies drawn from that model were replayed.", info.StartedFrom, set.Replayed)
	}
	inputs, extinction := "magnitudes in "+strings.Join(p.BandNames(), ", "), ""
	if info.Arch == PaperConvnet {
		inputs = "no scalars"
	}
	for _, in := range info.Inputs {
		inputs += "; " + string(in)
	}
	for _, band := range p.Bands {
		extinction += fmt.Sprintf(" %s %v", band.Name, band.Extinction)
	}
	line("- Inputs: %s.", inputs)
	line("- Cutouts: %s", info.cutouts())
	line("- Magnitudes must be dereddened; A/E(B-V) is%s.", extinction)
	line("- Trained on %d galaxies. Left out: %s.", set.Rows, set.LeftOut())
	line("- Valid for %.2f < %s < %.2f, at the colours of the training set; other sources are flagged. Its redshifts run from %.3f to %.3f.",
		info.Valid.Brightest, p.Reference, info.Valid.Faintest, info.Valid.Nearest, info.Valid.Farthest)
	line("\n## Validation\n")
	line("On %d galaxies that were not trained on, but that chose the checkpoint and calibrated the errors.\n", v.Rows)
	line("| | NMAD | sigma68 | bias | outliers |\n|---|---|---|---|---|")
	row := func(name string, m *metrics.Point) {
		if m != nil {
			line("| %s | %.4f | %.4f | %+.4f | %.2f%% |", name, m.NMAD, m.Sigma68, m.Bias, 100*m.Outliers)
		}
	}
	row("Network", &v.Network)
	row("XGBoost", v.Baseline)
	line("\nThe 68%% intervals cover %.1f%% and the 95%% intervals %.1f%%; %.1f%% of the galaxies are good.", 100*v.Cover68, 100*v.Cover95, 100*v.Good)
	return card.String()
}

func (info *Info) cutouts() string {
	switch {
	case !info.Cutouts:
		return "not used."
	case info.Arch != Default:
		return "required."
	case info.ImageGain > 0:
		return fmt.Sprintf("used where there are any; they add %.3f nats a galaxy to the validation likelihood.", info.ImageGain)
	}
	return fmt.Sprintf("they added nothing on the validation rows, so pixels may move a quantile by at most %v%% in probability.", 100*minTrust)
}
