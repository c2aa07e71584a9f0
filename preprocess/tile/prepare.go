package tile

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"nightshift/preprocess/background"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/detect"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/photometry"
	"nightshift/preprocess/sky"
)

// prepare checks the frames, maps their skies and chooses the reference band.
func (t *Tile) prepare(set frame.Set) error {
	names := t.profile.BandNames()
	if len(set.Frames) != len(names) {
		return fmt.Errorf("the tile has %d bands, but the survey %s has %d", len(set.Frames), t.profile.Name, len(names))
	}
	t.frames, t.bands = make([]*frame.Frame, len(names)), make([]*photometry.Band, len(names))
	nan := math.NaN()
	t.Bands = slices.Repeat([]Band{{nan, nan, nan, nan, nan}}, len(names))
	for b, f := range set.Frames {
		if f == nil {
			t.notef("band %s is missing", names[b])
			continue
		}
		n := f.Width * f.Height
		if f.Width < 1 || f.Height < 1 || len(f.Pixels) != n || f.Mask != nil && len(f.Mask) != n || f.InvVar != nil && len(f.InvVar) != n || f.WCS == nil {
			return fmt.Errorf("band %s lacks a WCS, or its planes are not %dx%d pixels", names[b], f.Width, f.Height)
		}
		f = withoutPadding(f)
		t.frames[b], t.Bands[b].ZeroPoint = f, f.ZeroPoint
		if m := background.Estimate(f); m != nil {
			t.bands[b] = photometry.NewBand(f, m)
		} else {
			t.notef("band %s is blank: it has no pixels with sky noise in them", names[b])
		}
	}
	wanted := t.profile.ReferenceIndex()
	if t.ref = nearest(t.bands, wanted); t.ref < 0 {
		t.ref = nearest(t.frames, wanted)
	}
	if t.ref < 0 {
		return errors.New("the tile has no frames")
	}
	if t.ref != wanted {
		t.notef("band %s stands in for %s as the reference", names[t.ref], names[wanted])
	}
	t.places = make([]*cutout.Registration, len(names))
	for b, f := range t.frames {
		if f != nil {
			t.places[b] = cutout.Register(t.frames[t.ref], f)
		}
		if t.bands[b] != nil {
			t.bands[b].Registration = t.places[b]
		}
	}
	return t.locate()
}

// nearest returns the index closest to want that is not nil, the higher of
// two, or -1.
func nearest[T any](items []*T, want int) int {
	for d := range items {
		for _, i := range [...]int{want + d, want - d} {
			if i >= 0 && i < len(items) && items[i] != nil {
				return i
			}
		}
	}
	return -1
}

// withoutPadding returns f, or a copy in which runs of exact zeros are NaN.
// Mosaics and coadds mark what they did not observe in that way. Counts that
// are whole numbers have short runs by chance, so one of 32 must show first.
func withoutPadding(f *frame.Frame) *frame.Frame {
	const proof, run = 32, 4
	zeros := func(pixels []float32) int {
		if n := slices.IndexFunc(pixels, func(v float32) bool { return v != 0 }); n >= 0 {
			return n
		}
		return len(pixels)
	}
	padded := false
	for at := 0; at < len(f.Pixels) && !padded; at += 1021 { // a prime, to reach all columns
		padded = zeros(f.Pixels[at:min(at+proof, len(f.Pixels))]) == proof
	}
	if !padded {
		return f
	}
	out := *f
	out.Pixels = slices.Clone(f.Pixels)
	for at := 0; at < len(out.Pixels); at++ {
		n := zeros(out.Pixels[at:])
		for i := 0; i < n && n >= run; i++ {
			out.Pixels[at+i] = float32(math.NaN())
		}
		at += n
	}
	return &out
}

// locate records when and where the tile was observed.
func (t *Tile) locate() error {
	f := t.frames[t.ref]
	right, top := float64(f.Width)-0.5, float64(f.Height)-0.5
	x, y := (right-0.5)/2, (top-0.5)/2
	t.MJD = f.MJD
	t.RA, t.Dec = f.WCS.PixelToSky(x, y)
	for i, c := range [4][2]float64{{-0.5, -0.5}, {right, -0.5}, {right, top}, {-0.5, top}} {
		t.Corners[i][0], t.Corners[i][1] = f.WCS.PixelToSky(c[0], c[1])
	}
	centre := sky.Unit(t.RA, t.Dec)
	t.scale = 3600 * math.Sqrt(centre.Angle(sky.Unit(f.WCS.PixelToSky(x+1, y)))*centre.Angle(sky.Unit(f.WCS.PixelToSky(x, y+1))))
	if ratio := t.scale / t.profile.PixelScale; !(ratio > 0.25 && ratio < 4) {
		return fmt.Errorf(`the tile's pixels are %.3g" wide, but those of the survey %s are %.3g": check the WCS, or choose another survey`,
			t.scale, t.profile.Name, t.profile.PixelScale)
	}
	return nil
}

// survey detects the tile's objects and finds its PSFs. The scene is nil if no
// band holds any sky. Without forFluxes it serves only for flags and stamps.
func (t *Tile) survey(psField []byte, forFluxes bool) (*photometry.Scene, error) {
	if t.bands[t.ref] == nil {
		return nil, nil
	}
	if len(psField) > 0 {
		if err := t.readPSFs(psField); err != nil {
			return nil, err
		}
	}
	var layers []detect.Layer
	for i := range t.bands {
		b := (t.ref + i) % len(t.bands)
		if band := t.bands[b]; band != nil {
			// A typical galaxy is some eight times brighter in the reddest band
			// than in the bluest.
			flux := math.Pow(8, float64(b-t.ref)/float64(max(len(t.bands)-1, 1)))
			layers = append(layers, detect.Layer{Frame: band.Frame, Sky: band.Sky, Place: band.Registration, Flux: flux})
		}
	}
	if !forFluxes {
		layers = layers[:1] // enough to find stars, streaks and glare
	}
	scene := photometry.NewScene(t.bands, t.ref, detect.Find(layers), forFluxes)
	for b, band := range t.bands {
		if band == nil {
			continue
		}
		if t.Bands[b].Sky, t.Bands[b].Noise = band.Sky.Level, band.Sky.Noise; band.PSF.Stars == 0 {
			continue
		}
		width, height := t.Size()
		zoom := math.Sqrt(math.Abs(band.Place(float64(width)/2, float64(height)/2).Det()))
		psf := band.PSF.Mean()
		t.Bands[b].Seeing = psf.FWHM() * t.scale / zoom
		t.Bands[b].Depth = 22.5 - 2.5*math.Log10(5*band.Sky.Noise*band.Sky.Correlation*math.Sqrt(psf.NoiseArea()))
	}
	if t.bands[t.ref].PSF.Stars == 0 {
		t.notef("too few stars to find the PSF: magnitudes measured here are flagged bad_fit")
	}
	return scene, nil
}

func (t *Tile) readPSFs(psField []byte) error {
	file, err := fits.Parse(psField)
	if err != nil {
		return fmt.Errorf("the psField file: %w", err)
	}
	for b, band := range t.bands {
		if band != nil && err == nil {
			band.PSF, err = photometry.ReadPSField(file, t.profile.Bands[b].Name, band.Frame.Width, band.Frame.Height)
		}
	}
	return err
}
