package drill

import (
	"flag"
	"fmt"
	"testing"

	"nightshift/ops/testbed"
)

var soakTiles = flag.Int("soak", 0, "tiles of the soak test; it is skipped without them")

// gauges reads a daemon's live heap, resident memory, goroutines and open files.
func gauges(t *testing.T, address string) (values [4]float64) {
	now := scrape(t, address)
	for i, name := range []string{"go_memstats_next_gc_bytes", "process_resident_memory_bytes", "go_goroutines", "process_open_fds"} {
		values[i] = now.value(t, name)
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
