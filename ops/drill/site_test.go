package drill

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"nightshift/ingest/announce"
	"nightshift/ingest/kafka"
	"nightshift/models/backend"
	"nightshift/models/photoz"
	"nightshift/models/simulate"
	"nightshift/ops/cli"
	"nightshift/ops/testbed"
	"nightshift/preprocess/testenv"
)

// asProgram makes the test binary be nightshift itself.
const asProgram = "DRILL_AS_NIGHTSHIFT"

var program = flag.String("program", os.Args[0], "the nightshift binary; by default this one stands in")

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	_ = flag.Set("test.parallel", "8") // most of the time is spent waiting
	testbed.Main(m)
}

var must = testenv.Must

// site is one installation: a catalog, a topic, a folder of files, and the
// settings that daemons and commands share.
type site struct {
	testing.TB
	database, topic, dir string
	cluster              *kafka.Cluster
	env                  []string
	// prefix is a command that runs the program.
	prefix []string
}

var sites atomic.Int64

// newSite returns a site on the shared servers.
func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	return siteOn(t, testbed.SharedKafka(t), testbed.Database(t))
}

func siteOn(t testing.TB, broker *testbed.Kafka, database string) *site {
	t.Helper()
	s := &site{TB: t, database: database, topic: fmt.Sprint("site", sites.Add(1)), dir: t.TempDir()}
	var err error
	s.cluster, err = kafka.NewCluster(kafka.Config{Brokers: []string{broker.Plain}, Topic: s.topic, Group: s.topic})
	must(t, err)
	t.Cleanup(s.cluster.Close)
	s.set("database", database, "brokers", broker.Plain, "topic", s.topic, "group", s.topic, "sources", s.dir, "ebv", "0.02", "listen", "off")
	s.run("migrate")
	return s
}

// set takes settings as keys and values in turn.
func (s *site) set(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		s.env = append(s.env, "NIGHTSHIFT_"+strings.ToUpper(pairs[i])+"="+pairs[i+1])
	}
}

func (s *site) command(args ...string) *exec.Cmd {
	args = slices.Concat(s.prefix, []string{*program}, args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append([]string{asProgram + "=1"}, s.env...)
	return cmd
}

// run returns the stdout of a command that succeeds.
func (s *site) run(args ...string) string {
	s.Helper()
	var notes strings.Builder
	cmd := s.command(args...)
	cmd.Stderr = &notes
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("nightshift %s: %v\n%s", strings.Join(args, " "), err, &notes)
	}
	return string(out)
}

func (s *site) serve(args ...string) *testbed.Process {
	s.Helper()
	p := &testbed.Process{
		Command: func() *exec.Cmd { return s.command(append([]string{"serve"}, args...)...) },
		LogPath: filepath.Join(s.TempDir(), "log"),
	}
	must(s, p.Start())
	s.Cleanup(func() {
		p.Kill()
		log := p.Log()
		if strings.Contains(log, "panic") {
			s.Error("the daemon panicked")
		}
		if s.Failed() {
			s.Logf("the end of a daemon's log:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return p
}

// simulate writes small tiles, side by side, in the site's folder.
func (s *site) simulate(tiles int, seed uint64) []simulate.Files {
	s.Helper()
	b, err := photoz.Starter()
	must(s, err)
	be, err := backend.Open("cpu")
	must(s, err)
	model, err := photoz.Load(b, be)
	must(s, err)
	defer model.Close()
	opts := simulate.FileOptions{Tiles: tiles}
	opts.Width, opts.Height, opts.Galaxies, opts.Seed, opts.EBV = 160, 160, 6, seed, 0.02
	opts.RA, opts.Dec = 359.9, 1
	files, err := simulate.WriteFields(s.Context(), s.dir, model.Info.Profile, model.Draw, opts)
	must(s, err)
	return files
}

// tileMessage announces five frames, each at the URI that locate gives its path.
func tileMessage(name string, frames []string, locate func(path string) string) announce.Message {
	m := announce.Message{Tile: name,
		Images: map[string]string{}}
	for i, path := range frames {
		m.Images["ugriz"[i:i+1]] = locate(path)
	}
	return m
}

func onDisk(path string) string { return "file://" + path }

func below(prefix string) func(string) string {
	return func(path string) string { return prefix + "/" + filepath.Base(path) }
}

// record makes a Kafka record of an announcement, of text, or of a record.
func (s *site) record(value any) kafka.Message {
	s.Helper()
	switch v := value.(type) {
	case announce.Message:
		record, err := v.Encode()
		must(s, err)
		return record
	case string:
		return kafka.Message{Value: []byte(v)}
	}
	return value.(kafka.Message)
}

func (s *site) publish(values ...any) {
	s.Helper()
	var records []kafka.Message
	for _, value := range values {
		records = append(records, s.record(value))
	}
	must(s, s.cluster.Publish(s.Context(), s.cluster.Lane(false), records...))
}

// web serves the site's folder as one of its sources. A request reaches the
// folder if before returns true.
func (s *site) web(before func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if before(w, r) {
			http.ServeFile(w, r, filepath.Join(s.dir, filepath.Base(r.URL.Path)))
		}
	}))
	s.Cleanup(server.Close)
	s.set("sources", s.dir+","+server.URL+"/open")
	return server
}

func (s *site) count(from string, args ...any) int {
	s.Helper()
	return testbed.Value[int](s, s.database, "SELECT count(*) FROM "+from, args...)
}

// await waits until a tile is in a state, and returns its error.
func (s *site) await(tile, state string) string {
	s.Helper()
	testbed.Await(s, tile+" to be "+state, func() bool {
		if (state == "done") && s.count("tiles WHERE tile = $1 AND state = 'failed'", tile) > 0 {
			s.Fatalf("%s failed: %s", tile, s.cause(tile))
		}
		return s.count("tiles WHERE tile = $1 AND state = $2", tile, state) > 0
	})
	return s.cause(tile)
}

func (s *site) cause(tile string) string {
	return strings.Join(testbed.Column[string](s, s.database, "SELECT coalesce(error, '') FROM tiles WHERE tile = $1", tile), "; ")
}

// settle waits until the topic is read and committed to its end, and no tile awaits a worker.
func (s *site) settle() {
	s.Helper()
	testbed.Await(s, "the topic and the queue to empty", func() bool {
		positions, err := s.cluster.Positions(s.Context(), s.cluster.Lane(false))
		for _, p := range positions {
			if p.Lag() > 0 {
				return false
			}
		}
		return err == nil && s.count("tiles WHERE state IN ('queued', 'running')") == 0
	})
}

// galaxies returns the catalog's rows, but for what depends on history.
func (s *site) galaxies() []string {
	return testbed.Column[string](s, s.database, "SELECT (to_jsonb(g) - 'object_id')::text FROM galaxies g ORDER BY observation_id")
}

// checkRows fails unless a tile's observations are exactly what score gives for its frames.
func (s *site) checkRows(tile string, frames []string) {
	s.Helper()
	var want [][]json.Number
	lines := strings.Split(strings.TrimSpace(s.run(append([]string{"score"}, frames...)...)), "\n")
	header := strings.Split(lines[0], ",")
	for _, line := range lines[1:] {
		cells, row := strings.Split(line, ","), []json.Number{}
		for i, name := range header {
			if name == "ra" || name == "mag_r" || name == "z_phot" {
				row = append(row, json.Number(cells[i]))
			}
		}
		want = append(want, row)
	}
	same := s.count(`observations, jsonb_array_elements($2) w
		WHERE tile = $1 AND (ra, mag_r, z_phot) = ((w->>0)::float8, (w->>1)::real, (w->>2)::real) AND z_baseline IS NOT NULL`, tile, want)
	if all := s.count("observations WHERE tile = $1", tile); len(want) == 0 || same != len(want) || all != len(want) {
		s.Errorf("%s has %d rows, of which %d are among the %d that score gives", tile, all, same, len(want))
	}
}

func wantText(t testing.TB, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s is %q, want it to hold %q", what, got, want)
	}
}
