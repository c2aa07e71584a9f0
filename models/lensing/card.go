package lensing

import (
	"fmt"
	"math"
	"strings"

	"nightshift/baseline/powerspectrum"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/patch"
)

// density returns the galaxies/arcmin² that give a noise C_ℓ with the paper's ShapeNoise.
func density(noise float64) float64 { return cosmology.NoisePower(ShapeNoise, 1) / noise }

// card returns the model card, in Markdown.
func (info *Info) card(f *fitted) string {
	var card strings.Builder
	item := func(format string, args ...any) { card.WriteString("- " + fmt.Sprintf(format, args...) + "\n") }
	card.WriteString("# Cosmology from convergence maps of the sources " + info.Sources.Name + "\n\n")
	item("**Trained on %s maps**: %d for the weights, and %d of other skies for the network's likelihood.", info.Maps, info.TrainingSkies, info.CalibrationSkies)
	if info.Maps == LognormalMaps {
		item("Real gravity is not lognormal. On a real sky the network is a cross-check, and is flagged where it disagrees with the power spectrum.")
	}
	item("Network: %s architecture, %d steps (%.3g of its schedule), seed %d.", info.Arch, info.Steps, info.Fraction, info.Seed)
	if info.StartedFrom != "" {
		item("Started from the weights of %s.", info.StartedFrom)
	}
	r, top := info.Range, powerspectrum.Edges[info.Bands]
	item("Prior: flat within Ωm %.3g to %.3g, σ8 %.3g to %.3g and S8 %.3g to %.3g.", r.OmegaM[0], r.OmegaM[1], r.Sigma8[0], r.Sigma8[1], r.S8[0], r.S8[1])
	item("Scales: ℓ from %.0f to %.0f, for pixels and smoothing of up to %.2f arcmin.", powerspectrum.Edges[0], top, resolution/top/cosmology.Arcmin)
	noise := "none"
	if info.Noise > 0 {
		noise = fmt.Sprintf("that of %.3g galaxies/arcmin² at a shape noise of %g", density(info.Noise), ShapeNoise)
	}
	floor := f.Spectrum.Signal.Floor
	if info.Arch == Paper {
		item("Noise: only %s. Smoothing: %.3g arcmin.", noise, info.Smoothing)
		floor = math.Max(floor, f.Radial.Floor)
	} else {
		item("Noise: for the network, any from none to %s; for the power spectrum, any.", noise)
		floor = math.Max(floor, f.Emulator.Floor)
	}
	item("The measured error of interpolating between simulations is at most the scatter of a map of %.2g deg².", patch.Degrees*patch.Degrees/floor)
	return card.String() + "\n" + Caveat + "\n"
}
