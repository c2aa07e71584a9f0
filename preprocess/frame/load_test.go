package frame_test

import (
	"cmp"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"nightshift/preprocess/frame"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

func TestLayoutsGiveTheSameBands(t *testing.T) {
	p := survey.SDSS()
	wcs := at(p, 0)
	filter := func(name string) cards { return wcs.with(cards{"FILTER": name}) }
	given := file(t, "x", hdu{wcs, flat(2)})
	given.Band = "G"
	for name, inputs := range map[string][]frame.Input{
		"file names":   {file(t, "dir/frame-r-1.fits", hdu{wcs, flat(3)}), file(t, "https://host/frame-g-1.fits.gz?a=b/c", hdu{wcs, flat(2)})},
		"plain names":  {file(t, "m13_r.fits", hdu{wcs, flat(3)}), given},
		"FILTER cards": {file(t, "a", hdu{filter("SDSS-R"), flat(3)}), file(t, "b", hdu{filter("g'"), flat(2)})},
		"extensions":   {file(t, "a", hdu{}, hdu{filter("r"), flat(3)}, hdu{wcs.with(cards{"EXTNAME": "G"}), flat(2)})},
		"inherited":    {file(t, "a", hdu{filter("r"), nil}, hdu{nil, flat(3)}), file(t, "b", hdu{cards{"FILTER": "g"}, nil}, hdu{wcs, flat(2)})},
		"listed cube":  {file(t, "a", hdu{wcs.with(cards{"BANDS": "rg"}), flat(3, 2)})},
		"named cube":   {file(t, "a", hdu{wcs.with(cards{"BAND0": "g", "BAND1": "r"}), flat(2, 3)})},
		"with extras":  {given, file(t, "a", hdu{filter("r"), flat(3)}, hdu{cards{"EXTNAME": "PSF"}, flat(9)}, hdu{nil, flat(9)})},
	} {
		t.Run(name, func(t *testing.T) {
			if got := firstPixels(loadOne(t, p, inputs...)); !slices.Equal(got, []float32{-1, 2, 3, -1, -1}) {
				t.Errorf("got %v", got)
			}
		})
	}
	cube := file(t, "a", hdu{wcs, flat(1, 2, 3, 4, 5)})
	if got := firstPixels(loadOne(t, p, cube)); !slices.Equal(got, []float32{1, 2, 3, 4, 5}) {
		t.Errorf("a cube that names no bands: got %v", got)
	}
	cube.Band = "i"
	if got := firstPixels(loadOne(t, p, cube)); !slices.Equal(got, []float32{-1, -1, -1, 4, -1}) {
		t.Errorf("one band of a cube: got %v", got)
	}
}

func TestDetectorsArePairedByPosition(t *testing.T) {
	p := survey.SDSS()
	detector := func(name string, dec float64, value float32) hdu {
		return hdu{at(p, dec).with(cards{"EXTNAME": name}), flat(value)}
	}
	inputs := []frame.Input{
		file(t, "frame-g-1.fits", hdu{}, detector("N1", 1, 22), detector("N2", 0, 12)),
		file(t, "frame-r-1.fits", hdu{}, detector("N1", 0, 13), detector("N2", 1, 23)),
	}
	var names []string
	for set, err := range frame.Sets(p, inputs) {
		testenv.Must(t, err)
		names = append(names, set.Detector)
		if base := float32(10 * len(names)); !slices.Equal(firstPixels(set), []float32{-1, base + 2, base + 3, -1, -1}) {
			t.Errorf("%s: got %v", set.Detector, firstPixels(set))
		}
		set.Release()
	}
	if !slices.Equal(names, []string{"N1", "N2"}) {
		t.Errorf("got detectors %v", names)
	}
}

func TestInfinityIsNoData(t *testing.T) {
	p, inf := survey.SDSS(), float32(math.Inf(1))
	f := loadOne(t, p, file(t, "r.fits", hdu{at(p, 0), []float32{1, inf, -inf, -1e30, 0, 0, 0, 0}})).Frames[2]
	if !math.IsNaN(float64(f.Pixels[1])) || !math.IsNaN(float64(f.Pixels[2])) || f.Pixels[3] != -1e30 || f.Mask != nil {
		t.Errorf("got %v with mask %v", f.Pixels, f.Mask)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	p := survey.SDSS()
	image := func(name string, more cards) frame.Input { return file(t, name, hdu{at(p, 0).with(more), flat(1)}) }
	long := cards{}
	for i := range 5000 {
		long["K"+strconv.Itoa(i)] = i
	}
	for want, inputs := range map[string][]frame.Input{
		"each inherit":         {file(t, "r.fits", append([]hdu{{long, nil}}, make([]hdu, 300)...)...)},
		"at least one":         nil,
		"no such file":         {{Path: filepath.Join(t.TempDir(), "r.fits")}},
		"r.fits: not a FITS":   {{Name: "r.fits", Data: []byte("text")}},
		"no two-dimensional":   {file(t, "r.fits", hdu{})},
		"no celestial WCS":     {file(t, "r.fits", hdu{nil, flat(1)})},
		"cannot tell the band": {image("a.fits", nil)},
		`no band "Ks"`:         {image("r.fits", cards{"FILTER": "Ks"})},
		"its header says g":    {image("frame-r-1.fits", cards{"FILTER": "g"})},
		"given twice":          {image("r.fits", nil), image("a_r.fits", nil)},
		"and in r.fits[1]":     {file(t, "r.fits", hdu{at(p, 0), flat(1)}, hdu{at(p, 0), flat(2)})},
		"do not overlap":       {image("r.fits", nil), image("g.fits", cards{"CRVAL1": 11.0})},
		"pixel_scale":          {image("r.fits", cards{"CDELT1": -1e-3})},
		`BUNIT is "ADU"`:       {image("r.fits", cards{"BUNIT": "ADU"})},
		"name its planes":      {file(t, "a.fits", hdu{at(p, 0), flat(1, 2, 3)})},
		"no image of the tile": {image("r.fits", nil), image("g.weight.fits", nil)},
	} {
		_, err := frame.Load(p, inputs)
		testenv.WantError(t, err, want)
	}
}

// Under a profile of its pixel scale, each file that other software wrote is read or refused by name.
func TestFilesOfOtherSoftware(t *testing.T) {
	refusals := map[string]string{"galactic_2d.fits": "projection CAR", "checksum.fits": "projection SIN"}
	scales := map[string]float64{"1904": 210, "c4d_": 0.263, "razero": 1.22, "sipsample": 1.22, "scale": 5, "sip-wcs": 0.558, "test0": 0.199, "tpv": 0.259}
	for _, row := range testenv.Rows(t, "fits", "expected.csv") {
		name := row["file"]
		p := &survey.Profile{Name: "any", Bands: []survey.Band{{Name: "r", ZeroPoint: 22.5}}, Reference: "r", PixelScale: 1}
		for prefix, scale := range scales {
			if strings.HasPrefix(name, prefix) {
				p.PixelScale = scale
			}
		}
		sets, err := frame.Load(p, []frame.Input{{Path: testenv.Data(t, "fits", name), Band: "r"}})
		switch {
		case name == "test0.fits" && row["hdu"] == "1":
			if testenv.Must(t, err); len(sets) != 3 || len(sets[0].Notes) != 1 {
				t.Errorf("a detector without a WCS must be noted and left out: got %+v", sets)
			}
		case row["ra"] == "":
			testenv.WantError(t, err, cmp.Or(refusals[name], "no celestial WCS"))
		case !slices.ContainsFunc(sets, func(s frame.Set) bool {
			f := s.Frames[0]
			x, y := f.WCS.SkyToPixel(row.Float("ra"), row.Float("dec"))
			return math.Hypot(x-row.Float("x"), y-row.Float("y")) < 0.01 && near(f.Pixels[int(y+0.5)*f.Width+int(x+0.5)], row.Float("value"))
		}):
			t.Errorf("%v: not found, with error %v", row, err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	p := survey.Builtin()["hsc"]
	f.Add("a.fits", "FILTER=HSC-G;EXTTYPE=IMAGE;EXTTYPE=MASK MP_BAD=0 MP_SAT=1;EXTTYPE=VARIANCE")
	f.Add("g.fits", ";EXTNAME=A;EXTNAME=B CRVAL2=5;EXTNAME=A_WGT EXTVER=1;EXTNAME=B_WGT")
	f.Add("b.fits", "BANDS=gr CUBE=1 SATURATE=2 GAIN=3 DATE-OBS=2020-01-01;EXTNAME=ERR BANDS=gr CUBE=1")
	f.Fuzz(func(t *testing.T, name, text string) {
		var hdus []hdu
		for part := range strings.SplitSeq(text, ";") {
			h := hdu{at(p, 0), flat(3)}
			for pair := range strings.FieldsSeq(part) {
				key, value, _ := strings.Cut(pair, "=")
				if key == "CUBE" {
					h.pixels = flat(3, 4)
				} else if keyword.MatchString(key) && key != "END" && key != "CONTINUE" {
					h.cards[key] = value
				}
			}
			hdus = append(hdus, h)
		}
		for set, err := range frame.Sets(p, []frame.Input{file(t, name, hdus...)}) {
			if err != nil && strings.HasPrefix(err.Error(), "internal error") {
				t.Fatal(err)
			}
			if err == nil && !slices.ContainsFunc(set.Frames, func(f *frame.Frame) bool { return f != nil && len(f.Pixels) == f.Width*f.Height }) {
				t.Fatal("a set has no frame")
			}
		}
	})
}

var keyword = regexp.MustCompile(`^[A-Z0-9_-]{1,8}$`)
