package retrain_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gomlx/compute"

	"nightshift/baseline/metrics"
	"nightshift/baseline/xgb"
	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/models/photoz"
	"nightshift/ops/cli"
	"nightshift/ops/retrain"
	"nightshift/ops/testbed"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	must = testenv.Must
	sdss = survey.SDSS()
)

// quick is the share of its schedule that a model of these tests is trained for.
const quick = 0.1

var cpu = sync.OnceValue(func() compute.Backend {
	be, err := backend.Open("cpu")
	if err != nil {
		panic(err)
	}
	return be
})

// galaxy is a row of a real table, given an id and a place.
type galaxy struct {
	source.Source
	z float64
}

var tables sync.Map

// realGalaxies returns rows from first up to end of one of the real samples.
func realGalaxies(t *testing.T, name string, first, end int) []galaxy {
	t.Helper()
	all, ok := tables.Load(name)
	if !ok {
		var galaxies []galaxy
		for i, row := range testenv.Rows(t, "galaxies", name+".csv") {
			g := galaxy{source.New(5), row.Float("redshift")}
			g.ID, g.RA, g.Dec, g.EBV = fmt.Sprint(i+1), 150+float64(i%100)/40, float64(i/100)/40, 0
			for b, band := range sdss.BandNames() {
				g.Mag[b] = row.Float(band)
			}
			galaxies = append(galaxies, g)
		}
		all, _ = tables.LoadOrStore(name, galaxies)
	}
	return slices.Clone(all.([]galaxy)[first:end])
}

func sampleOf(galaxies []galaxy) (s photoz.Sample) {
	for _, g := range galaxies {
		s.Sources, s.Redshifts = append(s.Sources, g.Source), append(s.Redshifts, g.z)
	}
	return s
}

var models sync.Map

// trainedOn returns a model of the first rows of the sample blue.
func trainedOn(t *testing.T, rows int) *bundle.Bundle {
	t.Helper()
	t.Setenv(xgb.LibraryVariable, testenv.Tool(t, "xgboost/lib/libxgboost.so"))
	b, ok := models.Load(rows)
	if !ok {
		var err error
		b, err = photoz.Train(t.Context(), cpu(), sampleOf(realGalaxies(t, "blue-train", 0, rows)),
			photoz.Options{Profile: sdss, Fraction: quick, Baseline: photoz.Baseline{Params: xgb.Params{Trees: 40, LearningRate: 0.15}}})
		must(t, err)
		models.Store(rows, b)
	}
	return b.(*bundle.Bundle)
}

// site is a catalog whose tiles are written from rows, with no pixels.
type site struct {
	*testing.T
	url, dir string
	db       *catalog.DB
	tiles    int
	night    time.Time
}

// newSite returns a site with that champion, or with the starter for nil.
func newSite(t *testing.T, champion *bundle.Bundle) *site {
	t.Helper()
	s := &site{T: t, url: testbed.Database(t), dir: t.TempDir(), night: time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC)}
	s.run("migrate")
	var err error
	s.db, err = catalog.Open(t.Context(), s.url, 0)
	must(t, err)
	t.Cleanup(s.db.Close)
	if champion != nil {
		s.run("models", "import", "--promote", s.save(champion))
	}
	return s
}

func (s *site) save(b *bundle.Bundle) string {
	path := filepath.Join(s.dir, b.Name()+".bundle")
	must(s, b.WriteFile(path))
	return path
}

// try runs a command, and returns its status and all that it printed.
func (s *site) try(args ...string) (status int, stdout, stderr string) {
	var out, notes strings.Builder
	status = cli.Run(s.Context(), append(args, "--database", s.url), nil, &out, &notes)
	return status, out.String(), notes.String()
}

func (s *site) run(args ...string) string {
	s.Helper()
	status, stdout, stderr := s.try(args...)
	if status != 0 {
		s.Fatalf("nightshift %s: status %d\n%s%s", strings.Join(args, " "), status, stdout, stderr)
	}
	return stdout
}

// refuse runs a command that must fail with that text.
func (s *site) refuse(text string, args ...string) {
	s.Helper()
	if status, _, stderr := s.try(args...); status == 0 || !strings.Contains(stderr, text) {
		s.Errorf("nightshift %s: status %d and %q, want a failure with %q", strings.Join(args, " "), status, stderr, text)
	}
}

// statuses are the documented ones.
var statuses = map[retrain.Outcome]int{retrain.Promoted: 0, retrain.Failed: 1, retrain.Rejected: 3, retrain.NothingNew: 4, retrain.Busy: 5}

// retrain runs the command, which must have one of the outcomes.
func (s *site) retrain(kind string, flags string, outcomes ...retrain.Outcome) (report retrain.Report) {
	s.Helper()
	status, stdout, stderr := s.try(append([]string{"retrain", kind, "--json", fmt.Sprint("--retrain-fraction=", quick)}, strings.Fields(flags)...)...)
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || !slices.Contains(outcomes, report.Outcome) || status != statuses[report.Outcome] {
		s.Fatalf("retrain gave status %d, want %v:\n%s%s", status, outcomes, stdout, stderr)
	}
	for _, r := range report.Results {
		s.Logf("%s: %s", r.Outcome, r.Reason)
	}
	return report
}

func (s *site) champion() string {
	s.Helper()
	return testbed.Value[string](s, s.url, "SELECT model FROM models WHERE champion AND kind = $1", bundle.Photoz)
}

func (s *site) served() *pipeline.Redshifts {
	s.Helper()
	b, err := pipeline.Stored(s.Context(), s.db, s.champion())
	must(s, err)
	model, err := pipeline.LoadRedshifts(b, cpu())
	must(s, err)
	return model
}

// observe writes galaxies as new tiles of the site's night.
func (s *site) observe(galaxies []galaxy) {
	s.Helper()
	model := s.served()
	for chunk := range slices.Chunk(galaxies, 500) {
		s.tiles++
		name := fmt.Sprint("tile", s.tiles)
		must(s, s.db.Record(s.Context(), []catalog.Announcement{{Kind: catalog.KindTile, Survey: sdss.Name, Name: name, Whole: true, Priority: catalog.Live}}, time.Hour))
		s.work(name, model, chunk)
	}
}

// work does the job of a queued tile.
func (s *site) work(tile string, model *pipeline.Redshifts, galaxies []galaxy) {
	s.Helper()
	ids := testbed.Value[[]int64](s, s.url, "SELECT ARRAY[tile_id, job_id] FROM internal.tiles WHERE name = $1", tile)
	claim, err := s.db.Claim(s.Context(), ids[0], ids[1])
	must(s, err)
	observations, err := model.Observe(sdss, sampleOf(galaxies).Sources, nil)
	must(s, err)
	must(s, s.db.WriteTile(s.Context(), claim, &catalog.TileResult{Survey: sdss, Model: model.Name, Observations: observations, Night: &s.night}))
}

func (s *site) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	must(s, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// label imports the redshifts of galaxies, and returns what the command printed.
func (s *site) label(galaxies []galaxy, flags ...string) string {
	s.Helper()
	var table strings.Builder
	table.WriteString("ra,dec,redshift\n")
	for _, g := range galaxies {
		fmt.Fprintf(&table, "%v,%v,%v\n", g.RA, g.Dec, g.z)
	}
	return s.run(append([]string{"labels", "import", s.write("spectra.csv", table.String())}, flags...)...)
}

func (s *site) count(from string, args ...any) int {
	s.Helper()
	return testbed.Value[int](s, s.url, "SELECT count(*) FROM "+from, args...)
}

// cleanLoss returns the champion's mean CRPS on test rows that no catalog holds.
func (s *site) cleanLoss() (loss float64) {
	s.Helper()
	clean := sampleOf(realGalaxies(s.T, "blue-test", 0, 4000)).Usable(sdss)
	estimates, err := s.served().Observe(sdss, clean.Sources, nil)
	must(s, err)
	for i, e := range estimates {
		loss += metrics.Levels(photoz.QuantileLevels).CRPS(e.Quantiles, clean.Redshifts[i]) / float64(len(estimates))
	}
	return loss
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want it to hold %q", got, want)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
