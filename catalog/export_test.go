package catalog_test

import (
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"nightshift/catalog"
	"nightshift/preprocess/table"
	"nightshift/preprocess/testenv"
)

// export returns a query's rows as CSV, and its columns.
func (s *testSky) export(query string) (csv string, columns []table.Field, err error) {
	var out strings.Builder
	_, err = s.Export(s.t.Context(), query, func(fields []table.Field) (*table.Writer, error) {
		columns = fields
		return table.NewWriter(&out, table.CSV, fields)
	})
	return out.String(), columns, err
}

func TestExportKeepsEachType(t *testing.T) {
	s := newSky(t)
	for value, want := range map[string]string{
		`1237649770260463687`: "1237649770260463687", `(-2)::int2`: "-2", `-70000`: "-70000", `0.1::real`: "0.1", `pi()`: "3.141592653589793",
		`1.25`: "1.25", `sum(7::bigint)`: "7", `'NaN'::numeric`: "", `true`: "true", `NULL::int`: "", `''`: "",
		`'1999-12-31 23:59:59.25Z'::timestamptz`: "1999-12-31T23:59:59.250000Z", `'infinity'::timestamp`: "", `'2027-01-05'::date`: "2027-01-05",
		`'{1.5,NULL}'::real[]`: `"[1.5,null]"`, `'{{1,2},{NULL,-4}}'::int[]`: `"[1,2,null,-4]"`, `'{0.1}'::float8[]`: `"[0.1]"`,
		`'{t,f}'::bool[]`: `"[true,false]"`, `'{}'::text[]`: `"[]"`, `'{a,b}'::text[]`: `"[""a"",""b""]"`,
		`'{"a": 1}'::jsonb`: `"{""a"": 1}"`, `'=1+1'`: "'=1+1", `'<script>'`: "<script>",
	} {
		got, _, err := s.export(`SELECT 1 AS a, ` + value + ` AS a; -- the end`)
		if want := "a,a_2\n1," + want + "\n"; got != want || err != nil {
			t.Errorf("%s gives %q, want %q: %v", value, got, want, err)
		}
	}
}

func TestExportRefusesAndChangesNothing(t *testing.T) {
	s := newSky(t)
	s.write("a", north("1", 0))
	for query, text := range map[string]string{
		`DELETE FROM internal.observations RETURNING ra`:      "read-only",
		`SELECT 1; COMMIT; DELETE FROM internal.observations`: "multiple commands",
		`DROP VIEW galaxies CASCADE`:                          "no columns",
		``:                                                    "no columns",
		`SELECT z_fot FROM galaxies`:                          "z_phot",
		`SELECT * FROM cone(0, 0, 200)`:                       "degrees",
		`SELECT 1237649770260463687::numeric`:                 "cast it to bigint",
	} {
		out, _, err := s.export(query)
		if testenv.WantError(t, err, text); out != "" {
			t.Errorf("%s wrote %q", query, out)
		}
	}
	s.want(shown, "(1,1,a)")
}

func TestExportExplainsColumns(t *testing.T) {
	s := newSky(t)
	s.write("a", north("1", 0))
	for query, want := range map[string]struct {
		unit      string
		explained bool
		levels    int
	}{
		`SELECT petro_radius AS size FROM galaxies`: {"arcsec", true, 0},
		`SELECT mag_r FROM cone(150, 2, 1)`:         {"mag", true, 0},
		`SELECT mag_y FROM galaxies_des`:            {"mag", true, 0},
		`SELECT sky FROM tiles`:                     {"nmgy/arcsec2", true, 0},
		`SELECT count(*) AS ra FROM galaxies`:       {"", false, 0},
		`SELECT z_quantiles FROM cone(150, 2, 1)`:   {"", true, 25},
		`SELECT z_quantiles[1:3] FROM galaxies`:     {"", true, 0},
	} {
		_, fields, err := s.export(query)
		testenv.Must(t, err)
		if f := fields[0]; f.Unit != want.unit || strings.HasSuffix(f.Description, ".") != want.explained || len(f.Levels) != want.levels {
			t.Errorf("%s: %+v", query, f)
		}
	}
}

// gauge notes the largest live heap at any write, and fails once it has taken room bytes.
type gauge struct {
	room, writes int
	largest      uint64
}

func (g *gauge) Write(p []byte) (int, error) {
	if g.writes++; g.writes%20 == 1 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		g.largest = max(g.largest, stats.HeapAlloc)
	}
	if g.room -= len(p); g.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

// The query has no end: its rows have to be written as they come, and a full disk has to stop it.
func TestExportStreams(t *testing.T) {
	s, before, disk := newSky(t), new(gauge), &gauge{room: 150 << 20}
	_, _ = before.Write(nil)
	_, err := s.Export(t.Context(), `SELECT generate_series(1, 1e15::bigint), repeat('x', 1000)`, func(fields []table.Field) (*table.Writer, error) {
		return table.NewWriter(disk, table.CSV, fields)
	})
	if !errors.Is(err, io.ErrShortWrite) || disk.largest > before.largest+50<<20 {
		t.Errorf("the heap grew from %d to %d bytes: %v", before.largest, disk.largest, err)
	}
}

func TestSelections(t *testing.T) {
	s := newSky(t)
	s.write("a", galaxy("1", 359.5, 0), galaxy("2", 0.5, 0, redshift(0.5)), galaxy("3", 20, 0))
	other := result(galaxy("4", 20, 0))
	other.Survey, other.Model = des, ""
	testenv.Must(t, s.store("b", other))
	_, err := s.CreateRelease(t.Context(), "dr1")
	testenv.Must(t, err)
	s.write("c", galaxy("5", 20.1, 0))

	cone := &catalog.Cone{RA: 20, Radius: 1}
	for want, selection := range map[string]catalog.Selection{
		"{1,2,3,4,5}": {},
		"{3,4,5}":     {Cone: cone},
		"{3,4}":       {Cone: cone, Release: "dr1"},
		"{3}":         {Cone: cone, Release: "dr1", Survey: "sdss"},
		"{4}":         {Survey: "DES", Release: "dr1", Where: "mag_y = 17 -- a comment"},
		"{1,2}":       {Box: &catalog.Box{RAMin: -1, RAMax: 1, DecMin: -1, DecMax: 1}},
		"{2}":         {Polygon: []float64{359, -1, 1, -1, 1, 1, 359, 1}, Where: "z_phot > 0.4", Columns: "source_id, ra"},
	} {
		s.want(`SELECT array_agg(source_id ORDER BY source_id)::text = '`+want+`' FROM (`+selection.SQL()+`) chosen`, "(t)")
	}
}
