package source

import "slices"

// Flags is a set of named warnings about one object. The catalog stores the
// names, so a name never changes its meaning.
type Flags uint32

// The flags. FlagTable gives the meaning of each.
const (
	Edge Flags = 1 << iota
	Saturated
	Blended
	NearBright
	Masked
	MissingBand
	Artifact
	BadFit
	StarLike
	NoDust
	NoModel
	OutsideColourCuts
	TooFaint
	TooBright
	UnlikeTraining
	ManyPeaked
	Uncertain
	BadTile
)

// FlagInfo describes one flag.
type FlagInfo struct {
	Flag Flags
	Name string
	// Spoils says whether an object with this flag stops being good.
	Spoils  bool
	Meaning string
}

// FlagTable lists every flag, in bit order.
var FlagTable = []FlagInfo{
	{Edge, "edge", true, "Part of the object's light falls off the tile in some band."},
	{Saturated, "saturated", true, "The object holds saturated pixels."},
	{Blended, "blended", false, "The object's light overlaps a neighbour's and was separated from it."},
	{NearBright, "near_bright", true, "The object lies in the glare or on the disc of a much brighter one."},
	{Masked, "masked", true, "Pixels that matter to the object are masked or hold no data."},
	{MissingBand, "missing_band", true, "At least one band has no magnitude."},
	{Artifact, "artifact", true, "The object looks like a spike, trail, cosmic ray or ghost."},
	{BadFit, "bad_fit", true, "No galaxy model fits the pixels, so the magnitudes are unreliable."},
	{StarLike, "star_like", true, "The object is unresolved, or its catalogue does not call it a galaxy."},
	{NoDust, "no_dust", true, "The dust map has no value here, so there are no dereddened magnitudes."},
	{NoModel, "no_model", true, "No model is trained for this survey, so there is no redshift."},
	{OutsideColourCuts, "outside_colour_cuts", true, "A colour lies outside the cuts that selected the training set."},
	{TooFaint, "too_faint", true, "The object is fainter than the training set."},
	{TooBright, "too_bright", true, "The object is brighter than the training set."},
	{UnlikeTraining, "unlike_training", true, "Few or no training galaxies have these magnitudes and colours."},
	{ManyPeaked, "many_peaked", true, "The redshift distribution has more than one strong peak."},
	{Uncertain, "uncertain", true, "The redshift distribution is too wide to be of use."},
	{BadTile, "bad_tile", true, "The tile is outside its survey's limits of seeing or depth."},
}

// Names returns the names of the flags that are set, in bit order.
func (f Flags) Names() []string {
	names := []string{}
	for _, info := range FlagTable {
		if f&info.Flag != 0 {
			names = append(names, info.Name)
		}
	}
	return names
}

// FlagsNamed is the inverse of Names.
func FlagsNamed(names []string) Flags {
	var f Flags
	for _, info := range FlagTable {
		if slices.Contains(names, info.Name) {
			f |= info.Flag
		}
	}
	return f
}

// Good reports whether no flag in the set spoils the object's redshift.
func (f Flags) Good() bool {
	for _, info := range FlagTable {
		if info.Spoils && f&info.Flag != 0 {
			return false
		}
	}
	return true
}
