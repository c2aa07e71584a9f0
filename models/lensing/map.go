package lensing

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"nightshift/baseline/powerspectrum"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/healpix"
	"nightshift/preprocess/patch"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/wcs"
)

// Map is a convergence map with its set-up.
type Map struct {
	Setup Setup
	pixels
}

// pixels is a map on the sphere or a flat one.
type pixels struct {
	sphere *healpix.Map
	flat   *patch.Image
}

// IsMap reports whether a file is a convergence map: a HEALPix table, or an
// image whose header states a lensing set-up. It looks only at headers.
func IsMap(f *fits.File) bool {
	for _, hdu := range f.HDUs {
		if hdu.Header.Has("SOURCENZ") || hdu.Header.Has("NGAL") && hdu.Header.Has("SIGMA_E") {
			return true
		}
	}
	return healpix.Find(f) != nil
}

// Read returns the map in a file. Each part of its set-up is taken from stated,
// else from the header, else from defaults. Pixels have no data where they are
// UNSEEN, NaN or exactly zero, and where mask, which may be nil, is under 0.5.
func Read(file, mask *fits.File, stated, defaults Setup) (*Map, error) {
	hdu, err := findMap(file)
	if err != nil {
		return nil, err
	}
	header, err := headerSetup(file, hdu)
	if err != nil {
		return nil, err
	}
	m := &Map{Setup: stated.or(header).or(defaults)}
	if err := m.Setup.Validate(); err != nil {
		return nil, err
	}
	if m.pixels, err = readPixels(hdu, m.Setup, "KAPPA", "KAPPA_E", "KE", "CONVERGENCE"); err != nil {
		return nil, err
	}
	if m.flat != nil && m.flat.Scale == 0 {
		return nil, errors.New("the flat map does not say how large its pixels are: give it a WCS or a PIXSCALE card in arcsec, or state its pixel scale in arcmin")
	}
	for row := range m.rows {
		for i, v := range row {
			if v == 0 || v-v != 0 {
				row[i] = float32(math.NaN())
			}
		}
	}
	if mask == nil {
		return m, nil
	}
	cover, err := ReadMask(mask, Setup{Ordering: m.Setup.Ordering})
	if err != nil {
		return nil, err
	}
	return m, m.apply(cover)
}

func findMap(f *fits.File) (*fits.HDU, error) {
	if hdu := healpix.Find(f); hdu != nil {
		return hdu, nil
	}
	for _, hdu := range f.HDUs {
		if hdu.Planes() > 1 {
			return nil, fmt.Errorf("the image has %d planes, and a map must have one", hdu.Planes())
		}
		if hdu.Planes() == 1 && len(hdu.Shape) >= 2 {
			return hdu, nil
		}
	}
	return nil, errors.New("the file holds neither a two-dimensional image nor a HEALPix table, which has PIXTYPE = 'HEALPIX'")
}

// maxDegrees is the longest side of a flat map.
const maxDegrees = 120

func readPixels(hdu *fits.HDU, s Setup, columns ...string) (p pixels, err error) {
	if hdu.IsTable() {
		p.sphere, err = healpix.Read(hdu, healpix.ReadOptions{Ordering: healpix.Ordering(s.Ordering), Columns: columns})
		return p, err
	}
	m := &patch.Image{Width: hdu.Shape[0], Height: hdu.Shape[1]}
	m.WCS, _ = wcs.FromHeader(hdu.Header) // without one, patches have no position
	if s.PixelScale != nil {
		m.Scale = *s.PixelScale * cosmology.Arcmin
	}
	if side := float64(max(m.Width, m.Height)) * m.Scale / sky.Degree; side > maxDegrees {
		return p, fmt.Errorf("the flat map is %.0f degrees across, and the limit is %d: check its pixel scale, or use HEALPix", side, maxDegrees)
	}
	m.Pixels, err = hdu.Plane(0, nil)
	return pixels{flat: m}, err
}

// rows yields the rings or rows, for changing.
func (p pixels) rows(yield func([]float32) bool) {
	if p.flat != nil {
		yield(p.flat.Pixels)
		return
	}
	for r := range p.sphere.Rings() {
		if !yield(p.sphere.Values(r + 1)) {
			return
		}
	}
}

func (p pixels) source() patch.Source {
	if p.flat != nil {
		return patch.OnPlane(p.flat)
	}
	return patch.OnSphere(p.sphere)
}

// side returns the root of a pixel's area, in radians.
func (p pixels) side() float64 {
	if p.flat != nil {
		return p.flat.Scale
	}
	return math.Sqrt(p.sphere.PixelArea())
}

// view is how a map shows the sky. Lengths are in radians.
type view struct {
	// noise is the C_ℓ of the noise, and blur the cosmology.Blur of the signal.
	noise, blur, smoothing float64
	// blurStated is false where blur is only assumed.
	blurStated bool
	// bands is the number of the spectrum's bands that the map resolves.
	bands int
}

func (m *Map) view() view {
	v, window := view{noise: m.Setup.noise(), blurStated: m.Setup.PixelWindow != nil}, m.side()
	if v.blurStated {
		window = *m.Setup.PixelWindow * cosmology.Arcmin
	} else if m.sphere != nil {
		window = cosmology.HEALPixWindow(window)
	}
	v.blur, v.smoothing = cosmology.Blur(window), *cmp.Or(m.Setup.Smoothing, new(0.0))*cosmology.Arcmin
	v.bands = bandsResolved(max(m.side(), window/cosmology.HEALPixWindow(1), v.smoothing))
	return v
}

// resolution is the largest multipole that is used, times a pixel's side or a
// Gaussian's deviation. That is twice a HEALPix map's nside, and where the
// Gaussian leaves 1.5% of the power.
const resolution = 2.05

func bandsResolved(length float64) int { return powerspectrum.BandsBelow(resolution / length) }

// minBands is the fewest bands that give an estimate.
const minBands = 3

func scope(sources *Sources, bands int) string {
	if bands == powerspectrum.MaxBands {
		return sources.Name
	}
	return fmt.Sprintf("%s-l%.0f", sources.Name, powerspectrum.Edges[bands])
}

// Scopes lists the scopes of the bundles that could score the map, best first.
// A scope is a source distribution and a largest multipole: first come those
// that the map resolves, and then those of which only the spectrum can serve.
// The starter's is always among them, since it can at least flag any map.
func (m *Map) Scopes() (scopes []string) {
	sources, bands := cmp.Or(m.Setup.Sources, cosmology.Fluri2018()), m.view().bands
	for b := bands; b >= minBands; b-- {
		scopes = append(scopes, scope(sources, b))
	}
	for b := max(bands+1, minBands); b <= powerspectrum.MaxBands; b++ {
		scopes = append(scopes, scope(sources, b))
	}
	if builtIn := scope(cosmology.Fluri2018(), powerspectrum.MaxBands); !slices.Contains(scopes, builtIn) {
		scopes = append(scopes, builtIn)
	}
	return scopes
}
