// Package survey describes a survey as data: its bands, pixel scale, zero
// points, extinction coefficients, colour cuts and file names.
package survey

import (
	"math"
	"slices"
	"strings"
)

// Profile is all that the program knows about one survey. Every per-band
// slice in the program is in the order of Bands.
type Profile struct {
	// Name identifies the survey in announcements, bundles and the catalog.
	Name string `yaml:"name" json:"name"`
	// Bands are the filters, bluest first.
	Bands []Band `yaml:"bands" json:"bands"`
	// Reference names the band that positions, shapes and sizes are measured in.
	Reference string `yaml:"reference" json:"reference"`
	// PixelScale is the side of a pixel in arcseconds.
	PixelScale float64 `yaml:"pixel_scale" json:"pixel_scale"`
	// ZeroPointKey names the header card that holds a frame's zero point.
	// Empty means that each band's fixed ZeroPoint applies.
	ZeroPointKey string `yaml:"zero_point_key" json:"zero_point_key,omitempty"`
	// FilePattern is a regular expression over a file's base name, with the
	// named groups "band" and "tile".
	FilePattern string `yaml:"file_pattern" json:"file_pattern,omitempty"`
	// ColourCuts bound each dereddened colour of neighbouring bands (u-g, g-r…)
	// as {low, high}. Empty means no cuts.
	ColourCuts [][2]float64 `yaml:"colour_cuts" json:"colour_cuts,omitempty"`
}

// Band is one filter of a survey.
type Band struct {
	// Name is the band's suffix in column names, such as the r of mag_r.
	Name string `yaml:"name" json:"name"`
	// ZeroPoint is the AB magnitude of a pixel value of 1.
	ZeroPoint float64 `yaml:"zero_point" json:"zero_point,omitempty"`
	// Softening is the b of asinh magnitudes, in maggies. Zero selects
	// ordinary magnitudes.
	Softening float64 `yaml:"softening" json:"softening,omitempty"`
	// Extinction is A/E(B-V), for the raw SFD value of E(B-V).
	Extinction float64 `yaml:"extinction" json:"extinction"`
	// FormerExtinction is the A/E(B-V) that the survey's older catalogues
	// used for their extinction columns, or zero if there is no other.
	FormerExtinction float64 `yaml:"former_extinction" json:"former_extinction,omitempty"`
}

// BandIndex returns the position of the named band, in any letter case, or -1.
func (p *Profile) BandIndex(name string) int {
	return slices.IndexFunc(p.Bands, func(b Band) bool { return strings.EqualFold(b.Name, name) })
}

// ReferenceIndex returns the position of the reference band.
func (p *Profile) ReferenceIndex() int { return p.BandIndex(p.Reference) }

// BandNames returns the names of the bands, in order.
func (p *Profile) BandNames() []string {
	names := make([]string, len(p.Bands))
	for i, b := range p.Bands {
		names[i] = b.Name
	}
	return names
}

const (
	maggiesPerNanomaggy = 1e-9
	pogson              = 2.5 / math.Ln10
)

// Magnitude converts a flux in nanomaggies. With a softening b it is the asinh
// magnitude of Lupton, Gunn & Szalay (1999), finite for any flux:
//
//	m = -2.5/ln(10) * (asinh(f/2b) + ln b)
//
// Without one it is the ordinary AB magnitude, NaN unless flux is positive.
func (b Band) Magnitude(flux float64) float64 {
	f := flux * maggiesPerNanomaggy
	switch {
	case b.Softening > 0:
		return -pogson * (math.Asinh(f/(2*b.Softening)) + math.Log(b.Softening))
	case f > 0:
		return -pogson * math.Log(f)
	}
	return math.NaN()
}

// MagnitudeError propagates a flux error, in nanomaggies, through Magnitude.
func (b Band) MagnitudeError(flux, fluxErr float64) float64 {
	if math.IsNaN(b.Magnitude(flux)) {
		return math.NaN()
	}
	return pogson * fluxErr / math.Hypot(flux, 2*b.Softening/maggiesPerNanomaggy)
}

// Flux is the inverse of Magnitude, in nanomaggies.
func (b Band) Flux(magnitude float64) float64 {
	if b.Softening > 0 {
		return 2 * b.Softening * math.Sinh(-magnitude/pogson-math.Log(b.Softening)) / maggiesPerNanomaggy
	}
	return math.Exp(-magnitude/pogson) / maggiesPerNanomaggy
}
