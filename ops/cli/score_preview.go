package cli

import (
	"bytes"
	"errors"
	"fmt"
	"image/png"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/preprocess/tile"
)

// checkPreview refuses, before any work, a path that no picture should go to.
// The suffix keeps `--preview frame-*` from overwriting the first frame.
func checkPreview(path string) error {
	if !strings.EqualFold(filepath.Ext(path), ".png") {
		return fmt.Errorf("--preview takes the name of a .png file, not %s", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("--preview: %w", err)
	}
	return nil
}

// previewer returns what draws each detector of a tile. Among several tiles the
// file's name gains the tile's, and from the second detector on its number. A
// picture that cannot be written is added to failed, and costs no rows.
func previewer(e *env, scorer pipeline.TileScorer, path, name string, several bool, failed *error) func(*tile.Tile, []catalog.Observation) error {
	suffix := filepath.Ext(path)
	stem, detector := strings.TrimSuffix(path, suffix), 0
	if several {
		stem += "-" + url.PathEscape(name)
	}
	return func(t *tile.Tile, observations []catalog.Observation) error {
		path := stem + suffix
		if detector++; detector > 1 {
			path = fmt.Sprintf("%s-%d%s", stem, detector, suffix)
		}
		var picture bytes.Buffer
		encoder := png.Encoder{CompressionLevel: png.BestSpeed} // noise hardly compresses
		err := encoder.Encode(&picture, scorer.Preview(name, t, observations))
		if err == nil {
			err = os.WriteFile(path, picture.Bytes(), 0o644)
		}
		if *failed = errors.Join(*failed, err); err == nil {
			e.notef("wrote %s", path)
		}
		return nil
	}
}
