package simulate

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"nightshift/models/progress"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

// FileOptions controls WriteFields.
type FileOptions struct {
	// FieldOptions describes the first tile. Later ones lie beside it, without
	// overlap, and each has a night of its own.
	FieldOptions
	// Tiles is the number to write; zero selects 1.
	Tiles int
	// Format is that of the truth tables; empty selects CSV.
	Format   table.Format
	Progress progress.Func
}

// Files is one tile on disk.
type Files struct {
	// Tile is the name that the survey's file pattern finds in Frames.
	Tile string
	// Frames has a path for each band. Truth is the path of a table of Galaxies,
	// which serves both as a catalogue and as labels.
	Frames   []string
	Truth    string
	Galaxies []Truth
}

const (
	maxTiles   = 10_000
	tilesInRow = 100
)

// WriteFields simulates tiles (see Field) and writes them to dir, under names
// that fit the survey's file pattern.
func WriteFields(ctx context.Context, dir string, p *survey.Profile, draw func(*rand.Rand) Galaxy, opts FileOptions) ([]Files, error) {
	if opts.Tiles < 0 || opts.Tiles > maxTiles {
		return nil, fmt.Errorf("the number of tiles must be 1 to %d, not %d", maxTiles, opts.Tiles)
	}
	if err := opts.complete(p); err != nil {
		return nil, err
	}
	if opts.Format == "" {
		opts.Format = table.CSV
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	tiles := make([]Files, max(opts.Tiles, 1))
	plane := sky.NewTangent(opts.RA, opts.Dec)
	for i := range tiles {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		one := opts.FieldOptions
		if one.index = i; i > 0 {
			const spacing = 1.1 * sky.Arcsecond // leaves room for the tiles' turn against the plane
			one.RA, one.Dec = plane.Deproject(float64(i%tilesInRow*one.Width)*p.PixelScale*spacing, float64(i/tilesInRow*one.Height)*p.PixelScale*spacing)
		}
		var err error
		if tiles[i], err = writeField(dir, p, draw, one, opts.Format); err != nil {
			return nil, err
		}
		opts.Progress.Report("tiles", i+1, len(tiles), tiles[i].Tile)
	}
	return tiles, nil
}

func writeField(dir string, p *survey.Profile, draw func(*rand.Rand) Galaxy, opts FieldOptions, format table.Format) (Files, error) {
	tile, names, err := fileNames(p, opts.Seed, opts.index)
	if err != nil {
		return Files{}, err
	}
	set, galaxies, err := Field(p, draw, opts)
	if err != nil {
		return Files{}, err
	}
	files := Files{Tile: tile, Truth: filepath.Join(dir, "truth-"+tile+string(format)), Galaxies: galaxies}
	for b, f := range set.Frames {
		files.Frames = append(files.Frames, filepath.Join(dir, names[b]))
		if err := writeFrame(files.Frames[b], f, p, b); err != nil {
			return Files{}, err
		}
	}
	return files, writeTruth(files.Truth, p, galaxies, opts.EBV)
}

// writeFrame leaves the whole file at path, or nothing.
func writeFrame(path string, f *frame.Frame, p *survey.Profile, band int) error {
	partial := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".partial")
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	w := bufio.NewWriter(file)
	err = frame.Write(w, f, p, band, fits.Card{Key: "ORIGIN", Value: "nightshift simulate field"})
	if err := errors.Join(err, w.Flush(), file.Close()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.Rename(partial, path)
}

func writeTruth(path string, p *survey.Profile, galaxies []Truth, ebv float64) error {
	fields := []table.Field{{Name: "source_id", Kind: table.Int64}, {Name: "ra", Unit: "deg"}, {Name: "dec", Unit: "deg"}}
	add := func(name, unit string) {
		fields = append(fields, table.Field{Name: name, Unit: unit, Kind: table.Float32})
	}
	for _, prefix := range []string{"dered_", "mag_err_"} {
		for _, band := range p.Bands {
			add(prefix+band.Name, "mag")
		}
	}
	add("petro_radius", "arcsec")
	add("ebv", "mag")
	add("redshift", "")
	add("half_light_radius", "arcsec")
	add("axis_ratio", "")
	w, err := table.Create(path, fields)
	if err != nil {
		return err
	}
	defer w.Discard()
	for _, g := range galaxies {
		row := []any{g.ID, g.RA, g.Dec}
		for _, mag := range g.Mag {
			row = append(row, mag)
		}
		for b := range g.Mag {
			if row = append(row, nil); b < len(g.MagErr) {
				row[len(row)-1] = g.MagErr[b]
			}
		}
		if err := w.Write(append(row, g.PetroRadius, ebv, g.Redshift, g.Shape.Radius, g.Shape.AxisRatio)...); err != nil {
			return err
		}
	}
	return w.Close()
}
