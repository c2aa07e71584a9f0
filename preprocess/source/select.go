package source

import (
	"encoding/binary"
	"fmt"
	"math"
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
	NoRedshift
	BadRedshift
	Duplicate
	reasons
)

func (r Reason) String() string {
	return [...]string{
		"kept", "stars", "quasars", "sky positions or artifacts", "parents of blends", "second copies of bright objects",
		"without a redshift", "with an unreliable redshift", "duplicates",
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
	ids := seen{}
	return c.filter(func(i int) Reason {
		if ids.before(c.Sources[i].ID) {
			return Duplicate
		}
		return Kept
	})
}

// Labelled returns the rows fit to train or test on, and counts the rest. They
// are galaxies with a reliable redshift. Of rows that share an id, or lie within
// an arcsecond, or have neither and the same photometry, it keeps the first.
func (c *Catalog) Labelled() (rows []int, counts Counts) {
	const arcsecond = 1.0 / 3600
	ids, photometry, positions := seen{}, seen{}, sky.NewIndex(arcsecond)
	return c.filter(func(i int) Reason {
		s := &c.Sources[i]
		_, _, isNear := positions.Nearest(s.RA, s.Dec)
		switch {
		case math.IsNaN(c.Redshift[i]):
			return NoRedshift
		case c.doubtful[i]:
			return BadRedshift
		case ids.before(s.ID) || isNear || photometry.before(photometryKey(s)):
			return Duplicate
		}
		positions.Add(s.RA, s.Dec)
		return Kept
	})
}

func (c *Catalog) filter(judge func(row int) Reason) (rows []int, counts Counts) {
	for i, reason := range c.Reasons {
		if reason == Kept {
			reason = judge(i)
		}
		if counts[reason]++; reason == Kept {
			rows = append(rows, i)
		}
	}
	return rows, counts
}

type seen map[string]struct{}

// before records a key and reports whether it was known. An empty key never is.
func (s seen) before(key string) bool {
	_, known := s[key]
	s[key] = struct{}{}
	return known && key != ""
}

// photometryKey is equal for sources with the same magnitudes and errors. It is
// empty where a position can tell better, or a band is missing.
func photometryKey(s *Source) string {
	if s.Flags&(MissingBand|NoDust) != 0 || !math.IsNaN(s.RA) || s.ID != "" {
		return ""
	}
	k := make([]byte, 0, 128)
	for b := range s.Mag {
		k = binary.LittleEndian.AppendUint64(k, math.Float64bits(s.Mag[b]))
		k = binary.LittleEndian.AppendUint64(k, math.Float64bits(s.MagErr[b]))
	}
	return string(k)
}
