package frame_test

import (
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"nightshift/preprocess/fits/bzip2"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

func published(t testing.TB, band string) string {
	return testenv.Data(t, "fields", "000094-1-0012", "frame-"+band+"-000094-1-0012.fits.bz2")
}

// forms returns the paths of one real frame as published, plain and fpacked.
func forms(t testing.TB, band string) map[string]string {
	fpack, err := exec.LookPath("fpack")
	if err != nil {
		t.Skip("needs fpack, from libcfitsio-bin")
	}
	packed, err := os.ReadFile(published(t, band))
	testenv.Must(t, err)
	data, err := io.ReadAll(bzip2.NewReader(packed))
	testenv.Must(t, err)
	plain := filepath.Join(t.TempDir(), "frame-"+band+"-000094-1-0012.fits")
	testenv.Must(t, os.WriteFile(plain, data, 0o600))
	testenv.Must(t, exec.CommandContext(t.Context(), fpack, plain).Run())
	return map[string]string{"bzip2": published(t, band), "plain": plain, "fpack": plain + ".fz"}
}

func TestSDSSFrameInEveryForm(t *testing.T) {
	p, frames := survey.SDSS(), map[string]*frame.Frame{}
	for form, path := range forms(t, "r") {
		frames[form] = loadOne(t, p, frame.Input{Path: path}).Frames[2]
	}
	f := frames["plain"]
	ra, dec := f.WCS.PixelToSky(1024, 744)
	if f.Width != 2048 || f.Height != 1489 || math.Hypot(ra-336.664257327, dec+0.931558661381) > 1e-9 ||
		math.Abs(f.MJD-51075.23363) > 1e-5 || math.Abs(f.Gain-4.71/0.00476035) > 1e-6 || f.Mask != nil || f.InvVar != nil {
		t.Errorf("%d x %d at (%v, %v), MJD %v, gain %v", f.Width, f.Height, ra, dec, f.MJD, f.Gain)
	}
	if !slices.Equal(frames["bzip2"].Pixels, f.Pixels) {
		t.Error("the bzip2 frame differs from the plain one")
	}
	// fpack rounds to a quarter of the noise, which is about 0.025 nanomaggies.
	for i, v := range frames["fpack"].Pixels {
		if !(math.Abs(float64(v-f.Pixels[i])) < 0.006) {
			t.Fatalf("fpacked pixel %d is %v, for %v", i, v, f.Pixels[i])
		}
	}
}

func BenchmarkSDSSFrame(b *testing.B) {
	paths := forms(b, "r")
	for _, form := range []string{"plain", "fpack", "bzip2"} {
		data, err := os.ReadFile(paths[form])
		testenv.Must(b, err)
		for name, in := range map[string]frame.Input{"disk": {Path: paths[form]}, "memory": {Name: paths[form], Data: data}} {
			b.Run(form+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					sets, err := frame.Load(survey.SDSS(), []frame.Input{in})
					testenv.Must(b, err)
					sets[0].Release()
				}
			})
		}
	}
}
