package catalog_test

import (
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nightshift/preprocess/source"
	"nightshift/preprocess/testenv"
)

// Each query of the manual has to give rows, with a value in every column.
func TestTheCookbook(t *testing.T) {
	psql, dir := testenv.Tool(t, "psql/bin/psql"), t.TempDir()
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "targets.csv"), []byte("name,ra,dec\nhit,150,2\nmiss,10,10\n"), 0o644))
	s := newSky(t)
	s.write("a", north("1", 0), north("2", 30, redshift(0.6)), north("3", 60, flagged(source.Saturated)))
	s.writeMap()
	s.label(source.Label{RA: 150, Dec: 2, Z: 0.21})
	_, err := s.CreateRelease(t.Context(), "dr1")
	testenv.Must(t, err)
	s.write("b", north("4", 30, magErr(0.01)))
	reader := s.as("nightshift_reader")

	manual, err := os.ReadFile("../docs/catalog.md")
	testenv.Must(t, err)
	recipes := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllSubmatch(manual, -1)
	if len(recipes) < 12 {
		t.Errorf("the manual has %d queries", len(recipes))
	}
	for _, recipe := range recipes {
		command := exec.CommandContext(t.Context(), psql, "--no-psqlrc", "--quiet", "--csv", "--set", "ON_ERROR_STOP=1", reader.url)
		command.Dir, command.Stdin, command.Stderr = dir, strings.NewReader(string(recipe[1])), t.Output()
		said, err := command.Output()
		rows, _ := csv.NewReader(strings.NewReader(string(said))).ReadAll()
		if err != nil || len(rows) < 2 || !slices.ContainsFunc(rows[1:], func(row []string) bool { return !slices.Contains(row, "") }) {
			t.Errorf("%sgives %q: %v", recipe[1], said, err)
		}
	}

	for _, name := range s.column[string](`SELECT viewname FROM pg_views WHERE schemaname = 'public'
		UNION SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace`) {
		if !regexp.MustCompile(`\b` + name + "[(`]").Match(manual) {
			t.Errorf("the manual does not mention %s", name)
		}
	}
}
