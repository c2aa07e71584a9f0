package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"nightshift/catalog"
	"nightshift/ingest/kafka"
	"nightshift/ingest/pipeline"
	"nightshift/ops/embedded"
	"nightshift/ops/testbed"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var quiet = slog.New(slog.DiscardHandler)

// watched is a monitor with servers of its own.
type watched struct {
	*Monitor
	*testing.T
	database   string
	cluster    *kafka.Cluster
	stopBroker func()
}

func watch(t *testing.T) *watched { return &watched{Monitor: New("cpu", 3, quiet), T: t} }

func (w *watched) connect() *catalog.DB {
	w.database = testbed.Database(w)
	db, err := catalog.Open(w.Context(), w.database, 0)
	testenv.Must(w, err)
	w.Cleanup(db.Close)
	testenv.Must(w, pipeline.Prepare(w.Context(), db, survey.Builtin()))
	w.Connected(db)
	return db
}

// stuck is a sink that never finishes, so that all that is published is lag.
type stuck struct{ kafka.Sink }

func (stuck) Record(ctx context.Context, _ kafka.Lane, _ []kafka.Message) error {
	<-ctx.Done()
	return ctx.Err()
}

// consume publishes 2 live and 5 backfill messages, and starts consumers that are stuck.
func (w *watched) consume() {
	broker, err := embedded.StartBroker(w.TempDir(), 0)
	testenv.Must(w, err)
	w.stopBroker = sync.OnceFunc(broker.Stop)
	w.Cleanup(w.stopBroker)
	w.cluster, err = kafka.NewCluster(kafka.Config{Brokers: []string{broker.Address}, Topic: "sky", Group: "sky"})
	testenv.Must(w, err)
	w.Cleanup(w.cluster.Close)
	var running sync.WaitGroup
	w.Cleanup(running.Wait)
	var consumers []*kafka.Consumer
	for backfill, messages := range map[bool]int{false: 2, true: 5} {
		c := w.cluster.Consumer(w.cluster.Lane(backfill), stuck{}, quiet)
		testenv.Must(w, w.cluster.Publish(w.Context(), c.Lane, make([]kafka.Message, messages)...))
		running.Go(func() { c.Run(w.Context()) })
		consumers = append(consumers, c)
	}
	w.Consuming(consumers)
}

func (w *watched) get(path string) (status int, body string) {
	mux, answer := http.NewServeMux(), httptest.NewRecorder()
	w.Route(mux)
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer.Code, answer.Body.String()
}

// await scrapes until each of some samples, given without nightshift_, is there.
func (w *watched) await(samples ...string) (scraped string) {
	w.Helper()
	for _, sample := range samples {
		testbed.Await(w, sample, func() bool {
			if !strings.Contains(scraped, "\nnightshift_"+sample) {
				_, scraped = w.get("/metrics")
			}
			return strings.Contains(scraped, "\nnightshift_"+sample)
		})
	}
	return scraped
}

func (w *watched) awaitHealth(status int, postgres, kafka, workers string) {
	w.Helper()
	want := "postgres: " + postgres + "\nkafka: " + kafka + "\nworkers: " + workers + "\n"
	testbed.Await(w, want, func() bool {
		got, body := w.get("/readyz")
		return got == status && body == want
	})
	if status, _ := w.get("/healthz"); status != http.StatusOK {
		w.Errorf("/healthz gives %d with %s", status, want)
	}
}

func TestReadinessFollowsTheServers(t *testing.T) {
	t.Parallel()
	w := watch(t)
	w.awaitHealth(http.StatusServiceUnavailable, Awaited, Awaited, Awaited)
	w.await(`server_up{server="postgres"} 0`)
	w.connect()
	w.consume()
	w.awaitHealth(http.StatusOK, OK, OK, OK)
	w.await(`kafka_lag_messages{lane="live"} 2`, `kafka_lag_messages{lane="backfill"} 5`, "ledger_rows")

	mend := testbed.CutOff(t, w.database)
	w.awaitHealth(http.StatusServiceUnavailable, Down, OK, OK)
	if strings.Contains(w.await(`server_up{server="postgres"} 0`), "ledger_rows") {
		t.Error("the ledger is reported while Postgres is down")
	}
	mend()
	w.awaitHealth(http.StatusOK, OK, OK, OK)
	w.Draining()
	w.awaitHealth(http.StatusServiceUnavailable, OK, OK, Stopping)
	w.stopBroker()
	w.awaitHealth(http.StatusServiceUnavailable, OK, Down, Stopping)
	w.await(`server_up{server="kafka"} 0`)
}

func TestOutcomesAreCounted(t *testing.T) {
	w := watch(t)
	w.await(`failures_total{cause="input"} 0`)
	for _, priority := range []catalog.Priority{catalog.Live, catalog.Backfill, catalog.Rescore} {
		w.Observe(pipeline.Outcome{
			Kind: catalog.KindTile, Name: "<script>", Priority: priority, State: catalog.Done, Objects: 40,
			Latency: time.Duration(priority) * time.Second, Stages: pipeline.Stages{"decode": time.Second / 2},
		})
	}
	w.Observe(pipeline.Outcome{Kind: catalog.KindTile, State: catalog.Failed, Cause: "input"})
	w.Observe(pipeline.Outcome{Kind: catalog.KindTile, State: catalog.Queued, Cause: "outage"})
	scraped := w.await(`scored_total{kind="tile"} 3`, `objects_total{kind="tile"} 120`, `stage_seconds_sum{kind="tile",stage="decode"} 1.5`,
		`latency_seconds_sum{kind="tile",lane="live"} 1`, `latency_seconds_sum{kind="tile",lane="backfill"} 2`,
		`failures_total{cause="input"} 1`, `failures_total{cause="outage"} 0`, `delays_total{cause="outage"} 1`, `info{device="cpu"`, "workers 3")
	if strings.Contains(scraped, "rescore") || strings.Contains(scraped, "<script>") {
		t.Errorf("a rescoring has a latency, or a name is a label:\n%s", scraped)
	}
}

func TestTheLedgerIsReported(t *testing.T) {
	t.Parallel()
	w := watch(t)
	db := w.connect()
	testbed.Exec(t, w.database, `INSERT INTO internal.tiles (kind, survey, name, state, priority, announced_at)
		SELECT 'tile', 'sdss', row_number() OVER (), state, priority, now() - age::interval FROM (VALUES
			('queued', 1, '1 min'), ('queued', 1, '1 h'), ('running', 1, '2 h'), ('waiting', 1, '3 h'), ('failed', 1, '4 h'), ('done', 1, '5 h'),
			('queued', 3, '6 h')) v (state, priority, age)`)

	// Another daemon found these losses, the first of them two days ago.
	intake := &pipeline.Intake{DB: db, Log: quiet}
	for partition, lost := range []int64{1000, 40, 2} {
		testenv.Must(t, intake.RecordLoss(t.Context(), kafka.Position{Topic: "sky", Partition: partition, Committed: 7, First: 7 + lost}))
	}
	testbed.Exec(t, w.database, `UPDATE internal.tiles SET announced_at = now() - interval '2 days' WHERE name = 'sky/0/7'`)

	const oldest = `oldest_tile_age_seconds{lane="live"} `
	scraped := w.await("kafka_lost_messages 42\n", `ledger_rows{lane="live",state="queued"} 2`, `ledger_rows{lane="live",state="failed"} 4`,
		`ledger_rows{lane="rescore",state="queued"} 1`, `ledger_rows{lane="backfill",state="queued"} 0`,
		`champion_info{kind="photoz"`, `champion_info{kind="lensing"`, `oldest_tile_age_seconds{lane="backfill"} 0`, oldest)
	_, rest, _ := strings.Cut(scraped, oldest)
	if age, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64); age < 2*3600 || age >= 3*3600 {
		t.Errorf("the oldest tile is %g s old, want that of the running one, 2 h", age)
	}

	testbed.Exec(t, w.database, `ALTER TABLE internal.tiles RENAME priority TO gone`)
	if strings.Contains(w.await(`lookup_up{lookup="ledger"} 0`), "ledger_rows") {
		t.Error("the ledger is reported though its query fails")
	}
}

// trouble gives the catalog 600 galaxies with a g-r of 2, a failed retraining and held labels.
func (w *watched) trouble() {
	for _, statement := range []string{
		`INSERT INTO internal.tiles (kind, survey, name, state, objects) VALUES ('tile', 'sdss', 'red', 'done', 600)`,
		`INSERT INTO internal.observations (observation_id, tile_id, object_id, ra, "dec", healpix, penalty, zone, best, good,
			retracted, survey, tile, flags, mag_g, mag_r)
		SELECT gen_random_uuid(), tile_id, n, 0, 0, 0, 0, 1800, true, true, false, survey, name, '{}', 19.5, 17.5
		FROM internal.tiles, generate_series(1, objects) n`,
		`INSERT INTO internal.retrainings (kind, scope, started_at, outcome, reason)
		VALUES ('photoz', 'sdss', now(), 'promoted', ''), ('photoz', 'sdss', now(), 'failed', ''),
		       ('lensing', 'deep', now(), 'failed', ''), ('lensing', 'deep', now(), 'rejected', '')`,
		`INSERT INTO internal.label_batches (name, scope, state) VALUES ('a', 'sdss', 'held'), ('b', 'sdss', 'accepted')`,
	} {
		testbed.Exec(w, w.database, statement)
	}
}

func TestTroubleWithModelsIsReported(t *testing.T) {
	t.Parallel()
	w := watch(t)
	w.connect()
	w.trouble()
	drift := func(column string) string {
		return fmt.Sprintf(`drift_%s{quantity="g-r",survey="sdss"} %g`, column,
			testbed.Value[float64](t, w.database, `SELECT `+column+` FROM drift_now WHERE quantity = 'g-r' AND drifting`))
	}
	w.await(`drift_value{quantity="g-r",survey="sdss"} 2`, drift("signal"), drift("expected"), "held_label_batches 1",
		`retraining_failed{kind="photoz",scope="sdss"} 1`, `retraining_failed{kind="lensing",scope="deep"} 0`)
}
