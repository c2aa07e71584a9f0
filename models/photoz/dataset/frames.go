package dataset

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/tile"
)

// cutter cuts a sample's stamps out of frames, through the code that serves
// tiles, and keeps them in a file.
type cutter struct {
	profile *survey.Profile
	rows    []source.Source
	file    *os.File

	mu sync.Mutex
	// indexes holds the rows for searches of 2^key degrees.
	indexes map[int]*sky.Index
	// best holds, by row, the sighting whose stamp is in the file.
	best map[int]sighting
}

// sighting is a galaxy as one tile shows it.
type sighting struct {
	source.Source
	tile int
}

// beats prefers a sighting with no fault, then the earlier tile.
func (s sighting) beats(other sighting) bool {
	if s.Flags.Good() != other.Flags.Good() {
		return s.Flags.Good()
	}
	return s.tile < other.tile
}

// cutFrames gives the set its stamps, and the magnitudes that its tables lack.
// Galaxies that no frame shows well are left out.
func (s *Set) cutFrames(ctx context.Context, p *survey.Profile, f Files) error {
	tiles, err := findTiles(p, f.Frames)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(f.Scratch, "nightshift-stamps-")
	if err != nil {
		return err
	}
	s.open = append(s.open, file)
	if err := os.Remove(file.Name()); err != nil { // so that even a killed run leaves nothing
		return err
	}
	c := &cutter{profile: p, rows: s.Sources, file: file, indexes: map[int]*sky.Index{}, best: map[int]sighting{}}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	done := 0
	for number, name := range slices.Sorted(maps.Keys(tiles)) {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := c.cutTile(number, tiles[name]); err != nil {
				return fmt.Errorf("tile %s: %w", name, err)
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			done++
			f.Progress.Report("cutting stamps", done, len(tiles), name)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	var rows []int
	for row := range s.Sources {
		if seen, ok := c.best[row]; ok && seen.Flags&(source.Edge|source.Saturated|source.Masked|source.BadFit) == 0 {
			seen.ID = s.Sources[row].ID
			s.Sources[row], rows = seen.Source, append(rows, row)
		}
	}
	f.Notef("frames: %d galaxies cut from %d tiles; left out: %d on no tile, %d at an edge, saturated, masked or badly fitted",
		len(rows), len(tiles), len(s.Sources)-len(c.best), len(c.best)-len(rows))
	if rows == nil {
		return errors.New("no labelled galaxy lies on the frames")
	}
	s.Stamp = floatReader(file, 0, 4, false)
	s.Sample = s.Subset(rows)
	return nil
}

// findTiles sorts files, and the files in folders, into tiles by their names.
func findTiles(p *survey.Profile, paths []string) (map[string][]string, error) {
	tiles := map[string][]string{}
	for _, root := range paths {
		found := false
		// The separator makes the walk enter a root that is a link to a folder.
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root = filepath.Clean(root) + string(filepath.Separator)
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if name, ok := p.Identify(filepath.Base(path)); err == nil && ok && !entry.IsDir() {
				if found = true; !slices.Contains(tiles[name.Tile], path) {
					tiles[name.Tile] = append(tiles[name.Tile], path)
				}
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if !found {
			return nil, fmt.Errorf("%s: no file here is named like a frame of %s (see the profile's file_pattern)", root, p.Name)
		}
	}
	return tiles, nil
}

func (c *cutter) cutTile(number int, paths []string) error {
	inputs := make([]frame.Input, len(paths))
	for i, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		inputs[i] = frame.Input{Name: path, Data: data}
	}
	for set, err := range frame.Sets(c.profile, inputs) {
		if err == nil {
			err = c.cutSet(number, set)
			set.Release()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cutter) cutSet(number int, set frame.Set) error {
	ref := set.Frames[c.profile.ReferenceIndex()]
	if ref == nil {
		return fmt.Errorf("there is no frame in band %s", c.profile.Reference)
	}
	// A row goes by its number, to be known again among the tile's sources.
	catalog := &source.Catalog{HasPositions: true, HasIDs: true, Reddening: source.Dereddened}
	for _, row := range c.near(ref) {
		s := c.rows[row]
		s.ID = strconv.Itoa(row)
		catalog.Sources, catalog.Reasons = append(catalog.Sources, s), append(catalog.Reasons, source.Kept)
	}
	if catalog.Sources == nil {
		return nil
	}
	t, err := tile.Measure(c.profile, set, tile.Options{Catalog: catalog})
	if err != nil {
		return err
	}
	pixels := make([]float32, cutout.Plane*len(c.profile.Bands))
	for i, s := range t.Sources {
		t.Stamp(i, pixels)
		if err := c.offer(sighting{s, number}, pixels); err != nil {
			return err
		}
	}
	return nil
}

// near returns, in order, the rows in a circle around a frame.
func (c *cutter) near(f *frame.Frame) (rows []int) {
	ra, dec := f.WCS.PixelToSky(float64(f.Width)/2, float64(f.Height)/2)
	cornerRA, cornerDec := f.WCS.PixelToSky(0, 0)
	const margin = 1.1 // for distortion
	_, key := math.Frexp(margin * sky.Separation(ra, dec, cornerRA, cornerDec))
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.indexes[key] == nil {
		c.indexes[key] = sky.NewIndex(math.Ldexp(1, key))
		for _, s := range c.rows {
			c.indexes[key].Add(s.RA, s.Dec)
		}
	}
	for row := range c.indexes[key].Within(ra, dec) {
		rows = append(rows, row)
	}
	slices.Sort(rows)
	return rows
}

// offer keeps a sighting and its stamp, if it is the row's best so far.
func (c *cutter) offer(s sighting, pixels []float32) error {
	row, _ := strconv.Atoi(s.ID) // cutSet wrote it
	raw, err := binary.Append(nil, binary.LittleEndian, pixels)
	c.mu.Lock()
	defer c.mu.Unlock()
	if other, ok := c.best[row]; err != nil || ok && !s.beats(other) {
		return err
	}
	c.best[row] = s
	_, err = c.file.WriteAt(raw, int64(row)*int64(len(raw)))
	return err
}
