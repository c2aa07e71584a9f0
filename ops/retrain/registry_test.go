package retrain_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"nightshift/models/photoz"
	"nightshift/ops/testbed"
)

func TestPromoteRescoreRollBackAndPrune(t *testing.T) {
	s := newSite(t, nil)
	starter, other := s.champion(), trainedOn(t, weak)
	galaxies := realGalaxies(t, "blue-train", 0, 1000)
	s.observe(galaxies)
	estimates := func() []string {
		return testbed.Column[string](t, s.url, "SELECT g::text FROM galaxies g ORDER BY source_id")
	}
	work := func(tiles ...int) {
		for _, i := range tiles {
			s.work([]string{"tile1", "tile2"}[i], s.served(), galaxies[500*i:][:500])
		}
	}
	before := estimates()
	s.refuse("nothing to go back to", "models", "rollback")
	wantText(t, s.run("models", "import", s.save(other)), "models promote "+other.Name())
	wantText(t, s.run("rescore"), "0 queued, of 0")
	s.refuse("say which model", "models", "promote", "sdss-")
	s.run("models", "promote", other.Name()[:10], "--reason", "a trial")

	wantText(t, s.run("rescore", "--dry-run", "--model", starter), "0 queued, of 2")
	wantText(t, s.run("rescore", "--model", other.Name()), "0 queued, of 0")
	wantText(t, s.run("rescore", "--cone", "150,0,0.01"), "1 queued, of 1")
	wantEqual(t, "jobs below backfills", s.count("internal.tiles WHERE state = 'queued' AND priority = 3"), 1)
	wantText(t, s.run("rescore"), "1 queued, of 2")
	work(0)
	wantText(t, s.run("rescore", "tile2"), "0 queued, of 1")
	work(1)
	wantEqual(t, "current estimates", s.count("galaxies WHERE model = $1", other.Name()), 1000)
	wantEqual(t, "earlier estimates", s.count("photoz_estimates WHERE model = $1 AND NOT current", starter), 1000)
	wantEqual(t, "in_training of others", s.count("galaxies WHERE in_training IS DISTINCT FROM (source_id <= $1) AND good", weak), 0)

	wantText(t, s.run("models", "rollback", "--reason", "it was worse"), starter+" is the champion")
	s.run("rescore")
	work(0, 1)
	if !slices.Equal(estimates(), before) {
		t.Error("a rollback did not bring back the earlier rows")
	}
	for _, want := range []string{"(rolled back)", "a trial", "it was worse", "from " + other.Name() + ".bundle"} {
		wantText(t, s.run("models", "show", other.Name()), want)
	}
	s.refuse("--all", "models", "prune")
	wantText(t, s.run("models", "prune", starter), "0 displaced")
	wantText(t, s.run("models", "prune", "--all"), "1000 displaced")
	wantEqual(t, "estimates", s.count("photoz_estimates"), 1000)
	s.refuse("--cone takes", "rescore", "--cone", "150,95,1")
	s.refuse(`"tile9" is not in the catalog`, "rescore", "tile9")
}

func TestExportAndImport(t *testing.T) {
	s := newSite(t, nil)
	starter, err := photoz.Starter()
	must(t, err)
	want, err := starter.Encode()
	must(t, err)
	export := func(model, name string) []byte {
		s.run("models", "export", model, "-o", filepath.Join(s.dir, name))
		file, err := os.ReadFile(filepath.Join(s.dir, name))
		must(t, err)
		return file
	}
	if !bytes.Equal(export("photoz", "a.bundle"), want) {
		t.Error("the exported file is not the bundle")
	}
	graph := export("sdss", "a.onnx")
	if !bytes.Contains(graph, []byte("z_quantiles")) || !bytes.Equal(graph, export(filepath.Join(s.dir, "a.bundle"), "b.onnx")) {
		t.Error("the registry and the file do not give one ONNX model")
	}
	if !bytes.Contains(export("lensing", "c.onnx"), []byte("summary")) {
		t.Error("the lensing network was not exported")
	}
	wantText(t, s.run("models", "import", filepath.Join(s.dir, "a.bundle")), "is the champion")

	s.refuse("damaged", "models", "import", s.write("cut.bundle", string(want[:len(want)/2])))
	starter.Scope = "des"
	s.refuse(`marked for "des"`, "models", "import", s.save(starter))
	starter.Scope, starter.Parts["scalars.weights"] = "sdss", []byte("no weights")
	s.refuse(".bundle: ", "models", "import", "--promote", s.save(starter))
	s.refuse("not in the catalog", "models", "show", "des")
	wantEqual(t, "models", s.count("models"), 2)
}
