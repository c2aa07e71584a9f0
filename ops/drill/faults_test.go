package drill

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"nightshift/ops/testbed"
)

func TestKilledInMidTileWritesEachRowOnce(t *testing.T) {
	s := newSite(t)
	tile := s.simulate(1, 7)[0]
	// The lock stops the daemon between marking the tile done and writing its rows.
	conn, err := pgx.Connect(t.Context(), s.database)
	must(t, err)
	_, err = conn.Exec(t.Context(), "BEGIN; LOCK internal.observations IN SHARE MODE")
	must(t, err)
	message := tileMessage(tile.Tile, tile.Frames, onDisk)
	s.publish(message, message)
	daemon := s.serve()
	testbed.Await(t, "the daemon to be writing", func() bool {
		return s.count("pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'") > 0
	})
	daemon.Kill()
	must(t, conn.Close(t.Context()))
	if s.count("observations")+s.count("tiles WHERE state = 'done'") > 0 {
		t.Fatal("the killed daemon left part of a tile")
	}

	must(t, daemon.Start())
	s.await(tile.Tile, "done")
	s.settle()
	s.checkRows(tile.Tile, tile.Frames)
	ids := func() []int { return testbed.Column[int](t, s.database, "SELECT object_id FROM galaxies ORDER BY ra") }
	rows, first := s.galaxies(), ids()
	s.publish(message)
	s.settle()
	if !slices.Equal(rows, s.galaxies()) || !slices.Equal(first, ids()) {
		t.Error("announcing the tile once more changed its rows")
	}
}

// holdUp makes requests for a tile's r frame wait until release is closed or
// their client is gone, and counts them.
func holdUp(s *site, release <-chan struct{}) (prefix string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	return s.web(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "frame-r-") {
			requests.Add(1)
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		return true
	}).URL + "/open", requests
}

func TestTileThatKillsItsWorkerIsParked(t *testing.T) {
	s := newSite(t)
	tile := s.simulate(1, 8)[0]
	release := make(chan struct{})
	prefix, requests := holdUp(s, release)
	daemon := s.serve()
	s.publish(tileMessage("poison", tile.Frames, below(prefix)))
	testbed.Await(t, "the offset to be committed", func() bool {
		positions, _ := s.cluster.Positions(t.Context(), s.cluster.Lane(false))
		for _, p := range positions {
			if p.Committed == 1 {
				return true
			}
		}
		return false
	})
	var deaths int64
	testbed.Await(t, "the tile to be parked", func() bool {
		if requests.Load() > deaths {
			deaths++
			daemon.Kill()
			// What River's rescuer does, without its wait.
			testbed.Exec(t, s.database, "UPDATE internal.river_job SET state = 'available' WHERE state = 'running' AND kind = 'tile'")
			must(t, daemon.Start())
		}
		return s.count("tiles WHERE state = 'failed'") > 0
	})
	if wantText(t, "the cause", s.cause("poison"), "6 workers in a row died"); deaths != 6 {
		t.Errorf("it was parked after %d deaths", deaths)
	}
	close(release)
	s.run("tiles", "retry", "poison")
	s.await("poison", "done")
}

func TestSlowTileKeepsItsWorker(t *testing.T) {
	s := newSite(t)
	tile := s.simulate(1, 11)[0]
	release := make(chan struct{})
	prefix, requests := holdUp(s, release)
	s.serve()
	s.publish(tileMessage(tile.Tile, tile.Frames, below(prefix)))
	testbed.Await(t, "the download", func() bool { return requests.Load() > 0 })
	time.Sleep(18 * time.Second) // longer than a job's lease
	close(release)
	if s.await(tile.Tile, "done"); requests.Load() != 1 {
		t.Errorf("the tile was begun %d times", requests.Load())
	}
}

func TestSIGTERMDrains(t *testing.T) {
	s := newSite(t)
	tile := s.simulate(1, 9)[0]
	release := make(chan struct{})
	prefix, requests := holdUp(s, release)

	// A tile that cannot finish in time is handed back, with nothing held against it.
	daemon := s.serve("--drain-timeout=100ms")
	s.publish(tileMessage(tile.Tile, tile.Frames, below(prefix)))
	testbed.Await(t, "the download", func() bool { return requests.Load() > 0 })
	daemon.Signal(syscall.SIGTERM)
	if status := daemon.Wait(); status != 0 || s.count("internal.tiles WHERE state = 'queued' AND crashes = 0") != 1 {
		t.Fatalf("status %d, and the tile was not handed back", status)
	}

	before := requests.Load()
	daemon = s.serve("--drain-timeout=4m")
	testbed.Await(t, "the download", func() bool { return requests.Load() > before })
	daemon.Signal(syscall.SIGTERM)
	testbed.Await(t, "the drain", func() bool { return strings.Contains(daemon.Log(), "draining") })
	close(release)
	if status := daemon.Wait(); status != 0 {
		t.Errorf("status %d", status)
	}
	s.checkRows(tile.Tile, tile.Frames)
}

func TestOutagesUseUpNoAttempts(t *testing.T) {
	t.Parallel()
	postgres := testbed.NewPostgres(t)
	s := siteOn(t, testbed.SharedKafka(t), postgres.URL)
	tiles := s.simulate(2, 10)
	var up atomic.Bool
	var refusals atomic.Int64
	web := s.web(func(w http.ResponseWriter, _ *http.Request) bool {
		if !up.Load() {
			refusals.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return false
		}
		return true
	})

	// The daemon starts while Postgres is down.
	postgres.Kill()
	daemon := s.serve()
	s.publish(tileMessage(tiles[0].Tile, tiles[0].Frames, below(web.URL+"/open")))
	testbed.Await(t, "the daemon to wait", func() bool { return strings.Contains(daemon.Log(), "waiting for Postgres") })
	must(t, postgres.Start())
	testbed.Await(t, "a second refusal", func() bool { return refusals.Load() > 5 })
	wantText(t, "the delay", s.await(tiles[0].Tile, "queued"), "unavailable")
	if spent := s.count("internal.river_job WHERE kind = 'tile' AND (attempt > 1 OR errors IS NOT NULL)"); spent > 0 {
		t.Error("the outage of the file store used up an attempt")
	}

	postgres.Kill()
	s.publish(tileMessage(tiles[1].Tile, tiles[1].Frames, onDisk))
	up.Store(true)
	must(t, postgres.Start())
	for _, tile := range tiles {
		s.await(tile.Tile, "done")
		s.checkRows(tile.Tile, tile.Frames)
	}
}
