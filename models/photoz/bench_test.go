package photoz_test

import (
	"math/rand/v2"
	"testing"

	"nightshift/models/backend"
	"nightshift/models/photoz"
	"nightshift/models/simulate"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/source"
)

func BenchmarkPredict(b *testing.B) {
	be, _ := backend.Open("cpu")
	s, _ := photoz.Starter()
	m, _ := photoz.Load(s, be)
	rng := rand.New(rand.NewPCG(1, 1))
	sources, stamps := make([]source.Source, 384), make([][]float32, 16)
	for i := range sources {
		g := m.Draw(rng)
		sources[i] = source.New(5)
		sources[i].Mag, sources[i].EBV = g.Mag, 0.03
		if i < len(stamps) {
			stamps[i] = make([]float32, 5*cutout.Plane)
			simulate.RenderStamp(stamps[i], m.Info.Profile, g, rng, simulate.StampOptions{})
		}
	}
	for b.Loop() {
		if _, err := m.Predict(sources, func(i int, dst []float32) { copy(dst, stamps[i%len(stamps)]) }); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*len(sources))/b.Elapsed().Seconds(), "cutouts/s")
}
func BenchmarkCold(b *testing.B) {
	for b.Loop() {
	be, _ := backend.Open("cpu")
	s, _ := photoz.Starter()
	m, _ := photoz.Load(s, be)
	src := source.New(5)
	m.Predict([]source.Source{src}, func(i int, dst []float32) {})
	m.Close()
	}
}
