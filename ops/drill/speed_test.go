package drill

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"nightshift/ingest/announce"
	"nightshift/ops/testbed"
	"nightshift/preprocess/testenv"
)

var speedTurns = flag.Int("turns", 3, "turns of each side in a benchmark")

const stripe82, ngc5866 = "000094-1-0012", "006122-1-0013"

// track is what both sides of a benchmark run on: the real fields in each
// form, Kafka, and a Postgres with its default durability.
type track struct {
	*testing.B
	dir      string
	postgres *testbed.Postgres
	sites    int
}

func newTrack(b *testing.B) *track {
	t := &track{B: b, dir: b.TempDir(), postgres: testbed.NewPostgres(b)}
	t.finish(t.peer("prepare", testenv.Data(b, "fields"), t.dir))
	return t
}

func (t *track) peer(args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Python(t), append([]string{"../bench/tile_peer.py"}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "PYTHONPATH=" + testenv.Data(t, "..", "peer"), "PYTHONPYCACHEPREFIX=" + t.dir}
	return cmd
}

// finish runs a command, and returns its output, seconds and peak MiB.
func (t *track) finish(cmd *exec.Cmd) (out string, seconds, memory float64) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	must(t, cmd.Start())
	peak := watchMemory(cmd.Process.Pid, 100*time.Millisecond)
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return stdout.String(), time.Since(began).Seconds(), peak()
}

func (t *track) frames(field, suffix string) (paths []string) {
	for _, band := range "ugriz" {
		paths = append(paths, filepath.Join(t.dir, fmt.Sprintf("frame-%c-%s.fits%s", band, field, suffix)))
	}
	return paths
}

// site returns a site with an empty catalog.
func (t *track) site() *site {
	t.sites++
	name := fmt.Sprint("turn", t.sites)
	testbed.Exec(t, t.postgres.URL, "CREATE DATABASE "+name)
	s := siteOn(t, testbed.SharedKafka(t), strings.Replace(t.postgres.URL, "/postgres?", "/"+name+"?", 1))
	s.set("sources", t.dir, "ebv", "0.03", "log_level", "warn")
	return s
}

// timeTiles announces a tile under n new names, and returns the seconds until all the rows are committed.
func (s *site) timeTiles(m announce.Message, n int) float64 {
	conn, err := pgx.Connect(s.Context(), s.database)
	must(s, err)
	defer conn.Close(s.Context()) //nolint:errcheck // it only read
	before := s.count("tiles")
	var messages []any
	for i := range n {
		m.Tile = fmt.Sprint("tile", before+i)
		messages = append(messages, m)
	}
	began := time.Now()
	s.publish(messages...)
	for done, failed := 0, 0; done < before+n; time.Sleep(time.Duration(min(before+n-done, 10)) * 10 * time.Millisecond) {
		must(s, conn.QueryRow(s.Context(), "SELECT count(*) FILTER (WHERE state = 'done'), count(*) FILTER (WHERE state = 'failed') FROM internal.tiles").Scan(&done, &failed))
		if failed > 0 || time.Since(began) > testbed.Patience {
			s.Fatalf("%d tiles are done and %d failed", done, failed)
		}
	}
	return time.Since(began).Seconds()
}

// pace is one side's result, in the form that the peer prints.
type pace struct {
	Rate    float64        `json:"tiles_per_s"`
	Objects int            `json:"objects_per_tile"`
	Stages  map[string]int `json:"core_ms_per_tile"`
	memory  float64
}

// warmUp is the tiles that a daemon gets before it is timed, as the peer does.
const warmUp = 4

func (t *track) ourPace(m announce.Message, tiles int) pace {
	s, address := t.site(), testbed.Address()
	daemon := s.serve("--listen", address)
	defer daemon.Kill()
	peak := watchMemory(daemon.PID(), 100*time.Millisecond)
	s.timeTiles(m, warmUp)
	before := scrape(t, address)
	p := pace{Rate: float64(tiles) / s.timeTiles(m, tiles), memory: peak(), Objects: s.count("observations") / (warmUp + tiles), Stages: map[string]int{}}
	after := scrape(t, address)
	each := func(series string) int {
		return int(1000 * (after.value(t, series) - before.value(t, series)) / float64(tiles))
	}
	for _, stage := range []string{"fetch", "decode", "measure", "estimate", "write"} {
		p.Stages[stage] = each(fmt.Sprintf(`nightshift_stage_seconds_sum{kind="tile",stage=%q}`, stage))
	}
	p.Stages["all-cpu"] = each("process_cpu_seconds_total")
	return p
}

func (t *track) peerPace(args []string, tiles int) (p pace) {
	out, _, memory := t.finish(t.peer(append([]string{"serve", "--dsn", t.postgres.URL, "--tiles", strconv.Itoa(tiles)}, args...)...))
	must(t, json.Unmarshal([]byte(out), &p))
	p.memory = memory
	return p
}

// BenchmarkTiles times the daemon, from announcement to committed rows, in turns with the peer.
func BenchmarkTiles(b *testing.B) {
	common := newTrack(b)
	for _, work := range []struct {
		name, field, suffix, catalog string
		tiles                        int // the peer gets a third
	}{
		{"plain", stripe82, "", "", 36}, {"plain-ngc5866", ngc5866, "", "", 36}, {"fpack", stripe82, ".fz", "", 36},
		{"catalogue", stripe82, "", "sources.csv", 60}, {"bzip2", stripe82, ".bz2", "", 12},
	} {
		b.Run(work.name, func(b *testing.B) {
			common.B = b
			args := common.frames(work.field, work.suffix)
			m := tileMessage("", args, onDisk)
			if work.catalog != "" {
				m.Catalog = filepath.Join(common.dir, work.catalog)
				args = append(args, "--catalog", m.Catalog)
			}
			var rates [2]turns
			var last [2]pace
			for range *speedTurns {
				last = [2]pace{common.ourPace(m, work.tiles), common.peerPace(args, work.tiles/3)}
				rates[0], rates[1] = append(rates[0], last[0].Rate), append(rates[1], last[1].Rate)
			}
			for i, side := range []string{"nightshift", "peer"} {
				b.Logf("%-10s %v tiles/s, %d objects a tile, %.0f MiB; ms a tile: %v", side, rates[i], last[i].Objects, last[i].memory, last[i].Stages)
			}
			b.ReportMetric(rates[0].median()/rates[1].median(), "x-peer")
		})
	}
}

// BenchmarkColdStart times score on one plain field, from the start of the process to its end.
func BenchmarkColdStart(b *testing.B) {
	t := newTrack(b)
	frames := t.frames(stripe82, "")
	var seconds, memory [2]turns
	for turn := range 2**speedTurns + 2 {
		ours := (&site{}).command(append([]string{"score", "--ebv", "0.03"}, frames...)...)
		for i, cmd := range []*exec.Cmd{ours, t.peer(append([]string{"cold", t.dir}, frames...)...)} {
			if _, took, peak := t.finish(cmd); turn > 0 { // the first fills the caches of disk and bytecode
				seconds[i], memory[i] = append(seconds[i], took), append(memory[i], peak)
			}
		}
	}
	for i, side := range []string{"nightshift", "peer"} {
		b.Logf("%-10s %v s, %.0f MiB", side, seconds[i], memory[i].median())
	}
	b.ReportMetric(seconds[1].median()/seconds[0].median(), "x-peer")
}

// BenchmarkTwoDaemons times one daemon on one core, and two on a core each, on the same tiles and an empty catalog.
func BenchmarkTwoDaemons(b *testing.B) {
	const tiles = 36
	t := newTrack(b)
	m := tileMessage("", t.frames(stripe82, ""), onDisk)
	var rates, busy [2]turns
	for range *speedTurns {
		for last := range rates {
			s := t.site()
			var daemons []*testbed.Process
			var addresses []string
			for core := range last + 1 {
				pinned, address := *s, testbed.Address()
				pinned.prefix = []string{"taskset", "-c", strconv.Itoa(core)}
				daemon := pinned.serve("--log-level=info", "--listen", address)
				daemons, addresses = append(daemons, daemon), append(addresses, address)
				testbed.Await(b, "the daemon to work", func() bool { return s.timeTiles(m, warmUp) > 0 && strings.Contains(daemon.Log(), "scored") })
			}
			cpu := func() (seconds float64) {
				for _, address := range addresses {
					seconds += scrape(b, address).value(b, "process_cpu_seconds_total")
				}
				return seconds
			}
			before, took := cpu(), s.timeTiles(m, tiles)
			rates[last], busy[last] = append(rates[last], tiles/took), append(busy[last], (cpu()-before)/took)
			for _, daemon := range daemons {
				daemon.Kill()
			}
		}
	}
	b.Logf("cores that the daemons got: one %v, two %v", busy[0], busy[1])
	b.Logf("one daemon %v tiles/s, two %v", rates[0], rates[1])
	b.ReportMetric(rates[1].median()/rates[0].median(), "x-one")
}

// BenchmarkAnnounceToRow times a plain SDSS field, from before it is published
// to when its rows can be read, on a daemon with one worker and nothing else to do.
func BenchmarkAnnounceToRow(b *testing.B) {
	t := newTrack(b)
	s, m := t.site(), tileMessage("", t.frames(stripe82, ""), onDisk)
	peak := watchMemory(s.serve("--workers=1").PID(), 100*time.Millisecond)
	s.timeTiles(m, 1)
	var seconds turns
	for range 100 {
		seconds = append(seconds, s.timeTiles(m, 1))
	}
	b.Logf("%v s, %.0f MiB", seconds, peak())
	b.ReportMetric(seconds.quantile(0.99), "p99-s")
}
