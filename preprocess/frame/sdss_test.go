package frame_test

import (
	"bytes"
	"compress/bzip2"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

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
	must(t, err)
	data, err := io.ReadAll(bzip2.NewReader(bytes.NewReader(packed)))
	must(t, err)
	plain := filepath.Join(t.TempDir(), "frame-"+band+"-000094-1-0012.fits")
	must(t, os.WriteFile(plain, data, 0o600))
	must(t, exec.CommandContext(t.Context(), fpack, plain).Run())
	return map[string]string{"bzip2": published(t, band), "plain": plain, "fpack": plain + ".fz"}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func BenchmarkSDSSFrame(b *testing.B) {
	paths := forms(b, "r")
	for _, form := range []string{"plain", "fpack", "bzip2"} {
		data, err := os.ReadFile(paths[form])
		must(b, err)
		for name, in := range map[string]frame.Input{"disk": {Path: paths[form]}, "memory": {Name: paths[form], Data: data}} {
			b.Run(form+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					sets, err := frame.Load(survey.SDSS(), []frame.Input{in})
					must(b, err)
					sets[0].Release()
				}
			})
		}
	}
}
