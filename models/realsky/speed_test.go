package realsky

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"nightshift/models/simulate"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/source"
	"nightshift/preprocess/table"
	"nightshift/preprocess/tile"
)

// BenchmarkMeasure times tile.Measure and the stamp of every galaxy, on one core.
func BenchmarkMeasure(b *testing.B) {
	b.Run(stripe82, func(b *testing.B) { timeTile(b, load(b, stripe82).Set, nil) })
	b.Run(ngc5866, func(b *testing.B) { timeTile(b, load(b, ngc5866).Set, nil) })
	b.Run("catalogue", func(b *testing.B) {
		timeTile(b, load(b, stripe82).Set, must(source.FromTable(photoObj(b), sdss, source.Options{})))
	})
	const positions, magnitudes = 1, 2
	for _, c := range []struct {
		name      string
		catalogue int
		simulate.FieldOptions
	}{
		{"simulated", 0, simulate.FieldOptions{}},
		{"4096x4096", 0, simulate.FieldOptions{Width: 4096, Height: 4096}},
		{"10x-objects", 0, simulate.FieldOptions{Galaxies: 3040, Stars: 10}},
		{"100x-stars", 0, simulate.FieldOptions{Stars: 100}},
		{"turned", 0, simulate.FieldOptions{Pointings: []simulate.Pointing{{Angle: 1}, {Angle: 2}, {}, {Angle: -1}, {Angle: -2}}}},
		{"400-rows", magnitudes, simulate.FieldOptions{Galaxies: 400}},
		{"4000-rows", magnitudes, simulate.FieldOptions{Galaxies: 4000}},
		{"4000-positions", positions, simulate.FieldOptions{Galaxies: 4000}},
	} {
		b.Run(c.name, func(b *testing.B) {
			set, truth, err := simulate.Field(sdss, nil, c.FieldOptions)
			if err != nil {
				b.Fatal(err)
			}
			var catalog *source.Catalog
			if c.catalogue != 0 {
				catalog = catalogueOf(truth, c.catalogue == magnitudes)
			}
			timeTile(b, set, catalog)
		})
	}
}

func catalogueOf(truth []simulate.Truth, withMagnitudes bool) *source.Catalog {
	text := []byte("ra,dec")
	if withMagnitudes {
		text = append(text, ",u,g,r,i,z,petro_radius"...)
	}
	for _, t := range truth {
		if text = fmt.Appendf(text, "\n%.8f,%.8f", t.RA, t.Dec); withMagnitudes {
			text = fmt.Appendf(text, ",%g,%g,%g,%g,%g,%g", t.Mag[0], t.Mag[1], t.Mag[2], t.Mag[3], t.Mag[4], t.PetroRadius)
		}
	}
	return must(source.FromTable(must(table.Parse(text)), sdss, source.Options{}))
}

// timeTile also reports the median processor time, which other work on the
// machine disturbs less, and all that a first tile allocates beside its frames.
func timeTile(b *testing.B, set frame.Set, catalog *source.Catalog) {
	stamp := make([]float32, cutout.Plane*len(set.Frames))
	run := func() *tile.Tile {
		t := must(tile.Measure(sdss, set, tile.Options{Catalog: catalog, Dust: noDust}))
		for k := range t.Sources {
			t.Stamp(k, stamp)
		}
		return t
	}
	var before, after runtime.MemStats
	runtime.GC() // two collections empty the pools
	runtime.GC()
	runtime.ReadMemStats(&before)
	t := run()
	runtime.ReadMemStats(&after)
	var times []float64
	for b.Loop() {
		start := processorTime(b)
		run()
		times = append(times, 1000*(processorTime(b)-start).Seconds())
	}
	b.ReportMetric(median(times), "cpu-ms")
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/(1<<20), "MiB")
	b.ReportMetric(float64(len(t.Sources)), "galaxies")
	b.ReportMetric(float64(len(t.Sources)+len(t.Stars)+len(t.Faint)), "objects")
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
