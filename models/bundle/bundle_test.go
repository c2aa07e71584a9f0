package bundle_test

import (
	"archive/zip"
	"bytes"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"nightshift/models/bundle"
	"nightshift/preprocess/testenv"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func sample(t *testing.T) (*bundle.Bundle, []byte) {
	t.Helper()
	b := bundle.New(bundle.Photoz, "sdss")
	b.Parts["weights"], b.Parts[bundle.CardPart] = []byte("0123456789"), []byte("# A card")
	file, err := b.Encode()
	testenv.Must(t, err)
	return b, file
}

func zipped(t *testing.T, parts map[string]string) []byte {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, text := range parts {
		w, err := archive.Create(name)
		testenv.Must(t, err)
		_, err = w.Write([]byte(text))
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	return file.Bytes()
}

func TestEqualPartsGiveOneFileAndOneName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := bundle.New(bundle.Lensing, "fluri2018")
		b.Parts = rapid.MapOfN(rapid.StringMatching(`[a-z]{1,8}\.bin`), rapid.SliceOf(rapid.Byte()), 1, 4).Draw(t, "parts")
		file, err := b.Encode()
		if err != nil {
			t.Fatal(err)
		}
		read, err := bundle.Decode(file)
		if err != nil {
			t.Fatal(err)
		}
		again, _ := read.Encode()
		if !maps.EqualFunc(read.Parts, b.Parts, bytes.Equal) || read.Name() != b.Name() || !bytes.Equal(again, file) {
			t.Fatalf("%v came back as %v", b, read)
		}
		for name := range read.Parts {
			if read.Parts[name] = append(read.Parts[name], 0); read.Name() == b.Name() {
				t.Fatalf("a change to %s left the name as it was", name)
			}
		}
	})
}

func TestNoDamageChangesWhatIsRead(t *testing.T) {
	want, file := sample(t)
	for i := range file {
		if _, err := bundle.Decode(file[:i]); err == nil {
			t.Errorf("the first %d of %d bytes were accepted", i, len(file))
		}
		for bit := range 8 {
			damaged := bytes.Clone(file)
			damaged[i] ^= 1 << bit
			if got, err := bundle.Decode(damaged); err == nil && !reflect.DeepEqual(got, want) {
				t.Errorf("bit %d of byte %d gave %v", bit, i, got)
			}
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	// The checksum of "abc".
	const manifest = `{"format": 1, "kind": "photoz", "scope": "sdss",
		"sha256": {"weights": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}}`
	_, err := bundle.Decode(zipped(t, map[string]string{"manifest.json": manifest, "weights": "abc"}))
	testenv.Must(t, err)

	var huge bytes.Buffer
	archive := zip.NewWriter(&huge)
	_, err = archive.CreateRaw(&zip.FileHeader{Name: "weights", Method: zip.Deflate, UncompressedSize64: bundle.MaxBytes + 1})
	testenv.Must(t, err)
	testenv.Must(t, archive.Close())

	for _, c := range []struct {
		file []byte
		want string
	}{
		{zipped(t, map[string]string{"manifest.json": manifest, "weights": "abd"}), "damaged: weights does not match its checksum"},
		{zipped(t, map[string]string{"manifest.json": manifest}), "damaged: weights"},
		{zipped(t, map[string]string{"manifest.json": `{"format": 2}`}), "format 2 and this program reads up to 1: upgrade"},
		{zipped(t, map[string]string{"manifest.json": `{"sha256": ["a"], "format": 3}`}), "format 3"},
		{zipped(t, map[string]string{"manifest.json": `{"format": 1}`}), "not a model bundle"},
		{zipped(t, map[string]string{"sheet.xml": ""}), "not a model bundle"},
		{[]byte("ra,dec\n1,2\n"), "not a model bundle"},
		{huge.Bytes(), "more than 512 MiB"},
	} {
		path := filepath.Join(t.TempDir(), "my.bundle")
		testenv.Must(t, os.WriteFile(path, c.file, 0o600))
		_, err := bundle.ReadFile(path)
		testenv.WantError(t, err, c.want)
		testenv.WantError(t, err, path)
	}
}
