package cli

import (
	"errors"
	"fmt"
	"slices"

	"nightshift/ingest/announce"
	"nightshift/ingest/fetch"
	"nightshift/models/lensing"
	"nightshift/preprocess/fits"
)

// tileFlags say of the files on the command line what their names cannot.
type tileFlags struct {
	Tile    string `group:"Tiles" placeholder:"NAME" help:"Take all the files as one tile of this name; their headers give the bands. By default the survey's file pattern sorts them."`
	Catalog string `group:"Tiles" placeholder:"TABLE" help:"Take the sources from this table, in place of detecting them."`
	PSField string `group:"Tiles" name:"psfield" placeholder:"FILE" help:"Take the PSF from this SDSS psField file, in place of the tile's stars."`
}

// inputs are the files of a command line, sorted by what they hold.
type inputs struct {
	tiles []announce.Message
	// maps and tables are URIs.
	maps, tables []string
	// passedOver counts the files below a folder that no survey's pattern fits.
	passedOver int
	// listed says that they came from a folder or a bucket prefix.
	listed bool
}

// listChunk is the most files of a folder that are sorted at once. The ledger
// joins the bands of a tile that falls into two chunks.
const listChunk = 50_000

// sortInputs passes what the arguments name to use: each folder in chunks of at
// most chunk files, and then the files that were named one by one.
func sortInputs(e *env, store *fetch.Store, parser announce.Parser, args []string, t *tileFlags, m *mapFlags, chunk int, use func(inputs) error) error {
	var named, listed []string
	flush := func() error {
		tiles, strangers, err := parser.Group(listed)
		if err != nil || listed == nil {
			return err
		}
		listed = nil
		return t.pass(inputs{tiles: tiles, passedOver: len(strangers), listed: true}, use)
	}
	for _, arg := range args {
		given, err := fetch.URI(arg)
		if err != nil {
			return err
		}
		found := false
		for uri, err := range store.List(e.ctx, given) {
			switch found = true; {
			case err != nil:
				return err
			case fetch.Path(uri) == fetch.Path(given) || t.Tile != "":
				named = append(named, uri)
			default:
				if listed = append(listed, uri); len(listed) == chunk {
					err = flush()
				}
			}
			if err != nil {
				return err
			}
		}
		if !found {
			return fmt.Errorf("%s holds no file", fetch.Redact(arg))
		}
	}
	if err := flush(); err != nil || named == nil {
		return err
	}
	in, err := sortNamed(parser, slices.Compact(named), t.Tile, m)
	if err != nil {
		return err
	}
	return t.pass(in, use)
}

func sortNamed(parser announce.Parser, uris []string, tile string, m *mapFlags) (in inputs, err error) {
	if tile != "" {
		return inputs{tiles: []announce.Message{parser.OneTile(tile, uris)}}, nil
	}
	var strangers, frames []string
	if in.tiles, strangers, err = parser.Group(uris); err != nil {
		return in, err
	}
	for _, uri := range strangers {
		switch path := fetch.Path(uri); {
		case !fetch.Local(uri) && m.stated():
			in.maps = append(in.maps, uri)
		case !fetch.Local(uri):
			frames = append(frames, uri)
		case m.isMap(path):
			in.maps = append(in.maps, uri)
		case hasImage(path):
			frames = append(frames, uri)
		default:
			in.tables = append(in.tables, uri)
		}
	}
	if frames != nil {
		in.tiles = append(in.tiles, parser.OneTile("", frames))
	}
	return in, nil
}

func hasImage(path string) bool {
	file, err := fits.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return slices.ContainsFunc(file.HDUs, func(hdu *fits.HDU) bool { return hdu.Kind == fits.Image && len(hdu.Shape) >= 2 })
}

// pass gives the tiles their catalogue and psField, and hands them on.
func (t *tileFlags) pass(in inputs, use func(inputs) error) error {
	if t.PSField != "" && len(in.tiles) > 1 {
		return errors.New("--psfield belongs to one tile, and the files make several")
	}
	for i := range in.tiles {
		var errs [2]error
		in.tiles[i].Catalog, errs[0] = optionalURI(t.Catalog)
		in.tiles[i].PSField, errs[1] = optionalURI(t.PSField)
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
	}
	return use(in)
}

func optionalURI(pathOrURI string) (string, error) {
	if pathOrURI == "" {
		return "", nil
	}
	return fetch.URI(pathOrURI)
}

// files returns all that the flags name, for a store that is to read them.
func (t *tileFlags) files(m *mapFlags, args []string) []string {
	return slices.DeleteFunc(append([]string{t.Catalog, t.PSField, m.Mask, m.SourceNZ}, args...),
		func(name string) bool { return name == "" || lensing.NamedSources(name) != nil })
}

// stated reports whether any flag describes a map.
func (f *mapFlags) stated() bool {
	return f.GalaxyDensity != nil || f.ShapeNoise != nil || f.SourceNZ != "" || f.PixelScale != nil || f.Ordering != "" || f.Mask != ""
}

// message returns the announcement of a map.
func (f *mapFlags) message(name, uri string) (m announce.Message, err error) {
	m = announce.Message{Map: name}
	m.URI, m.GalaxyDensity, m.ShapeNoise, m.Smoothing = uri, f.GalaxyDensity, f.ShapeNoise, f.Smoothing
	m.PixelScale, m.PixelWindow, m.Ordering, m.SourceNZ = f.PixelScale, f.PixelWindow, f.Ordering, f.SourceNZ
	if lensing.NamedSources(f.SourceNZ) == nil {
		if m.SourceNZ, err = optionalURI(f.SourceNZ); err != nil {
			return m, err
		}
	}
	m.Mask, err = optionalURI(f.Mask)
	return m, err
}

// messages returns the announcements of the tiles and maps.
func (in inputs) messages(m *mapFlags) ([]announce.Message, error) {
	if in.tables != nil {
		return nil, fmt.Errorf("%s is neither an image nor a map; if it lists a tile's sources, give it with --catalog", fetch.Path(in.tables[0]))
	}
	messages := in.tiles
	for _, uri := range in.maps {
		message, err := m.message(announce.NameOf(uri), uri)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	return messages, nil
}
