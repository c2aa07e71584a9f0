package catalog_test

import (
	"slices"
	"testing"

	"nightshift/catalog"
	"nightshift/preprocess/source"
	"nightshift/preprocess/testenv"
)

func (s *testSky) label(labels ...source.Label) {
	s.t.Helper()
	_, err := s.ImportLabels(s.t.Context(), catalog.NewBatch{File: "spectra.csv", Scope: sdss.Name}, labels)
	testenv.Must(s.t, err)
}

func TestAReleaseNeverChanges(t *testing.T) {
	s := newSky(t)
	s.write("a", north("1", 0), north("2", 30))
	s.write("b", north("3", 0.1, magErr(0.01)))
	other := result(north("4", 0))
	other.Survey, other.Model = des, ""
	testenv.Must(t, s.store("c", other))
	s.writeMap()

	relations := []string{"galaxies", "galaxies_sdss", "galaxies_des", "tiles", "footprint", "cosmology", "cosmology_patches",
		"cosmology_posterior", "models", "cone(150, 2, 1)"}
	read := func(schema, relation string) []string {
		return slices.Sorted(slices.Values(s.rows(`SELECT * FROM ` + schema + `.` + relation)))
	}
	then := map[string][]string{}
	for _, relation := range relations {
		then[relation] = read("public", relation)
	}
	release, err := s.CreateRelease(t.Context(), "dr1")
	if err != nil || release.Galaxies != 3 || release.Schema != "release_dr1" {
		t.Fatalf("%+v: %v", release, err)
	}

	testenv.Must(t, s.Promote(t.Context(), secondModel, ""))
	rescored := result(north("1", 0, redshift(0.5)), north("2", 30, redshift(0.5)))
	rescored.Model = secondModel
	testenv.Must(t, s.store("a", rescored))
	s.write("d", north("5", 60))
	s.label(source.Label{RA: 150, Dec: 2, Z: 0.4})
	s.retract(true, "b", "c", "map")
	_, err = s.PruneEstimates(t.Context(), "")
	testenv.Must(t, err)
	for _, relation := range relations {
		if now := read("release_dr1", relation); !slices.Equal(now, then[relation]) || slices.Equal(now, read("public", relation)) {
			t.Errorf("%s has changed in the release, or not outside it:\n%q\n%q", relation, then[relation], now)
		}
	}
	for _, statement := range []string{`DELETE FROM release_dr1.galaxies`, `UPDATE release_dr1.galaxies_sdss SET z_phot = 0`, `TRUNCATE release_dr1.tiles`} {
		s.refuses(statement, "release_dr1 is frozen")
	}

	for name, text := range map[string]string{"dr1": "exists", "DR2": "cannot name", "": "cannot name", `a"; --`: "cannot name", "a\x00": "cannot name"} {
		_, err := s.CreateRelease(t.Context(), name)
		testenv.WantError(t, err, text)
	}
	s.want(`SELECT release, galaxies FROM releases`, "(dr1,3)")
}
