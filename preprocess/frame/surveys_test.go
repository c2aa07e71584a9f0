package frame_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"nightshift/preprocess/frame"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
	"nightshift/preprocess/wcs"
)

// manualProfile returns the new survey that the manual shows.
func manualProfile(t *testing.T) *survey.Profile {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "surveys.md"))
	testenv.Must(t, err)
	_, example, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	decoder := yaml.NewDecoder(strings.NewReader(example))
	decoder.KnownFields(true)
	var config struct{ Surveys []*survey.Profile }
	testenv.Must(t, decoder.Decode(&config))
	testenv.Must(t, config.Surveys[0].Validate())
	return config.Surveys[0]
}

func near(got float32, want float64) bool { return math.Abs(float64(got)/want-1) < 1e-5 }

// Each survey's files hold the same image: 2 +- 0.5 nanomaggies in r, with
// pixel 1 bad, pixel 2 saturated, and in pixel 3 a flag that does not matter.
func TestSurveysGiveNanomaggies(t *testing.T) {
	s := survey.Builtin()
	s["manual"] = manualProfile(t)
	count := func(zeroPoint float64) float32 { return float32(math.Pow(10, 0.4*(zeroPoint-22.5))) }
	flags := func(bad, saturated, harmless float32) []float32 {
		return []float32{0, bad, saturated, harmless, 0, 0, 0, 0}
	}
	pipeline := func(primary, image cards, n float32) []hdu {
		return []hdu{
			{primary, nil}, {image.with(cards{"EXTTYPE": "IMAGE"}), flat(2 * n)},
			{image.with(cards{"EXTTYPE": "MASK", "MP_BAD": 0, "MP_SAT": 1, "MP_DETECTED": 5, "MP_NO_DATA": 8}), flags(256, 34, 32)},
			{image.with(cards{"EXTTYPE": "VARIANCE"}), flat(n * n / 4)},
		}
	}
	exposure := func(plane string, pixels []float32) frame.Input {
		return file(t, "c4d_150329_083320_"+plane+"_r_v1.fits.fz",
			hdu{cards{"FILTER": "r DECam SDSS c0002 6415.0 1480.0", "MAGZERO": 30}, nil}, hdu{at(s["decam"], 0).with(cards{"EXTNAME": "N11"}), pixels})
	}
	n := count(25) * 100
	for name, inputs := range map[string][]frame.Input{
		"des": {file(t, "DES0219-0416_r4575p01_r.fits.fz", hdu{},
			hdu{at(s["des"], 0).with(cards{"EXTNAME": "SCI", "MAGZERO": 30}), flat(2000)},
			hdu{cards{"EXTNAME": "MSK"}, flags(1, 2, 32)}, hdu{cards{"EXTNAME": "WGT"}, flat(4e-6)})},
		"decam": {exposure("oow", flat(4e-6)), exposure("ooi", flat(2000)), exposure("ood", flags(1, 3, 0))},
		"hsc":   {file(t, "calexp-HSC-R2-9813-4,4.fits", pipeline(cards{"FLUXMAG0": 1e12, "FILTER": "HSC-R2"}, at(s["hsc"], 0), count(30))...)},
		"rubin": {file(t, "deep_coadd_5063_34_r.fits", pipeline(nil, at(s["rubin"], 0).with(cards{"BUNIT": "nJy"}), count(31.4))...)},
		"manual": {
			file(t, "field7_r.fits", hdu{at(s["manual"], 0).with(cards{"PHOTZP": 25, "EXPTIME": 100}), flat(2 * n)}, hdu{cards{"EXTNAME": "DQ"}, flags(1, 4, 8)}),
			file(t, "field7_r_rms.fits", hdu{nil, flat(n / 2)}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := loadOne(t, s[name], inputs...).Frames[s[name].BandIndex("r")]
			if !near(f.Pixels[0], 2) || !near(f.InvVar[0], 4) || !slices.Equal(f.Mask[:4], []uint8{0, frame.MaskBad, frame.MaskSaturated, 0}) {
				t.Errorf("got %v with weight %v and mask %v", f.Pixels[0], f.InvVar[0], f.Mask)
			}
		})
	}
}

func TestUncalibratedImagesAreRefused(t *testing.T) {
	for _, c := range []struct {
		survey string
		cards  cards
		want   string
	}{{"des", nil, "lacks MAGZERO"}, {"des", cards{"MAGZERO": -9999}, "not calibrated"}, {"hsc", cards{"FLUXMAG0": 0}, "not calibrated"}, {"rubin", nil, "nJy"}} {
		p := survey.Builtin()[c.survey]
		_, err := frame.Load(p, []frame.Input{file(t, "r.fits", hdu{at(p, 0).with(c.cards), flat(1)})})
		testenv.WantError(t, err, c.want)
	}
}

func TestRealDECamExposure(t *testing.T) {
	p := survey.Builtin()["decam"]
	p.Bands[1].ZeroPoint = 30 // this piece has lost its MAGZERO
	f := loadOne(t, p, frame.Input{Path: testenv.Data(t, "fits", "c4d_150329_083320_ooi_r_ls9.N11.fits")}).Frames[1]
	if !near(f.Pixels[38*f.Width+8], 0.26681073) || f.MJD != 57110.35507997 || math.Abs(f.Gain-4101.2) > 0.1 || math.Abs(f.Saturation-44.6788) > 1e-3 {
		t.Errorf("pixel %v, MJD %v, gain %v, saturation %v", f.Pixels[38*f.Width+8], f.MJD, f.Gain, f.Saturation)
	}
}

func TestWrittenFramesLoadBack(t *testing.T) {
	profiles := survey.Builtin()
	profiles["manual"] = manualProfile(t)
	for name, p := range profiles {
		projection, err := wcs.NewTAN(359.9999, 40, 1, 1, wcs.CD(p.PixelScale, 30))
		testenv.Must(t, err)
		// The image is large enough to be read in several runs.
		const side, late = 300, 300*300 - 5
		pixels, weights := slices.Repeat([]float32{3}, side*side), slices.Repeat([]float32{7}, side*side)
		pixels[late], weights[late+1] = 60, 0
		mask := make([]uint8, side*side)
		mask[1] = frame.MaskBad
		var out bytes.Buffer
		testenv.Must(t, frame.Write(&out, &frame.Frame{
			Width: side, Height: side, Pixels: pixels, InvVar: weights, Mask: mask, WCS: projection, MJD: 60000.25, Gain: 900, Saturation: 50,
		}, p, 1))
		f := loadOne(t, p, frame.Input{Data: out.Bytes()}).Frames[1]
		x, y := f.WCS.SkyToPixel(359.9999, 40)
		if !near(f.Pixels[0], 3) || !math.IsNaN(float64(f.Pixels[1])) || !near(f.InvVar[0], 7) || f.Mask[late] != frame.MaskSaturated || f.Mask[late+1] != frame.MaskBad ||
			f.MJD != 60000.25 || !near(float32(f.Gain), 900) || math.Hypot(x-1, y-1) > 1e-8 {
			t.Errorf("%s: got %v, weight %v, mask %v, MJD %v, gain %v", name, f.Pixels[:2], f.InvVar[0], f.Mask[late:], f.MJD, f.Gain)
		}
	}
}
