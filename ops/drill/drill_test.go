package drill

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nightshift/ops/testbed"
)

var (
	drillTiles  = flag.Int("tiles", 100, "announcements in the drill")
	drillRounds = flag.Int("rounds", 3, "rounds of the drill, each with one server's crash and five daemons'")
	drillSeed   = flag.Uint64("seed", 1, "seed of the drill")
)

// server is what the drill can crash.
type server interface {
	Kill()
	Start() error
}

// drillLoad uploads the drill's files. It returns its messages, and for each
// bad tile a part of its cause. One in twenty is bad, and one in ten sees the
// sky of another again.
func drillLoad(s *site, store *testbed.S3, rng *rand.Rand) (messages [][]any, causes map[string]string) {
	causes = map[string]string{}
	stored := below("s3://" + testbed.Bucket + "/r")
	tiles := s.simulate(*drillTiles, *drillSeed)
	for i, tile := range tiles {
		frames := tile.Frames
		if i%10 == 3 {
			frames = tiles[i-1].Frames
		}
		for _, path := range tile.Frames {
			upload(s, store, "r/"+filepath.Base(path), path)
		}
		m := tileMessage(tile.Tile, frames, stored)
		if i%20 == 7 {
			switch i / 20 % 4 {
			case 0:
				m.Images["g"], causes[m.Tile] = stored("none.fits"), "NoSuchKey"
			case 1:
				must(s, os.Truncate(frames[2], 20_000))
				m.Images["r"], causes[m.Tile] = upload(s, store, "r/short-"+m.Tile, frames[2]), "truncated"
			case 2:
				m.Images["z"], causes[m.Tile] = "s3://other/z.fits", "outside the configured sources"
			case 3:
				m.Survey, causes[m.Tile] = "unheard", "no survey"
			}
		}
		group := []any{m}
		if i%4 == 0 { // band by band
			group = nil
			for _, b := range rng.Perm(5) {
				band := "ugriz"[b : b+1]
				group = append(group, fmt.Sprintf(`{"tile": %q, "images": {%q: %q}}`, m.Tile, band, m.Images[band]))
			}
		}
		messages = append(messages, group)
	}
	return messages, causes
}

func TestDrill(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(*drillSeed, 0))
	broker, postgres, store := testbed.NewKafka(t), testbed.NewPostgres(t), testbed.NewS3(t)
	calm, rough := siteOn(t, broker, testbed.Database(t)), siteOn(t, broker, postgres.URL)
	calm.useS3(store)
	rough.useS3(store)
	messages, causes := drillLoad(calm, store, rng)

	undisturbed := calm.serve()
	calm.publish(slices.Concat(messages...)...)
	calm.settle()
	undisturbed.Kill()

	began := time.Now()
	rng.Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })
	daemons := []*testbed.Process{rough.serve(), rough.serve(), rough.serve()}
	servers := []server{broker, postgres, store}
	var kills, busyKills int
	for round := range *drillRounds {
		share := messages[round*len(messages) / *drillRounds : (round+1)*len(messages) / *drillRounds]
		known := rough.count("tiles")
		rough.publish(slices.Concat(share...)...)
		testbed.Await(t, "the round's work to begin", func() bool { return rough.count("tiles") > known })
		crashAfter := rng.IntN(3)
		for i := range 5 {
			if rough.count("tiles WHERE state = 'queued'") > 0 {
				busyKills++
			}
			victim := daemons[rng.IntN(len(daemons))]
			if !victim.Running() {
				t.Fatal("a daemon ended by itself")
			}
			victim.Kill()
			must(t, victim.Start())
			if kills++; i == crashAfter {
				servers[round%len(servers)].Kill()
				time.Sleep(time.Duration(rng.IntN(2000)) * time.Millisecond)
				must(t, servers[round%len(servers)].Start())
			}
			time.Sleep(time.Duration(rng.IntN(100)) * time.Millisecond)
		}
	}
	lastFault := time.Now()
	rough.settle()
	recovery := time.Since(lastFault)

	want, got := calm.galaxies(), rough.galaxies()
	if len(want) < len(messages) || !slices.Equal(want, got) {
		t.Errorf("the catalogs differ: %d rows undisturbed, %d in the drill", len(want), len(got))
	}
	const ledger = "SELECT concat_ws(' ', tile, state, objects) FROM tiles ORDER BY tile"
	calmLedger := testbed.Column[string](t, calm.database, ledger)
	for _, row := range testbed.Column[string](t, rough.database, ledger) {
		if name, _, _ := strings.Cut(row, " "); !slices.Contains(calmLedger, row) {
			t.Errorf("only the drill's ledger has %q: %s", row, rough.cause(name))
		}
	}
	for tile, cause := range causes {
		wantText(t, "the cause of "+tile, rough.cause(tile), cause)
	}
	if done, failed := rough.count("tiles WHERE state = 'done'"), rough.count("tiles WHERE state = 'failed'"); failed != len(causes) || done+failed != len(messages) {
		t.Errorf("%d tiles are done and %d failed, of %d with %d bad", done, failed, len(messages), len(causes))
	}
	t.Logf("%d tiles, %d bad, %d galaxies; %d SIGKILLs of daemons (%d with tiles queued) and %d crashes of servers in %v; all settled %v after the last",
		len(messages), len(causes), len(got), kills, busyKills, *drillRounds, lastFault.Sub(began).Round(time.Second), recovery.Round(time.Second))
}
