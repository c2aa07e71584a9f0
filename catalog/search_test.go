package catalog_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nightshift/catalog"
	"nightshift/preprocess/healpix"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/testenv"
)

type position struct{ ra, dec float64 }

// awkward holds the poles, RA 0, the edges of zones and of partitions, and a plain place.
var awkward = []position{{0, 90}, {0, -90}, {0, 0}, {359.9999, 30}, {180, 89.97}, {0.01, -89.9}, {0.1, 87.99}, {0, 14.45}, {150, 2.025}}

// offset returns the position at a distance from p, in degrees, and a bearing, in radians.
func (p position) offset(distance, bearing float64) position {
	sin, cos := math.Sincos(bearing)
	centre, north, east := sky.Unit(p.ra, p.dec), sky.Unit(p.ra, p.dec+90), sky.Unit(p.ra+90, 0)
	along, across := math.Cos(distance*sky.Degree), math.Sin(distance*sky.Degree)
	var v sky.Vector
	for axis := range v {
		v[axis] = along*centre[axis] + across*(cos*north[axis]+sin*east[axis])
	}
	p.ra, p.dec = v.LonLat()
	return p
}

func (p position) distance(q position) float64 { return sky.Separation(p.ra, p.dec, q.ra, q.dec) }

// scatteredSky holds galaxies at all scales around each awkward place. A
// galaxy's source_id is its index. No two are merged, since all are on one tile.
func scatteredSky(t *testing.T) (*testSky, []position) {
	s, random := newSky(t), rand.New(rand.NewPCG(1, 2))
	var all []position
	var observations []catalog.Observation
	for _, place := range awkward {
		for i := range 300 {
			p := place
			if i > 0 {
				p = place.offset(math.Pow(10, -4+6*random.Float64()), 2*math.Pi*random.Float64())
			}
			all, observations = append(all, p), append(observations, galaxy(strconv.Itoa(len(all)), p.ra, p.dec))
		}
	}
	s.write("everywhere", observations...)
	return s, all
}

// scale draws an angle between two powers of ten, in degrees.
func scale(t *rapid.T, name string, low, high float64) float64 {
	return math.Pow(10, low+(high-low)*float64(rapid.IntRange(0, 999).Draw(t, name)*617%1000)/999)
}

func drawPosition(t *rapid.T) position {
	p := rapid.SampledFrom(awkward).Draw(t, "place")
	if rapid.IntRange(0, 4).Draw(t, "moved") > 0 {
		p = p.offset(scale(t, "distance", -4, 2), rapid.Float64Range(0, 7).Draw(t, "bearing"))
	}
	return p
}

// agree compares a search with brute force. depth is how far inside the region
// a position lies; within rounding of the border, either answer is right.
func agree(t *rapid.T, found []int, all []position, depth func(position) float64) {
	times := make([]int, len(all))
	for _, i := range found {
		times[i]++
	}
	for i, p := range all {
		if d := depth(p); times[i] > 1 || d > 1e-9 && times[i] == 0 || d < -1e-9 && times[i] == 1 {
			t.Fatalf("%v lies %g inside, and is found %d times", p, d, times[i])
		}
	}
}

func TestSearchesEqualBruteForce(t *testing.T) {
	s, all := scatteredSky(t)
	_, err := s.CreateRelease(t.Context(), "dr1")
	testenv.Must(t, err)
	// check runs a property six times in each of rapid's cases, live or on the release.
	check := func(name string, property func(t *rapid.T, search func(call string, args ...any) []int) int) {
		t.Run(name, func(t *testing.T) {
			found := 0
			rapid.Check(t, func(t *rapid.T) {
				schema := rapid.SampledFrom([]string{"public", "release_dr1"}).Draw(t, "schema")
				for range 6 {
					found += property(t, func(call string, args ...any) []int {
						return s.column[int](`SELECT source_id FROM `+schema+`.`+call, args...)
					})
				}
			})
			if found < 50 {
				t.Errorf("the searches found only %d galaxies", found)
			}
		})
	}
	byDistance := func(p position) []float64 {
		distances := make([]float64, len(all))
		for i, q := range all {
			distances[i] = p.distance(q)
		}
		slices.Sort(distances)
		return distances
	}

	check("cone", func(t *rapid.T, search func(string, ...any) []int) int {
		p, radius := drawPosition(t), min(scale(t, "radius", -4, 2.3), 180)
		if rapid.Bool().Draw(t, "grazing") { // a galaxy is just inside, or just outside
			radius = p.distance(all[rapid.IntRange(0, len(all)-1).Draw(t, "galaxy")]) + rapid.SampledFrom([]float64{-1e-8, 1e-8}).Draw(t, "gap")
			radius = min(max(radius, 0), 170)
		}
		found := search(`cone($1, $2, $3)`, p.ra-360*float64(rapid.IntRange(0, 1).Draw(t, "turns")), p.dec, radius)
		agree(t, found, all, func(q position) float64 { return radius - p.distance(q) })
		return len(found)
	})
	check("lateral cone", func(t *rapid.T, _ func(string, ...any) []int) int {
		radius := scale(t, "radius", -4.5, -2)
		p := all[rapid.IntRange(0, len(all)-1).Draw(t, "galaxy")].offset(radius-1e-8, math.Pi/4*float64(rapid.IntRange(0, 7).Draw(t, "bearing")))
		// As a column, the position is not known when the search is planned.
		found := s.column[int](`SELECT source_id FROM unnest($1::float8[], $2::float8[]) m (ra, dec), cone(m.ra, m.dec, $3)`,
			[]float64{p.ra}, []float64{p.dec}, radius)
		agree(t, found, all, func(q position) float64 { return radius - p.distance(q) })
		return len(found)
	})
	check("crossmatch", func(t *rapid.T, search func(string, ...any) []int) int {
		p, arcsec := drawPosition(t), scale(t, "radius", -1, 3)
		found, nearest := search(`crossmatch($1, $2, $3)`, p.ra, p.dec, arcsec), byDistance(p)[0]
		if len(found) > 1 || (len(found) == 1) != (nearest <= arcsec/3600) || len(found) == 1 && p.distance(all[found[0]]) > nearest+1e-9 {
			t.Fatalf("found %v, and the nearest is %g arcsec away", found, nearest*3600)
		}
		return len(found)
	})
	check("nearest", func(t *rapid.T, search func(string, ...any) []int) int {
		p, n := drawPosition(t), rapid.IntRange(1, 30).Draw(t, "n")
		found, distances := search(`nearest($1, $2, $3)`, p.ra, p.dec, n), byDistance(p)
		if !slices.EqualFunc(found, distances[:n], func(i int, d float64) bool { return math.Abs(p.distance(all[i])-d) < 1e-9 }) {
			t.Fatalf("found %v, which are not at %v", found, distances[:n])
		}
		return n
	})
	check("box", func(t *rapid.T, search func(string, ...any) []int) int {
		p, width, height := drawPosition(t), scale(t, "width", -3, 2.25), scale(t, "height", -3, 1)
		south, north := max(p.dec-height, -90), min(p.dec+height, 90)
		found := search(`sky_box($1, $2, $3, $4)`, math.Mod(p.ra-width, 360), math.Mod(p.ra+width, 360), south, north)
		agree(t, found, all, func(q position) float64 {
			return min(width-math.Abs(math.Remainder(q.ra-p.ra, 360)), q.dec-south, north-q.dec)
		})
		return len(found)
	})
	check("polygon", func(t *rapid.T, search func(string, ...any) []int) int {
		// A star, often concave: the union of the triangles that its sides make with p.
		p, size, sides := drawPosition(t), scale(t, "size", -3, 1.3), rapid.IntRange(3, 7).Draw(t, "sides")
		var ras, decs []float64
		var corners []sky.Vector
		for i := range sides {
			v := p.offset(size*rapid.Float64Range(0.3, 1).Draw(t, "spoke"), 0.3+2*math.Pi*float64(i)/float64(sides))
			ras, decs, corners = append(ras, v.ra), append(decs, v.dec), append(corners, sky.Unit(v.ra, v.dec))
		}
		found, centre := search(`sky_polygon($1, $2)`, ras, decs), sky.Unit(p.ra, p.dec)
		agree(t, found, all, func(q position) float64 {
			depth, v := math.Inf(-1), sky.Unit(q.ra, q.dec)
			for i, a := range corners {
				b := corners[(i+1)%sides]
				depth = max(depth, min(rightOf(centre, a, v), rightOf(a, b, v), rightOf(b, centre, v)))
			}
			return depth
		})
		return len(found)
	})

	grid, err := healpix.NewGrid(64)
	testenv.Must(t, err)
	for i, pixel := range s.column[int](`SELECT healpix_at(healpix, 64) FROM galaxies ORDER BY source_id`) {
		if want := grid.NestedPixel(all[i].ra, all[i].dec); pixel != want {
			t.Fatalf("%v is in pixel %d, not %d", all[i], want, pixel)
		}
	}
}

// rightOf returns about how many degrees v lies to one side of the great circle from a to b.
func rightOf(a, b, v sky.Vector) float64 {
	for axis := range b {
		b[axis] -= a[axis]
	}
	pole := sky.Vector{a[2]*b[1] - a[1]*b[2], a[0]*b[2] - a[2]*b[0], a[1]*b[0] - a[0]*b[1]}
	return pole.Dot(v) / math.Sqrt(pole.Dot(pole)) / sky.Degree
}

func TestConeAtThePoleAndAcrossZero(t *testing.T) {
	s := newSky(t)
	s.write("pole", galaxy("1", 0, 89.99), galaxy("2", 180, 89.99), galaxy("3", 180, 89.97))
	s.write("seam", galaxy("4", 359.99, 0), galaxy("5", 0.01, 0), galaxy("6", 0.03, 0), galaxy("7", -0.5, 0), galaxy("8", 360, 1))
	s.want(`SELECT source_id FROM cone(0, 89.99, 0.03) ORDER BY 1`, "(1)", "(2)")
	s.want(`SELECT source_id FROM cone(359.99, 0, 0.03) ORDER BY 1`, "(4)", "(5)")
	s.want(`SELECT source_id, ra FROM sky_box(359, 0, -1, 1) ORDER BY 1`, "(4,359.99)", "(7,359.5)", "(8,0)")
	s.want(`SELECT source_id FROM cone(0.01, 0, 0)`, "(5)")
	s.want(`SELECT count(*) FROM cone(10, 10, 180)`, "(8)")
	s.want(`SELECT count(*) FROM sky_box(0, 360, -90, 90)`, "(8)")
	s.want(`SELECT count(*) FROM nearest(180, -60, 100)`, "(8)")
	s.want(`SELECT g.source_id FROM (VALUES (0.01, 0), (NULL, NULL), (20, 20)) m (ra, dec) LEFT JOIN crossmatch(m.ra, m.dec) g ON true`, "(5)", "()", "()")

	for call, text := range map[string]string{
		`cone(0, 91, 1)`: "no cone", `cone(0, 0, -1)`: "no cone", `cone('NaN', 0, 1)`: "no cone", `cone(0, 0, 3600)`: "no cone",
		`cone(10, 'NaN', 0.001)`: "no cone", `cone(10, 10, 'NaN')`: "no cone", `cone(10, 1e9, 0.001)`: "no cone", `crossmatch(10, 10, -1)`: "no cone",
		`sky_box(0, 1, 5, 4)`: "no box", `sky_polygon('{0,1}', '{0,1}')`: "three or more", `sky_polygon('{0,120,240}', '{0,0,0}')`: "within 89",
		`healpix_at(1, 100)`: "power of two",
	} {
		s.refuses(`SELECT * FROM `+call, text)
	}
}

// Whatever is joined or filtered, a search reads about as many rows as it finds.
func TestSearchesUseTheIndex(t *testing.T) {
	s, random := newSky(t), rand.New(rand.NewPCG(3, 4))
	observations := make([]catalog.Observation, 20000)
	for i := range observations {
		observations[i] = galaxy(strconv.Itoa(i), 149+2*random.Float64(), 1+2*random.Float64())
	}
	s.write("wide", observations...)
	s.exec(`CREATE TABLE mine AS SELECT ra, dec FROM galaxies WHERE source_id < 50; ANALYZE`)
	for _, query := range []string{
		`SELECT * FROM cone(150, 2, 0.05)`,
		`SELECT * FROM cone(150, 2, 0.05) WHERE good AND mag_r < 20 AND tile = 'wide' ORDER BY object_id LIMIT 5`,
		`SELECT count(*) FROM mine m, LATERAL cone(m.ra, m.dec, 0.001) g WHERE g.z_phot > 0.1`,
		`SELECT * FROM mine m, cone(m.ra, m.dec, m.dec / 3600) g`,
		`SELECT * FROM mine m LEFT JOIN crossmatch(m.ra, m.dec) g ON true`,
		`SELECT * FROM sky_box(150, 150.1, 2, 2.1) JOIN tiles USING (tile)`,
		`SELECT * FROM sky_polygon('{150,150.1,150}', '{2,2,2.1}') WHERE good`,
		catalog.Selection{Survey: "sdss", Cone: &catalog.Cone{RA: 150, Dec: 2, Radius: 0.05}}.SQL(),
		`SELECT * FROM galaxies WHERE source_id = 7`,
	} {
		plan := s.column[[]struct{ Plan planNode }](`EXPLAIN (ANALYZE, FORMAT JSON) ` + query)[0][0].Plan
		if read := plan.observationsRead(); read == 0 || read > 200 {
			t.Errorf("%s reads %g observations", query, read)
		}
	}

	// From afar, the nearest are at the edge of a crowd.
	for _, from := range []string{"140, 2", "330, -2", "0, 90"} {
		s.want(`SELECT source_id FROM nearest(`+from+`, 3)`,
			s.rows(`SELECT source_id FROM galaxies ORDER BY separation(`+from+`, ra, dec) LIMIT 3`)...)
	}
}

type planNode struct {
	Relation string  `json:"Relation Name"`
	Rows     float64 `json:"Actual Rows"`
	Removed  float64 `json:"Rows Removed by Filter"`
	Loops    float64 `json:"Actual Loops"`
	Plans    []planNode
}

func (n planNode) observationsRead() (rows float64) {
	if strings.HasPrefix(n.Relation, "observations") {
		rows = (n.Rows + n.Removed) * n.Loops
	}
	for _, child := range n.Plans {
		rows += child.observationsRead()
	}
	return rows
}
