package retrain

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"sync"

	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/models/photoz"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/tile"
)

// cutStamps measures again the tiles whose galaxies got their labels later, and
// keeps their stamps. A galaxy whose tile cannot be read does without one.
func (g *galaxies) cutStamps(ctx context.Context) error {
	wanted := map[int64][]*example{}
	for _, e := range g.labels {
		if !e.HasStamp {
			wanted[e.Tile] = append(wanted[e.Tile], e)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	tiles, err := g.DB.Tiles(ctx, catalog.TileFilter{IDs: slices.Collect(maps.Keys(wanted))})
	if err != nil {
		return err
	}
	var unread []string
	for i, t := range tiles {
		if err := g.cutTile(ctx, t, wanted[t.ID]); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			unread = append(unread, fmt.Sprintf("%s: %v", t.Name, err))
		}
		g.Progress.Report("cutting stamps", i+1, len(tiles), t.Name)
	}
	if unread != nil {
		g.notes = append(g.notes, fmt.Sprintf("The galaxies of %d tiles were used without pixels, since their files could not be read (%s).",
			len(unread), unread[0]))
	}
	return nil
}

func (g *galaxies) cutTile(ctx context.Context, t catalog.Tile, wanted []*example) error {
	files, err := pipeline.Fetcher{Store: g.Store, DB: g.DB}.Tile(ctx, t.ID, t.Inputs)
	if err != nil {
		return err
	}
	defer files.Close()
	noDust, err := dust.Constant(0) // a stamp is not dereddened
	if err != nil {
		return err
	}
	stamp := make([]float32, cutout.Plane*len(g.profile.Bands))
	keep := func(detector *tile.Tile, _ []catalog.Observation) error {
		// Some slack, since a later version of the program may find a centre a little elsewhere.
		found := sky.NewIndex(0.2 * sky.Arcsecond)
		for _, s := range detector.Sources {
			found.Add(s.RA, s.Dec)
		}
		for _, e := range wanted {
			if i, _, ok := found.Nearest(e.RA, e.Dec); ok {
				detector.Stamp(i, stamp)
				if err := g.DB.KeepStamp(ctx, e.Observation, stamp); err != nil {
					return err
				}
				e.HasStamp = true
			}
		}
		return nil
	}
	scored, err := pipeline.TileScorer{Survey: g.profile, Dust: noDust, Inspect: keep}.Score(files)
	if err == nil {
		scored.Release()
	}
	return err
}

// spool keeps stamps in a temporary file, since a training set's seldom fit in memory.
type spool struct {
	db    *catalog.DB
	bands int

	file    *os.File
	slots   map[[16]byte]int
	buffers sync.Pool
}

// load fetches the stamps that are not in the file yet, and returns the reader
// of those of the examples, or nil if they have none.
func (s *spool) load(ctx context.Context, examples []*example) (_ photoz.StampFunc, err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "nightshift-stamps-"); err != nil {
			return nil, err
		}
		// With no name it goes with the process, however that ends.
		if err := os.Remove(s.file.Name()); err != nil {
			return nil, err
		}
		s.slots = map[[16]byte]int{}
	}
	var absent [][16]byte
	for _, e := range examples {
		if _, ok := s.slots[e.Observation]; !ok && e.HasStamp {
			absent = append(absent, e.Observation)
		}
	}
	size := 4 * cutout.Plane * s.bands
	for chunk := range slices.Chunk(absent, 1000) {
		err := s.db.Stamps(ctx, chunk, func(i int, pixels []byte) error {
			if _, ok := s.slots[chunk[i]]; ok || len(pixels) != size { // cut when the profile had other bands
				return nil
			}
			s.slots[chunk[i]] = len(s.slots)
			_, err := s.file.Write(pixels)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("copying stamps to %s (TMPDIR): %w", os.TempDir(), err)
		}
	}
	if len(s.slots) == 0 {
		return nil, nil
	}
	s.buffers.New = func() any { return new(make([]byte, size)) }
	return func(i int, dst []float32) error { return s.read(examples[i].Observation, dst) }, nil
}

func (s *spool) read(observation [16]byte, dst []float32) error {
	slot, ok := s.slots[observation]
	if !ok {
		clear(dst)
		return nil
	}
	buffer := s.buffers.Get().(*[]byte)
	defer s.buffers.Put(buffer)
	raw := *buffer
	_, err := s.file.ReadAt(raw, int64(slot)*int64(len(raw)))
	for i := range dst {
		dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
	}
	return err
}

func (s *spool) close() {
	if s != nil && s.file != nil {
		s.file.Close()
	}
}
