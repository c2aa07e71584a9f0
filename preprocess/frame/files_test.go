package frame_test

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

// cards are the keywords of a made HDU.
type cards map[string]any

func (c cards) with(more cards) cards {
	all := maps.Clone(c)
	maps.Copy(all, more)
	return all
}

// at returns the WCS of a made image of the survey, centred on RA 10 and the given Dec.
func at(p *survey.Profile, dec float64) cards {
	return cards{
		"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 10.0, "CRVAL2": dec, "CRPIX1": 2.5, "CRPIX2": 1.5,
		"CDELT1": -p.PixelScale / 3600, "CDELT2": p.PixelScale / 3600,
	}
}

// hdu is a made HDU: no image, or planes of 4 x 2 pixels.
type hdu struct {
	cards  cards
	pixels []float32
}

func flat(values ...float32) (pixels []float32) {
	for _, v := range values {
		pixels = append(pixels, slices.Repeat([]float32{v}, 8)...)
	}
	return pixels
}

func file(t testing.TB, name string, hdus ...hdu) frame.Input {
	var out bytes.Buffer
	w := fits.NewWriter(&out)
	for _, h := range hdus {
		var list []fits.Card
		for _, key := range slices.Sorted(maps.Keys(h.cards)) {
			list = append(list, fits.Card{Key: key, Value: h.cards[key]})
		}
		shape := []int{4, 2, len(h.pixels) / 8}
		testenv.Must(t, w.Image(shape[:min(3, 2*shape[2])], h.pixels, list...))
	}
	return frame.Input{Name: name, Data: out.Bytes()}
}

func loadOne(t testing.TB, p *survey.Profile, inputs ...frame.Input) frame.Set {
	t.Helper()
	sets, err := frame.Load(p, inputs)
	if testenv.Must(t, err); len(sets) != 1 {
		t.Fatalf("%d sets, want 1", len(sets))
	}
	return sets[0]
}

// firstPixels returns each band's first pixel, or -1 for a missing band.
func firstPixels(set frame.Set) (values []float32) {
	for _, f := range set.Frames {
		if f == nil {
			values = append(values, -1)
		} else {
			values = append(values, f.Pixels[0])
		}
	}
	return values
}
