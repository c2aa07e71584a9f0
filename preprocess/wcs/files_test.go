package wcs

import (
	"math"
	"testing"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/testenv"
)

func TestRecordedPositions(t *testing.T) {
	for _, row := range testenv.Rows(t, "fits", "expected.csv") {
		f, err := fits.Open(testenv.Data(t, "fits", row["file"]))
		testenv.Must(t, err)
		testenv.Must(t, f.Close())
		w, err := FromHeader(f.HDUs[int(row.Float("hdu"))].Header)
		if row["ra"] == "" {
			if row["file"] == "galactic_2d.fits" && err == nil {
				t.Error("the CAR projection was read")
			}
			continue
		}
		if err != nil {
			t.Errorf("%s: %v", row["file"], err)
			continue
		}
		x, y := row.Float("x"), row.Float("y")
		ra, dec := w.PixelToSky(x, y)
		if off := sky.Separation(ra, dec, row.Float("ra"), row.Float("dec")) / sky.Arcsecond / w.PixelScale(x, y); !(math.Abs(off) < 1e-3) {
			t.Errorf("%s[%s]: off by %.3g pixels", row["file"], row["hdu"], off)
		}
	}
}
