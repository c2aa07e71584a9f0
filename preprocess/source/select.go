package source

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"nightshift/preprocess/sky"
)

// Reason says why a row of a table is left out.
type Reason uint8

// The reasons. A table's own columns give those up to BrightCopy.
const (
	Kept Reason = iota
	Star
	Quasar
	// NotAnObject is a sky position, a cosmic ray or the like.
	NotAnObject
	// Parent is a blend whose parts have rows of their own.
	Parent
	// BrightCopy is SDSS's first, rough detection of a bright object.
	BrightCopy
	// Unlocated is a label with neither an id nor a position.
	Unlocated
	NoRedshift
	// WarnedRedshift is one that the table's warning or quality column rejects.
	WarnedRedshift
	// BadRedshift is not positive, or has a large or negative error.
	BadRedshift
	// NotPrimary is a spectrum that its survey has replaced by a better one.
	NotPrimary
	// Conflicting is one of a galaxy's spectra that disagree.
	Conflicting
	Duplicate
	reasons
)

func (r Reason) String() string {
	return [...]string{
		"kept", "stars", "quasars", "sky positions or artifacts", "parents of blends", "second copies of bright objects",
		"with no id or position", "without a redshift", "with a warning or a low grade", "with a redshift not above zero or a bad error",
		"repeat spectra", "whose spectra disagree", "duplicates",
	}[r]
}

// Counts holds the number of rows for each Reason.
type Counts [reasons]int

// String reads "4998 of 10000 rows kept; left out: 4152 stars, 850 quasars".
func (c Counts) String() string {
	total := c[Kept]
	var parts []string
	for reason := Kept + 1; reason < reasons; reason++ {
		if total += c[reason]; c[reason] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", c[reason], reason))
		}
	}
	text := fmt.Sprintf("%d of %d rows kept", c[Kept], total)
	if len(parts) > 0 {
		text += "; left out: " + strings.Join(parts, ", ")
	}
	return text
}

// Galaxies returns the rows that the table does not call something else, each
// id once, and counts the rest.
func (c *Catalog) Galaxies() (rows []int, counts Counts) {
	verdicts, ids := slices.Clone(c.Reasons), firstRows{}
	for i, reason := range verdicts {
		if reason == Kept && ids.of(c.Sources[i].ID, i) != i {
			verdicts[i] = Duplicate
		}
	}
	return tally(verdicts)
}

// Labelled returns the rows fit to train or test on, and counts the rest. They
// are galaxies with a reliable redshift. Rows that share an id, or lie within an
// arcsecond, or have neither and the same photometry, are one galaxy: the first
// is kept, or none if their redshifts disagree.
func (c *Catalog) Labelled() (rows []int, counts Counts) {
	const arcsecond = 1.0 / 3600
	verdicts := slices.Clone(c.Reasons)
	ids, photometry, positions := firstRows{}, firstRows{}, sky.NewIndex(arcsecond)
	var placed []int // the row of each position
	for i := range verdicts {
		switch {
		case verdicts[i] != Kept:
			continue
		case c.verdicts == nil:
			verdicts[i] = NoRedshift
			continue
		case c.verdicts[i] != Kept:
			verdicts[i] = c.verdicts[i]
			continue
		}
		s := &c.Sources[i]
		first := min(ids.of(s.ID, i), photometry.of(photometryKey(s), i))
		if near, _, ok := positions.Nearest(s.RA, s.Dec); ok {
			first = min(first, placed[near])
		}
		switch z := c.Redshift[first]; {
		case first == i:
			positions.Add(s.RA, s.Dec)
			placed = append(placed, i)
		case math.Abs(c.Redshift[i]-z) > largestError*(1+z):
			verdicts[first], verdicts[i] = Conflicting, Conflicting
		default:
			verdicts[i] = Duplicate
		}
	}
	return tally(verdicts)
}

func tally(verdicts []Reason) (rows []int, counts Counts) {
	for i, reason := range verdicts {
		if counts[reason]++; reason == Kept {
			rows = append(rows, i)
		}
	}
	return rows, counts
}

// firstRows holds the row in which each key was first seen.
type firstRows map[string]int

// of returns the first row with this row's key. An empty key matches no other.
func (f firstRows) of(key string, row int) int {
	if first, known := f[key]; known {
		return first
	}
	if key != "" {
		f[key] = row
	}
	return row
}

func (s *Source) isLocated() bool { return s.ID != "" || !math.IsNaN(s.RA) }

// photometryKey is equal for sources with the same magnitudes and errors. It is
// empty where an id or position can tell better, or a band is missing.
func photometryKey(s *Source) string {
	if s.Flags&(MissingBand|NoDust) != 0 || s.isLocated() {
		return ""
	}
	k := make([]byte, 0, 128)
	for b := range s.Mag {
		k = binary.LittleEndian.AppendUint64(k, math.Float64bits(s.Mag[b]))
		k = binary.LittleEndian.AppendUint64(k, math.Float64bits(s.MagErr[b]))
	}
	return string(k)
}
