package source

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

func readLabels(t *testing.T, text string, columns map[string]string) (*Labels, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "spectra.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadLabels(path, survey.SDSS(), columns)
}

func TestLabels(t *testing.T) {
	for _, c := range []struct {
		name, text string
		columns    map[string]string
		ids        []string
		redshifts  []float64
		counts     Counts
	}{{
		name: "SkyServer specObj",
		text: `#Table1
specObjID,bestObjID,ra,dec,z,zErr,zWarning,class,sciencePrimary
13275689414513874944,1237649770260463687,10.0,1,0.11,1e-5,0,GALAXY,1
13275689414513874945,1237649770260463688,10.1,1,0.12,1e-5,16,GALAXY,1
13275689414513874946,0,10.2,1,0.13,1e-5,0,GALAXY,1
13275689414513874947,0,10.3,1,0.14,1e-5,4,GALAXY,1
13275689414513874948,0,10.4,1,0.15,-1,0,GALAXY,1
13275689414513874949,0,10.5,1,0.16,1e-5,0,GALAXY,0
13275689414513874950,0,10.6,1,0.0001,1e-5,0,STAR,1
13275689414513874951,0,10.7,1,2.1,1e-4,0,QSO,1
13275689414513874952,0,-9999,-9999,0.2,1e-5,0,GALAXY,1
13275689414513874953,0,10.8,1,null,null,0,GALAXY,1`,
		ids: []string{"1237649770260463687", "1237649770260463688", ""}, redshifts: []float64{0.11, 0.12, 0.13},
		counts: Counts{Kept: 3, WarnedRedshift: 1, BadRedshift: 1, NotPrimary: 1, Star: 1, Quasar: 1, Unlocated: 1, NoRedshift: 1},
	}, {
		name: "DESI zcatalog",
		text: `TARGETID,Z,ZERR,ZWARN,SPECTYPE,TARGET_RA,TARGET_DEC,OBJTYPE,MORPHTYPE,FLUX_G,FLUX_R,FLUX_Z,ZCAT_PRIMARY
39627640566453451,0.8,1e-4,0,GALAXY,20.0,-3,TGT,PSF,1,2,3,True
39627640566453451,0.8,3e-4,0,GALAXY,20.0,-3,TGT,PSF,1,2,3,False
616088991480938761,1.3,1e-4,0,GALAXY,20.1,-3,SKY,,0,0,0,True
39627640566453452,0.4,1e-4,512,GALAXY,20.2,-3,TGT,DEV,1,2,3,True`,
		ids: []string{"39627640566453451"}, redshifts: []float64{0.8},
		counts: Counts{Kept: 1, NotPrimary: 1, NotAnObject: 1, WarnedRedshift: 1},
	}, {
		name: "ids alone", text: "objid,specz\n7,0.1\n8,0.2\n7,0.1001\n8,0.5\n9,0.3\n",
		ids: []string{"7", "9"}, redshifts: []float64{0.1, 0.3}, counts: Counts{Kept: 2, Duplicate: 1, Conflicting: 2},
	}, {
		name: "positions alone, across RA 0", text: "RA,DEC,Z,NQ\n359.9999,0,0.1,4\n0.0001,0,0.1,3\n5,5,0.2,2\n",
		ids: []string{""}, redshifts: []float64{0.1}, counts: Counts{Kept: 1, Duplicate: 1, WarnedRedshift: 1},
	}, {
		name: "z and z_err are photometry", text: "ra,dec,r,r_err,z,z_err,redshift\n1,1,18,0.1,17.5,0.2,0.1\n",
		ids: []string{""}, redshifts: []float64{0.1}, counts: Counts{Kept: 1},
	}, {
		name: "BOSS without quasar fits", text: "plug_ra,plug_dec,z_noqso,z_err_noqso,zwarning_noqso,class_noqso\n1,1,0.5,1e-4,0,GALAXY\n2,1,0.5,1e-4,4,GALAXY\n3,1,0.1,1e-4,0,STAR\n",
		ids: []string{""}, redshifts: []float64{0.5}, counts: Counts{Kept: 1, WarnedRedshift: 1, Star: 1},
	}, {
		name: "a mapped id beyond int64", text: "specObjID,zz\n18446744073709551615,0.1\n", columns: map[string]string{"id": "specobjid", "redshift": "zz"},
		ids: []string{"18446744073709551615"}, redshifts: []float64{0.1}, counts: Counts{Kept: 1},
	}} {
		t.Run(c.name, func(t *testing.T) {
			labels, err := readLabels(t, c.text, c.columns)
			if err != nil {
				t.Fatal(err)
			}
			var ids []string
			var redshifts []float64
			for _, label := range labels.Kept {
				ids, redshifts = append(ids, label.ID), append(redshifts, label.Z)
			}
			if !slices.Equal(ids, c.ids) || !slices.Equal(redshifts, c.redshifts) || labels.Counts != c.counts {
				t.Errorf("got %v (%v), want %v at %v (%v)", labels.Kept, labels.Counts, c.ids, c.redshifts, c.counts)
			}
		})
	}
}

func TestLabelsThatCannotBeMatched(t *testing.T) {
	for text, want := range map[string]string{
		"specObjID,z\n13275689414513874944,0.1\n": "a specObjID names a spectrum",
		"objid,z\n1.23764870457714E+018,0.1\n":    "were rounded",
		"ra,dec,z\n1,2,17.5\n":                    "found no redshifts",
		"name,redshift\nM 87,0.004\n":             "found no positions",
	} {
		if _, err := readLabels(t, text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// The flat files have ids as padded text, and OBJID as five parts.
func TestLabelsFromSpecObjFITS(t *testing.T) {
	path := filepath.Join(t.TempDir(), "specObj.fits")
	w, err := table.Create(path, []table.Field{
		{Name: "OBJID", Kind: table.Vector, Width: 5}, {Name: "BESTOBJID", Kind: table.Text}, {Name: "PLUG_RA"}, {Name: "PLUG_DEC"},
		{Name: "Z"}, {Name: "SPECPRIMARY", Kind: table.Bool},
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, id := range []string{"1237649770260463687", "                   ", "                  0"} {
		if err := w.Write([]float32{94, 301, 1, 12, 7}, id, float64(i), 0.0, 0.25, true); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	labels, err := ReadLabels(path, survey.SDSS(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if k := labels.Kept; len(k) != 3 || k[0].ID != "1237649770260463687" || k[1].ID+k[2].ID != "" || k[2].RA != 2 || !math.IsNaN(k[0].ZErr) {
		t.Errorf("got %v", k)
	}
}
