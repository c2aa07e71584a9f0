package tile

import (
	"math"
	"slices"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/photometry"
	"nightshift/preprocess/source"
)

// collect measures the detections and keeps the galaxies.
func (t *Tile) collect(scene *photometry.Scene, dustMap dust.Map) {
	scene.Measure()
	for _, o := range scene.Objects {
		at := [2]float64{o.X, o.Y}
		switch o.Class {
		case photometry.Faint:
			t.Faint = append(t.Faint, at)
		case photometry.Star:
			t.Stars = append(t.Stars, at)
		case photometry.Galaxy:
			s := source.New(len(t.Bands))
			s.RA, s.Dec = t.frames[t.ref].WCS.PixelToSky(o.X, o.Y)
			t.fill(&s, o, dustMap.EBV(s.RA, s.Dec))
			t.Sources, t.pixels = append(t.Sources, s), append(t.pixels, at)
		}
	}
}

// lookUp takes the catalogue's galaxies that lie on the tile, and returns the
// indices of those for which it has no magnitude at all.
func (t *Tile) lookUp(c *source.Catalog) (unmeasured []int) {
	var rows []int
	rows, t.Rows = c.Galaxies()
	ref, unplaced := t.frames[t.ref], 0
	for _, row := range rows {
		s := c.Sources[row]
		if math.IsNaN(s.RA + s.Dec) {
			unplaced++
			continue
		}
		x, y := ref.WCS.SkyToPixel(s.RA, s.Dec)
		if !cutout.Shift(x, y).Near(ref, 0) {
			t.OffTile++
			continue
		}
		s.Mag, s.MagErr = slices.Clone(s.Mag), slices.Clone(s.MagErr)
		if !slices.ContainsFunc(s.Mag, func(m float64) bool { return !math.IsNaN(m) }) && s.Flags&source.NoDust == 0 {
			unmeasured = append(unmeasured, len(t.Sources))
		}
		t.Sources, t.pixels = append(t.Sources, s), append(t.pixels, [2]float64{x, y})
	}
	t.notef("catalogue: %v", t.Rows)
	if unplaced > 0 {
		t.notef("%d of the catalogue's %d galaxies have no position, and are left out", unplaced, len(rows))
	}
	if t.OffTile > 0 {
		t.notef("%d of the catalogue's %d galaxies lie off the tile", t.OffTile, len(rows))
	}
	return unmeasured
}

// force measures some of the sources where the catalogue puts them.
func (t *Tile) force(scene *photometry.Scene, which []int) {
	t.notef("%d galaxies have no magnitudes in the catalogue, and were measured on the tile", len(which))
	objects := make([]*photometry.Object, len(which))
	for k, i := range which {
		objects[k] = scene.Want(t.Pixel(i))
	}
	scene.Measure()
	for k, i := range which {
		s := &t.Sources[i]
		s.Flags &^= source.MissingBand
		t.fill(s, objects[k], s.EBV)
	}
}

// fill gives a source the dereddened magnitudes, size and flags of an object.
func (t *Tile) fill(s *source.Source, o *photometry.Object, ebv float64) {
	for b, light := range o.Bands {
		band := t.profile.Bands[b]
		s.Mag[b], s.MagErr[b] = band.Magnitude(light.Flux), band.MagnitudeError(light.Flux, light.Err)
		if math.IsNaN(s.Mag[b]) {
			s.Flags |= source.MissingBand
		}
	}
	s.PetroRadius = o.Petrosian * t.scale
	s.Flags |= o.Flags
	s.Deredden(t.profile, ebv)
}

// inspect adds to every source its seeing and what the pixels say against it.
func (t *Tile) inspect(scene *photometry.Scene) {
	for i := range t.Sources {
		s := &t.Sources[i]
		if slices.Contains(t.bands, nil) {
			s.Flags |= source.MissingBand
		}
		if scene == nil {
			s.Flags |= source.Masked
			continue
		}
		x, y := t.Pixel(i)
		s.Flags |= scene.PixelFlags(x, y, s.PetroRadius/t.scale)
		if psf := t.bands[t.ref].PSF; psf.Stars > 0 {
			s.Seeing = psf.At(nil, x, y).FWHM() * t.scale
		}
	}
}
