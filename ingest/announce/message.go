// Package announce is the form of announcements: what a Kafka message may hold,
// and which tiles a set of files makes.
package announce

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"nightshift/catalog"
	"nightshift/ingest/kafka"
	"nightshift/preprocess/survey"
)

// Limits on a message.
const (
	MaxJSONBytes   = 1 << 20
	MaxInlineBytes = 64 << 20
	MaxNameBytes   = 256
	MaxURIBytes    = 8192
	MaxFiles       = 1024
)

// Message is our own JSON announcement, of a tile or of a map.
type Message struct {
	Tile   string `json:"tile,omitempty"`
	Survey string `json:"survey,omitempty"`
	Map    string `json:"map,omitempty"`
	catalog.Inputs
	// Complete says that no further band will come.
	Complete bool `json:"complete,omitzero"`
	// Backfill lets tonight's tiles go first.
	Backfill bool `json:"backfill,omitzero"`
}

// Name returns the name of the tile or map.
func (m Message) Name() string { return cmp.Or(m.Tile, m.Map) }

// Encode returns the Kafka record, keyed so that news of one tile stays in order.
func (m Message) Encode() (kafka.Message, error) {
	value, err := json.Marshal(m, json.Deterministic(true))
	return kafka.Message{Key: []byte(m.Name()), Value: value}, err
}

// Parser understands messages.
type Parser struct {
	Surveys survey.Set
	// Default is the survey of a message that names none.
	Default *survey.Profile
}

// Check returns the error that a daemon would record for a message.
func (p Parser) Check(m Message) error {
	_, err := p.announcement(m)
	return err
}

func (p Parser) announcement(m Message) (catalog.Announcement, error) {
	a := catalog.Announcement{Name: m.Name(), Inputs: m.Inputs, Priority: catalog.Live}
	if m.Backfill {
		a.Priority = catalog.Backfill
	}
	if (m.Tile == "") == (m.Map == "") {
		return a, errors.New(`an announcement has either "tile" or "map"`)
	}
	if err := errors.Join(checkName(a.Name), checkURIs(m.Inputs)); err != nil {
		return a, err
	}
	if m.Map != "" {
		a.Kind, a.Whole = catalog.KindMap, true
		if m.URI == "" {
			return a, errors.New(`a map needs a "uri"`)
		}
		return a, nil
	}

	profile, err := p.Surveys.Get(cmp.Or(m.Survey, p.Default.Name))
	if err != nil {
		return a, err
	}
	if len(m.Images)+len(m.Files)+len(m.Catalog)+len(m.PSField) == 0 {
		return a, errors.New(`a tile needs "images", with a URI for each band, or "files"`)
	}
	a.Kind, a.Survey, a.Bands = catalog.KindTile, profile.Name, profile.BandNames()
	a.Inputs = catalog.Inputs{Images: map[string]string{}, Files: m.Files, Catalog: m.Catalog, PSField: m.PSField}
	for _, band := range slices.Sorted(maps.Keys(m.Images)) {
		i := profile.BandOf(band)
		if i < 0 {
			return a, fmt.Errorf("survey %s has no band %.32q: its bands are %s", profile.Name, band, strings.Join(a.Bands, ", "))
		}
		if _, twice := a.Inputs.Images[a.Bands[i]]; twice || m.Images[band] == "" {
			return a, fmt.Errorf("band %s needs exactly one URI", a.Bands[i])
		}
		a.Inputs.Images[a.Bands[i]] = m.Images[band]
	}
	isScience := func(uri string) bool { return !isPlane(profile, uri) }
	a.Whole = m.Complete || len(a.Inputs.MissingBands(a.Bands)) == 0 || len(m.Images) == 0 && slices.ContainsFunc(m.Files, isScience)
	return a, nil
}

func checkName(name string) error {
	if len(name) > MaxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a name is at most %d bytes of UTF-8, with no control characters", MaxNameBytes)
	}
	return nil
}

func checkURIs(in catalog.Inputs) error {
	uris := slices.Concat(slices.Collect(maps.Values(in.Images)), in.Files, []string{in.Catalog, in.PSField, in.URI, in.Mask, in.SourceNZ, in.Ordering})
	if len(in.Images)+len(in.Files) > MaxFiles {
		return fmt.Errorf("a tile has at most %d files", MaxFiles)
	}
	for _, uri := range uris {
		if len(uri) > MaxURIBytes || !utf8.ValidString(uri) || strings.ContainsFunc(uri, unicode.IsControl) {
			return fmt.Errorf("a URI is at most %d bytes of UTF-8, with no control characters", MaxURIBytes)
		}
		scheme, rest, _ := strings.Cut(uri, "://")
		if host, _, _ := strings.Cut(rest, "/"); strings.Contains(host, "@") {
			return errors.New("a URI must not hold a user or password: give those with its source, in the sources setting")
		}
		if _, err := url.Parse(uri); err != nil && strings.HasPrefix(strings.ToLower(scheme), "http") {
			return errors.New("a URL is malformed")
		}
	}
	return nil
}
