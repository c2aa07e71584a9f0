package survey

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Plane is what the values of an image mean.
type Plane string

// The kinds of plane. The empty Plane is one that nothing names.
const (
	Science  Plane = "image"
	Weight   Plane = "weight" // inverse variance
	Variance Plane = "variance"
	Sigma    Plane = "sigma"
	Flags    Plane = "mask"
	Ignored  Plane = "ignore"
)

// planes is in order of precedence: SCI_MASK is a mask.
var planes = []Plane{Ignored, Flags, Weight, Variance, Sigma, Science}

var planeNames = map[Plane][]string{
	Science:  {"sci", "image", "science"},
	Weight:   {"wgt", "wht", "weight", "weights", "wtmap", "invvar", "ivar"},
	Variance: {"var", "variance"},
	Sigma:    {"err", "error", "sigma", "rms", "uncert"},
	Flags:    {"mask", "msk", "dq", "dqmask", "flag", "flags", "bpm"},
	Ignored:  {"psf", "sky", "bkg", "background", "model", "expmap", "nexp", "ctx", "con"},
}

// Words splits a name, in lower case, at all but letters and digits.
func Words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// mentions reports whether text, or one of its words, is among the names.
func mentions(text string, names ...string) bool {
	words := Words(text)
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.EqualFold(text, name) || slices.Contains(words, strings.ToLower(name))
	})
}

// PlaneOf returns the kind of plane that a name such as WGT or CCD1_MASK
// stands for. The profile's own names come before the usual ones.
func (p *Profile) PlaneOf(name string) Plane {
	for _, names := range []map[Plane][]string{p.Planes, planeNames} {
		for _, plane := range planes {
			if mentions(name, names[plane]...) {
				return plane
			}
		}
	}
	return ""
}

// AcceptsUnit reports whether the fixed zero points hold for a file with this BUNIT.
func (p *Profile) AcceptsUnit(unit string) bool {
	unit, _, _ = strings.Cut(strings.ToLower(unit), "/pix")
	return len(p.Units) == 0 || slices.ContainsFunc(p.Units, func(u string) bool { return strings.EqualFold(u, unit) })
}

// BandOf returns the position of the one band that a filter's name mentions, as
// "r DECam SDSS c0002" and "HSC-R" mention r, or -1.
func (p *Profile) BandOf(filter string) int {
	if i := p.BandIndex(filter); i >= 0 {
		return i
	}
	found := -1
	for i, b := range p.Bands {
		if mentions(filter, b.Name) || mentions(filter, b.Aliases...) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

const (
	fitsSuffix     = `\.fits?(\.fz)?(\.gz|\.bz2)?$`
	defaultPattern = `^frame-(?P<band>[^-]+)-(?P<tile>.+?)` + fitsSuffix
)

// patterns caches compiled file patterns by their text.
var patterns sync.Map

func (p *Profile) pattern() (*regexp.Regexp, error) {
	text := cmp.Or(p.FilePattern, defaultPattern)
	if re, ok := patterns.Load(text); ok {
		return re.(*regexp.Regexp), nil
	}
	re, err := regexp.Compile(text)
	if err == nil {
		patterns.Store(text, re)
	}
	return re, err
}

// FileName is what a file's name says of it.
type FileName struct {
	Tile  string
	Band  string // as the profile spells it; empty if the pattern has no band
	Plane Plane
}

// Identify matches a file's base name against the profile's pattern. It fails
// for a band or plane that the profile does not know.
func (p *Profile) Identify(base string) (name FileName, ok bool) {
	re, err := p.pattern()
	if err != nil {
		return FileName{}, false
	}
	name.Plane = Science
	for i, text := range re.FindStringSubmatch(base) {
		switch group := re.SubexpNames()[i]; {
		case text == "":
		case group == "tile":
			name.Tile = text
		case group == "plane":
			name.Plane = p.PlaneOf(text)
		case group == "band":
			band := p.BandOf(text)
			if band < 0 {
				return FileName{}, false
			}
			name.Band = p.Bands[band].Name
		}
	}
	if name.Tile == "" || name.Plane == "" || name.Plane == Ignored {
		return FileName{}, false
	}
	return name, true
}

// ParseFileName is Identify for science images only: a sibling file of weights
// or flags is not a band of its tile.
func (p *Profile) ParseFileName(base string) (tile, band string, ok bool) {
	if name, ok := p.Identify(base); ok && name.Plane == Science {
		return name.Tile, name.Band, true
	}
	return "", "", false
}
