package bzip2

import (
	"bytes"
	stdbzip2 "compress/bzip2"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/iotest"

	dsnet "github.com/dsnet/compress/bzip2"
	"pgregory.net/rapid"

	"nightshift/preprocess/testenv"
)

func compress(t interface{ Fatal(...any) }, data []byte, level int) []byte {
	var out bytes.Buffer
	w, err := dsnet.NewWriter(&out, &dsnet.WriterConfig{Level: level})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Write(data); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func decompress(data []byte) ([]byte, error) {
	r := NewReader(data)
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, 16<<20))
}

func frame(t testing.TB) []byte {
	data, err := os.ReadFile(testenv.Data(t, "fields", "000094-1-0012", "frame-r-000094-1-0012.fits.bz2"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSurveyFrameAgreesWithStandardLibrary(t *testing.T) {
	data := frame(t)
	want, err := io.ReadAll(stdbzip2.NewReader(bytes.NewReader(data)))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := decompress(data); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("got %d bytes and error %v; want the same %d bytes", len(got), err, len(want))
	}
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var data []byte
		for _, phrase := range rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 40), 0, 8).Draw(t, "phrases") {
			data = append(data, bytes.Repeat(phrase, rapid.IntRange(1, 600).Draw(t, "times"))...)
		}
		r := NewReader(compress(t, data, 1))
		defer r.Close()
		if err := iotest.TestReader(r, data); err != nil {
			t.Fatal(err)
		}
	})
}

func TestFullBlocks(t *testing.T) {
	noise := make([]byte, 1_000_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, data := range map[string][]byte{
		"noise": noise, "zeros": make([]byte, 6_000_000), "periodic": bytes.Repeat([]byte("ab"), 500_000),
	} {
		if got, err := decompress(compress(t, data, 9)); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s: got %d bytes and error %v", name, len(got), err)
		}
	}
}

func TestStreamsAreJoined(t *testing.T) {
	data := slices.Concat(compress(t, []byte("night"), 1), compress(t, nil, 5), compress(t, []byte("shift"), 9), []byte{0, 0})
	if got, err := decompress(data); err != nil || string(got) != "nightshift" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestDamageIsNeverSilent(t *testing.T) {
	text := bytes.Repeat([]byte("SIMPLE  =      T / aaaaaaaaa 0123456789"), 20)
	good := compress(t, text, 9)
	for n := range good {
		if _, err := decompress(good[:n]); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut to %d bytes: error %v", n, err)
		}
	}
	for bit := range 8 * len(good) {
		bad := bytes.Clone(good)
		bad[bit/8] ^= 1 << (bit % 8)
		if got, err := decompress(bad); err == nil && !bytes.Equal(got, text) {
			t.Errorf("bit %d flipped: wrong bytes and no error", bit)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, text := range []string{"", "aaaaaaaaaaaaaaaa", "abababababab", "The quick brown fox jumps over the lazy dog"} {
		f.Add(compress(f, []byte(text), 1))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := decompress(data)
		want, wantErr := io.ReadAll(io.LimitReader(stdbzip2.NewReader(bytes.NewReader(data)), 16<<20))
		if err == nil && wantErr == nil && !bytes.Equal(got, want) {
			t.Fatalf("got %d bytes that differ from the standard library's %d", len(got), len(want))
		}
	})
}

func BenchmarkFrame(b *testing.B) {
	data := frame(b)
	buf := make([]byte, 1<<20)
	run := func(name string, open func() io.Reader) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r := open()
				n, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, r, buf)
				if err != nil {
					b.Fatal(err)
				}
				if own, ok := r.(*Reader); ok {
					own.Close()
				}
				b.SetBytes(n)
			}
		})
	}
	run("nightshift", func() io.Reader { return NewReader(data) })
	run("stdlib", func() io.Reader { return stdbzip2.NewReader(bytes.NewReader(data)) })
	run("dsnet", func() io.Reader {
		r, _ := dsnet.NewReader(bytes.NewReader(data), nil)
		return r
	})
}
