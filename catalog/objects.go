package catalog

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"nightshift/preprocess/sky"
)

// Two observations from different tiles can be one object if they lie within
// the reach of either. The centre of a galaxy that a tile's edge cuts through
// is displaced, so its reach grows with its size.
const (
	usualReach   = 1 * sky.Arcsecond
	longestReach = 5 * sky.Arcsecond
	// searchRadius also shows what an observation's neighbours can reach.
	searchRadius float64 = 2 * longestReach
)

// observationID is a uuid.
type observationID = [16]byte

// sighting is what grouping needs to know of an observation.
type sighting struct {
	ID        observationID
	Zone      int16
	Tile      int64
	Object    int64 // 0 if it has none yet
	RA, Dec   float64
	SourceID  int64 // 0 if it has none
	Edge      bool
	Radius    float32 // Petrosian, arcseconds; 0 if unknown
	Penalty   float32
	Retracted bool
	Best      bool
}

func (s *sighting) reach() float64 {
	if !s.Edge {
		return usualReach
	}
	return min(max(float64(s.Radius)*sky.Arcsecond, 2*usualReach), longestReach)
}

func byID(a, b *sighting) int { return bytes.Compare(a.ID[:], b.ID[:]) }

// errMargin says that a change reaches further than the sky that was read.
var errMargin = errors.New("a chain of close sources leaves the tile's margin")

// patch is the observations of one survey within a margin of a tile's.
type patch struct {
	all    []sighting
	index  *sky.Index
	margin float64
}

func newPatch(all []sighting, margin float64) *patch {
	p := &patch{all: all, index: sky.NewIndex(searchRadius), margin: margin}
	for _, s := range all {
		p.index.Add(s.RA, s.Dec)
	}
	return p
}

// near yields the observations that s could be one object with, and their separations.
func (p *patch) near(s *sighting) func(func(int, float64) bool) {
	return func(yield func(int, float64) bool) {
		for i, separation := range p.index.Within(s.RA, s.Dec) {
			if separation <= max(s.reach(), p.all[i].reach()) && !yield(i, separation) {
				return
			}
		}
	}
}

// regroup sets Object and Best after a change to one tile, whose earlier
// observations were former. Objects out of that tile's reach are left alone.
// newIDs is asked once for unused object ids. The result maps each id that was
// retired to its heir.
//
// The groups and their best members depend only on the set of observations,
// never on the order in which they came. Only the ids depend on history.
func (p *patch) regroup(tile int64, former []sighting, newIDs func(n int) ([]int64, error)) (map[int64]int64, error) {
	heirs := p.inherit(tile, former)
	groups, err := p.groups(tile, former)
	if err != nil {
		return nil, err
	}

	// The oldest id has first choice, and each group takes one. Where an object
	// splits, its id stays with the observation that galaxies showed.
	type holder struct{ group, member int }
	precedence := func(a, b holder) int {
		x, y := &p.all[a.member], &p.all[b.member]
		return cmp.Or(cmp.Compare(x.Object, y.Object), falseFirst(!x.Best, !y.Best), byID(x, y))
	}
	var holders []holder
	for g, members := range groups {
		for _, i := range members {
			h, last := holder{g, i}, len(holders)-1
			switch {
			case p.all[i].Object == 0:
			case last < 0 || holders[last].group != g || p.all[holders[last].member].Object != p.all[i].Object:
				holders = append(holders, h)
			case precedence(h, holders[last]) < 0:
				holders[last] = h
			}
		}
	}
	slices.SortFunc(holders, precedence)
	ids, alive := make([]int64, len(groups)), map[int64]bool{}
	for _, h := range holders {
		id := p.all[h.member].Object
		if ids[h.group] == 0 && !alive[id] {
			ids[h.group], alive[id] = id, true
		}
		heirs[id] = h.member
	}
	unused, err := newIDs(len(groups) - len(alive))
	if err != nil {
		return nil, err
	}
	for g, members := range groups {
		if ids[g] == 0 {
			ids[g], unused = unused[0], unused[1:]
		}
		best := slices.MinFunc(members, p.better)
		for _, i := range members {
			p.all[i].Object, p.all[i].Best = ids[g], i == best && !p.all[i].Retracted
		}
	}
	merged := map[int64]int64{}
	for id, member := range heirs {
		if !alive[id] {
			merged[id] = p.all[member].Object
		}
	}
	return merged, nil
}

func (p *patch) better(i, j int) int {
	a, b := &p.all[i], &p.all[j]
	return cmp.Or(falseFirst(a.Retracted, b.Retracted), cmp.Compare(a.Penalty, b.Penalty), byID(a, b))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// inherit passes the object id of each of a tile's former observations to its
// successor: the same source, or else the nearest. It returns, for each such
// id, the observation that lies where it was.
func (p *patch) inherit(tile int64, former []sighting) map[int64]int {
	heirs := map[int64]int{}
	for _, sameSource := range []bool{true, false} {
		for f := range former {
			old, heir, nearest := &former[f], -1, 0.0
			if _, done := heirs[old.Object]; done {
				continue
			}
			candidates := p.near(old)
			if sameSource { // however a new astrometric solution has moved it
				candidates = p.index.Within(old.RA, old.Dec)
			}
			for i, separation := range candidates {
				if p.all[i].Tile == tile && (p.all[i].ID == old.ID) == sameSource && (heir < 0 || separation < nearest) {
					heir, nearest = i, separation
				}
			}
			if heir >= 0 {
				heirs[old.Object] = heir
				if s := &p.all[heir]; s.Object == 0 {
					s.Object, s.Best = old.Object, old.Best
				}
			}
		}
	}
	return heirs
}
