package fits_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/dsnet/compress/bzip2"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/testenv"
)

// header returns whole blocks of cards, each given as KEY=VALUE or as it stands.
func header(cards ...string) []byte {
	var b []byte
	for _, card := range append(cards, "END") {
		if key, value, ok := strings.Cut(card, "="); ok && len(key) <= 8 {
			card = fmt.Sprintf("%-8s= %s", key, value)
		}
		b = fmt.Appendf(b, "%-80s", card)
	}
	return append(b, bytes.Repeat([]byte{' '}, (2880-len(b)%2880)%2880)...)
}

func primary(cards string) []byte { return header(strings.Fields("SIMPLE=T " + cards)...) }

// extension returns a file whose second HDU is a binary table.
func extension(cards string, data []byte) []byte {
	return slices.Concat(primary("BITPIX=8 NAXIS=0"), header(strings.Fields("XTENSION='BINTABLE' BITPIX=8 NAXIS=2 "+cards)...), data)
}

// oneTile returns a compressed image of one tile.
func oneTile(cards string, tile []byte) []byte {
	return extension(fmt.Sprintf("NAXIS1=8 NAXIS2=1 PCOUNT=%d TFIELDS=1 TTYPE1='COMPRESSED_DATA' TFORM1='1PB' ZIMAGE=T ZNAXIS=2 ZTILE2=99999 %s", len(tile), cards),
		append([]byte{0, 0, byte(len(tile) >> 8), byte(len(tile)), 0, 0, 0, 0}, tile...))
}

func wrap(t testing.TB, method string, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&out)
	if method == "bzip2" {
		z, err := bzip2.NewWriter(&out, nil)
		testenv.Must(t, err)
		w = z
	}
	_, err := w.Write(data)
	testenv.Must(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

// lastImage returns the pixels of a file's last HDU.
func lastImage(data []byte) ([]float32, error) {
	f, err := fits.Parse(data)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.HDUs[len(f.HDUs)-1].Pixels(nil)
}

var small = append(primary("BITPIX=16 NAXIS=2 NAXIS1=3 NAXIS2=1 BZERO=32768"), 0x80, 0, 0, 0, 0x7f, 0xff)

func TestPaddingMayBeAbsentAndPixelsMayNot(t *testing.T) {
	for _, method := range []string{"", "gzip", "bzip2"} {
		form := func(data []byte) []byte {
			if method == "" {
				return data
			}
			return wrap(t, method, data)
		}
		for _, padding := range []int{0, 5, 2874, 2874 + 2880} {
			got, err := lastImage(form(slices.Concat(small, make([]byte, padding))))
			if err != nil || !slices.Equal(got, []float32{0, 32768, 65535}) {
				t.Errorf("%s with %d bytes of padding: got %v, %v", method, padding, got, err)
			}
		}
		for _, n := range []int{len(small) - 1, 2880, 200} {
			_, err := lastImage(form(small[:n]))
			testenv.WantError(t, err, "truncated")
		}
	}
}

func TestCompressionIsKnownByContent(t *testing.T) {
	for name, data := range map[string][]byte{"a.fits": wrap(t, "gzip", small), "b.fits.gz": wrap(t, "bzip2", small), "c.fits.bz2": small} {
		path := filepath.Join(t.TempDir(), name)
		testenv.Must(t, os.WriteFile(path, data, 0o600))
		f, err := fits.Open(path)
		testenv.Must(t, err)
		if got, err := f.HDUs[0].Pixels(nil); err != nil || got[2] != 65535 {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
		testenv.Must(t, f.Close())
	}
}

func TestOpenReadsAPipe(t *testing.T) {
	r, w, err := os.Pipe()
	testenv.Must(t, err)
	defer r.Close()
	_, err = w.Write(small)
	testenv.Must(t, errors.Join(err, w.Close()))
	f, err := fits.Open(fmt.Sprint("/dev/fd/", r.Fd()))
	testenv.Must(t, err)
	defer f.Close()
	if got, err := f.HDUs[0].Pixels(nil); err != nil || got[2] != 65535 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestDamagedWrapperIsRefused(t *testing.T) {
	for _, method := range []string{"gzip", "bzip2"} {
		data := wrap(t, method, small)
		_, err := lastImage(data[:len(data)-3])
		testenv.WantError(t, err, "truncated or damaged")
		data[len(data)-5] ^= 0x10 // in the checksum at the end
		_, err = lastImage(data)
		testenv.WantError(t, err, "truncated or damaged")
	}
}

func TestChecksum(t *testing.T) {
	data := readFile(t, testenv.Data(t, "fits", "checksum.fits"))
	read := func() error {
		path := filepath.Join(t.TempDir(), "image.fits")
		testenv.Must(t, os.WriteFile(path, data, 0o600))
		f, err := fits.Open(path)
		testenv.Must(t, err)
		defer f.Close()
		_, err = f.HDUs[0].Pixels(nil)
		return err
	}
	testenv.Must(t, read())
	end := bytes.Index(data, []byte("END"+strings.Repeat(" ", 77)))
	data[(end/2880+1)*2880+9]++
	testenv.WantError(t, read(), "DATASUM")
	// A program that changes the header too has left the cards stale.
	data[79] = 'x'
	testenv.Must(t, read())
}

func TestRefusalsAreNamedAndCheap(t *testing.T) {
	const pixel = "ZBITPIX=32 ZNAXIS1=1 ZNAXIS2=1 "
	endless := append(primary("BITPIX=8")[:160], bytes.Repeat([]byte{' '}, fits.MaxHeaderBytes)...)
	empty := header("XTENSION='IMAGE'", "BITPIX=8", "NAXIS=0")
	for _, c := range []struct {
		want string
		data []byte
	}{
		{"is empty", nil},
		{"does not start with SIMPLE", []byte("ra,dec\n")},
		{"xz compression", []byte("\xfd7zXZ\x00")},
		{"web page", []byte("<!DOCTYPE html>")},
		{"compressed twice", wrap(t, "gzip", wrap(t, "bzip2", small))},
		{"BITPIX", primary("BITPIX=24 NAXIS=0")},
		{"lacks NAXIS2", primary("BITPIX=8 NAXIS=2 NAXIS1=1")},
		{"NAXIS1", primary("BITPIX=8 NAXIS=1 NAXIS1=-1")},
		{"BSCALE", append(primary("BITPIX=8 NAXIS=1 NAXIS1=1 BSCALE='x'"), 1)},
		{"limit of 268435456", primary("BITPIX=-32 NAXIS=2 NAXIS1=16385 NAXIS2=16384")},
		{"limit of 268435456", primary("BITPIX=-64 NAXIS=2 NAXIS1=4294967296 NAXIS2=4294967296")},
		{"truncated", primary("BITPIX=-32 NAXIS=2 NAXIS1=16384 NAXIS2=16384")},
		{"truncated", wrap(t, "gzip", primary("BITPIX=-32 NAXIS=2 NAXIS1=16384 NAXIS2=16384"))},
		{"limit of 4294967296", wrap(t, "gzip", primary("BITPIX=-32 NAXIS=3 NAXIS1=16384 NAXIS2=16384 NAXIS3=5"))},
		{"follows the last HDU", wrap(t, "gzip", slices.Concat(small, make([]byte, 8<<20)))},
		{"limit of 2097152", endless},
		{"limit of 2097152", wrap(t, "gzip", endless)},
		{"limit of 4096 HDUs", append(primary("BITPIX=8 NAXIS=0"), bytes.Repeat(empty, fits.MaxHDUs)...)},
		{"rows passes the limit", extension("NAXIS1=1 NAXIS2=268435457 TFIELDS=1 TFORM1='B'", nil)},
		{"limit of 268435456", oneTile("ZCMPTYPE='PLIO_1' ZBITPIX=32 ZNAXIS1=99999 ZNAXIS2=99999", nil)},
		{"cannot hold", oneTile("ZCMPTYPE='RICE_1' ZBITPIX=32 ZNAXIS1=16384 ZNAXIS2=16384", []byte{0})},
		{"inflates to more", oneTile(pixel+"ZCMPTYPE='GZIP_1'", wrap(t, "gzip", make([]byte, 8<<20)))},
		{"tile 1 is damaged", oneTile(pixel+"ZCMPTYPE='RICE_1'", []byte{0})},
		{`"BZIP2_1" is not supported`, oneTile(pixel+"ZCMPTYPE='BZIP2_1'", []byte{0})},
		{"DITHER_3 is not supported", oneTile(pixel+"ZCMPTYPE='RICE_1' ZQUANTIZ='DITHER_3'", []byte{0})},
		{"not an image", extension("NAXIS1=1 NAXIS2=1 TFIELDS=1 TFORM1='B'", []byte{1})},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := lastImage(c.data)
		runtime.ReadMemStats(&after)
		testenv.WantError(t, err, c.want)
		if spent := after.TotalAlloc - before.TotalAlloc; spent > 8<<20 {
			t.Errorf("%s: the refusal allocated %d bytes", c.want, spent)
		}
	}
}

func TestCards(t *testing.T) {
	f, err := fits.Parse(header("SIMPLE=T", "BITPIX=8", "NAXIS=0", "QUOTE='it''s / here ' / comment", "FORTRAN=1.5D2", "TEXT='53.9'",
		"HIERARCH ESO DET GAIN = 2.5", "LONG='first &'", "CONTINUE  'second'", "TWICE=1", "TWICE=2", "NONE= / undefined", "BROKEN=1.2.3", "lower=3"))
	testenv.Must(t, err)
	h := f.HDUs[0].Header
	for key, want := range map[string]string{"QUOTE": "it's / here", "LONG": "first second", "NONE": "", "BROKEN": "1.2.3"} {
		if got := h.Text(key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	for key, want := range map[string]float64{"fortran": 150, "TEXT": 53.9, "ESO DET GAIN": 2.5, "TWICE": 1, "BROKEN": -1, "LOWER": 3} {
		if got := h.FloatOr(key, -1); got != want {
			t.Errorf("%s is %v, want %v", key, got, want)
		}
	}
}

func TestMaskBitsAreExact(t *testing.T) {
	f, err := fits.Parse(append(primary("BITPIX=32 NAXIS=2 NAXIS1=2 NAXIS2=1 BZERO=2147483648"), 0x81, 0, 0, 1, 0, 0, 0, 3))
	testenv.Must(t, err)
	if got, err := f.HDUs[0].Bits(0, nil); err != nil || !slices.Equal(got, []int32{1<<24 | 1, -1<<31 | 3}) {
		t.Errorf("got %x, %v", got, err)
	}
}
