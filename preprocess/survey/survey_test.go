package survey

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestBuiltinProfilesAreValid(t *testing.T) {
	for _, name := range []string{"sdss", "des", "decam", "hsc", "rubin"} {
		if err := Builtin()[name].Validate(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestValidateNamesTheSetting(t *testing.T) {
	for want, spoil := range map[string]func(*Profile){
		"name must be":         func(p *Profile) { p.Name = "SDSS; drop" },
		"reference":            func(p *Profile) { p.Reference = "k" },
		"pixel_scale":          func(p *Profile) { p.PixelScale = math.NaN() },
		"longitude":            func(p *Profile) { p.Longitude = 254 },
		"listed twice":         func(p *Profile) { p.Bands[0].Name = "G" },
		"needs a zero_point":   func(p *Profile) { p.Bands[0].ZeroPoint = 0 },
		"extinction is 0":      func(p *Profile) { p.Bands[0].Extinction = 0 },
		"softening":            func(p *Profile) { p.Bands[0].Softening = 0.14 },
		"names another band":   func(p *Profile) { p.Bands[0].Aliases = []string{"g"} },
		"colour_cuts has 3":    func(p *Profile) { p.ColourCuts = p.ColourCuts[1:] },
		"needs a group":        func(p *Profile) { p.FilePattern = "frame" },
		"file_pattern: error":  func(p *Profile) { p.FilePattern = "(" },
		"bit 64":               func(p *Profile) { p.Mask.Bad = []string{"64"} },
		"needs zero_point_key": func(p *Profile) { p.ZeroPointForm = FormFlux },
		`max_seeing has band`:  func(p *Profile) { p.MaxSeeing["k"] = 2 },
		"min_depth is -1":      func(p *Profile) { p.MinDepth["r"] = -1 },
	} {
		p := SDSS()
		spoil(p)
		if err := p.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFileNames(t *testing.T) {
	for _, c := range []struct {
		survey, file string
		want         FileName
	}{
		{"sdss", "frame-u-006122-1-0013.fits.bz2", FileName{"006122-1-0013", "u", Science}},
		{"sdss", "frame-z-006122-1-0013.fits.fz", FileName{"006122-1-0013", "z", Science}},
		{"sdss", "frame-irg-006122-1-0013.jpg", FileName{}},
		{"sdss", "frame-r-006122-1-0013.fits.part", FileName{}},
		{"des", "DES0219-0416_r4575p01_Y.fits.fz", FileName{"DES0219-0416", "y", Science}},
		{"decam", "c4d_150329_083320_oow_r_ls9.fits.fz", FileName{"c4d_150329_083320", "r", Weight}},
		{"hsc", "calexp-HSC-I2-9813-4,4.fits", FileName{"9813-4,4", "i", Science}},
		{"rubin", "deep_coadd_5063_34_y_lsst_cells_v1.fits", FileName{"5063_34", "y", Science}},
	} {
		p := Builtin()[c.survey]
		if got, ok := p.Identify(c.file); got != c.want || ok != (c.want.Tile != "") {
			t.Errorf("%s: got %v, %v", c.file, got, ok)
		}
		if _, _, ok := p.ParseFileName(c.file); ok != (c.want.Plane == Science) {
			t.Errorf("%s: taken as an image: %v", c.file, ok)
		}
	}
}

func TestMagnitudes(t *testing.T) {
	r := SDSS().Bands[2]
	if zero, bright := r.Magnitude(0), r.Magnitude(1000); math.Abs(zero-24.802) > 1e-3 || math.Abs(bright-15) > 1e-6 {
		t.Errorf("no flux is %v, and 1000 nanomaggies are %v", zero, bright)
	}
	if m := (Band{}).Magnitude(-1); !math.IsNaN(m) {
		t.Errorf("a negative flux has magnitude %v without softening", m)
	}
	rapid.Check(t, func(t *rapid.T) {
		b, flux := rapid.SampledFrom([]Band{r, {}}).Draw(t, "band"), rapid.Float64Range(1e-3, 1e6).Draw(t, "flux")
		step := flux * 1e-5
		slope := b.Magnitude(flux-step/2) - b.Magnitude(flux+step/2)
		if back, e := b.Flux(b.Magnitude(flux)), b.MagnitudeError(flux, step); math.Abs(back/flux-1) > 1e-9 || math.Abs(e/slope-1) > 1e-5 {
			t.Fatalf("flux comes back as %v, with error %v for %v", back, e, slope)
		}
	})
}

func TestNightLastsFromNoonToNoon(t *testing.T) {
	// MJD 51075 began on 1998-09-19, and local noon at Apache Point is at 19:03 UTC.
	for mjd, want := range map[float64]string{51074.80: "1998-09-18", 51075.23: "1998-09-18", 51075.79: "1998-09-18", 51075.80: "1998-09-19"} {
		if got, ok := SDSS().Night(mjd); !ok || got.Format(time.DateOnly) != want {
			t.Errorf("MJD %v: got %v, want %s", mjd, got, want)
		}
	}
	if _, ok := SDSS().Night(math.NaN()); ok {
		t.Error("NaN has a night")
	}
}

func TestTileFlags(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		seeing, depth float64
		want          []string
	}{{1.3, 22.7, nil}, {nan, nan, nil}, {2.6, 22.7, []string{BadSeeing}}, {1.3, 21.4, []string{Shallow}}, {3, 20, []string{BadSeeing, Shallow}}} {
		// The other bands have no limits.
		got := SDSS().TileFlags([]float64{9, 9, c.seeing, 9, 9}, []float64{9, 9, c.depth, 9, 9})
		if !slices.Equal(got, c.want) {
			t.Errorf("seeing %v and depth %v: got %v", c.seeing, c.depth, got)
		}
	}
}
