package lensing

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/wcs"
)

// Setup is what must be known of a map besides its pixels. A nil or empty
// field is not stated. The comments name each one's header card.
type Setup struct {
	// GalaxyDensity (NGAL) is in galaxies/arcmin².
	GalaxyDensity *float64
	// ShapeNoise (SIGMA_E) is the deviation of one ellipticity component. Zero
	// says that the map has no noise, and then needs no GalaxyDensity.
	ShapeNoise *float64
	// Sources (SOURCENZ, or a table in an HDU named NZ) is the sources' n(z).
	Sources *Sources
	// Smoothing (SMOOTH) is the deviation, in arcmin, of a Gaussian that was
	// applied to signal and noise alike. Not stated, it is zero.
	Smoothing *float64
	// Ordering (ORDERING) is RING or NESTED, for a HEALPix map.
	Ordering string
	// PixelScale (the WCS, CDELT1, PIXSCALE in arcsec, or the whole side as ANGLE in
	// degrees) is a flat map's pixel side in arcmin.
	PixelScale *float64
	// PixelWindow (PIXWIN) is the side, in arcmin, of the pixels that the signal
	// was averaged over: zero for point samples. Not stated, it is taken to be
	// the map's own, and the errors allow for its absence.
	PixelWindow *float64
}

// Sources is a redshift distribution of lensed galaxies.
type Sources = cosmology.Sources

// NamedSources returns the built-in n(z) of that name, or nil. There is one: "fluri2018".
func NamedSources(name string) *Sources {
	if s := cosmology.Fluri2018(); strings.EqualFold(strings.TrimSpace(name), s.Name) {
		return s
	}
	return nil
}

// ParseSources reads a table of z and n(z), in any format of package table.
func ParseSources(table []byte) (*Sources, error) { return cosmology.ParseSources(table) }

// OpenSources returns the built-in n(z) of that name, or else the one in that file.
func OpenSources(nameOrPath string) (*Sources, error) {
	if s := NamedSources(nameOrPath); s != nil {
		return s, nil
	}
	data, err := os.ReadFile(nameOrPath)
	if err != nil {
		return nil, fmt.Errorf("the source n(z) must be fluri2018 or a table's file: %w", err)
	}
	return ParseSources(data)
}

// or fills what s does not state from other.
func (s Setup) or(other Setup) Setup {
	return Setup{
		GalaxyDensity: cmp.Or(s.GalaxyDensity, other.GalaxyDensity), ShapeNoise: cmp.Or(s.ShapeNoise, other.ShapeNoise),
		Sources: cmp.Or(s.Sources, other.Sources), Smoothing: cmp.Or(s.Smoothing, other.Smoothing),
		Ordering: cmp.Or(s.Ordering, other.Ordering), PixelScale: cmp.Or(s.PixelScale, other.PixelScale),
		PixelWindow: cmp.Or(s.PixelWindow, other.PixelWindow),
	}
}

// Validate returns an error that names each stated value that cannot be right.
func (s Setup) Validate() error {
	within := func(v *float64, name string, low, high float64, unit string) error {
		if v != nil && !(*v >= low && *v <= high) {
			return fmt.Errorf("the %s must be from %g to %g%s, not %g", name, low, high, unit, *v)
		}
		return nil
	}
	return errors.Join(
		within(s.GalaxyDensity, "galaxy density", 0.01, math.Inf(1), " galaxies/arcmin²"),
		within(s.ShapeNoise, "shape noise", 0, 1, ""),
		within(s.Smoothing, "smoothing", 0, 600, " arcmin"),
		within(s.PixelScale, "pixel scale", 0.01, 600, " arcmin"),
		within(s.PixelWindow, "pixel window", 0, 6000, " arcmin"),
	)
}

// noise returns the power of the noise in steradians, or NaN if it is not stated.
func (s Setup) noise() float64 {
	switch {
	case s.ShapeNoise != nil && *s.ShapeNoise == 0:
		return 0
	case s.ShapeNoise == nil || s.GalaxyDensity == nil:
		return math.NaN()
	}
	return cosmology.NoisePower(*s.ShapeNoise, *s.GalaxyDensity)
}

// headerSetup returns what a file states in the map's own header or the primary one.
func headerSetup(f *fits.File, hdu *fits.HDU) (s Setup, err error) {
	holder := func(key string) *fits.Header {
		if hdu.Header.Has(key) {
			return hdu.Header
		}
		return f.HDUs[0].Header
	}
	number := func(key string) *float64 {
		v, ok := holder(key).Float(key)
		if ok {
			return &v
		}
		if holder(key).Has(key) {
			err = errors.Join(err, fmt.Errorf("the header's %s is %q, which is not a number", key, holder(key).Text(key)))
		}
		return nil
	}
	s = Setup{GalaxyDensity: number("NGAL"), ShapeNoise: number("SIGMA_E"), Smoothing: number("SMOOTH"), PixelWindow: number("PIXWIN")}
	if !hdu.IsTable() {
		s.PixelScale = pixelScale(hdu, number)
	}
	if err != nil {
		return s, err
	}
	for _, other := range f.HDUs {
		if other.IsTable() && strings.EqualFold(other.Name(), cosmology.SourcesHDU) {
			s.Sources, err = cosmology.ReadSources(other)
			return s, err
		}
	}
	if name := holder("SOURCENZ").Text("SOURCENZ"); name != "" {
		// A name that is not built in still says that the sources are not the model's.
		s.Sources = cmp.Or(NamedSources(name), &Sources{Name: "unknown"})
	}
	return s, nil
}

// pixelScale returns the side of an image's pixels in arcmin, or nil.
func pixelScale(hdu *fits.HDU, number func(key string) *float64) *float64 {
	if w, err := wcs.FromHeader(hdu.Header); err == nil {
		return new(w.PixelScale(float64(hdu.Shape[0])/2, float64(hdu.Shape[1])/2) / 60)
	}
	if arcsec := number("PIXSCALE"); arcsec != nil {
		return new(*arcsec / 60)
	}
	if degrees := number("ANGLE"); degrees != nil {
		return new(*degrees * 60 / float64(hdu.Shape[0]))
	}
	// A CDELT of 1 is what writers put where there is no scale.
	if step := number("CDELT1"); step != nil && *step != 1 {
		arcmin := map[string]float64{"": 60, "deg": 60, "arcmin": 1, "arcsec": 1.0 / 60, "rad": 1 / cosmology.Arcmin}
		if unit, ok := arcmin[strings.ToLower(hdu.Header.Text("CUNIT1"))]; ok {
			return new(math.Abs(*step) * unit)
		}
	}
	return nil
}

// cards returns the header cards that headerSetup reads.
func (s Setup) cards() (cards []fits.Card) {
	add := func(key string, v *float64, comment string) {
		if v != nil {
			cards = append(cards, fits.Card{Key: key, Value: *v, Comment: comment})
		}
	}
	add("NGAL", s.GalaxyDensity, "galaxies per square arcmin")
	add("SIGMA_E", s.ShapeNoise, "shape noise in one component")
	add("SMOOTH", s.Smoothing, "arcmin, deviation of a Gaussian")
	add("PIXWIN", s.PixelWindow, "arcmin, side that the signal is averaged over")
	if s.Sources != nil {
		cards = append(cards, fits.Card{Key: "SOURCENZ", Value: s.Sources.Name, Comment: "source redshifts"})
	}
	return cards
}
