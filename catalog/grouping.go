package catalog

import (
	"cmp"
	"slices"
)

// groups returns the objects among the observations that a chain of links joins
// to the tile's, present or former. It fails if a chain may go on beyond the margin.
func (p *patch) groups(tile int64, former []sighting) (groups [][]int, err error) {
	w := &walk{patch: p, tile: tile, seen: make([]bool, len(p.all)), distance: make([]float64, len(p.all))}
	var starts []neighbour
	for i := range p.all {
		if p.all[i].Tile == tile {
			starts = append(starts, neighbour{i, 0})
		}
	}
	for f := range former {
		for i, separation := range p.near(&former[f]) {
			starts = append(starts, neighbour{i, separation})
		}
	}
	for _, start := range starts {
		if w.seen[start.i] {
			continue
		}
		chain := w.chain(start)
		if slices.ContainsFunc(chain, func(i int) bool { return w.distance[i]+longestReach >= p.margin }) {
			return nil, errMargin
		}
		if p.plain(chain) {
			groups = append(groups, chain)
		} else {
			groups = append(groups, p.group(chain, p.links(chain))...)
		}
	}
	return groups, nil
}

type neighbour struct {
	i          int
	separation float64
}

// walk follows links outward from a tile's observations.
type walk struct {
	*patch
	tile int64
	seen []bool
	// distance is, for those seen, the length of a path from the tile's.
	distance []float64
}

func (w *walk) visit(i int, along float64) {
	if w.seen[i] = true; w.all[i].Tile != w.tile {
		w.distance[i] = along
	}
}

// chain returns all that links join to start. It searches around a member only
// if that could reach one not yet seen, so that an object with hundreds of
// visits takes one search.
func (w *walk) chain(start neighbour) []int {
	w.visit(start.i, start.separation)
	members, pending := []int{start.i}, []int{start.i}
	var joined []neighbour
	for ; len(pending) > 0; pending = pending[1:] {
		s := &w.all[pending[0]]
		// The separation of the nearest that stays unseen, and of the nearest end of such a one's reach.
		nearest, gap := searchRadius, searchRadius-longestReach
		joined = joined[:0]
		for i, separation := range w.index.Within(s.RA, s.Dec) {
			switch other := &w.all[i]; {
			case w.seen[i]:
			case other.Tile != s.Tile && separation <= max(s.reach(), other.reach()):
				w.visit(i, w.distance[pending[0]]+separation)
				joined = append(joined, neighbour{i, separation})
			default:
				nearest, gap = min(nearest, separation), min(gap, separation-other.reach())
			}
		}
		for _, n := range joined {
			const rounding = 1e-10
			if members = append(members, n.i); n.separation+rounding >= min(gap, nearest-w.all[n.i].reach()) {
				pending = append(pending, n.i)
			}
		}
	}
	return members
}

// plain reports whether a chain is one object in whatever order its links are taken.
func (p *patch) plain(chain []int) bool {
	tiles := make([]int64, len(chain))
	for k, i := range chain {
		tiles[k] = p.all[i].Tile
	}
	if slices.Sort(tiles); len(slices.Compact(tiles)) < len(chain) {
		return false
	}
	// A retracted observation is no bridge, so those that stand must hold together without it.
	standing := slices.DeleteFunc(slices.Clone(chain), func(i int) bool { return p.all[i].Retracted })
	if len(standing) == len(chain) || len(standing) < 2 {
		return true
	}
	linked := 0
	for i := range p.near(&p.all[standing[0]]) {
		if !p.all[i].Retracted && (i == standing[0] || p.all[i].Tile != p.all[standing[0]].Tile) {
			linked++
		}
	}
	return linked == len(standing)
}

// link is a pair of observations that could be one object.
type link struct {
	a, b       int // a has the lower ID
	separation float64
}

func (p *patch) links(chain []int) (links []link) {
	for _, from := range chain {
		s := &p.all[from]
		for i, separation := range p.near(s) {
			if p.all[i].Tile != s.Tile && byID(s, &p.all[i]) < 0 {
				links = append(links, link{from, i, separation})
			}
		}
	}
	return links
}

// group joins observations along links, the surest first, but never two from
// one tile: what a tile saw as a close pair stays a pair. Retracted observations
// come last and join no two others, so those group as if they had never come.
func (p *patch) group(members []int, links []link) [][]int {
	strangers := func(l link) bool { return p.all[l.a].SourceID == 0 || p.all[l.a].SourceID != p.all[l.b].SourceID }
	retracted := func(l link) bool { return p.all[l.a].Retracted || p.all[l.b].Retracted }
	standing := func(i int) bool { return !p.all[i].Retracted }
	slices.SortFunc(links, func(x, y link) int {
		return cmp.Or(falseFirst(retracted(x), retracted(y)), falseFirst(strangers(x), strangers(y)),
			cmp.Compare(x.separation, y.separation), byID(&p.all[x.a], &p.all[y.a]), byID(&p.all[x.b], &p.all[y.b]))
	})
	groups, groupOf := make([][]int, len(members)), make(map[int]int, len(members))
	for g, i := range members {
		groups[g], groupOf[i] = members[g:g+1:g+1], g
	}
	for _, l := range links {
		keep, drop := groupOf[l.a], groupOf[l.b]
		if keep == drop || p.shareTile(groups[keep], groups[drop]) ||
			retracted(l) && slices.ContainsFunc(groups[keep], standing) && slices.ContainsFunc(groups[drop], standing) {
			continue
		}
		for _, i := range groups[drop] {
			groupOf[i] = keep
		}
		groups[keep], groups[drop] = append(groups[keep], groups[drop]...), nil
	}
	return slices.DeleteFunc(groups, func(g []int) bool { return g == nil })
}

func (p *patch) shareTile(a, b []int) bool {
	return slices.ContainsFunc(a, func(i int) bool {
		return slices.ContainsFunc(b, func(j int) bool { return p.all[i].Tile == p.all[j].Tile })
	})
}
