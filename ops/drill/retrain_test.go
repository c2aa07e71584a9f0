package drill

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"nightshift/ops/testbed"
	"nightshift/preprocess/testenv"
)

var thorough = flag.Bool("thorough", false, "run the retraining drills at full size")

func onlyThorough(t *testing.T) {
	if !*thorough {
		t.Skip("runs in make drill-retrain")
	}
}

// sized returns the value for this kind of run.
func sized[T any](quick, full T) T {
	if *thorough {
		return full
	}
	return quick
}

func (s *site) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	must(s, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// field is one simulated tile.
type field struct {
	frames []string
	truth  string
}

// fields runs simulate field. Its tiles are crowded with galaxies, and have enough stars to tell them from.
func (s *site) fields(seed, tiles, galaxies int, flags ...string) (fields []field) {
	s.Helper()
	args := strings.Fields(fmt.Sprintf("simulate field --width 1024 --height 1024 --stars 4 --ebv 0.02 --seed %d --tiles %d --galaxies %d", seed, tiles, galaxies))
	var frames []string
	for path := range strings.Lines(s.run(slices.Concat(args, flags, []string{"--out", s.dir})...)) {
		if path = strings.TrimSpace(path); filepath.Ext(path) == ".fits" {
			frames = append(frames, path)
		} else {
			fields, frames = append(fields, field{frames, path}), nil
		}
	}
	return fields
}

func (s *site) announce(fields ...field) {
	s.Helper()
	args := []string{"publish"}
	for _, f := range fields {
		args = append(args, f.frames...)
	}
	s.run(args...)
}

// ingest returns once the fields are in the catalog.
func (s *site) ingest(fields ...field) {
	s.Helper()
	s.announce(fields...)
	s.settle()
	s.wantNone("tiles WHERE state <> 'done'")
}

func truths(fields []field) (paths []string) {
	for _, f := range fields {
		paths = append(paths, f.truth)
	}
	return paths
}

func (s *site) label(fields ...field) {
	s.Helper()
	s.run(append([]string{"labels", "import"}, truths(fields)...)...)
}

func (s *site) wantNone(from string, args ...any) {
	s.Helper()
	if n := s.count(from, args...); n > 0 {
		s.Errorf("there are %d of %s", n, from)
	}
}

func (s *site) champion(scope string) string {
	s.Helper()
	return testbed.Value[string](s, s.database, "SELECT model FROM models WHERE champion AND scope = $1", scope)
}

// cron starts retrain as cron does: from /, with no terminal, and with no setting but a file's.
func (s *site) cron(fraction float64, args ...string) *testbed.Process {
	s.Helper()
	home := s.TempDir()
	settings := filepath.Join(home, "nightshift.yaml")
	must(s, os.WriteFile(settings, fmt.Appendf(nil, "database: %q\nsources: [%q]\nretrain_fraction: %v\n", s.database, s.dir, fraction), 0o600))
	self, err := filepath.Abs(*program)
	must(s, err)
	p := &testbed.Process{LogPath: filepath.Join(home, "mail"), Command: func() *exec.Cmd {
		cmd := exec.Command(self, append([]string{"--config", settings, "retrain"}, args...)...)
		cmd.Dir, cmd.Env = "/", []string{asProgram + "=1", "HOME=" + home, "PATH=/usr/bin:/bin", "SHELL=/bin/sh"}
		return cmd
	}}
	must(s, p.Start())
	s.Cleanup(p.Kill)
	return p
}

func (s *site) wantPromotion(p *testbed.Process) {
	s.Helper()
	if status := p.Wait(); status != 0 || !strings.Contains(p.Log(), "was promoted") {
		s.Fatalf("retrain gave status %d: %s", status, p.Log())
	}
	s.Log(strings.TrimSpace(p.Log()))
}

// killRetrains kills a run after each of the stages, and then one of two that
// began together, halfway through storing its model.
func (s *site) killRetrains(fraction float64, kind string, stages ...string) {
	s.Helper()
	registry := func() string {
		return testbed.Value[string](s, s.database, `SELECT concat(ARRAY(SELECT m::text FROM models m ORDER BY 1),
			ARRAY(SELECT d FROM model_decisions d ORDER BY decided_at), ARRAY(SELECT r FROM retrainings r))`)
	}
	before := registry()
	const locks = "pg_locks WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())"
	unlocked := func() {
		testbed.Await(s, "a killed run's locks to go", func() bool { return s.count(locks+" AND locktype = 'advisory'") == 0 })
	}
	// The record of a run is the last thing that it writes.
	barrier, err := pgx.Connect(s.Context(), s.database)
	must(s, err)
	_, err = barrier.Exec(s.Context(), "BEGIN; LOCK internal.retrainings IN SHARE MODE")
	must(s, err)
	reach := func(p *testbed.Process, what string, there func() bool) {
		testbed.Await(s, what, func() bool { return there() || !p.Running() })
		if !p.Running() {
			s.Fatalf("retrain ended before %s: %s", what, p.Log())
		}
		p.Kill()
	}
	for _, stage := range stages {
		p := s.cron(fraction, kind, "--verbose")
		reach(p, stage, func() bool { return strings.Contains(p.Log(), stage) })
		unlocked()
	}
	winner, loser := s.cron(fraction, kind), s.cron(fraction, kind)
	testbed.Await(s, "one of two runs to give way", func() bool { return !winner.Running() || !loser.Running() })
	if loser.Running() {
		winner, loser = loser, winner
	}
	if status := loser.Wait(); status != 5 || loser.Log() != "" {
		s.Errorf("the second of two runs gave status %d and %q", status, loser.Log())
	}
	reach(winner, "storing the model", func() bool {
		return s.count(locks+" AND relation = 'internal.retrainings'::regclass AND NOT granted") > 0
	})
	must(s, barrier.Close(s.Context()))
	if unlocked(); registry() != before {
		s.Error("killed runs changed the registry")
	}
}

func TestRetrainPhotozFromCron(t *testing.T) {
	train, test := testenv.Data(t, "galaxies", "blue-train.csv"), testenv.Data(t, "galaxies", "blue-test.csv")
	s := newSite(t)
	rows, err := os.ReadFile(train)
	must(t, err)
	few := s.write("few.csv", strings.Join(strings.SplitN(string(rows), "\n", 131)[:130], "\n"))
	s.run("train", "photoz", few, "--dereddened", "--fraction", "0.01", "--trees", "30", "--out", few+".bundle")
	s.run("models", "import", "--promote", few+".bundle")
	weak, fraction := s.champion("sdss"), sized(0.05, 0.5)
	for range sized(1, 2) {
		s.serve()
	}

	// The stamps of the first are kept as it arrives, and the others' are cut again.
	labelled, clean := s.fields(1, sized(3, 16), 300, "--rows", train), s.fields(2, sized(1, 4), 300, "--rows", test)
	s.label(labelled[0])
	s.ingest(slices.Concat(labelled, clean)...)
	s.label(labelled[1:]...)
	cleanRows := func() []string {
		return testbed.Column[string](t, s.database, "SELECT (to_jsonb(g) - 'z_spec')::text FROM galaxies g WHERE tile LIKE 'sim-2-%' ORDER BY object_id")
	}
	before := cleanRows()
	s.killRetrains(fraction, "photoz", sized(nil, []string{"cutting stamps", "XGBoost", "scalar branch", "image branch"})...)

	// Tiles arrive before, during and after the promotion.
	live, run := s.simulate(sized(8, 200), 3), s.cron(fraction, "photoz")
	for i, tile := range live {
		if i == len(live)-2 {
			s.wantPromotion(run)
		} else if run.Running() {
			time.Sleep(250 * time.Millisecond)
		}
		s.publish(tileMessage(tile.Tile, tile.Frames, onDisk))
	}
	s.settle()
	strong := s.champion("sdss")
	if done, all := s.count("tiles WHERE state = 'done'"), len(labelled)+len(clean)+len(live); done != all {
		t.Errorf("%d of %d tiles are done", done, all)
	}
	s.wantNone("(SELECT FROM observations GROUP BY tile HAVING count(DISTINCT model) <> 1) mixed")
	s.wantNone("tiles WHERE tile = $1 AND model <> $2", live[len(live)-1].Tile, strong)
	if again := s.cron(fraction, "photoz"); again.Wait() != 4 || again.Log() != "" {
		t.Errorf("with nothing new: status %d and %q", again.Wait(), again.Log())
	}

	s.run("rescore", "--wait", "sim-2-0001")
	if *thorough {
		s.run("rescore", "--wait")
		s.wantNone("galaxies WHERE model <> $1", strong)
	}
	s.label(clean...)
	misses := testbed.Value[[]float64](t, s.database, `SELECT ARRAY[avg(abs(e.z_phot - g.z_spec)), avg(abs(g.z_phot - g.z_spec)), count(g.z_spec)]
		FROM galaxies g JOIN photoz_estimates e USING (object_id) WHERE g.tile LIKE 'sim-2-%' AND e.model = $1 AND g.model = $2`, weak, strong)
	if t.Logf("mean error on %[3]v galaxies of other rows: %.4[1]f, then %.4[2]f", misses[0], misses[1], misses[2]); !(misses[1] < 0.95*misses[0]) {
		t.Error("the new champion is not clearly better")
	}

	s.run("models", "rollback")
	s.run("rescore", "--wait")
	if len(before) == 0 || !slices.Equal(cleanRows(), before) {
		t.Error("a rollback did not bring back the earlier rows")
	}
}

func TestRetrainLensingFromCron(t *testing.T) {
	onlyThorough(t)
	s := newSite(t)
	in := func(name string) string { return filepath.Join(s.dir, name) }
	s.run("train", "lensing", "--skies", "200", "--fraction", "0.05", "--out", in("weak.bundle"))
	s.run("models", "import", "--promote", in("weak.bundle"))
	s.serve()
	s.run("simulate", "map", "--galaxy-density", "30", "--seed", "2", "--out", in("kappa.fits"))
	score := func(name string) {
		t.Helper()
		s.run("publish", "--map", name, in("kappa.fits"))
		s.await(name, "done")
	}
	score("before")
	s.run("simulate", "map", "--count", "800", "--seed", "3", "--out", in("maps"))
	s.run("labels", "import", in("maps"))
	s.killRetrains(0.5, "lensing", "measuring maps")

	run := s.cron(0.5, "lensing")
	score("during")
	s.wantPromotion(run)
	score("after")
	strong := s.champion("fluri2018")
	s.wantNone("cosmology WHERE map <> 'during' AND (map = 'after') <> (model = $1)", strong)
	s.run("rescore", "--wait")
	if n := s.count("cosmology WHERE model = $1 AND abs(s8 - 0.778) < 3 * s8_err", strong); n != 6 {
		t.Errorf("%d of 6 rows are the new champion's and hold the true S8", n)
	}
}
