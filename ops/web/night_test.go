package web_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"nightshift/ingest/announce"
	"nightshift/ingest/kafka"
	"nightshift/models/lensing"
	"nightshift/models/simulate"
	"nightshift/ops/config"
	"nightshift/ops/daemon"
	"nightshift/ops/embedded"
	"nightshift/ops/testbed"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// night is a running daemon, with servers of its own.
type night struct {
	url, database string
	settings      config.All
	stop          func()
}

func startNight(t testing.TB, sources ...string) *night {
	broker, err := embedded.StartBroker(t.TempDir(), 0)
	testenv.Must(t, err)
	t.Cleanup(broker.Stop)
	s := config.Defaults()
	s.Database.Database, s.Brokers, s.Sources.Sources = testbed.Database(t), []string{broker.Address}, sources
	s.EBV, s.Listen, s.Workers, s.DrainTimeout = new(0.03), testbed.Address(), 2, time.Second
	n := &night{url: "http://" + s.Listen, database: s.Database.Database, settings: s}
	n.start(t)
	return n
}

func (n *night) start(t testing.TB) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
		if err := daemon.Run(ctx, daemon.Options{Settings: n.settings, Surveys: survey.Builtin(), Log: log}); err != nil {
			t.Error(err)
		}
	})
	n.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(n.stop)
	testbed.Await(t, "the daemon to be ready", func() bool {
		answer, err := http.Get(n.url + "/readyz")
		return err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK
	})
}

// announce publishes messages, and waits until no more will come of them.
func (n *night) announce(t testing.TB, messages ...announce.Message) {
	const settled = `SELECT count(*) FROM tiles WHERE state NOT IN ('queued', 'running')`
	want := testbed.Value[int](t, n.database, settled) + len(messages)
	records := make([]kafka.Message, len(messages))
	cluster, err := n.settings.Cluster()
	testenv.Must(t, err)
	defer cluster.Close()
	for i, m := range messages {
		records[i], err = m.Encode()
		testenv.Must(t, err)
	}
	testenv.Must(t, cluster.Publish(t.Context(), cluster.Lane(false), records...))
	testbed.Await(t, "the tiles", func() bool { return testbed.Value[int](t, n.database, settled) == want })
}

// tileOf announces frames that are named as SDSS names them.
func tileOf(name string, frames ...string) announce.Message {
	m := announce.Message{Tile: name,
		Images: map[string]string{}}
	for _, uri := range frames {
		_, rest, _ := strings.Cut(uri, "/frame-")
		m.Images[rest[:1]] = uri
	}
	return m
}

// simulatedFrames writes in dir a tile with more than a page of galaxies.
func simulatedFrames(t testing.TB, dir string) []string {
	fields, err := simulate.WriteFields(t.Context(), dir, survey.Builtin()["sdss"], nil,
		simulate.FileOptions{Width: 900, Height: 800, Galaxies: 90, RA: 150, Dec: 30, EBV: 0.03, Seed: 1})
	testenv.Must(t, err)
	return fields[0].Frames
}

// simulatedMap writes a convergence map in dir.
func simulatedMap(t testing.TB, dir, name string) announce.Message {
	m := announce.Message{Map: name,
		URI: filepath.Join(dir, "kappa.fits")}
	file, err := os.Create(m.URI)
	testenv.Must(t, err)
	defer file.Close()
	testenv.Must(t, lensing.WriteDemo(file, 1))
	return m
}

// id returns the query that names a row of the ledger.
func (n *night) id(t testing.TB, name string) string {
	return testbed.Value[string](t, n.database, `SELECT '?id=' || tile_id FROM internal.tiles WHERE name = $1`, name)
}

func (n *night) get(t testing.TB, path string) (status int, body string) {
	t.Helper()
	return n.ask(t, http.MethodGet, path, "")
}

// ask sends a request, under another name for the daemon if host is not empty.
func (n *night) ask(t testing.TB, method, path, host string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, n.url+path, nil)
	testenv.Must(t, err)
	request.Host = host
	answer, err := http.DefaultClient.Do(request)
	testenv.Must(t, err)
	defer answer.Body.Close()
	data, err := io.ReadAll(answer.Body)
	testenv.Must(t, err)
	return answer.StatusCode, string(data)
}

// await asks for a page until it is served and holds a text, and returns it.
func (n *night) await(t testing.TB, path, text string) (body string) {
	t.Helper()
	testbed.Await(t, path+" to hold "+text, func() bool {
		var got int
		got, body = n.get(t, path)
		return got == http.StatusOK && strings.Contains(body, text)
	})
	return body
}
