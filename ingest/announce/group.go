package announce

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	"nightshift/ingest/fetch"
	"nightshift/preprocess/survey"
)

// identify returns the message of one file, if its name fits the default
// survey's pattern or else another's.
func (p Parser) identify(uri string) (Message, bool) {
	base := fetch.Base(uri)
	for _, profile := range p.Surveys.Sorted(p.Default) {
		name, ok := profile.Identify(base)
		if !ok {
			continue
		}
		m := Message{Tile: name.Tile, Survey: profile.Name}
		if name.Band == "" || name.Plane != survey.Science {
			m.Files = []string{uri}
		} else {
			m.Images = map[string]string{name.Band: uri}
		}
		return m, true
	}
	return Message{}, false
}

// isPlane reports whether a file is, by its name, the weights or mask of another.
func isPlane(p *survey.Profile, uri string) bool {
	name, ok := p.Identify(fetch.Base(uri))
	return ok && name.Plane != survey.Science
}

// Group sorts files into tiles by their names, in order of first mention.
// The files that no survey's pattern fits are returned as strangers.
func (p Parser) Group(uris []string) (tiles []Message, strangers []string, err error) {
	index := map[[2]string]int{}
	for _, uri := range uris {
		m, ok := p.identify(uri)
		if !ok {
			strangers = append(strangers, uri)
			continue
		}
		key := [2]string{m.Survey, m.Tile}
		i, seen := index[key]
		if !seen {
			i, index[key] = len(tiles), len(tiles)
			tiles = append(tiles, Message{Tile: m.Tile, Survey: m.Survey})
			tiles[i].Images = map[string]string{}
		}
		tiles[i].Files = append(tiles[i].Files, m.Files...)
		for band := range m.Images {
			// A frame often lies beside the archive that it was unpacked from.
			switch other := tiles[i].Images[band]; {
			case other != "" && stem(other) != stem(uri):
				return nil, nil, fmt.Errorf("%s and %s are both band %s of tile %s", fetch.Redact(other), fetch.Redact(uri), band, m.Tile)
			case other == "" || len(uri) < len(other):
				tiles[i].Images[band] = uri
			}
		}
	}
	return tiles, strangers, nil
}

var fitsSuffixes = regexp.MustCompile(`(?i)(\.(fits?|fts|fz|gz|bz2))+$`)

func stem(uri string) string { return fitsSuffixes.ReplaceAllString(fetch.Path(uri), "") }

// NameOf returns the name of a file without its folder and its FITS suffixes.
func NameOf(uri string) string { return path.Base(stem(uri)) }

// OneTile returns the message of a tile made of files whose headers give their
// bands. If name is empty, one file gives its name and several their folder's.
func (p Parser) OneTile(name string, uris []string) Message {
	switch {
	case name != "":
	case len(uris) == 1:
		name = NameOf(uris[0])
	default:
		name = path.Base(path.Dir(fetch.Path(uris[0])))
	}
	return Message{Tile: name, Survey: p.Default.Name, Complete: true, Files: slices.Clone(uris)}
}
