package photoz

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"nightshift/models/bundle"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/source"
)

func TestPredictionsDoNotDependOnTheBatch(t *testing.T) {
	s := withBlobs(drawn(300, 3))
	for name, m := range map[string]*Model{"starter": starterModel(), "retrained": seer()} {
		want := must(m.PredictStored(s.Sources, s.Stamp))
		var group sync.WaitGroup
		for _, size := range []int{1, 7, 33, 129, len(want)} {
			group.Go(func() {
				rows := rand.New(rand.NewPCG(uint64(size), 0)).Perm(len(want))[:size]
				sub := s.Subset(rows)
				for i, got := range must(m.PredictStored(sub.Sources, sub.Stamp)) {
					if w := want[rows[i]]; got.ZPhot != w.ZPhot || got.Flags != w.Flags || !slices.Equal(got.Quantiles, w.Quantiles) {
						t.Errorf("%s, in a batch of %d: got %v, want %v", name, size, got, w)
						return
					}
				}
			})
		}
		group.Wait()
	}
}

func galaxy(mag ...float64) source.Source {
	s := source.New(len(mag))
	s.Mag = mag
	return s
}

func TestStrangersAreFlaggedByName(t *testing.T) {
	nan := math.NaN()
	for name, c := range map[string]struct {
		source source.Source
		want   source.Flags
	}{
		"red galaxy at z = 0.1": {galaxy(19.9, 17.95, 17, 16.6, 16.28), 0},
		"faint":                 {galaxy(24, 23.5, 22.8, 22.3, 22), source.TooFaint},
		"bright":                {galaxy(12, 10.2, 9.4, 9, 8.7), source.TooBright},
		"blue star":             {galaxy(18, 17, 17.1, 17.2, 17.3), source.OutsideColourCuts},
		"odd colours":           {galaxy(20.5, 17.4, 17, 16, 16.3), source.UnlikeTraining},
		"no u":                  {galaxy(nan, 17.95, 17, 16.6, 16.28), source.MissingBand},
	} {
		e := must(starterModel().Predict([]source.Source{c.source}, nil))[0]
		if e.Flags&c.want != c.want || e.Flags.Good() != (c.want == 0) || !finite(e.ZPhot) {
			t.Errorf("%s: z = %v with flags %v, want %v", name, e.ZPhot, e.Flags.Names(), c.want.Names())
		}
	}
	e := must(starterModel().Predict([]source.Source{source.New(5)}, nil))[0]
	if !math.IsNaN(e.ZPhot) || !math.IsNaN(e.ZBaseline) || e.Quantiles != nil || e.Flags.Good() {
		t.Errorf("a source with no magnitudes got %v", e)
	}
}

func TestAMissingBandWidensTheErrors(t *testing.T) {
	s := nearby(drawn(600, 4))
	whole := must(starterModel().Predict(s.Sources, nil))
	for i := range s.Sources {
		s.Sources[i].Mag[0] = math.NaN()
	}
	lacking := must(starterModel().Predict(s.Sources, nil))
	wider := 0
	for i := range whole {
		if lacking[i].ZErr > whole[i].ZErr {
			wider++
		}
	}
	got := Score(lacking, s.Redshifts)
	if 4*wider < 3*len(whole) || got.Cover95 < 0.88 || got.Baseline.NMAD > 0.04 {
		t.Errorf("%d of %d errors grew; coverage %.2f; the baseline's NMAD is %.3f", wider, len(whole), got.Cover95, got.Baseline.NMAD)
	}
}

func TestAnyInputGivesADistributionOrNone(t *testing.T) {
	wild := rapid.OneOf(rapid.Float64Range(12, 26), rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), 0, -9999}))
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.SliceOfN(wild, 14, 14).Draw(t, "values")
		s := source.Source{Mag: v[:5], MagErr: v[5:10], PetroRadius: v[10], EBV: v[11], Seeing: v[12]}
		e := must(seer().Predict([]source.Source{s}, func(_ int, dst []float32) {
			clear(dst)
			dst[5*(cutout.Plane+cutout.Side)/2] = float32(v[13])
		}))[0]
		if e.Quantiles == nil {
			if e.Flags.Good() || !math.IsNaN(e.ZPhot) {
				t.Fatalf("no distribution, yet %v", e)
			}
		} else if q, slack := e.Quantiles, 1e-5*(1+e.ZPhot); !slices.IsSorted(q) ||
			!(q[0] >= 0 && e.ZPhot+slack >= float64(q[low68]) && e.ZPhot-slack <= float64(q[high68])) {
			t.Fatalf("z = %v with quantiles %v", e.ZPhot, q)
		} else if e.Flags.Good() && e.ZPhot > 2 {
			t.Fatalf("z = %v is good", e.ZPhot)
		}
	})
}

func TestPixelsCannotLeadTheStarterAstray(t *testing.T) {
	s := withBlobs(drawn(200, 5))
	with, without := must(starterModel().PredictStored(s.Sources, s.Stamp)), must(starterModel().Predict(s.Sources, nil))
	if reflect.DeepEqual(with, without) {
		t.Error("the stamps did not go through the image branch")
	}
	for i, e := range without {
		if e.Flags.Good() && math.Abs(float64(with[i].Quantiles[median]-e.Quantiles[median])) > 0.1*e.ZErr {
			t.Errorf("pixels moved %v to %v", e, with[i])
		}
	}
}

func TestManyPeaked(t *testing.T) {
	one, two := slices.Clone(QuantileLevels), slices.Clone(QuantileLevels)
	for i := median; i < len(two); i++ {
		two[i]++
	}
	if manyPeaked(one) || !manyPeaked(two) {
		t.Errorf("one lump: %v; two lumps: %v", manyPeaked(one), manyPeaked(two))
	}
}

func TestBadBundlesAndSourcesAreErrors(t *testing.T) {
	good := seer().bundle
	for part := range good.Parts {
		b := &bundle.Bundle{Kind: good.Kind, Parts: maps.Clone(good.Parts)}
		b.Parts[part] = []byte("{}")
		if _, err := Load(b, cpu()); err == nil && part != bundle.CardPart {
			t.Errorf("a bundle with an empty %s was loaded", part)
		}
	}
	if _, err := Load(bundle.New(bundle.Lensing, ""), cpu()); err == nil {
		t.Error("a lensing bundle was loaded")
	}
	if _, err := starterModel().Predict([]source.Source{source.New(6)}, nil); err == nil {
		t.Error("six bands were scored by a model of five")
	}
	unreadable := errors.New("unreadable")
	if _, err := starterModel().PredictStored(drawn(3, 1).Sources, func(int, []float32) error { return unreadable }); !errors.Is(err, unreadable) {
		t.Errorf("an unreadable stamp gave %v", err)
	}
}

func BenchmarkPredict(b *testing.B) {
	s, stamp := withBlobs(drawn(400, 1)), make([]float32, 5*cutout.Plane)
	must(0, s.Stamp(0, stamp))
	for b.Loop() {
		must(starterModel().Predict(s.Sources, func(_ int, dst []float32) { copy(dst, stamp) }))
	}
	b.ReportMetric(float64(b.N*len(s.Sources))/b.Elapsed().Seconds(), "cutouts/s")
}

func BenchmarkColdStart(b *testing.B) {
	s := withBlobs(drawn(3, 1))
	for b.Loop() {
		m := must(Load(must(Starter()), cpu()))
		must(m.PredictStored(s.Sources, s.Stamp))
		m.Close()
	}
}
