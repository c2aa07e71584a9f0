// Package bundle is the file format of a trained model: a zip archive of
// named parts, with a manifest that gives the format version and the SHA-256
// of each part. What the parts mean is up to the package of the bundle's kind.
package bundle

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
)

// Format is the newest format version that this program reads, and the one it writes.
const Format = 1

// MaxBytes limits the unpacked size of a bundle.
const MaxBytes = 512 << 20

// Kind says what a bundle estimates.
type Kind string

// The kinds of bundle.
const (
	Photoz  Kind = "photoz"
	Lensing Kind = "lensing"
)

// CardPart names the part that describes the model to people, in Markdown.
const CardPart = "card.md"

const manifestPart = "manifest.json"

// Bundle is a model's parts, in memory.
type Bundle struct {
	Kind Kind
	// Scope names what the model is valid for: a survey, or a lensing set-up.
	// There is one champion for each kind and scope.
	Scope string
	Parts map[string][]byte
}

type manifest struct {
	Format int               `json:"format"`
	Kind   Kind              `json:"kind"`
	Scope  string            `json:"scope"`
	SHA256 map[string]string `json:"sha256"`
}

// New returns a bundle with no parts.
func New(kind Kind, scope string) *Bundle {
	return &Bundle{Kind: kind, Scope: scope, Parts: map[string][]byte{}}
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Name identifies the bundle by its content, as in "sdss-3f9a1c22b07e". It is
// what the catalog's model column holds.
func (b *Bundle) Name() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(b.Parts)) {
		sum.Write([]byte(name + "\x00" + checksum(b.Parts[name])))
	}
	return fmt.Sprintf("%s-%x", b.Scope, sum.Sum(nil)[:6])
}

// PutJSON stores value as the named part.
func (b *Bundle) PutJSON(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("bundle part %s: %w", name, err)
	}
	b.Parts[name] = data
	return nil
}

// Part returns the named part.
func (b *Bundle) Part(name string) ([]byte, error) {
	data, ok := b.Parts[name]
	if !ok {
		return nil, fmt.Errorf("the %s bundle has no part %s", b.Kind, name)
	}
	return data, nil
}

// JSON reads the named part into value.
func (b *Bundle) JSON(name string, value any) error {
	data, err := b.Part(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("bundle part %s: %w", name, err)
	}
	return nil
}

// Encode returns the bundle's file. Equal bundles give equal bytes.
func (b *Bundle) Encode() ([]byte, error) {
	head := manifest{Format: Format, Kind: b.Kind, Scope: b.Scope, SHA256: map[string]string{}}
	for name, data := range b.Parts {
		head.SHA256[name] = checksum(data)
	}
	all := &Bundle{Parts: maps.Clone(b.Parts)}
	if err := all.PutJSON(manifestPart, head); err != nil {
		return nil, err
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(all.Parts)) {
		w, err := archive.Create(name)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(all.Parts[name]); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	return file.Bytes(), nil
}

// Decode reads a bundle's file and checks every part against the manifest.
func Decode(file []byte) (*Bundle, error) {
	parts, err := unzip(file)
	if err != nil {
		return nil, fmt.Errorf("not a model bundle, or a damaged one: %w", err)
	}
	var head manifest
	// The version comes first: a later manifest may have other types.
	if err = json.Unmarshal(parts[manifestPart], &head); head.Format > Format {
		return nil, fmt.Errorf("the bundle has format %d and this program reads up to %d: upgrade nightshift", head.Format, Format)
	}
	if err != nil || head.Format < 1 || len(head.SHA256) == 0 {
		return nil, errors.New("not a model bundle: it has no valid " + manifestPart)
	}
	b := New(head.Kind, head.Scope)
	for name, sum := range head.SHA256 {
		if data, ok := parts[name]; !ok || checksum(data) != sum {
			return nil, fmt.Errorf("the bundle is damaged: %s does not match its checksum", name)
		}
		b.Parts[name] = parts[name]
	}
	return b, nil
}

func unzip(file []byte) (map[string][]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	parts, left := map[string][]byte{}, uint64(MaxBytes)
	for _, entry := range archive.File {
		if entry.UncompressedSize64 > left {
			return nil, fmt.Errorf("it unpacks to more than %d MiB", MaxBytes>>20)
		}
		left -= entry.UncompressedSize64
		r, err := entry.Open()
		if err != nil {
			return nil, err
		}
		parts[entry.Name], err = io.ReadAll(r)
		if err := errors.Join(err, r.Close()); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// ReadFile reads the bundle at path.
func ReadFile(path string) (*Bundle, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	b, err := Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

// WriteFile writes the bundle to path. An interrupted write leaves what was there.
func (b *Bundle) WriteFile(path string) error {
	file, err := b.Encode()
	if err != nil {
		return err
	}
	partial := path + ".partial"
	if err := os.WriteFile(partial, file, 0o644); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
