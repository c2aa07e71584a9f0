package cli

import (
	"encoding/csv"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// simulateTiles runs simulate field for small tiles, and returns their folder.
func simulateTiles(t *testing.T, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	var notes strings.Builder
	args = append([]string{"simulate", "field", "--out", dir, "--width", "400", "--height", "300", "--galaxies", "6"}, args...)
	if status := Main(args, nil, new(strings.Builder), &notes); status != 0 {
		t.Fatalf("status %d: %s", status, &notes)
	}
	return dir
}

func TestScoreDrawsAPreviewOfEachTile(t *testing.T) {
	tiles, out := simulateTiles(t, "--tiles", "2"), t.TempDir()
	var rows, notes strings.Builder
	if status := Main([]string{"score", tiles, "--ebv", "0", "--preview", filepath.Join(out, "night.png")}, nil, &rows, &notes); status != 0 {
		t.Fatalf("status %d: %s", status, &notes)
	}
	for _, name := range []string{"night-sim-1-0001.png", "night-sim-1-0002.png"} {
		file, err := os.Open(filepath.Join(out, name))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if picture, err := png.Decode(file); err != nil || picture.Bounds().Dy() < 700 {
			t.Errorf("%s is no picture of a tile and its sheet: %v", name, err)
		}
	}
	frames, _ := filepath.Glob(filepath.Join(tiles, "frame-*"))
	if status := Main(append([]string{"score", "--ebv", "0", "--preview"}, frames...), nil, &rows, &notes); status == 0 || !strings.Contains(notes.String(), ".png file") {
		t.Errorf("a frame was taken as the preview's name: status %d: %s", status, &notes)
	}
}

func TestSimulatedRowsComeBackWithTheirShift(t *testing.T) {
	table := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(table, []byte("mag_g,mag_r,mag_i,mag_z,mag_y\n19,18,17.5,17.2,17\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	tiles := simulateTiles(t, "--survey", "des", "--rows", table, "--ebv", "0.1", "--zero-point-shift", "g=0.3")
	var out, notes strings.Builder
	if status := Main([]string{"score", tiles, "--survey", "des", "--ebv", "0.1"}, nil, &out, &notes); status != 0 {
		t.Fatalf("status %d: %s", status, &notes)
	}
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	right := 0
	for _, row := range rows[1:] {
		g, _ := strconv.ParseFloat(row[slices.Index(rows[0], "mag_g")], 64)
		r, _ := strconv.ParseFloat(row[slices.Index(rows[0], "mag_r")], 64)
		if math.Abs(r-18) < 0.15 && math.Abs(g-r-1.3) < 0.07 {
			right++
		}
	}
	if right < 4 {
		t.Errorf("%d of 6 galaxies have r = 18 and g-r = 1.3:\n%s", right, &out)
	}
}
