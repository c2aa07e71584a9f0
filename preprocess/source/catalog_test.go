package source

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
	"nightshift/preprocess/testenv"
)

func fromText(text string, opts Options) (*Catalog, error) {
	t, err := table.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return FromTable(t, survey.SDSS(), opts)
}

func catalogOf(t *testing.T, text string, opts Options) *Catalog {
	t.Helper()
	c, err := fromText(text, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// bands spells a pattern for each SDSS band.
func bands(pattern string) string {
	var names []string
	for _, band := range "ugriz" {
		names = append(names, strings.ReplaceAll(pattern, "*", string(band)))
	}
	return strings.Join(names, ",")
}

func near(got, want []float64) bool {
	return slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 || math.IsNaN(a) && math.IsNaN(b) })
}

const magnitudes = "20,19,18,17.5,17"

var nan = math.NaN()

func TestUsualNames(t *testing.T) {
	for _, c := range []struct {
		header, row string
		reddening   Reddening
		says        string
	}{
		{bands("dered_*") + ",z", magnitudes + ",0.1", Dereddened, "redshift=z"},
		{bands("modelMag_*") + ",specz", magnitudes + ",0.1", Observed, "mag_z=modelMag_z"},
		{strings.ToUpper(bands("mag_*")) + ",Z", magnitudes + ",0.1", Untold, "redshift=Z"},
		{bands("*") + ",redshift", magnitudes + ",0.1", Untold, "mag_z=z"},
		{"z," + bands("*"), "0.1," + magnitudes, Untold, "mag_z=z"},
		{bands("p.*") + ",s.z", magnitudes + ",0.1", Untold, "redshift=s.z"},
		{bands("*") + ",z1", magnitudes + ",0.1", Untold, "redshift=z1"},
		{bands("*mag") + ",zsp", magnitudes + ",0.1", Untold, "mag_r=rmag"},
		{bands("psfMag_*") + "," + bands("modelMag_*") + ",Z_SPEC", "9,9,9,9,9," + magnitudes + ",0.1", Observed, "mag_u=modelMag_u"},
		{"MODELMAG,Z", `"[` + magnitudes + `]",0.1`, Observed, "mag_r=MODELMAG[2]"},
	} {
		got := catalogOf(t, c.header+"\n"+c.row+"\n", Options{})
		if !near(got.Sources[0].Mag, []float64{20, 19, 18, 17.5, 17}) || got.Redshift[0] != 0.1 || got.Reddening != c.reddening ||
			!strings.Contains(got.Describe()[0]+" ", c.says+" ") {
			t.Errorf("%s: %v at %v, reddening %v, %v", c.header, got.Sources[0].Mag, got.Redshift, got.Reddening, got.Describe())
		}
	}
}

func TestAnUnknownClassIsQuoted(t *testing.T) {
	text := bands("dered_*") + ",class\n"
	for _, class := range []string{"GALAXY", "", "QSO", "BLAZAR", "BLAZAR"} {
		text += magnitudes + "," + class + "\n"
	}
	c := catalogOf(t, text, Options{})
	if !slices.Equal(c.Reasons, []Reason{Kept, Kept, Quasar, Kept, Kept}) || !strings.Contains(strings.Join(c.Describe(), "\n"), `such as ["BLAZAR"]:`) {
		t.Error(c.Reasons, c.Describe())
	}
}

func TestZIsNeverBothABandAndARedshift(t *testing.T) {
	if c := catalogOf(t, bands("*")+"\n"+magnitudes+"\n", Options{}); c.HasRedshifts || c.Sources[0].Mag[4] != 17 {
		t.Error(c.Describe())
	}
	if c := catalogOf(t, bands("*")+"\n20,19,18,17.5,0.1\n", Options{}); c.Redshift[0] != 0.1 || c.Sources[0].Flags != MissingBand {
		t.Error(c.Describe())
	}
}

func TestMapping(t *testing.T) {
	text := "name,x,y," + bands("psfMag_*") + "," + bands("dered_*") + ",z,class\nA,10,-5," + magnitudes + ",9,9,9,9,16,0.1,STAR\n"
	c := catalogOf(t, text, Options{Columns: map[string]string{
		"id": "name", "ra": "x", "DEC": "Y", "mag": "psfMag_*", "mag_z": "dered_z", "class": "none",
	}})
	if s := c.Sources[0]; s.ID != "A" || s.RA != 10 || s.Dec != -5 || !near(s.Mag, []float64{20, 19, 18, 17.5, 16}) || s.Flags != 0 || c.Reddening != Untold {
		t.Errorf("%+v", s)
	}
	for role, c := range map[string][2]string{"colour": {"x", "the roles are"}, "ra": {"alpha", `no column "alpha"`}, "mag": {"x", "pattern with *"}} {
		if _, err := fromText(text, Options{Columns: map[string]string{role: c[0]}}); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: %v", role, err)
		}
	}
	if _, err := fromText("a,b\n1,2\n", Options{}); err == nil || !strings.Contains(err.Error(), "among the columns a, b") {
		t.Error(err)
	}
}

func TestMissingValues(t *testing.T) {
	for _, missing := range []string{"99", "-99", "-9999", "-9999.0", "NaN", "null", "", "0", "inf"} {
		c := catalogOf(t, bands("dered_*")+","+bands("err_*")+",petroRad_r,redshift\n"+missing+",19,18,17.5,17,0.1,"+missing+",0.1,0.1,0.1,"+missing+","+missing+"\n", Options{})
		s := c.Sources[0]
		if rows, _ := c.Labelled(); !near(s.Mag, []float64{nan, 19, 18, 17.5, 17}) || !near(s.MagErr, []float64{nan, nan, 0.1, 0.1, 0.1}) ||
			!math.IsNaN(s.PetroRadius) || s.Flags != MissingBand || len(rows) != 0 {
			t.Errorf("%q: %+v", missing, s)
		}
	}
}

func TestPositions(t *testing.T) {
	for text, want := range map[string][]float64{
		"RAJ2000,DEJ2000\n12:30:00.0,-00:30:00\n":          {187.5, -0.5},
		"ra (rad),dec (rad)\n3.14159265,-0.78539816\n":     {180, -45},
		"ra,dec\n-0.5,90\n":                                {359.5, 90},
		"ra,dec\n-9999,-9999\n1,1\n":                       {nan, nan},
		"plug_ra,plug_dec,ra,dec\n1,1,12h30m00s,10d6m0s\n": {187.5, 10.1},
	} {
		if s := catalogOf(t, text, Options{}).Sources[0]; !near([]float64{s.RA, s.Dec}, want) {
			t.Errorf("%q: %v %v", text, s.RA, s.Dec)
		}
	}
}

func TestFluxes(t *testing.T) {
	c := catalogOf(t, bands("flux_* (uJy)")+","+bands("flux_err_*")+"\n1000,1000,1000,1000,0,10,10,10,10,10\n", Options{})
	if s := c.Sources[0]; !near(s.Mag[1:3], []float64{16.4, 16.4}) || !near(s.MagErr[2:3], []float64{0.01086}) || !math.IsNaN(s.Mag[4]) {
		t.Errorf("%+v", s)
	}
	if _, err := fromText(bands("flux_*")+"\n1,1,1,1,1\n", Options{}); err == nil || !strings.Contains(err.Error(), "no known unit") {
		t.Error(err)
	}
}

type evenDust float64

func (d evenDust) EBV(_, _ float64) float64 { return float64(d) }

type dustMap struct{}

func (dustMap) EBV(ra, _ float64) float64 { return ra / 100 }

func TestDereddening(t *testing.T) {
	const (
		corrected = 18 - 0.2285
		of1998    = ",0.5155,0.3793,0.2751,0.2086,0.1479"
		of2011    = ",0.4239,0.3303,0.2285,0.1698,0.1263"
	)
	extinction := "," + bands("extinction_*")
	for _, c := range []struct {
		name, header, more string
		told               Reddening
		dust               Dust
		r, ebv             float64
		err                error
	}{
		{"names do not tell", bands("*"), "", Untold, nil, 0, 0, ErrReddeningUntold},
		{"told dereddened", bands("*"), "", Dereddened, nil, 18, nan, nil},
		{"a given E(B-V)", bands("*"), "", Untold, evenDust(0.1), corrected, 0.1, nil},
		{"never twice", bands("dered_*"), "", Observed, evenDust(0.1), 18, nan, nil},
		{"zero is not assumed", bands("modelMag_*"), "", Untold, nil, 0, 0, ErrNoExtinction},
		{"a map", bands("modelMag_*") + ",ra,dec", ",10,0", Untold, dustMap{}, corrected, 0.1, nil},
		{"a map and no positions", bands("modelMag_*"), "", Untold, dustMap{}, 0, 0, errNoPositions},
		{"its own E(B-V)", bands("modelMag_*") + ",ebv", ",0.1", Untold, nil, corrected, 0.1, nil},
		{"extinction of 1998", bands("*") + extinction, of1998, Untold, nil, corrected, 0.1, nil},
		{"extinction of 2011", bands("*") + extinction, of2011, Untold, nil, corrected, 0.1, nil},
		{"dereddened in 1998", bands("dered_*") + extinction, of1998, Untold, nil, corrected + 0.2751, 0.1, nil},
		{"our own output", bands("mag_*") + ",ebv,z_baseline", ",0.1,0.2", Untold, evenDust(0.3), 18, 0.1, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := catalogOf(t, c.header+"\n"+magnitudes+c.more+"\n", Options{Reddening: c.told})
			for range 2 {
				err := got.Deredden(c.dust)
				if s := got.Sources[0]; !errors.Is(err, c.err) || err == nil && !near([]float64{s.Mag[2], s.EBV}, []float64{c.r, c.ebv}) {
					t.Errorf("r = %v with E(B-V) = %v (%v)", s.Mag[2], s.EBV, err)
				}
			}
		})
	}
	c := catalogOf(t, bands("modelMag_*")+",ebv\n"+magnitudes+",-9999\n", Options{})
	if err := c.Deredden(nil); err != nil || c.Sources[0].Flags != NoDust || !math.IsNaN(c.Sources[0].Mag[2]) {
		t.Errorf("with no E(B-V): %+v (%v)", c.Sources[0], err)
	}
}

func TestIDsOneApartStayTwoGalaxies(t *testing.T) {
	c := catalogOf(t, "objID,ra,dec,type\n1237649770260463687,1,1,3\n1237649770260463688,1,1,3\n1237649770260463688,1,1,3\n7,2,2,6\n", Options{})
	if rows, counts := c.Galaxies(); !slices.Equal(rows, []int{0, 1}) || counts.String() != "2 of 4 rows kept; left out: 1 stars, 1 duplicates" {
		t.Error(rows, counts)
	}
}

func TestPublishedTables(t *testing.T) {
	read := func(elem ...string) (*Catalog, error) {
		file, err := table.ReadFile(testenv.Data(t, elem...))
		if err != nil {
			return nil, err
		}
		return FromTable(file, survey.SDSS(), Options{})
	}
	for name, want := range map[string]struct {
		r, z float64
		says string
	}{
		"skyserver.csv":       {15.94699, -0.000008956, "were rounded"},
		"boss_dr10_2.csv":     {20.398903, 0.449029, "mag_err_z=MAGERR_Z"},
		"boss_dr10_0.fits.gz": {21.450975, 0.105841, "redshift=Z"},
	} {
		c, err := read("galaxies", "as-published", name)
		if err != nil {
			t.Fatal(err)
		}
		_, counts := c.Labelled()
		if c.HasIDs || !near([]float64{c.Sources[0].Mag[2], c.Redshift[0]}, []float64{want.r, want.z}) || !strings.Contains(strings.Join(c.Describe(), "\n"), want.says) {
			t.Errorf("%s: %+v at %v, %v", name, c.Sources[0], c.Redshift[0], c.Describe())
		}
		if name == "skyserver.csv" && (counts[Star] != 4152 || counts[Quasar] != 850) {
			t.Error(counts)
		}
	}
	// With a name short, every error from the missing one on would be another band's.
	if _, err := read("galaxies", "as-published", "SDSS_MGS.train"); err == nil || !strings.Contains(err.Error(), "18 names, but the rows have 19") {
		t.Error(err)
	}
	c, err := read("fields", "000094-1-0012", "photoObj-000094-1-0012.fits")
	if err != nil {
		t.Fatal(err)
	}
	rows, counts := c.Galaxies()
	if err := c.Deredden(nil); err != nil || counts[Parent] == 0 || counts[Star] == 0 || len(c.Sources[rows[0]].ID) != 19 || !(c.Sources[rows[0]].EBV > 0) {
		t.Errorf("%v: %+v (%v)", counts, c.Sources[rows[0]], err)
	}
}

func FuzzFromTable(f *testing.F) {
	f.Add("objid,ra,dec," + bands("*") + ",z1,specClass,flags\n1,12:00:00,-1 2 3," + magnitudes + ",0.1,2,0x4\n")
	f.Add("MODELFLUX,EXTINCTION,redshift,zwarn\n\"[1,2,3,4,5]\",\"[1,2,3,4,5]\",0.1,0\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := fromText(text, Options{})
		if err != nil || c.Deredden(evenDust(0.1)) != nil {
			return
		}
		rows, counts := c.Labelled()
		if len(rows) != counts[Kept] || slices.ContainsFunc(rows, func(i int) bool { return !(c.Redshift[i] > 0) }) {
			t.Error(rows, counts)
		}
	})
}
