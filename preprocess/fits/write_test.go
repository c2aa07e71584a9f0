package fits_test

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/testenv"
)

func TestImageAndCardsRoundTrip(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		pixels := rapid.SliceOfN(rapid.Float32(), 1, 800).Draw(rt, "pixels")
		text := rapid.StringMatching(`([!-~][ -~]{0,200}[!-%'-~])?`).Draw(rt, "text")
		number := rapid.Float64Range(-1e300, 1e300).Draw(rt, "number")
		var out bytes.Buffer
		testenv.Must(t, fits.NewWriter(&out).Image([]int{len(pixels), 1}, pixels, fits.Card{Key: "TEXT", Value: text}, fits.Card{Key: "A_LONG_KEY", Value: number}))
		f, err := fits.Parse(out.Bytes())
		testenv.Must(t, err)
		got, err := f.HDUs[0].Pixels(nil)
		h := f.HDUs[0].Header
		if err != nil || !slices.Equal(got, pixels) || h.Text("TEXT") != text || h.FloatOr("A_LONG_KEY", math.NaN()) != number {
			rt.Fatalf("got %v, %v, %v", got, h.Cards(), err)
		}
	})
}

func TestTableRoundTrip(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table.fits")
	out, err := os.Create(path)
	testenv.Must(t, err)
	w, err := fits.NewWriter(out).BeginTable(fits.UnknownRows, []fits.Field{
		{Name: "id", Type: fits.Int64, Nullable: true}, {Name: "mag", Type: fits.Float32, Repeat: 2, Unit: "mag"},
		{Name: "tile", Type: fits.Text, Repeat: 4}, {Name: "good", Type: fits.Bool},
	})
	testenv.Must(t, err)
	w.Int(1237649770260463687)
	w.Floats([]float32{1.5, 2.5})
	w.Text("abcd")
	w.Bool(true)
	for range 5 {
		w.Null()
	}
	testenv.Must(t, w.Close())
	testenv.Must(t, out.Close())

	f, err := fits.Parse(readFile(t, path))
	testenv.Must(t, err)
	table, _, err := f.FirstTable()
	testenv.Must(t, err)
	if ids, null, err := table.Column("ID").Int64s(); err != nil || ids[0] != 1237649770260463687 || !slices.Equal(null, []bool{false, true}) {
		t.Errorf("id: %v, %v, %v", ids, null, err)
	}
	if mags, err := table.Column("mag").Float64s(); err != nil || mags[1] != 2.5 || !math.IsNaN(mags[3]) {
		t.Errorf("mag: %v, %v", mags, err)
	}
	if tiles, err := table.Column("tile").Strings(); err != nil || !slices.Equal(tiles, []string{"abcd", ""}) {
		t.Errorf("tile: %q, %v", tiles, err)
	}
	if good, null, err := table.Column("good").Bools(); err != nil || !good[0] || !slices.Equal(null, []bool{false, true}) {
		t.Errorf("good: %v, %v, %v", good, null, err)
	}
	verify, err := exec.LookPath("fitsverify")
	if err != nil {
		t.Skip("needs fitsverify")
	}
	if report, err := exec.CommandContext(t.Context(), verify, path).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, report)
	}
}

func TestWriterRefusesWhatDoesNotFit(t *testing.T) {
	for want, write := range map[string]func(*fits.TableWriter){
		"cannot hold 40000":        func(w *fits.TableWriter) { w.Int(40000) },
		"cannot hold a null":       (*fits.TableWriter).Null,
		"0 rows of the 1 declared": func(*fits.TableWriter) {},
	} {
		w, err := fits.NewWriter(new(bytes.Buffer)).BeginTable(1, []fits.Field{{Name: "n", Type: fits.Int16}})
		testenv.Must(t, err)
		write(w)
		testenv.WantError(t, w.Close(), want)
	}
	testenv.WantError(t, fits.NewWriter(new(bytes.Buffer)).Image([]int{2, 2}, []float32{1}), "lacks 3 pixels")
}
