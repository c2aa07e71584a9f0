package realsky

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"nightshift/baseline/metrics"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
	"nightshift/preprocess/tile"
)

const (
	stripe82 = "000094-1-0012"
	ngc5866  = "006122-1-0013"
)

const u, g, r, i = 0, 1, 2, 3

var (
	sdss   = survey.SDSS()
	noDust = must(dust.Constant(0))
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// field is a real field and its measurement, without dereddening.
type field struct {
	frame.Set
	*tile.Tile
}

var fields = map[string]field{}

func load(t testing.TB, name string) field {
	t.Helper()
	if _, ok := fields[name]; !ok {
		var inputs []frame.Input
		for _, path := range must(filepath.Glob(testenv.Data(t, "fields", name, "frame-*"))) {
			inputs = append(inputs, frame.Input{Path: path})
		}
		set := must(frame.Load(sdss, inputs))[0]
		fields[name] = field{set, must(tile.Measure(sdss, set, tile.Options{Dust: noDust}))}
	}
	return fields[name]
}

// cloned returns the field's frames with pixels that may be changed.
func (f field) cloned() (set frame.Set) {
	for _, original := range f.Frames {
		clone := *original
		clone.Pixels = slices.Clone(original.Pixels)
		set.Frames = append(set.Frames, &clone)
	}
	return set
}

// detections returns the pixels of all that was found, of any class.
func (f field) detections() [][2]float64 {
	all := slices.Concat(f.Stars, f.Faint)
	for k := range f.Sources {
		x, y := f.Pixel(k)
		all = append(all, [2]float64{x, y})
	}
	return all
}

// indexOf finds sources within an arcsecond.
func indexOf(sources []source.Source) *sky.Index {
	index := sky.NewIndex(sky.Arcsecond)
	for _, s := range sources {
		index.Add(s.RA, s.Dec)
	}
	return index
}

func median(values []float64) float64 {
	return metrics.Quantile(slices.Sorted(slices.Values(values)), 0.5)
}

func nmad(values []float64) float64 { return metrics.Measure(values).NMAD }

// within reports a figure, and fails the test unless it lies in [low, high].
func within(t *testing.T, name string, value, low, high float64) {
	t.Helper()
	report := t.Logf
	if !(value >= low && value <= high) {
		report = t.Errorf
	}
	report("%-36s %8.4f   (%.4g to %.4g)", name, value, low, high)
}

func colourName(blue int) string { return sdss.Bands[blue].Name + "-" + sdss.Bands[blue+1].Name }

func colour(mag []float64, blue int) float64 { return mag[blue] - mag[blue+1] }

func share(part, whole int) float64 { return float64(part) / math.Max(float64(whole), 1) }
