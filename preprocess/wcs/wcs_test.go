package wcs

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/testenv"
)

// fromCards reads the WCS of cards of 80 characters.
func fromCards(cards string) (*WCS, error) {
	text := fmt.Sprintf("%-80s%-80s%-80s%s%-2880s", "SIMPLE  = T", "BITPIX  = 8", "NAXIS   = 0", cards, "END")
	f, err := fits.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return FromHeader(f.HDUs[0].Header)
}

// fromText reads the WCS of KEY=VALUE pairs. Of two with one key the first counts.
func fromText(text string) (*WCS, error) {
	var cards []byte
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		cards = fmt.Appendf(cards, "%-8.8s= %-70.70s", key, value)
	}
	return fromCards(string(cards))
}

const usual = " CTYPE1='RA---TAN' CTYPE2='DEC--TAN' CRVAL1=10 CRVAL2=20 CRPIX1=50 CRPIX2=60 CDELT1=-1e-4 CDELT2=1e-4"

func TestPositionsAreAstropys(t *testing.T) {
	files, _ := filepath.Glob(testenv.Data(t, "fits", "*.fits*"))
	script := exec.CommandContext(t.Context(), testenv.Python(t), append([]string{"testdata/astropy_positions.py"}, files...)...)
	script.Stderr = os.Stderr
	out, err := script.Output()
	var cases []struct {
		Name, Cards string
		Points      [][4]float64
	}
	if err := errors.Join(err, json.Unmarshal(out, &cases)); err != nil || len(cases) < 60 {
		t.Fatal(len(cases), err)
	}
	largest := 0.0
	for _, c := range cases {
		w, err := fromCards(c.Cards)
		if err != nil {
			t.Errorf("%s: %v", c.Name, err)
			continue
		}
		worst := 0.0
		for _, p := range c.Points {
			ra, dec := w.PixelToSky(p[0], p[1])
			x, y := w.SkyToPixel(p[2], p[3])
			worst = max(worst, math.Hypot(x-p[0], y-p[1]), sky.Separation(ra, dec, p[2], p[3])/sky.Arcsecond/w.PixelScale(p[0], p[1]))
			if !(ra >= 0 && ra < 360) {
				t.Errorf("%s: RA is %v", c.Name, ra)
			}
		}
		if largest = max(largest, worst); !(worst < 1e-3) {
			t.Errorf("%s: off by %.3g pixels", c.Name, worst)
		}
	}
	t.Logf("%d headers, off by at most %.2g pixels", len(cases), largest)
}

func TestReferencePixelCountsFromOne(t *testing.T) {
	for crpix, pixel := range map[string]float64{"1": 0, "0.5": -0.5, "1025": 1024, "1024.5": 1023.5} {
		w, err := fromText("CRPIX1=" + crpix + " CRPIX2=" + crpix + usual)
		if err != nil {
			t.Fatal(err)
		}
		if x, y := w.SkyToPixel(10, 20); math.Hypot(x-pixel, y-pixel) > 1e-8 {
			t.Errorf("CRPIX %s: CRVAL is at (%v, %v), want %v", crpix, x, y, pixel)
		}
	}
}

func TestCentreAndCornerOfAPixelGiveOneSky(t *testing.T) {
	centre, err := fromText(usual)
	if err != nil {
		t.Fatal(err)
	}
	ra, dec := centre.PixelToSky(49.5, 59.5)
	corner, err := fromText(fmt.Sprintf("CRPIX1=50.5 CRPIX2=60.5 CRVAL1=%v CRVAL2=%v%s", ra, dec, usual))
	if err != nil {
		t.Fatal(err)
	}
	// North turns a little between the two tangent points.
	if x, y := corner.SkyToPixel(centre.PixelToSky(2000, 1400)); !(math.Hypot(x-2000, y-1400) < 1e-3) {
		t.Errorf("pixel (2000, 1400) comes back as (%v, %v)", x, y)
	}
}

func TestFarSideHasNoPixel(t *testing.T) {
	w, err := NewTAN(10, 20, 0, 0, CD(0.4, 30))
	if err != nil {
		t.Fatal(err)
	}
	if x, y := w.SkyToPixel(190, -20); !math.IsNaN(x) || !math.IsNaN(y) {
		t.Errorf("the antipode is at (%v, %v)", x, y)
	}
	if scale := w.PixelScale(0, 0); math.Abs(scale-0.4) > 1e-6 {
		t.Errorf("scale %v, want 0.4", scale)
	}
}

func TestRefusalsNameTheFeature(t *testing.T) {
	for cards, want := range map[string]string{
		"CTYPE1='RA---ZPN' CTYPE2='DEC--ZPN'":         "projection ZPN",
		"CTYPE1='RA---SIN-SIP' CTYPE2='DEC--SIN-SIP'": "projection SIN-SIP",
		"CTYPE2='DEC--CAR'":                           "DEC--CAR",
		"CTYPE1='ELON-TAN' CTYPE2='ELAT-TAN'":         "ELON",
		"CTYPE1='PIXEL'":                              "no celestial WCS",
		"RADESYS='FK4'":                               "FK4",
		"EQUINOX=1950":                                "equinox 1950",
		"CPDIS1='Lookup'":                             "CPDIS1",
		"CUNIT1='m'":                                  "CUNIT1",
		"CRVAL2=91":                                   "latitude 91",
		"CRVAL1='10:00:00'":                           "CRVAL1",
		"CD1_1=1e-4":                                  "singular",
		"PV1_2=45":                                    "reference point",
	} {
		if _, err := fromText(cards + usual); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", cards, err, want)
		}
	}
}

// What Cards returns must state the same projection.
func FuzzHeader(f *testing.F) {
	for _, cards := range []string{"CROTA2=5 LONPOLE=3", "A_ORDER=2 B_ORDER=2 A_2_0=1e-5 B_1_1=1e-6", "PV1_1=1 PV2_1=1 PV1_7=0.1", "PC1_2=0.1 CUNIT1='rad' EQUINOX=2000"} {
		f.Add(cards + usual)
	}
	f.Fuzz(func(t *testing.T, text string) {
		w, err := fromText(text)
		if err != nil {
			return
		}
		again, err := FromHeader(fits.NewHeader(w.Cards()...))
		if err != nil {
			t.Fatal(err)
		}
		ra, dec := w.PixelToSky(3, 4)
		if a, b := fmt.Sprint(w.SkyToPixel(ra, dec)), fmt.Sprint(again.SkyToPixel(ra, dec)); a != b {
			t.Fatalf("pixel %s, and from its own cards %s", a, b)
		}
	})
}
