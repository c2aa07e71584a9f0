package lensing

import "testing"

func BenchmarkMeasureATrainingMap(b *testing.B) {
	set := must(Training(Default, 0, 1).Set())
	t := &trainer{instrument: newInstrument(must(Options{}.info(set))), set: set, masks: randomMasks}
	for n := 0; b.Loop(); n++ {
		must(t.measureSky(b.Context(), n%len(set.Skies), t.drawExposures, nil))
	}
}

func BenchmarkScoreASky(b *testing.B) {
	set := must(Simulation{Nside: 1024, Gaussian: true, GalaxyDensity: 30, ShapeNoise: ShapeNoise}.Set())
	m := must(set.Skies[0].Load(b.Context()))
	for b.Loop() {
		must(starterModel().Score(b.Context(), m))
	}
}

func BenchmarkEvaluate(b *testing.B) {
	set := must(Simulation{Name: "test", Count: 10}.Set())
	for b.Loop() {
		must(starterModel().Evaluate(b.Context(), set, EvaluateOptions{}))
	}
}
