package dataset

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightshift/models/simulate"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, f Files) *Set {
	t.Helper()
	set, err := Load(t.Context(), survey.SDSS(), f)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = set.Close() })
	return set
}

const threeRows = `ra,dec,dered_u,dered_g,dered_r,dered_i,dered_z,specz,class
10,1,20,18,17,16.6,16.3,0.1,GALAXY
11,1,20,18,17,16.6,16.4,0.0001,STAR
12,1,-9999,18,17,16.6,16.5,0.3,GALAXY
`

func TestStarsAndDuplicatesAreLeftOutAndCounted(t *testing.T) {
	again := strings.Replace(threeRows, "12,1,", "13,1,", 1)
	set := load(t, Files{Tables: []string{write(t, threeRows), write(t, again)}})
	if !slices.Equal(set.Redshifts, []float64{0.1, 0.3, 0.3}) || !math.IsNaN(set.Sources[1].Mag[0]) {
		t.Errorf("redshifts %v of %v", set.Redshifts, set.Sources)
	}
	for _, want := range []string{"1 star", "1 more left out as duplicates", "redshift=specz"} {
		if notes := strings.Join(set.Notes, "\n"); !strings.Contains(notes, want) {
			t.Errorf("no %q in %s", want, notes)
		}
	}
	if rest := set.Without(set.Subset([]int{0, 1})); len(rest.Sources) != 1 || rest.Sources[0].RA != 13 {
		t.Errorf("without the first two: %v", rest.Sources)
	}
}

func TestUntoldReddeningIsAskedAbout(t *testing.T) {
	constant, _ := dust.Constant(0.1)
	f := Files{Tables: []string{write(t, strings.ReplaceAll(threeRows, "dered_", ""))}, Dust: constant}
	if _, err := Load(t.Context(), survey.SDSS(), f); !errors.Is(err, source.ErrReddeningUntold) {
		t.Errorf("with no one to ask: %v", err)
	}
	for answer, want := range map[bool]float64{true: 17, false: 17 - 0.2285} {
		f.AskDereddened = func(string) (bool, error) { return answer, nil }
		if got := load(t, f).Sources[0].Mag[2]; math.Abs(got-want) > 1e-9 {
			t.Errorf("dereddened = %v gives r = %v, want %v", answer, got, want)
		}
	}
}

// saveArrays writes, in several layouts, cutouts that are 0 but for one pixel.
const saveArrays = `
import numpy as np
from astropy.io import fits
def cube(side):
    a = np.zeros((3, 5, side, side), "f4")
    a[2, 1, side // 2 + 3, side // 2 - 7] = 42
    a[2, 0, side // 2, side // 2] = np.nan
    return a
np.save("first.npy", cube(72))
np.save("last.npy", cube(72).transpose(0, 2, 3, 1).astype(">f8", order="C"))
np.save("small.npy", cube(64).astype("f2"))
fits.writeto("large.fits", cube(80))
np.save("short.npy", cube(72)[:2])
np.save("bands.npy", cube(72)[:, :3])
np.save("integers.npy", np.zeros((3, 5, 72, 72), "u1"))
open("cut.npy", "wb").write(open("first.npy", "rb").read()[:-4])
`

func TestArraysAsNumPyAndAstropySaveThem(t *testing.T) {
	dir, tables := t.TempDir(), []string{write(t, threeRows)}
	cmd := exec.CommandContext(t.Context(), testenv.Python(t), "-c", saveArrays)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	got, want := make([]float32, 5*cutout.Plane), make([]float32, 5*cutout.Plane)
	want[5*(39*cutout.Side+29)+1] = 42
	for _, name := range []string{"first.npy", "last.npy", "small.npy", "large.fits"} {
		set := load(t, Files{Tables: tables, Cutouts: []string{filepath.Join(dir, name)}})
		// The second galaxy is the third row.
		if err := set.Stamp(1, got); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: the pixel is at %d (%v)", name, slices.Index(got, 42), err)
		}
	}
	for name, want := range map[string]string{"short.npy": "row for row", "bands.npy": "the shape is", "integers.npy": "floats", "cut.npy": "too short"} {
		_, err := Load(t.Context(), survey.SDSS(), Files{Tables: tables, Cutouts: []string{filepath.Join(dir, name)}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, want)
		}
	}
}

func TestFramesGiveStampsAndMagnitudes(t *testing.T) {
	var opts simulate.FileOptions
	opts.Width, opts.Height, opts.Galaxies, opts.Tiles, opts.RA, opts.Format = 400, 400, 8, 2, 150, ".csv"
	red := simulate.Galaxy{Mag: []float64{20.9, 19, 18, 17.6, 17.3}, Redshift: 0.1}
	dir := t.TempDir()
	tiles, err := simulate.WriteFields(t.Context(), dir, survey.SDSS(), simulate.Rows([]simulate.Galaxy{red}), opts)
	if err != nil {
		t.Fatal(err)
	}
	table := "ra,dec,redshift\n1,1,0.1\n"
	for _, tile := range tiles {
		for _, g := range tile.Galaxies {
			table += fmt.Sprintf("%v,%v,%v\n", g.RA, g.Dec, g.Redshift)
		}
	}
	none, _ := dust.Constant(0)
	set := load(t, Files{Tables: []string{write(t, table)}, Frames: []string{dir}, Dust: none, Scratch: t.TempDir()})
	if notes := strings.Join(set.Notes, "\n"); len(set.Sources) < 12 || !strings.Contains(notes, "1 on no tile") {
		t.Fatalf("%d galaxies: %s", len(set.Sources), notes)
	}
	stamp := make([]float32, 5*cutout.Plane)
	var misses []float64
	for i, s := range set.Sources {
		if err := set.Stamp(i, stamp); err != nil {
			t.Fatal(err)
		}
		if centre := stamp[5*(cutout.Plane+cutout.Side)/2+2]; !(centre > 0.12) {
			t.Errorf("galaxy %d has %v nanomaggies at the centre", i, centre)
		}
		misses = append(misses, math.Abs(s.Mag[2]-18))
	}
	// So small a tile is crowded with stars, and some galaxies are blended with them.
	if slices.Sort(misses); !(misses[len(misses)/2] < 0.1 && misses[0] >= 0) {
		t.Errorf("r is off by %.2f", misses)
	}
}
