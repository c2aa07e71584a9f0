package drill

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	measures "nightshift/baseline/metrics"
	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/models/backend"
	"nightshift/models/photoz"
	"nightshift/ops/testbed"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

// The walk-through is the quick form of this.
func TestRetrainLearnsALinkPlantedInPixels(t *testing.T) {
	onlyThorough(t)
	train, test := testenv.Data(t, "galaxies", "blue-train.csv"), testenv.Data(t, "galaxies", "blue-test.csv")
	s := newSite(t)
	s.serve()
	labelled, clean := s.fields(1, 16, 300, "--plant-link", "--rows", train), s.fields(2, 4, 300, "--plant-link", "--rows", test)
	s.ingest(labelled...)
	s.label(labelled...)
	s.wantPromotion(s.cron(1, "photoz"))
	s.ingest(clean...)
	s.label(clean...)

	// The same model is asked about the same galaxies, with no pixels.
	db, err := catalog.Open(t.Context(), s.database, 0)
	must(t, err)
	defer db.Close()
	examples, err := db.Examples(t.Context(), survey.SDSS())
	must(t, err)
	b, err := pipeline.Stored(t.Context(), db, s.champion("sdss"))
	must(t, err)
	be, err := backend.Open("cpu")
	must(t, err)
	model, err := pipeline.LoadRedshifts(b, be)
	must(t, err)
	const rows = " FROM galaxies WHERE tile LIKE 'sim-2-%' AND good AND z_spec IS NOT NULL"
	ids, served := testbed.Column[[16]byte](t, s.database, "SELECT observation_id"+rows), testbed.Column[float64](t, s.database, "SELECT (z_phot - z_spec) / (1 + z_spec)"+rows)
	var blind []float64
	for _, e := range examples {
		if slices.Contains(ids, e.Observation) {
			o, err := model.Observe(survey.SDSS(), []source.Source{e.Source}, nil)
			must(t, err)
			blind = append(blind, (o[0].ZPhot-e.Z)/(1+e.Z))
		}
	}
	with, without := measures.Measure(served).NMAD, measures.Measure(blind).NMAD
	if t.Logf("NMAD on %d galaxies of other rows: %.4f with their pixels, and %.4f without", len(served), with, without); !(with < 0.8*without) {
		t.Error("the image branch has not learned the link")
	}
}

func TestRetrainDriftOfAZeroPointInPixels(t *testing.T) {
	onlyThorough(t)
	s := newSite(t)
	address := testbed.Address()
	s.serve("--listen", address)
	raised := func(seed int, flags ...string) []string {
		s.ingest(s.fields(seed, 25, 200, flags...)...)
		t.Log(flags, testbed.Column[string](t, s.database, "SELECT concat_ws(' ', quantity, galaxies, round(signal::numeric, 2)) FROM drift_now ORDER BY 1"))
		return testbed.Column[string](t, s.database, "SELECT quantity FROM drift_now WHERE drifting ORDER BY 1")
	}
	if got := raised(1); len(got) > 0 {
		t.Errorf("unshifted frames drift in %v", got)
	}
	if got := raised(2, "--zero-point-shift", "g=0.05"); !slices.Contains(got, "g-r") {
		t.Errorf("frames shifted in g drift in %v", got)
	}
	if signal := scrape(t, address).value(t, `nightshift_drift_signal{quantity="g-r",survey="sdss"}`); !(signal > 1) {
		t.Errorf("the metric is %v", signal)
	}
}

const sixBands = `
survey: hilltop
surveys:
  - name: hilltop
    pixel_scale: 0.55
    reference: i
    bands:
      - {name: u, extinction: 4.2, zero_point: 25}
      - {name: g, extinction: 3.3, zero_point: 25}
      - {name: r, extinction: 2.3, zero_point: 25}
      - {name: i, extinction: 1.7, zero_point: 25}
      - {name: z, extinction: 1.3, zero_point: 25}
      - {name: y, extinction: 1.1, zero_point: 25}
retrain_fraction: 0.03
retrain_keep_baseline: true
`

// sixBandRows returns a table of the starter's bright galaxies, with a y band that goes on from i and z.
func sixBandRows(t *testing.T) string {
	b, err := photoz.Starter()
	must(t, err)
	be, err := backend.Open("cpu")
	must(t, err)
	model, err := photoz.Load(b, be)
	must(t, err)
	defer model.Close()
	rows, rng := []string{"dered_u,dered_g,dered_r,dered_i,dered_z,dered_y,redshift"}, rand.New(rand.NewPCG(1, 1))
	for len(rows) < 3000 {
		if g := model.Draw(rng); math.Abs(g.Mag[2]-17.5) < 1 {
			m := g.Mag
			rows = append(rows, fmt.Sprintf("%v,%v,%v,%v,%v,%v,%v", m[0], m[1], m[2], m[3], m[4], m[4]-0.4*(m[3]-m[4])+0.02*rng.NormFloat64(), g.Redshift))
		}
	}
	return strings.Join(rows, "\n")
}

// It runs alone, since a scheduled run gets only the processor time that others leave.
func TestRetrainOnASixBandSurvey(t *testing.T) {
	s := siteOn(t, testbed.SharedKafka(t), testbed.Database(t))
	s.set("config", s.write("nightshift.yaml", sixBands))
	daemon := s.serve()
	restart := func(flags ...string) {
		daemon.Signal(syscall.SIGTERM)
		daemon.Wait()
		daemon = s.serve(flags...)
	}
	fields := s.fields(1, 2, 300, "--rows", s.write("rows.csv", sixBandRows(t)))
	s.ingest(fields...)
	all := s.count("galaxies_hilltop WHERE mag_u + mag_y IS NOT NULL")
	if all < 400 {
		t.Fatalf("%d galaxies were measured", all)
	}
	s.wantNone("galaxies WHERE z_phot IS NOT NULL OR model IS NOT NULL OR good OR NOT 'no_model' = ANY (flags)")
	scoredBy := func(model string) {
		t.Helper()
		s.run("rescore", "--wait")
		s.wantNone("galaxies WHERE z_phot IS NULL OR model IS DISTINCT FROM $1 OR 'no_model' = ANY (flags)", model)
		r := testbed.Value[float64](t, s.database, "SELECT corr(z_phot, z_spec) FROM galaxies WHERE good AND NOT in_training")
		if t.Logf("%s: z_phot and z_spec have a correlation of %.2f on galaxies that it was not trained on", model, r); !(r > 0.6) {
			t.Error("the model has learned too little")
		}
	}

	// The daemon's schedule makes the first model.
	s.label(fields...)
	restart("--retrain-schedule", "@every 2s")
	testbed.Await(t, "the scheduled retraining", func() bool { return strings.Contains(daemon.Log(), "retraining ended") })
	wantText(t, "the daemon's log", daemon.Log(), "outcome=promoted")
	restart()
	scoredBy(s.champion("hilltop"))

	// And train makes one from files.
	trained := filepath.Join(s.dir, "hilltop.bundle")
	s.run("train", "photoz", fields[0].truth, "--frames", s.dir, "--fraction", "0.03", "--trees", "30", "--out", trained)
	s.run("models", "import", "--promote", trained)
	scoredBy(s.champion("hilltop"))
	s.wantNone("galaxies WHERE z_baseline IS NULL")
}
