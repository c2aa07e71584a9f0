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
	// Longitude is the telescope's, in degrees east from -180 to 180. It gives
	// the night of an observation.
	Longitude float64 `yaml:"longitude" json:"longitude,omitempty"`
	// ZeroPointKey names the header card that holds a frame's zero point.
	// Where it is empty, or a file lacks the card, the band's ZeroPoint applies.
	ZeroPointKey string `yaml:"zero_point_key" json:"zero_point_key,omitempty"`
	// ZeroPointForm says what that card holds. Empty means FormMagnitude.
	ZeroPointForm ZeroPointForm `yaml:"zero_point_form" json:"zero_point_form,omitempty"`
	// Units, if any, are the spellings of the BUNIT for which a fixed ZeroPoint
	// holds. An empty one allows a file to have no BUNIT.
	Units []string `yaml:"units" json:"units,omitempty"`
	// Camera says where gain and saturation are found.
	Camera Camera `yaml:"camera" json:"camera,omitzero"`
	// Planes adds to the names by which extensions and sibling files are known.
	Planes map[Plane][]string `yaml:"planes" json:"planes,omitempty"`
	// Mask says what the values of a mask plane mean.
	Mask Mask `yaml:"mask" json:"mask,omitzero"`
	// FilePattern is a regular expression over a file's base name, with the
	// named groups "tile", "band" (unless a file holds all bands) and, where
	// weights or masks are sibling files, "plane". Empty means
	// frame-BAND-TILE.fits, with any suffix of compression.
	FilePattern string `yaml:"file_pattern" json:"file_pattern,omitempty"`
	// ColourCuts bound each dereddened colour of neighbouring bands (u-g, g-r…)
	// as {low, high}. Empty means no cuts.
	ColourCuts [][2]float64 `yaml:"colour_cuts" json:"colour_cuts,omitempty"`
	// MaxSeeing is the widest FWHM, in arcseconds, and MinDepth the brightest
	// five-sigma limit for a star, of a tile that is not flagged, by the name of
	// the band. A band that is absent, or zero, has no limit.
	MaxSeeing map[string]float64 `yaml:"max_seeing" json:"max_seeing,omitempty"`
	MinDepth  map[string]float64 `yaml:"min_depth" json:"min_depth,omitempty"`
}

// Band is one filter of a survey.
type Band struct {
	// Name is the band's suffix in column names, such as the r of mag_r.
	Name string `yaml:"name" json:"name"`
	// Aliases are other names that headers and file names give the band.
	Aliases []string `yaml:"aliases" json:"aliases,omitempty"`
	// ZeroPoint is the AB magnitude of a pixel value of 1. Zero means that it
	// must come from the header.
	ZeroPoint float64 `yaml:"zero_point" json:"zero_point,omitempty"`
	// Gain, in electrons a count, and Saturation, in counts, apply where the
	// header has none. Each is one value, or one for each detector in the order
	// of Camera.DetectorKey. Empty means unknown.
	Gain       []float64 `yaml:"gain" json:"gain,omitempty"`
	Saturation []float64 `yaml:"saturation" json:"saturation,omitempty"`
	// Softening is the b of asinh magnitudes, in maggies. Zero selects
	// ordinary magnitudes.
	Softening float64 `yaml:"softening" json:"softening,omitempty"`
	// Extinction is A/E(B-V), for the raw SFD value of E(B-V).
	Extinction float64 `yaml:"extinction" json:"extinction"`
	// FormerExtinction is the A/E(B-V) that the survey's older catalogues
	// used for their extinction columns, or zero if there is no other.
	FormerExtinction float64 `yaml:"former_extinction" json:"former_extinction,omitempty"`
}

// ZeroPointForm is the meaning of the card that Profile.ZeroPointKey names.
type ZeroPointForm string

// The forms of a zero point.
const (
	FormMagnitude ZeroPointForm = "magnitude"  // the magnitude of a pixel value of 1
	FormPerSecond ZeroPointForm = "per_second" // the magnitude of a pixel value of EXPTIME
	FormFlux      ZeroPointForm = "flux"       // the pixel value of magnitude 0
)

// Camera names the header cards that describe a detector.
type Camera struct {
	// GainKeys hold electrons a count; those present are averaged. Empty means GAIN.
	GainKeys []string `yaml:"gain_keys" json:"gain_keys,omitempty"`
	// SaturationKeys hold the saturation level in counts; the least of those
	// present applies. Empty means SATURATE and SATLEVEL.
	SaturationKeys []string `yaml:"saturation_keys" json:"saturation_keys,omitempty"`
	// CountKey holds the pixel value of one count, for calibrated files. Empty
	// means that pixels are counts, as they are in a file that lacks the card.
	CountKey string `yaml:"count_key" json:"count_key,omitempty"`
	// DetectorKey holds the detector's number, from 1, which picks from a band's
	// Gain and Saturation.
	DetectorKey string `yaml:"detector_key" json:"detector_key,omitempty"`
}

// Mask lists the flags of a mask plane that matter. A flag is a bit number,
// from 0, or the NAME of a header card MP_NAME that holds one.
type Mask struct {
	// Bad flags mark a pixel with no usable value. Empty means every value
	// other than zero that is not Saturated.
	Bad       []string `yaml:"bad" json:"bad,omitempty"`
	Saturated []string `yaml:"saturated" json:"saturated,omitempty"`
	// Codes is true where a pixel holds one flag's number, not a set of bits.
	Codes bool `yaml:"codes" json:"codes,omitempty"`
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
