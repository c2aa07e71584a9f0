package healpix

import (
	"bytes"
	"errors"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/testenv"
)

// layouts writes one map in each of healpy's layouts. RING pixel i holds i+1, but pixel 7 has no data.
const layouts = `
import sys, healpy as hp, numpy as np
from astropy.io import fits
ring = np.arange(1.0, 12 * 16**2 + 1)
ring[7] = hp.UNSEEN
for nest in (False, True):
    for dtype in ("f4", "f8"):
        for name, options in {"wide": {}, "narrow": {"fits_IDL": False}, "partial": {"partial": True}}.items():
            values = hp.reorder(ring, r2n=True) if nest else ring
            hp.write_map(f"{sys.argv[1]}/{nest}-{dtype}-{name}.fits", values, nest=nest, dtype=dtype, coord="G", **options)
hp.write_map(f"{sys.argv[1]}/packed.fits.gz", ring, coord="G")
`

func read(file *fits.File, opts ReadOptions) (*Map, error) {
	hdu := Find(file)
	if hdu == nil {
		return nil, errors.New("no map")
	}
	return Read(hdu, opts)
}

func checkCounting(t *testing.T, name string, m *Map) {
	t.Helper()
	for i := range m.Pixels() {
		if v := m.At(i); i == 7 != math.IsNaN(float64(v)) || i != 7 && v != float32(i+1) {
			t.Fatalf("%s: pixel %d is %v", name, i, v)
		}
	}
	if m.Nside() != 16 || m.Frame != Galactic {
		t.Errorf("%s: nside %d in frame %q", name, m.Nside(), m.Frame)
	}
}

func TestReadsWhatHealpyWrites(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), testenv.Python(t), "-c", layouts, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	if len(paths) != 13 {
		t.Fatalf("healpy wrote %v", paths)
	}
	for _, path := range paths {
		file, err := fits.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = file.Close() })
		m, err := read(file, ReadOptions{})
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		checkCounting(t, path, m)
	}
}

func TestOrderingIsNeverGuessed(t *testing.T) {
	m, _ := NewMap(16)
	m.Frame = Galactic
	for i := range m.Pixels() {
		if r := m.RingOf(i); i != 7 {
			m.Edit(r)[i-m.Ring(r).First] = float32(i + 1)
		}
	}
	var data bytes.Buffer
	if err := m.Write(fits.NewWriter(&data), "KAPPA"); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		card, becomes string
		given         Ordering
		problem       string
	}{
		{"", "", "", ""},
		{"ORDERING", "COMMENT ", "ring", ""},
		{"ORDERING", "COMMENT ", "", "set it to RING or NESTED"},
		{"", "", "nest", "the header says RING"},
		{"'RING", "'NUNI", "", "neither RING nor NESTED"},
		{"                  16", "                  32", "", "holds 3072 values"},
	} {
		file, err := fits.Parse(bytes.Replace(data.Bytes(), []byte(c.card), []byte(c.becomes), 1))
		if err != nil {
			t.Fatal(err)
		}
		back, err := read(file, ReadOptions{Ordering: c.given})
		if (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%+v: %v", c, err)
		} else if err == nil {
			checkCounting(t, c.card, back)
		}
	}
}

func TestFramesReachICRS(t *testing.T) {
	for frame, pole := range map[Frame][2]float64{Galactic: {192.8595, 27.1283}, Ecliptic: {270, 66.5607}} {
		if ra, dec := frame.ToICRS(0, 90); math.Hypot(ra-pole[0], dec-pole[1]) > 1e-3 {
			t.Errorf("the pole of %s is at %v, %v", frame, ra, dec)
		}
	}
}
