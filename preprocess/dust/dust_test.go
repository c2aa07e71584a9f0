package dust

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/healpix"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/testenv"
)

func TestSFDHasThePublishedValues(t *testing.T) {
	folder, err := Open(testenv.Data(t, "dust"))
	testenv.Must(t, err)
	pair, err := Open(testenv.Data(t, "dust", "SFD_dust_4096_sgp_strip.fits"))
	testenv.Must(t, err)
	for _, c := range []struct {
		m                       Map
		ra, dec, ebv, tolerance float64
	}{
		{folder, 204.17470, -29.960283, 0.0773, 1e-3}, {folder, 205.40142, -33.098216, 0.0540, 1e-3},
		{pair, 84.56347552, 32.14649459, 1.45869, 2e-5}, {pair, 88.25858593, 26.61522843, 1.59563, 2e-5},
		{pair, 85.18114653, 30.10225407, 1.78565, 2e-5}, {pair, 83.22215524, 33.22330424, 0.87789, 2e-5},
	} {
		if got := c.m.EBV(c.ra, c.dec); !(math.Abs(got-c.ebv) < c.tolerance) {
			t.Errorf("%s at (%v, %v): got %v, want %v", c.m, c.ra, c.dec, got, c.ebv)
		}
	}
	if got := folder.EBV(10, 10); !math.IsNaN(got) {
		t.Errorf("off the pieces: got %v", got)
	}
}

// smooth is a sky with no symmetry, so that a wrong frame or ordering shows.
func smooth(ra, dec float64) float64 {
	v := sky.Unit(ra, dec)
	return 0.1 + 0.04*v[0] - 0.03*v[1] + 0.02*v[2] + 0.01*v[0]*v[1]
}

func create(t *testing.T, path string, write func(*fits.Writer)) string {
	out, err := os.Create(path)
	testenv.Must(t, err)
	write(fits.NewWriter(out))
	testenv.Must(t, out.Close())
	return path
}

func writeHEALPix(t *testing.T, ordering, frame, unit string, value func(ra, dec float64) float64) string {
	grid, err := healpix.NewMap(32)
	testenv.Must(t, err)
	return create(t, filepath.Join(t.TempDir(), "map.fits"), func(w *fits.Writer) {
		table, err := w.BeginTable(grid.Pixels(), []fits.Field{{Name: "T", Unit: unit, Type: fits.Float32}},
			fits.Card{Key: "PIXTYPE", Value: "HEALPIX"}, fits.Card{Key: "ORDERING", Value: ordering}, fits.Card{Key: "COORDSYS", Value: frame})
		testenv.Must(t, err)
		for pixel := range grid.Pixels() {
			if ordering == "NESTED" {
				pixel = grid.FromNested(pixel)
			}
			lon, lat := grid.Centre(pixel)
			if frame == "G" {
				lon, lat = sky.FromGalactic(lon, lat)
			}
			table.Float(value(lon, lat))
		}
		testenv.Must(t, table.Close())
	})
}

// writeSFD writes a whole pair of hemispheres, and returns their folder.
func writeSFD(t *testing.T) string {
	const side, centre = 256, 127.5
	dir := t.TempDir()
	for name, n := range map[string]float64{"ngp": 1, "sgp": -1} {
		pixels := make([]float32, side*side)
		for i := range pixels {
			x, y := (float64(i%side)-centre)/(side/2), (float64(i/side)-centre)/(side/2)
			pixels[i] = float32(smooth(sky.FromGalactic(math.Atan2(-n*y, x)/sky.Degree, n*math.Asin(1-x*x-y*y)/sky.Degree)))
		}
		create(t, filepath.Join(dir, "SFD_dust_256_"+name+".fits"), func(w *fits.Writer) {
			testenv.Must(t, w.Image([]int{side, side}, pixels, fits.Card{Key: "LAM_NSGP", Value: n}, fits.Card{Key: "LAM_SCAL", Value: side / 2},
				fits.Card{Key: "CRPIX1", Value: centre + 1}, fits.Card{Key: "CRPIX2", Value: centre + 1}))
		})
	}
	return dir
}

func TestOneSkyInEveryForm(t *testing.T) {
	paths := map[string]string{"SFD": writeSFD(t)}
	for _, ordering := range []string{"RING", "NESTED"} {
		for _, frame := range []string{"G", "C"} {
			paths[ordering+" "+frame] = writeHEALPix(t, ordering, frame, "mag", smooth)
		}
	}
	positions := [][2]float64{{0, 90}, {0, -90}, {0, 0}, {360, 10}, {-1, 10}}
	for _, lb := range [][2]float64{{0, 90}, {0, -90}, {0, 0}, {90, 0}, {180, 0}, {270, 0}} {
		ra, dec := sky.FromGalactic(lb[0], lb[1])
		positions = append(positions, [2]float64{ra, dec})
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		positions = append(positions, [2]float64{360 * rng.Float64(), math.Asin(2*rng.Float64()-1) / sky.Degree})
	}
	for name, path := range paths {
		m, err := Open(path)
		testenv.Must(t, err)
		worst := 0.0
		for _, p := range positions {
			worst = max(worst, math.Abs(m.EBV(p[0], p[1])-smooth(p[0], p[1])))
		}
		if t.Logf("%s: off by at most %.2g mag", name, worst); !(worst < 5e-4) {
			t.Fail()
		}
		if a, b := m.EBV(math.NaN(), 0), m.EBV(0, 91); !math.IsNaN(a) || !math.IsNaN(b) {
			t.Errorf("%s: off the sphere: got %v and %v", name, a, b)
		}
	}
}

func TestUnseenIsNoNumber(t *testing.T) {
	m, err := Open(writeHEALPix(t, "RING", "C", "", func(_, dec float64) float64 {
		if dec < -1 {
			return -1.6375e30
		}
		return 0.1
	}))
	testenv.Must(t, err)
	if seen, edge, unseen := m.EBV(5, 20), m.EBV(5, -0.5), m.EBV(5, -20); math.Abs(seen-0.1) > 1e-7 || !math.IsNaN(edge) || !math.IsNaN(unseen) {
		t.Errorf("got %v, %v at the edge, and %v beyond", seen, edge, unseen)
	}
}

func TestWhatIsNoDustMapIsRefused(t *testing.T) {
	for want, path := range map[string]string{
		"COORDSYS":                writeHEALPix(t, "RING", "", "", smooth),
		"Galactic or equatorial":  writeHEALPix(t, "RING", "E", "", smooth),
		"is in MJy/sr":            writeHEALPix(t, "RING", "G", "MJy/sr", smooth),
		"dust fetch":              t.TempDir(),
		"neither a HEALPix table": testenv.Data(t, "fits", "m13.fits"),
	} {
		_, err := Open(path)
		testenv.WantError(t, err, want)
	}
}

func TestConstant(t *testing.T) {
	m, err := Constant(0.1)
	if testenv.Must(t, err); m.EBV(1, 2) != 0.1 {
		t.Errorf("got %v", m.EBV(1, 2))
	}
	for _, ebv := range []float64{-0.1, math.NaN(), math.Inf(1)} {
		_, err := Constant(ebv)
		testenv.WantError(t, err, "0 or more")
	}
}
