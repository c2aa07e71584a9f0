package realsky

import (
	"testing"

	"nightshift/models/simulate"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/source"
	"nightshift/preprocess/tile"
)

// BenchmarkMeasure times tile.Measure and the stamp of every galaxy, on one core.
func BenchmarkMeasure(b *testing.B) {
	run := func(b *testing.B, set frame.Set, catalog *source.Catalog) {
		stamp := make([]float32, cutout.Plane*len(set.Frames))
		var t *tile.Tile
		b.ReportAllocs()
		for b.Loop() {
			t = must(tile.Measure(sdss, set, tile.Options{Catalog: catalog, Dust: noDust}))
			for k := range t.Sources {
				t.Stamp(k, stamp)
			}
		}
		b.ReportMetric(float64(len(t.Sources)), "galaxies")
		b.ReportMetric(float64(len(t.Sources)+len(t.Stars)+len(t.Faint)), "objects")
	}
	b.Run(stripe82, func(b *testing.B) { run(b, load(b, stripe82).Set, nil) })
	b.Run(ngc5866, func(b *testing.B) { run(b, load(b, ngc5866).Set, nil) })
	b.Run("catalogue", func(b *testing.B) {
		run(b, load(b, stripe82).Set, must(source.FromTable(photoObj(b), sdss, source.Options{})))
	})
	for _, c := range []struct {
		name string
		simulate.FieldOptions
	}{
		{"simulated", simulate.FieldOptions{}},
		{"4096x4096", simulate.FieldOptions{Width: 4096, Height: 4096}},
		{"10x-objects", simulate.FieldOptions{Galaxies: 3040, Stars: 10}},
		{"100x-stars", simulate.FieldOptions{Stars: 100}},
	} {
		b.Run(c.name, func(b *testing.B) {
			set, _, err := simulate.Field(sdss, nil, c.FieldOptions)
			if err != nil {
				b.Fatal(err)
			}
			run(b, set, nil)
		})
	}
}
