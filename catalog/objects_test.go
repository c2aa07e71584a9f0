package catalog_test

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"nightshift/catalog"
	"nightshift/ops/testbed"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/source"
	"nightshift/preprocess/testenv"
	"nightshift/preprocess/tile"
)

// north returns a galaxy so many arcseconds north of one place.
func north(id string, arcsec float64, changes ...func(*catalog.Observation)) catalog.Observation {
	return galaxy(id, 150, 2+arcsec*sky.Arcsecond, changes...)
}

const shown = `SELECT object_id, source_id, tile FROM galaxies ORDER BY 1`

func TestAnObjectShowsItsBestObservation(t *testing.T) {
	s := newSky(t)
	s.write("a", north("1", 0))
	s.write("sharper", north("2", 0.3, magErr(0.05)))
	s.write("cut", north("3", -1.6, magErr(0.01), flagged(source.Edge))) // an edge displaces the centre
	s.want(shown, "(1,2,sharper)")
	s.want(`SELECT object_id, tile, best, good, flags FROM observations ORDER BY tile`, "(1,a,f,t,{})", "(1,cut,f,f,{edge})", "(1,sharper,t,t,{})")

	other := result(north("4", 0))
	other.Survey, other.Model = des, ""
	testenv.Must(t, s.store("a", other))
	s.want(`SELECT object_id, survey, mag_u, mag_g, mag_z FROM galaxies ORDER BY 1`, "(1,sdss,21,20,17)", "(2,des,,21,18)")
	s.want(`SELECT mag_g, mag_y, mag_err_y FROM galaxies_des`, "(21,17,0.1)")
}

func TestAClosePairStaysTwoObjects(t *testing.T) {
	s := newSky(t)
	s.write("a", north("1", 0), north("2", 0.8))
	s.write("b", north("3", 0.1), north("4", 0.7))
	s.write("c", north("5", 0.5), north("6", 2))
	s.want(`SELECT array_agg(source_id ORDER BY source_id) FROM observations GROUP BY object_id ORDER BY 1`, `("{1,3}")`, `("{2,4,5}")`, `({6})`)
}

func TestARetiredIDResolvesAndIsNeverReused(t *testing.T) {
	s := newSky(t)
	s.write("a", north("1", 0, magErr(0.01)))
	s.write("b", north("2", 1.5))
	s.write("c", north("3", 3))
	s.want(shown, "(1,1,a)", "(2,2,b)", "(3,3,c)")
	s.write("bc", north("4", 2.25))
	s.write("ab", north("5", 0.75))
	s.want(shown, "(1,1,a)")
	s.want(`SELECT current_object_id(1), current_object_id(2), current_object_id(3)`, "(1,1,1)")

	s.retract(true, "ab")
	s.want(`SELECT source_id, object_id FROM observations WHERE NOT retracted ORDER BY 1`, "(1,1)", "(2,4)", "(3,4)", "(4,4)")
}

func TestATileWrittenAgainKeepsItsIDs(t *testing.T) {
	s := newSky(t)
	s.write("a", north("1", 0), north("", 20), north("3", 40))
	s.write("b", north("4", 40, magErr(0.5)))
	const ids = `SELECT observation_id, object_id FROM galaxies ORDER BY dec`
	before := s.rows(ids)
	s.write("a", north("3", 40), north("", 20), north("1", 0))
	s.want(ids, before...)

	// A new astrometric solution, a new model, and one source fewer.
	again := result(north("1", 3, redshift(0.5)), north("", 20.2))
	again.Model = secondModel
	testenv.Must(t, s.store("a", again))
	s.want(shown, "(1,1,a)", "(2,,a)", "(3,4,b)")
	const estimates = `SELECT model, current, z_phot FROM photoz_estimates WHERE object_id = 1 ORDER BY 1`
	s.want(estimates, "(sdss-first,f,0.2)", "(sdss-second,t,0.5)")
	_, err := s.PruneEstimates(t.Context(), firstModel)
	testenv.Must(t, err)
	s.want(estimates, "(sdss-second,t,0.5)")
}

func TestRetractionFallsBackAndIsUndone(t *testing.T) {
	s := newSky(t)
	s.write("good", north("1", 0))
	cloudy := result(north("2", 0.2, magErr(0.01)), north("3", 30))
	cloudy.Night = new(time.Date(2027, 1, 6, 0, 0, 0, 0, time.UTC))
	testenv.Must(t, s.store("cloudy", cloudy))
	s.writeMap()

	for _, want := range []int{1, 0} {
		if n, err := s.Retract(t.Context(), catalog.TileFilter{Night: "2027-01-06"}, true); n != want || err != nil {
			t.Fatalf("retracted %d, want %d: %v", n, want, err)
		}
	}
	s.retract(true, "map")
	testenv.Must(t, s.store("cloudy", cloudy)) // rescoring does not bring it back
	s.want(shown, "(1,1,good)")
	s.want(`SELECT tile FROM footprint`, "(good)")
	s.want(`SELECT count(*) FROM observations WHERE retracted`, "(2)")
	s.want(`SELECT map FROM cosmology UNION SELECT map FROM cosmology_patches UNION SELECT map FROM cosmology_posterior`)

	s.retract(false, "cloudy", "map")
	s.want(shown, "(1,2,cloudy)", "(2,3,cloudy)")
	s.want(`SELECT map FROM cosmology`, "(map)")
}

func TestUnknownIsNullAndIDsAreExact(t *testing.T) {
	s := newSky(t)
	nan, inf := math.NaN(), math.Inf(1)
	s.write("a", north("1237649770260463687", 0), north("007", 10), north("18446744073709551615", 20), north("007", 30),
		north("", 40, func(o *catalog.Observation) {
			o.Mag[0], o.MagErr[2], o.PetroRadius, o.ZPhot, o.ZErr, o.Quantiles[3], o.InTraining = nan, inf, 1e300, nan, -inf, float32(nan), nil
		}))
	s.want(`SELECT source_id, source_name FROM galaxies ORDER BY dec`, "(1237649770260463687,)", "(,007)", "(,18446744073709551615)", "(,007)", "(,)")
	s.want(`SELECT mag_u, mag_g, mag_err_r, petro_radius, z_phot, z_err, z_quantiles, in_training FROM galaxies ORDER BY dec DESC LIMIT 1`, "(,20,,,,,,)")
	s.want(`SELECT seeing, night, dust, model, objects FROM tiles`, `("{1.5,1.4,1.3,1.2,NULL}",2027-01-05,SFD,sdss-first,5)`)

	testenv.WantError(t, s.store("a", result(galaxy("1", 10, 91))), "not on the sky")
	testenv.WantError(t, s.store("a", result(galaxy("1", nan, 0))), "not on the sky")
	s.want(`SELECT count(*) FROM galaxies`, "(5)")
	s.write("a")
	s.want(`SELECT state, objects, (SELECT count(*) FROM observations) FROM tiles`, "(done,0,0)")
}

func TestOnlyTheNewestClaimWrites(t *testing.T) {
	s := newSky(t)
	stale, err := s.claim(catalog.KindTile, sdss.Name, "a")
	testenv.Must(t, err)
	s.write("a", north("2", 0))
	if err := s.WriteTile(t.Context(), stale, result(north("1", 0))); !errors.Is(err, catalog.ErrSuperseded) {
		t.Errorf("a stale claim gave %v", err)
	}
	s.want(shown, "(1,2,a)")
}

// tileSet holds tiles by name.
type tileSet map[string][]catalog.Observation

// replace empties the catalog and writes tiles: those named in order, or else all at once.
func (s *testSky) replace(tiles tileSet, order ...string) {
	s.t.Helper()
	s.exec(`DELETE FROM internal.observations; DELETE FROM internal.merged_objects; DELETE FROM internal.tiles`)
	for _, name := range order {
		s.write(name, tiles[name]...)
	}
	if len(order) > 0 {
		return
	}
	claims := map[string]*catalog.Claim{}
	for name := range tiles {
		var err error
		claims[name], err = s.claim(catalog.KindTile, sdss.Name, name)
		testenv.Must(s.t, err)
	}
	var writers errgroup.Group
	for name, claim := range claims {
		writers.Go(func() error { return s.WriteTile(s.t.Context(), claim, result(tiles[name]...)) })
	}
	testenv.Must(s.t, writers.Wait())
}

// objects returns galaxies, and which standing observations share an object.
func (s *testSky) objects() []string {
	s.t.Helper()
	s.want(`SELECT object_id FROM observations GROUP BY 1
		HAVING count(*) FILTER (WHERE best) <> bool_or(NOT retracted)::int OR count(DISTINCT tile) < count(*)`)
	return append(s.contents("galaxies"),
		s.rows(`SELECT array_agg(observation_id ORDER BY observation_id) FROM observations WHERE NOT retracted GROUP BY object_id ORDER BY 1`)...)
}

// In a crowd, where each observation could belong to several objects, the
// catalog depends on what stands in it, and not on how it came to.
func TestHistoryDoesNotMatter(t *testing.T) {
	s := newSky(t)
	rapid.Check(t, func(t *rapid.T) {
		place := rapid.SampledFrom(awkward).Draw(t, "place")
		crowd := func() (observations []catalog.Observation) {
			for i := range rapid.IntRange(0, 6).Draw(t, "sources") {
				p := place.offset(float64(rapid.IntRange(0, 30).Draw(t, "distance"))/10*sky.Arcsecond, float64(rapid.IntRange(0, 6).Draw(t, "bearing")))
				observations = append(observations, galaxy(rapid.SampledFrom([]string{"", strconv.Itoa(i + 1)}).Draw(t, "id"), p.ra, p.dec,
					magErr(rapid.SampledFrom([]float64{0.1, 0.2}).Draw(t, "error")),
					flagged(rapid.SampledFrom([]source.Flags{0, 0, source.Edge}).Draw(t, "flags"))))
			}
			return observations
		}
		names := []string{"a", "b", "c", "d"}
		tiles := tileSet{"a": crowd(), "b": crowd(), "c": crowd(), "d": crowd()}
		s.replace(tiles, names...)
		want := s.objects()

		s.replace(tiles)
		if got := s.objects(); !slices.Equal(got, want) {
			t.Fatalf("in parallel:\n%q\nin turn:\n%q", got, want)
		}

		// Another order, with a first version of one tile and a tile that is withdrawn.
		s.replace(tileSet{"a": crowd(), "bad": crowd()}, "a", "bad")
		for _, name := range rapid.Permutation(append(names, "bad")).Draw(t, "order") {
			before := s.column[int64](`SELECT DISTINCT object_id FROM observations WHERE tile <> $1`, name)
			if name == "bad" {
				s.retract(true, name)
			} else {
				s.write(name, tiles[name]...)
			}
			if lost := s.column[int64](`SELECT id FROM unnest($1::bigint[]) id
				WHERE NOT EXISTS (SELECT FROM observations WHERE object_id = current_object_id(id))`, before); len(lost) > 0 {
				t.Fatalf("after %s, ids %v lead nowhere", name, lost)
			}
		}
		if got := s.objects(); !slices.Equal(got, want) {
			t.Fatalf("after a history:\n%q\nin turn:\n%q", got, want)
		}
	})
}

// A row of sources under an arcsecond apart ties a tile to others far beyond its margin.
func TestAChainBeyondTheMargin(t *testing.T) {
	s, tiles := newSky(t), tileSet{"end": {north("", 0)}}
	for i := range 120 {
		name := fmt.Sprint("row", i%2)
		tiles[name] = append(tiles[name], north("", 0.7*float64(i+1)+0.001*float64(i*i)/10))
	}
	s.replace(tiles, "end", "row0", "row1")
	want := s.objects()
	s.replace(tiles, "row1", "row0", "end")
	if got := s.objects(); !slices.Equal(got, want) {
		t.Errorf("the order matters:\n%q\n%q", got, want)
	}
}

// shifted is the projection of an image whose first rows were cut off.
type shifted struct {
	frame.Projection
	rows float64
}

func (s shifted) PixelToSky(x, y float64) (ra, dec float64) {
	return s.Projection.PixelToSky(x, y+s.rows)
}

func (s shifted) SkyToPixel(ra, dec float64) (x, y float64) {
	x, y = s.Projection.SkyToPixel(ra, dec)
	return x, y - s.rows
}

// measureRows detects and measures the galaxies in some rows of a field, as a tile of their own.
func measureRows(t *testing.T, field frame.Set, from, to int) (observations []catalog.Observation) {
	var cut frame.Set
	for _, whole := range field.Frames {
		part := *whole
		part.Height, part.WCS = to-from, shifted{whole.WCS, float64(from)}
		part.Pixels = slices.Clone(whole.Pixels[from*whole.Width : to*whole.Width])
		cut.Frames = append(cut.Frames, &part)
	}
	noDust, err := dust.Constant(0)
	testenv.Must(t, err)
	measured, err := tile.Measure(sdss, cut, tile.Options{Dust: noDust})
	testenv.Must(t, err)
	for _, s := range measured.Sources {
		observations = append(observations, galaxy("", 0, 0, func(o *catalog.Observation) { o.Source = s }))
	}
	return observations
}

func TestOverlappingCutsOfARealField(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Data(t, "fields", "000094-1-0012", "frame-*"))
	var inputs []frame.Input
	for _, path := range paths {
		inputs = append(inputs, frame.Input{Path: path})
	}
	sets, err := frame.Load(sdss, inputs)
	testenv.Must(t, err)
	tiles := tileSet{"south": measureRows(t, sets[0], 0, 1000), "north": measureRows(t, sets[0], 500, 1489)}

	s := newSky(t)
	s.replace(tiles, "south", "north")
	want := s.objects()
	counts := s.column[[]int](`SELECT ARRAY[count(*), count(DISTINCT object_id)] FROM observations`)[0]
	t.Logf("%d observations of %d objects", counts[0], counts[1])
	if counts[0]-counts[1] < 40 {
		t.Error("few objects are on both tiles")
	}
	// No object twice: neighbours are a pair that one tile saw as a pair.
	s.want(`SELECT a.ra, a.dec, 3600 * separation(a.ra, a.dec, b.ra, b.dec) FROM galaxies a, cone(a.ra, a.dec, 3 / 3600.0) b
		WHERE a.object_id < b.object_id AND NOT EXISTS (
			SELECT FROM observations x JOIN observations y USING (tile) WHERE x.object_id = a.object_id AND y.object_id = b.object_id)`)

	for _, order := range [][]string{{"north", "south"}, nil, nil, nil, nil, nil} {
		if s.replace(tiles, order...); !slices.Equal(s.objects(), want) {
			t.Errorf("the order %v gives other galaxies", order)
		}
	}
}

// A partition that was empty when it was analyzed makes all its indexes look alike.
func TestWritingDoesNotRestOnStatistics(t *testing.T) {
	s := newSky(t)
	s.exec(`ALTER TABLE internal.observations_4 SET (autovacuum_enabled = off); ANALYZE`)
	const rows = 300
	for i, name := range []string{"first", "sharper"} {
		var observations []catalog.Observation
		for n := range rows {
			observations = append(observations, galaxy("", 150+0.001*float64(n), 2.01, magErr(0.1/float64(1+i))))
		}
		s.write(name, observations...)
	}
	s.Close() // a connection reports its counts as it ends
	const counts = `SELECT ARRAY[n_tup_upd, seq_tup_read + idx_tup_fetch] FROM pg_stat_user_tables WHERE relname = 'observations_4'`
	testbed.Await(t, "the counts", func() bool { return s.column[[]int](counts)[0][0] == rows })
	if read := s.column[[]int](counts)[0][1]; read < rows || read > 5*rows {
		t.Errorf("displacing %d observations read %d", rows, read)
	}
}
