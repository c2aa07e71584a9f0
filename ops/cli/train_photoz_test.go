package cli

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nightshift/models/photoz/compare"
)

const sixBandConfig = `
survey: six
surveys:
  - name: six
    pixel_scale: 0.25
    reference: r
    bands:
      - {name: u, zero_point: 27, extinction: 4.145}
      - {name: g, zero_point: 27, extinction: 3.237}
      - {name: r, zero_point: 27, extinction: 2.273}
      - {name: i, zero_point: 27, extinction: 1.684}
      - {name: z, zero_point: 27, extinction: 1.323}
      - {name: y, zero_point: 27, extinction: 1.088}
`

// sixBandFolder enters a new folder with the configuration of a six-band
// survey, and rows.csv and other.csv of galaxies that redden with redshift.
func sixBandFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("NIGHTSHIFT_CONFIG", "six.yaml")
	files, rng := map[string]string{"six.yaml": sixBandConfig}, rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"rows.csv", "other.csv"} {
		files[name] = "u,g,r,i,z,y,redshift\n"
		for range 300 {
			r, z := 18+2*rng.Float64(), 0.05+0.5*rng.Float64()
			for b := range 6 {
				files[name] += fmt.Sprintf("%.4f,", r+float64(2-b)*z+0.01*rng.NormFloat64())
			}
			files[name] += fmt.Sprintf("%.5f\n", z)
		}
	}
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// expectOutput runs a command line, which must end with the status and print the text.
func expectOutput(t *testing.T, status int, want, line string) {
	t.Helper()
	var out strings.Builder
	if got := Run(t.Context(), strings.Fields(line), nil, &out, &out); got != status || !strings.Contains(out.String(), want) {
		t.Fatalf("%s: status %d, want %d and %q in:\n%s", line, got, status, want, out.String())
	}
}

func readReport(t *testing.T, stem string, value any) {
	t.Helper()
	data, err := os.ReadFile(stem + ".json")
	if err == nil {
		err = json.Unmarshal(data, value)
	}
	if page, _ := os.ReadFile(stem + ".html"); err != nil || !strings.Contains(string(page), "<svg") && !strings.Contains(string(page), "<img") {
		t.Fatalf("%s: %v, and a page of %d bytes", stem, err, len(page))
	}
}

func TestASixBandSurveyIsTrainedOnFramesAndScored(t *testing.T) {
	sixBandFolder(t)
	expectOutput(t, 0, "", "simulate field --rows rows.csv --width 900 --height 900 --galaxies 160 -o sky")
	truth, _ := filepath.Glob("sky/*.csv")
	expectOutput(t, 0, "magnitudes in u, g, r, i, z, y", "train photoz "+truth[0]+" --frames sky --ebv 0 --fraction 0.08 --trees 60 -o six.bundle")
	if left, _ := filepath.Glob("six.bundle?*"); left != nil {
		t.Errorf("left behind: %v", left)
	}
	expectOutput(t, 0, ",six-", "score sky --ebv 0 --model six.bundle")

	expectOutput(t, 0, "NMAD", "evaluate other.csv --dereddened --model six.bundle -o result")
	var result struct {
		Galaxies         int
		Network, XGBoost struct{ Value struct{ NMAD float64 } }
	}
	if readReport(t, "result", &result); result.Galaxies != 300 || !(max(result.Network.Value.NMAD, result.XGBoost.Value.NMAD) < 0.03) {
		t.Errorf("%+v", result)
	}
	expectOutput(t, 0, "", "train photoz "+truth[0]+" --ebv 0 --fraction 0.001 --no-baseline -o all.bundle")
	expectOutput(t, 1, "trained on every one", "evaluate "+truth[0]+" --ebv 0 --model all.bundle")
}

func TestCompareRunsEachModelAtEachSize(t *testing.T) {
	sixBandFolder(t)
	expectOutput(t, 0, "0.02 of their schedules", "compare photoz rows.csv --test other.csv --dereddened --sizes 200,300 --folds 2 --loss mse --fraction 0.02 --tune 0")
	var result compare.Result
	readReport(t, "comparison", &result)
	if len(result.Rows) != 6 || result.TestRows != 300 {
		t.Fatalf("%+v", result)
	}
	for _, row := range result.Rows {
		if a, b := row.Folds[0].NMAD, row.Folds[1].NMAD; a == b || row.Mean.NMAD < min(a, b) || row.Mean.NMAD > max(a, b) {
			t.Errorf("%+v", row)
		}
	}
}

func TestTrainPhotozNamesMistakes(t *testing.T) {
	sixBandFolder(t)
	t.Setenv("CUDA_VISIBLE_DEVICES", "-1")
	t.Setenv("NIGHTSHIFT_EBV", "0.1") // for tiles: it must not pass for an answer
	for args, want := range map[string]string{
		"":                                 "--dereddened",
		"--dereddened -o rows.csv":         "one of the inputs",
		"--dereddened -o no/such.bundle":   "--out",
		"--dereddened --arch paper":        "needs cutouts",
		"--dereddened --from starter":      "survey sdss",
		"--dereddened --device cuda":       "--device cpu",
		"--dereddened --frames six.yaml":   "positions",
		"--dereddened --baseline six.yaml": "baseline",
	} {
		expectOutput(t, 1, want, "train photoz rows.csv "+args)
	}
	if left, _ := filepath.Glob("photoz.bundle*"); left != nil {
		t.Errorf("left behind: %v", left)
	}
}
