package retrain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nightshift/ops/testbed"
	"nightshift/preprocess/source"
	"nightshift/preprocess/testenv"
)

// someGalaxies returns galaxies a degree apart, whose ids no float64 tells apart.
func someGalaxies(n int) (galaxies []galaxy) {
	for i := range n {
		g := galaxy{Source: source.New(5)}
		g.ID, g.RA, g.Dec, g.Mag = fmt.Sprint(1237649770260463687+i), float64(i), 10, []float64{19.5, 17.8, 17, 16.6, 16.3}
		galaxies = append(galaxies, g)
	}
	return galaxies
}

func (s *site) redshifts() string {
	return strings.Join(testbed.Column[string](s, s.url, "SELECT coalesce(z_spec::text, '-') FROM galaxies ORDER BY ra"), " ")
}

func TestLabelsMatchBeforeOrAfterTheirGalaxies(t *testing.T) {
	for _, labelsFirst := range []bool{false, true} {
		s := newSite(t, nil)
		specObj := s.write("specObj.csv", `#Table1
specObjID,bestObjID,class,z,zErr,zWarning
9223372036854775999,1237649770260463688,GALAXY,0.11,0.0001,0
2,1237649770260463689,STAR,0.0001,0.0001,0
3,1237649770260463690,GALAXY,0.9,0.0001,4
`)
		// The first lies across RA 0 from its galaxy, and the last 2" from its own.
		desi := s.write("zcatalog.csv", `TARGETID,TARGET_RA,TARGET_DEC,Z,ZWARN,SPECTYPE,ZCAT_PRIMARY
1,359.9999,10,0.21,0,GALAXY,True
2,4,10.0002,0.22,0,GALAXY,True
3,5,10,2.5,0,QSO,True
4,5,10.0006,0.23,0,GALAXY,True
`)
		if !labelsFirst {
			s.observe(someGalaxies(6))
		}
		out := s.run("labels", "import", "--json", specObj, desi)
		for _, want := range []string{`"stars": 1`, `"with a warning or a low grade": 1`, `"quasars": 1`, `"new": 3`} {
			wantText(t, out, want)
		}
		if labelsFirst {
			s.observe(someGalaxies(6))
		}
		wantEqual(t, "z_spec", s.redshifts(), "0.21 0.11 - - 0.22 -")
		wantText(t, s.run("labels", "import", specObj, desi), "zcatalog.csv: 3 labels, 0 new; 2 match a galaxy, and 1 wait")
		wantEqual(t, "labels and batches", [2]int{s.count("labels"), s.count("label_batches")}, [2]int{4, 2})

		s.run("labels", "reject", "2", "--reason", "wrong plate")
		wantEqual(t, "z_spec after a rejection", s.redshifts(), "- 0.11 - - - -")
		wantText(t, s.run("labels", "list"), "wrong plate")
		s.run("labels", "accept", "2")
		s.run("labels", "import", "--trusted", s.write("best.csv", "ra,dec,z\n4,10,0.3\n"))
		wantEqual(t, "z_spec with a trusted label", s.redshifts(), "0.21 0.11 - - 0.3 -")
	}
}

func TestABadTableCostsNoOther(t *testing.T) {
	s := newSite(t, nil)
	good := s.write("good.csv", "ra,dec,z\n1,10,0.1\n")
	s.refuse("redshifts", "labels", "import", s.write("places.csv", "ra,dec\n1,2\n"), good)
	s.refuse("no row is a galaxy", "labels", "import", s.write("stars.csv", "ra,dec,z,class\n1,2,0.0001,STAR\n"))
	s.refuse("cosmologies.csv", "labels", "import", t.TempDir())
	s.refuse("batch 9 is not in the catalog", "labels", "trust", "9")
	wantEqual(t, "labels", s.count("labels"), 1)
	wantText(t, s.run("labels", "import", testenv.Data(t, "galaxies", "as-published", "skyserver.csv")), "4976 labels, 4976 new")
}

func TestBadLabelsCannotHide(t *testing.T) {
	s := newSite(t, trainedOn(t, sound))
	galaxies := realGalaxies(t, "blue-train", sound, sound+1000)
	s.observe(galaxies[:500])
	wrong := slices.Clone(galaxies)
	for i := 0; i < len(wrong); i += 4 {
		wrong[i].z += 0.15
	}
	// Not in files too small to judge alone,
	for few := range slices.Chunk(wrong[:60], 10) {
		s.label(few)
	}
	wantEqual(t, "accepted batches", s.count("label_batches WHERE state = 'accepted'"), 0)
	// nor by coming before their galaxies.
	wantText(t, s.label(wrong[500:]), "Batch 7 is pending")
	s.observe(galaxies[500:])
	status, stdout, _ := s.try("retrain", "photoz")
	wantEqual(t, "status", status, 4)
	wantText(t, stdout, "Batch 7 is held")

	wantText(t, s.label(galaxies[500:]), "Batch 8 is accepted")
	// Two of the rows have a redshift of zero.
	wantEqual(t, "true redshifts shown", s.count("galaxies WHERE z_spec = ($1::real[])[source_id::int - $2]",
		sampleOf(galaxies[500:]).Redshifts, sound+500), 498)
}
