package lensing

// Flags is a set of named warnings about one method's estimate. The bits are
// stored in the catalog, so a bit never changes its meaning.
type Flags uint32

// The flags. FlagTable gives the meaning of each.
const (
	SourcesUnstated Flags = 1 << iota
	NoiseUnstated
	OtherSources
	OtherNoise
	TooCoarse
	TooSmall
	NoFit
	AtEdge
	Disagrees
	FewerScales
	Lognormal
	OtherMask
	TooGaussian
)

// FlagInfo describes one flag.
type FlagInfo struct {
	Flag Flags
	Name string
	// Spoils says whether an estimate with this flag stops being good.
	Spoils  bool
	Meaning string
}

// FlagTable lists every flag, in bit order.
var FlagTable = []FlagInfo{
	{SourcesUnstated, "sources_unstated", true, "The map does not state its source redshifts, so the model's were assumed. Other sources look just like another S8."},
	{NoiseUnstated, "noise_unstated", true, "The map does not state its galaxy density and shape noise, so there is no estimate."},
	{OtherSources, "other_sources", true, "The map's source redshifts are not the model's, so there is no estimate. Train a model for them."},
	{OtherNoise, "other_noise", true, "The map's noise is outside the range that the network was trained on, so the network gives no estimate."},
	{TooCoarse, "too_coarse", true, "The map's pixels or smoothing remove scales that this method needs, so it gives no estimate."},
	{TooSmall, "too_small", true, "No 10 x 10 degree patch holds enough data, so there is no estimate."},
	{NoFit, "no_fit", true, "No simulated cosmology gives a map like this one. Check its units, noise and smoothing."},
	{AtEdge, "at_edge", true, "The posterior piles up at the edge of the training range, so the truth may lie beyond it."},
	{Disagrees, "disagrees", true, "The network was trained on lognormal maps and disagrees with the power spectrum. Quote the power spectrum."},
	{FewerScales, "fewer_scales", false, "The map's pixels or smoothing remove the smallest scales, so the spectrum was fitted without them."},
	{Lognormal, "lognormal", false, "The network was trained on lognormal maps, and real gravity is not lognormal. For a real sky, quote the power spectrum."},
	{OtherMask, "other_mask", true, "The mask has more holes than any that the model was trained with. Train a model with this mask."},
	{TooGaussian, "too_gaussian", true, "The network finds too little structure to tell the map from a Gaussian field, which it misreads. Quote the power spectrum."},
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

// Good reports whether no flag in the set spoils the estimate.
func (f Flags) Good() bool {
	for _, info := range FlagTable {
		if info.Spoils && f&info.Flag != 0 {
			return false
		}
	}
	return true
}
