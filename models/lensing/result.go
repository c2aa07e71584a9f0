// Package lensing estimates Ωm and σ8 from weak-lensing convergence maps, by a
// network and by the power spectrum, and trains the bundles that do it.
package lensing

import "nightshift/baseline/posterior"

// Method is a way to estimate cosmology. It indexes a Result's estimates.
type Method int

// The methods.
const (
	Network Method = iota
	Spectrum
)

// Methods lists every Method.
var Methods = [...]Method{Network, Spectrum}

// String returns the method's name in the catalog.
func (m Method) String() string { return [...]string{"cnn", "power_spectrum"}[m] }

// Caveat says what the errors leave out. It belongs beside every estimate.
const Caveat = "The errors hold h, n_s, the source redshifts and the stated noise level fixed, and omit intrinsic alignments, baryons and shear bias. " +
	"They include a term for theory and interpolation that does not shrink with area. " +
	"Where the network was trained on lognormal maps, quote the power spectrum."

// Result is what a model makes of a map.
type Result struct {
	// Model is the bundle's name.
	Model     string
	Estimates [len(Methods)]Estimate
	Patches   []PatchResult
}

// Estimate is one method's result for a whole map. Where the method refuses
// the map, Flags says why, the Summary is NaN and Posterior is nil.
type Estimate struct {
	Method Method
	posterior.Summary
	// AreaDeg2 is the unmasked area within the patches used, counted once where they overlap.
	AreaDeg2  float64
	Flags     Flags
	Posterior *posterior.Grid
}

// Good reports whether the estimate can be trusted.
func (e *Estimate) Good() bool { return e.Flags.Good() }

// PatchResult is what one patch gives alone. Patches overlap, so their
// estimates must not be combined as if independent.
type PatchResult struct {
	// Index is the patch's RING pixel at nside 8, or its number in a flat map, row by row.
	Index int
	// RA and Dec are its centre in degrees, ICRS; NaN for a flat map with no WCS.
	RA, Dec float64
	// AreaDeg2 is its unmasked area.
	AreaDeg2 float64
	// Estimates is NaN for a method that refuses the map.
	Estimates [len(Methods)]posterior.Summary
}
