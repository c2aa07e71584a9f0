package drill

import (
	"compress/bzip2"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"nightshift/ops/testbed"
	"nightshift/preprocess/testenv"
)

var soakTiles = flag.Int("soak", 0, "tiles of the soak test; it is skipped without them")

// gauges reads a daemon's live heap, resident memory, goroutines and open files.
func gauges(t *testing.T, address string) (values [4]float64) {
	response, err := http.Get("http://" + address + "/metrics")
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	for i, name := range []string{"go_memstats_next_gc_bytes", "process_resident_memory_bytes", "go_goroutines", "process_open_fds"} {
		values[i], err = strconv.ParseFloat(string(regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(text)[1]), 64)
		must(t, err)
	}
	values[0], values[1] = values[0]/(1<<20), values[1]/(1<<20)
	return values
}

func TestSoak(t *testing.T) {
	if *soakTiles == 0 {
		t.Skip("make soak runs it")
	}
	s := newSite(t)
	const rounds = 10
	tiles, address := s.simulate(*soakTiles/rounds, 1), testbed.Address()
	s.serve("--listen", address, "--log-level=warn")
	var history [][4]float64
	for round := range rounds {
		var messages []any
		for _, tile := range tiles {
			messages = append(messages, tileMessage(fmt.Sprint(tile.Tile, "-", round), tile.Frames, onDisk))
		}
		s.publish(messages...)
		s.settle()
		now := gauges(t, address)
		history = append(history, now)
		t.Logf("%6d tiles: heap goal %.0f MiB, resident %.0f MiB, %.0f goroutines, %.0f open files", s.count("tiles WHERE state = 'done'"), now[0], now[1], now[2], now[3])
	}
	if done := s.count("tiles WHERE state = 'done'"); done != rounds*len(tiles) {
		t.Errorf("%d tiles are done", done)
	}
	for i, name := range []string{"heap goal", "resident memory", "goroutines", "open files"} {
		early := max(history[0][i], history[1][i], history[2][i])
		if late := min(history[rounds-3][i], history[rounds-2][i], history[rounds-1][i]); late > 1.2*early {
			t.Errorf("%s grew from %.0f to %.0f", name, early, late)
		}
	}
}

// BenchmarkAnnounceToRow times a plain SDSS field, from before it is published
// to when its rows can be read, on a daemon with nothing else to do.
func BenchmarkAnnounceToRow(b *testing.B) {
	s := siteOn(b, testbed.SharedKafka(b), testbed.NewPostgres(b).URL)
	var frames []string
	for _, band := range "ugriz" {
		name := fmt.Sprintf("frame-%c-000094-1-0012.fits", band)
		packed, err := os.Open(testenv.Data(b, "fields", "000094-1-0012", name+".bz2"))
		must(b, err)
		data, err := io.ReadAll(bzip2.NewReader(packed))
		must(b, err)
		must(b, packed.Close())
		frames = append(frames, filepath.Join(s.dir, name))
		must(b, os.WriteFile(frames[len(frames)-1], data, 0o600))
	}
	s.serve()
	conn, err := pgx.Connect(b.Context(), s.database)
	must(b, err)
	message := tileMessage("field", frames, onDisk)
	s.publish(message)
	s.await("field", "done")
	var seconds []float64
	for b.Loop() {
		began := time.Now()
		s.publish(message)
		for done := false; !done; time.Sleep(5 * time.Millisecond) {
			must(b, conn.QueryRow(b.Context(), "SELECT state = 'done' AND announced_at > $1 FROM internal.tiles", began).Scan(&done))
		}
		seconds = append(seconds, time.Since(began).Seconds())
	}
	slices.Sort(seconds)
	b.ReportMetric(seconds[len(seconds)/2], "median-s")
	b.ReportMetric(seconds[len(seconds)*99/100], "p99-s")
}
