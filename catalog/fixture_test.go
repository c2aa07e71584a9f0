package catalog_test

import (
	"flag"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"nightshift/catalog"
	"nightshift/ops/testbed"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "50")
	testbed.Main(m)
}

var (
	sdss = survey.SDSS()
	des  = survey.Builtin()["des"]
)

// The models of every test catalog. The first is the champion.
const firstModel, secondModel = "sdss-first", "sdss-second"

// testSky is a migrated catalog, and a client's connection to it.
type testSky struct {
	*catalog.DB
	t    *testing.T
	url  string
	pool *pgxpool.Pool
}

func newSky(t *testing.T) *testSky {
	t.Helper()
	s := openSky(t, testbed.Database(t))
	s.prepare()
	return s
}

func openSky(t *testing.T, url string) *testSky {
	t.Helper()
	db, err := catalog.Open(t.Context(), url, 4)
	testenv.Must(t, err)
	t.Cleanup(db.Close)
	pool, err := pgxpool.New(t.Context(), url)
	testenv.Must(t, err)
	t.Cleanup(pool.Close)
	return &testSky{db, t, url, pool}
}

func (s *testSky) prepare() {
	s.t.Helper()
	testenv.Must(s.t, s.Migrate(s.t.Context(), []*survey.Profile{sdss, des}, nil))
	for _, name := range []string{firstModel, secondModel} {
		model := catalog.NewModel{Name: name, Kind: "photoz", Scope: sdss.Name, Origin: catalog.Imported}
		testenv.Must(s.t, s.ImportModel(s.t.Context(), model, []byte(name), ""))
	}
	testenv.Must(s.t, s.Promote(s.t.Context(), firstModel, ""))
}

// levels are those of quantile_levels().
var levels = []float64{0.002, 0.01, 0.025, 0.05, 0.1, 0.16, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5,
	0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.84, 0.9, 0.95, 0.975, 0.99, 0.998}

// galaxy returns a good observation whose redshift is uniform from 0.1 to 0.3.
func galaxy(id string, ra, dec float64, changes ...func(*catalog.Observation)) catalog.Observation {
	o := catalog.Observation{
		ID: id, RA: ra, Dec: dec, Mag: []float64{21, 20, 19, 18, 17}, MagErr: slices.Repeat([]float64{0.1}, 5),
		PetroRadius: 2, EBV: 0.05, Seeing: 1.3,
		ZBaseline: 0.21, InTraining: new(false),
	}
	redshift(0.2)(&o)
	for _, change := range changes {
		change(&o)
	}
	return o
}

// redshift makes the distribution uniform within 0.1 of z.
func redshift(z float64) func(*catalog.Observation) {
	return func(o *catalog.Observation) {
		o.ZPhot, o.ZErr, o.Quantiles = z, 0.068, nil
		for _, level := range levels {
			o.Quantiles = append(o.Quantiles, float32(z-0.1+0.2*level))
		}
	}
}

func magErr(sigma float64) func(*catalog.Observation) {
	return func(o *catalog.Observation) { o.MagErr = slices.Repeat([]float64{sigma}, 5) }
}

func flagged(flags source.Flags) func(*catalog.Observation) {
	return func(o *catalog.Observation) { o.Flags = flags }
}

// result returns an SDSS tile of the night of 2027-01-05.
func result(observations ...catalog.Observation) *catalog.TileResult {
	bands := []float64{1.5, 1.4, 1.3, 1.2, math.NaN()}
	return &catalog.TileResult{
		Survey: sdss, Model: firstModel, Observations: observations,
		MJD: 61411.25, Night: new(time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC)), RA: 150, Dec: 2, Area: 0.04,
		CornerRA: []float64{149.9, 150.1, 150.1, 149.9}, CornerDec: []float64{1.9, 1.9, 2.1, 2.1},
		Seeing: bands, Sky: bands, ZeroPoint: bands, Depth: bands, Dust: "SFD",
	}
}

// claim announces a tile or map, and takes it as a worker does.
func (s *testSky) claim(kind catalog.Kind, survey, name string) (*catalog.Claim, error) {
	news := catalog.Announcement{Kind: kind, Survey: survey, Name: name, Whole: true, Priority: catalog.Live,
		Inputs: catalog.Inputs{Files: []string{"https://user:hunter2@archive.example/" + name + ".fits?signature=hunter2"}}}
	if err := s.Record(s.t.Context(), []catalog.Announcement{news}, time.Hour); err != nil {
		return nil, err
	}
	var tile, job int64
	err := s.pool.QueryRow(s.t.Context(), `SELECT tile_id, job_id FROM internal.tiles WHERE (name, survey) = ($1, $2)`, name, survey).Scan(&tile, &job)
	if err != nil {
		return nil, err
	}
	return s.Claim(s.t.Context(), tile, job)
}

// store takes a tile through the ledger and the writer.
func (s *testSky) store(name string, r *catalog.TileResult) error {
	claim, err := s.claim(catalog.KindTile, r.Survey.Name, name)
	if err != nil {
		return err
	}
	return s.WriteTile(s.t.Context(), claim, r)
}

func (s *testSky) write(name string, observations ...catalog.Observation) {
	s.t.Helper()
	testenv.Must(s.t, s.store(name, result(observations...)))
}

// writeMap stores a map whose posterior has four cells.
func (s *testSky) writeMap() {
	s.t.Helper()
	claim, err := s.claim(catalog.KindMap, "", "map")
	testenv.Must(s.t, err)
	p := catalog.Parameters{OmegaM: 0.3, OmegaMErr: 0.05, Sigma8: 0.8, Sigma8Err: 0.06, S8: 0.8, S8Err: 0.02, Correlation: math.NaN()}
	testenv.Must(s.t, s.WriteMap(s.t.Context(), claim, &catalog.MapResult{
		Estimates: []catalog.MapEstimate{{Method: "cnn", Parameters: p, Area: 100, Good: true,
			GridOmegaM: []float32{0.3, 1.2}, GridSigma8: []float32{0.5, 0.75}, Posterior: []float32{0.125, 0.5, 0.25, 0.125}}},
		Patches: []catalog.PatchEstimate{{RA: math.NaN(), Dec: math.NaN(), Area: 100, Network: p, Spectrum: p}},
	}))
}

func (s *testSky) retract(retracted bool, names ...string) {
	s.t.Helper()
	_, err := s.Retract(s.t.Context(), catalog.TileFilter{Names: names}, retracted)
	testenv.Must(s.t, err)
}

func (s *testSky) exec(sql string, args ...any) {
	s.t.Helper()
	_, err := s.pool.Exec(s.t.Context(), sql, args...)
	testenv.Must(s.t, err)
}

// refuses fails the test unless a statement fails with the text.
func (s *testSky) refuses(sql, text string) {
	s.t.Helper()
	_, err := s.pool.Exec(s.t.Context(), sql)
	if err == nil {
		s.t.Fatalf("%s: no error", sql)
	}
	testenv.WantError(s.t, err, text)
}

func (s *testSky) column[T any](sql string, args ...any) []T {
	s.t.Helper()
	rows, _ := s.pool.Query(s.t.Context(), sql, args...) // CollectRows returns the error
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	if err != nil {
		s.t.Fatalf("%s: %v", sql, err)
	}
	return values
}

// rows returns each row of a query as Postgres spells a record: (1,a,,t).
func (s *testSky) rows(sql string) []string {
	s.t.Helper()
	return s.column[string](`SELECT q::text FROM (` + sql + `) q`)
}

func (s *testSky) want(sql string, rows ...string) {
	s.t.Helper()
	if got := s.rows(sql); !slices.Equal(got, rows) {
		s.t.Errorf("%s\n got %q\nwant %q", sql, got, rows)
	}
}

// contents returns every column of a relation but object_id, in a fixed order.
func (s *testSky) contents(relation string) []string {
	s.t.Helper()
	return s.column[string](`SELECT (to_jsonb(r) - 'object_id')::text FROM ` + relation + ` r ORDER BY 1`)
}
