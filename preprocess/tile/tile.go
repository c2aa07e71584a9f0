// Package tile turns the frames of one tile into the models' inputs: its
// galaxies, their dereddened magnitudes and their stamps.
package tile

import (
	"errors"
	"fmt"
	"math"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/photometry"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// Options says where a tile's sources, extinction and PSF come from.
type Options struct {
	// Catalog gives the sources; nil means that they are detected. Measure calls
	// its Deredden, so it may serve several detectors in turn, but not at once.
	Catalog *source.Catalog
	// Dust may be nil only if Catalog has extinction of its own.
	Dust dust.Map
	// PSField is an SDSS psField file; empty means that the tile's stars give the PSF.
	PSField []byte
}

// Tile is one measured tile. It refers to the frames that it was measured on.
type Tile struct {
	// Sources are the galaxies, dereddened. Detected ones have no ID, and come
	// in order of significance; a catalogue's keep its order.
	Sources []source.Source
	// Bands describes each band's frame, in the survey's order.
	Bands []Band
	// MJD is the reference band's time of observation, or NaN.
	MJD float64
	// RA and Dec are the centre, and Corners the {ra, dec} of the outer corners
	// in order around the edge, in ICRS degrees.
	RA, Dec float64
	Corners [4][2]float64
	// Dust says where the extinction came from.
	Dust string
	// Stars and Faint are the pixels of the detections that are not among
	// Sources: the unresolved ones, and those too weak to classify or measure.
	// Both are empty if there was a catalogue.
	Stars, Faint [][2]float64
	// Rows counts a catalogue's rows by what it calls them, and OffTile those of
	// its galaxies that were left out for lying elsewhere.
	Rows    source.Counts
	OffTile int
	// Notes tell the user what was left out or could not be measured.
	Notes []string

	profile *survey.Profile
	frames  []*frame.Frame
	bands   []*photometry.Band     // nil where a frame is missing or holds no sky
	places  []*cutout.Registration // from the reference frame to each
	ref     int
	// scale is the reference frame's, in arcseconds a pixel.
	scale  float64
	pixels [][2]float64 // of Sources
}

// Band describes one band of a tile. What is not known is NaN.
type Band struct {
	// Seeing is the FWHM of the PSF, in arcseconds.
	Seeing float64
	// Sky and Noise are the median level and deviation of a sky pixel, in nanomaggies.
	Sky, Noise float64
	// ZeroPoint is the magnitude of a value of 1 in the file.
	ZeroPoint float64
	// Depth is the AB magnitude of a star that is measured at five sigma.
	Depth float64
}

// ErrNoDust is returned when nothing gives the extinction.
var ErrNoDust = errors.New("the Galactic extinction is not known: give a dust map, a constant E(B-V), or a catalogue with extinction columns")

// Measure finds or looks up the galaxies of a tile and measures what is not
// known of them. It uses one core, and the same input gives the same result.
// A tile with no usable pixels has no detections, and a note that says so.
func Measure(p *survey.Profile, set frame.Set, opts Options) (*Tile, error) {
	t := &Tile{profile: p}
	if err := t.chooseDust(opts); err != nil {
		return nil, err
	}
	if err := t.prepare(set); err != nil {
		return nil, err
	}
	var unmeasured []int
	if opts.Catalog != nil {
		unmeasured = t.lookUp(opts.Catalog)
	}
	scene, err := t.survey(opts.PSField, opts.Catalog == nil || unmeasured != nil)
	if err != nil {
		return nil, err
	}
	if scene != nil && opts.Catalog == nil {
		t.collect(scene, opts.Dust)
	} else if scene != nil && unmeasured != nil {
		t.force(scene, unmeasured)
	}
	t.inspect(scene)
	return t, nil
}

func (t *Tile) chooseDust(opts Options) error {
	var dustMap source.Dust
	t.Dust = "the catalogue"
	if opts.Dust != nil {
		dustMap, t.Dust = opts.Dust, opts.Dust.String()
	}
	switch {
	case opts.Catalog == nil && dustMap == nil:
		return ErrNoDust
	case opts.Catalog == nil:
		return nil
	case !opts.Catalog.HasPositions:
		return opts.Catalog.Missing("positions (ra, dec)")
	}
	return opts.Catalog.Deredden(dustMap)
}

func (t *Tile) notef(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// Size returns the width and height of the frame whose pixels Pixel and Views use.
func (t *Tile) Size() (width, height int) { return t.frames[t.ref].Width, t.frames[t.ref].Height }

// Pixel returns where Sources[i] lies.
func (t *Tile) Pixel(i int) (x, y float64) { return t.pixels[i][0], t.pixels[i][1] }

// Stamp fills dst with the stamp of Sources[i] (see package cutout), along the
// axes of the reference frame and at the survey's pixel scale. It is safe for
// concurrent use.
func (t *Tile) Stamp(i int, dst []float32) {
	zoom := t.profile.PixelScale / t.scale
	if math.Abs(zoom-1) < 0.03 { // less than optical distortion makes it vary
		zoom = 1
	}
	cutout.Cut(dst, t.Views(t.pixels[i][0], t.pixels[i][1], zoom))
}

// Views registers the bands about a pixel, for a stamp whose pixels are zoom
// times as wide as the reference frame's.
func (t *Tile) Views(x, y, zoom float64) []cutout.View {
	views := make([]cutout.View, len(t.frames))
	for b, f := range t.frames {
		if f == nil {
			continue
		}
		v := cutout.View{Frame: f, Place: t.places[b].At(x, y)}
		if band := t.bands[b]; band != nil && v.Place.Near(f, cutout.Side) {
			v.Place = band.Place(x, y)
			v.Sky, v.SkyX, v.SkyY = band.Sky.At(v.Place.X, v.Place.Y)
		}
		v.Place.XX, v.Place.XY, v.Place.YX, v.Place.YY = zoom*v.Place.XX, zoom*v.Place.XY, zoom*v.Place.YX, zoom*v.Place.YY
		views[b] = v
	}
	return views
}
