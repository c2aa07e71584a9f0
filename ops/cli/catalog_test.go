package cli

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"nightshift/models/photoz"
	"nightshift/models/simulate"
	"nightshift/ops/embedded"
	"nightshift/ops/testbed"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

// hosted is a catalog on servers of its own, and a simulated tile to fill it with.
type hosted struct {
	url, dir string
	field    simulate.Files
}

// moveTo points every command at new, empty servers.
func (h *hosted) moveTo(t *testing.T) {
	servers, err := embedded.Start(t.Context(), t.TempDir(), func(string) {})
	testenv.Must(t, err)
	t.Cleanup(servers.Stop)
	h.url = servers.Postgres.URL
	t.Setenv("NIGHTSHIFT_DATABASE", h.url)
	t.Setenv("NIGHTSHIFT_BROKERS", servers.Broker.Address)
	t.Setenv("NIGHTSHIFT_SOURCES", h.dir)
}

// ingest has a daemon score the tile under a name.
func (h *hosted) ingest(t *testing.T, name string) {
	mapCommand(t, append([]string{"publish", "--tile", name, "--catalog", h.field.Truth}, h.field.Frames...)...)
	ctx, stop := context.WithCancel(t.Context())
	var daemon sync.WaitGroup
	defer daemon.Wait()
	defer stop()
	daemon.Go(func() {
		defer stop()
		Run(ctx, []string{"serve", "--listen", "off", "--ebv", "0"}, nil, t.Output(), t.Output())
	})
	testbed.Await(t, name, func() bool {
		return ctx.Err() != nil || testbed.Value[bool](t, h.url, `SELECT count(*) = 1 FROM tiles WHERE tile = $1 AND finished_at IS NOT NULL`, name)
	})
}

func wantSaid(t *testing.T, text string, args ...string) {
	t.Helper()
	if said := mapCommand(t, args...); !strings.Contains(said, text) {
		t.Errorf("%q prints %q, want %q", args, said, text)
	}
}

func TestTheCatalogsCommands(t *testing.T) {
	h := &hosted{dir: t.TempDir()}
	fields, err := simulate.WriteFields(t.Context(), h.dir, survey.SDSS(), nil,
		simulate.FileOptions{Width: 400, Height: 400, Galaxies: 12, RA: 150, Dec: 30, Seed: 1})
	testenv.Must(t, err)
	h.field = fields[0]
	h.moveTo(t)
	wantSaid(t, "schema version", "migrate")

	// A champion that no new catalog would have by itself.
	champion, err := photoz.Starter()
	testenv.Must(t, err)
	testenv.Must(t, champion.PutJSON("note.json", "ours"))
	testenv.Must(t, champion.WriteFile(filepath.Join(h.dir, "ours.bundle")))
	mapCommand(t, "models", "import", "--promote", filepath.Join(h.dir, "ours.bundle"))
	h.ingest(t, "=1+1")
	wantSaid(t, "holds 12 galaxies", "release", "create", "dr1")

	t.Run("export", h.export)
	t.Run("retract and restore", h.retract)
	t.Run("mistakes", mistakes)
	t.Run("backup", func(t *testing.T) {
		h.backup(t)
		h.ingest(t, "<script>")
		wantSaid(t, fmt.Sprintf("\n<script>,%s,12,12\n", champion.Name()), "export", "--query",
			`SELECT tile, model, count(*), count(old.object_id) FROM observations LEFT JOIN (SELECT object_id FROM release_dr1.galaxies) old USING (object_id) GROUP BY 1, 2`)
	})
}

func (h *hosted) export(t *testing.T) {
	// Ids that no float can hold.
	const exact = `object_id + 1237649770260463000`
	testbed.Exec(t, h.url, `UPDATE internal.observations SET source_id = `+exact)
	for _, suffix := range []string{".csv", ".ecsv", ".fits", ".parquet", ".vot"} {
		mapCommand(t, "export", "--cone", "150,30,1", "--out", filepath.Join(h.dir, "galaxies"+suffix))
	}
	python := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/read_export.py", h.dir)
	python.Stdin = strings.NewReader(testbed.Value[string](t, h.url, `SELECT json_agg(g)::text FROM cone(150, 30, 1) g`))
	if said, err := python.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, said)
	}
}

func (h *hosted) retract(t *testing.T) {
	count := []string{"export", "--columns", "count(*)", "--box", "149,151,29,31"}
	wantSaid(t, "1 retracted", "tiles", "retract", "--night", testbed.Value[string](t, h.url, `SELECT night::text FROM tiles`))
	wantSaid(t, "retracted", "tiles", "list")
	wantSaid(t, "count\n0\n", count...)
	wantSaid(t, "count\n12\n", append(count, "--release", "dr1")...)
	wantSaid(t, `"restored": 1`, "tiles", "restore", "=1+1", "--json")
	wantSaid(t, "count\n12\n", count...)
	wantSaid(t, filepath.Base(h.field.Frames[0]), "tiles", "show", "=1+1")
}

func mistakes(t *testing.T) {
	for line, text := range map[string]string{
		"tiles retract": "say which tiles", "tiles retract nothing": "not in the catalog", "tiles retract --night 1999-01-01": "no tile matches",
		"tiles list --night monday": "must be a date", "release create dr1": "exists", "export --release dr2": "release list",
		"export --cone 1,2": "three numbers", "export --cone 1,2,200": "degrees", "export --polygon 1,2,3,4": "three or more",
		"export --out a.xlsx": ".parquet", "export --survey nothing": "nothing", "export --query x --cone 1,2,3": "can't be used together",
	} {
		var out, notes strings.Builder
		if status := Run(t.Context(), strings.Fields(line), nil, &out, &notes); status == 0 || out.Len() > 0 || !strings.Contains(notes.String(), text) {
			t.Errorf("%s gives status %d, %q and %q", line, status, &out, &notes)
		}
	}
}

// backup moves the catalog to a new server, by the steps of the manual.
func (h *hosted) backup(t *testing.T) {
	bin := testbed.Value[string](t, h.url, `SELECT setting FROM pg_config WHERE name = 'BINDIR'`)
	run := func(program string, args ...string) {
		path, err := exec.LookPath(filepath.Join(bin, program))
		if err != nil {
			t.Skipf("needs an installed Postgres, with %s", program)
		}
		if said, err := exec.CommandContext(t.Context(), path, args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", program, err, said)
		}
	}
	everything := func() map[string]string {
		all := map[string]string{
			"champions": mapCommand(t, "models", "list", "--json"),
			"cone":      mapCommand(t, "export", "--query", "SELECT * FROM cone(150, 30, 1) ORDER BY 1"),
		}
		for _, relation := range testbed.Column[string](t, h.url, `SELECT format('%I.%I', table_schema, table_name)
			FROM information_schema.table_privileges WHERE grantee = 'nightshift_reader'`) {
			all[relation] = testbed.Value[string](t, h.url, `SELECT coalesce(string_agg(r::text, '' ORDER BY r::text), '') FROM `+relation+` r`)
		}
		return all
	}
	before, dump := everything(), filepath.Join(h.dir, "sky.dump")
	run("pg_dump", "--format", "custom", "--file", dump, h.url)
	h.moveTo(t)
	run("pg_restore", "--no-owner", "--no-privileges", "--dbname", h.url, dump)
	mapCommand(t, "migrate")
	after := everything()
	for name, was := range before {
		if now, readable := after[name]; now != was || !readable {
			t.Errorf("%s was\n%s\nand is now (readable: %t)\n%s", name, was, readable, now)
		}
	}
	if after["release_dr1.galaxies"] == "" {
		t.Error("the release is not among what the reader sees")
	}
}
