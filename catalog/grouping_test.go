package catalog

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"nightshift/preprocess/sky"
)

// visited returns objects scattered over a square, each seen by every tile. Lengths are in arcseconds.
func visited(rng *rand.Rand, objects, tiles int, side, jitter, odd float64) (all []sighting) {
	for range objects {
		x, y := side*rng.Float64(), side*rng.Float64()
		for tile := range tiles {
			s := sighting{
				Tile: int64(tile), RA: 10 + (x+jitter*rng.NormFloat64())*sky.Arcsecond, Dec: (y + jitter*rng.NormFloat64()) * sky.Arcsecond,
				Edge: rng.Float64() < odd, Radius: 6 * rng.Float32(), Retracted: rng.Float64() < odd,
			}
			binary.BigEndian.PutUint64(s.ID[:], rng.Uint64())
			all = append(all, s)
		}
	}
	return all
}

func TestShortCutsGiveTheGroupsOfAllLinks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		p := newPatch(visited(rng, 12, 1+rng.IntN(6), 10+50*rng.Float64(), rng.Float64(), 0.3*rng.Float64()), 1)
		everything := make([]int, len(p.all))
		for i := range everything {
			everything[i] = i
		}
		whole := p.group(everything, p.links(everything))
		groups, err := p.groups(0, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, g := range slices.Concat(whole, groups) {
			slices.Sort(g)
		}
		has := func(list [][]int, g []int) bool {
			return slices.ContainsFunc(list, func(other []int) bool { return slices.Equal(g, other) })
		}
		for _, g := range groups {
			if !has(whole, g) {
				t.Fatalf("%v is not among %v", g, whole)
			}
		}
		for _, g := range whole {
			if slices.ContainsFunc(g, func(i int) bool { return p.all[i].Tile == 0 }) && !has(groups, g) {
				t.Fatalf("%v is missing from %v", g, groups)
			}
		}
	})
}

func BenchmarkGroups(b *testing.B) {
	for _, visits := range []int{1, 10, 100} {
		all := visited(rand.New(rand.NewPCG(1, 1)), 400, visits, 700, 0.15, 0)
		b.Run(fmt.Sprint(visits, "-visits"), func(b *testing.B) {
			for b.Loop() {
				if _, err := newPatch(all, 1).groups(0, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
