package drill

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"nightshift/ops/testbed"
	"nightshift/preprocess/testenv"
)

// shell runs a script in an empty folder, with nightshift on the PATH, and returns its stdout.
func shell(t *testing.T, script string) string {
	t.Helper()
	bin := t.TempDir()
	self, err := filepath.Abs(*program)
	must(t, err)
	must(t, os.Symlink(self, filepath.Join(bin, "nightshift")))
	ctx, cancel := context.WithTimeout(t.Context(), 2*testbed.Patience)
	defer cancel()
	var notes strings.Builder
	cmd := exec.CommandContext(ctx, "bash", "-exc", "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"+script)
	cmd.Dir, cmd.Stderr, cmd.Cancel = t.TempDir(), &notes, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Env = append(os.Environ(), asProgram+"=1", "PATH="+bin+":"+os.Getenv("PATH"), "NIGHTSHIFT_LISTEN=off")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s\n%s", err, out, &notes)
	}
	return string(out)
}

func TestTheWalkThrough(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "psql/bin/psql")
	page, err := os.ReadFile("../../docs/walkthrough.md")
	must(t, err)
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		script.Write(block[1])
	}
	out := shell(t, script.String()+"test -s galaxies.parquet")
	wantText(t, "the output", out, "was promoted")
	wantText(t, "the new model's card", out, "Cutouts: used where there are any; they add")
}

func TestDemoOnSimulatedData(t *testing.T) {
	t.Parallel()
	out := shell(t, "nightshift demo")
	for _, text := range []string{"z_phot", "cnn", "power_spectrum", "--stay"} {
		wantText(t, "the demo's output", out, text)
	}
}

func TestRealFieldsGiveTheRowsOfScore(t *testing.T) {
	fields := testenv.Data(t, "fields")
	s := newSite(t)
	s.set("sources", fields)
	s.serve()
	for _, field := range []string{ngc5866, stripe82} {
		frames, err := filepath.Glob(filepath.Join(fields, field, "*.bz2"))
		must(t, err)
		s.run(append([]string{"publish"}, frames...)...)
		s.await(field, "done")
		s.checkRows(field, frames)
	}

	catalog := filepath.Join(fields, stripe82, "photoObj-"+stripe82+".fits")
	s.run("publish", filepath.Join(fields, stripe82), "--catalog", catalog)
	testbed.Await(t, "the catalogue's rows", func() bool { return s.count("galaxies WHERE source_id::text LIKE '12376%'") > 0 })
	listed, err := exec.Command(testenv.Python(t), "-c",
		"import sys; from astropy.io import fits; print(*fits.getdata(sys.argv[1])['OBJID'])", catalog).Output()
	must(t, err)
	ids := testbed.Column[string](t, s.database, "SELECT source_id::text FROM galaxies WHERE tile = $1 AND z_phot + z_baseline IS NOT NULL", stripe82)
	if objIDs := strings.Fields(string(listed)); len(ids) < 138 || slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(objIDs, id) }) {
		t.Errorf("these are not the objIDs of the field's galaxies: %v", ids)
	}
}
