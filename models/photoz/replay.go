package photoz

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"nightshift/preprocess/source"
)

// replay adds galaxies that stand in for the champion's training set, so that
// the new labels cannot make the model forget it.
//
// Magnitudes come from the champion's density and redshifts from its
// distributions. A draw is dropped to the extent that the labels already hold
// galaxies of its magnitude, colours and redshift, so the two together are
// everywhere as dense as the denser of them. Labels from one slice of redshift
// thus do not tilt the model, and labels that repeat the old set replace it.
func (t *trainer) replay() error {
	champion, reference := t.Champion, t.Profile.ReferenceIndex()
	rng := rand.New(rand.NewPCG(t.Seed, 5))
	labels, err := fitDomain(t.ctx, t.complete, t.completeY, reference, t.Seed)
	if err != nil {
		return err
	}
	old := champion.Info.Training
	drawn, redshifts := make([]source.Source, old.Rows+old.Replayed), make([]float64, old.Rows+old.Replayed)
	for i := range drawn {
		g := champion.Draw(rng)
		drawn[i], redshifts[i] = source.New(len(g.Mag)), g.Redshift
		drawn[i].Mag, drawn[i].MagErr = g.Mag, g.MagErr
	}
	// The paper's networks state no distribution of their own, so the density's redshifts stay.
	if n, ok := champion.net.(*ensemble); ok {
		n.Encoder.imagine(drawn, t.complete, nil, rng)
		estimates := make([]Estimate, len(drawn))
		if err := inChunks(n, estimates, drawn, nil); err != nil {
			return err
		}
		for i := range estimates {
			redshifts[i] = estimates[i].draw(rng)
		}
	}

	t.Sources, t.Redshifts = slices.Clip(t.Sources), slices.Clip(t.Redshifts)
	share := float64(len(t.complete)) / float64(len(drawn))
	var ignored Summary
	for i, s := range drawn {
		x := append(colours(nil, s.Mag, reference), math.Log1p(redshifts[i]))
		if ignored.admit(t.Profile, &s, redshifts[i]) && rng.Float64()*champion.domain.Density.At(x) > share*labels.Density.At(x) {
			t.Sources, t.Redshifts = append(t.Sources, s), append(t.Redshifts, redshifts[i])
		}
	}
	for row := t.labels; row < len(t.Sources); row++ {
		if row%10 == 0 {
			t.validation = append(t.validation, row)
		} else {
			t.train = append(t.train, row)
		}
		t.complete, t.completeY = append(t.complete, &t.Sources[row]), append(t.completeY, t.y(row))
	}
	t.info.Training.Replayed = len(t.Sources) - t.labels
	if stamp := t.Stamp; stamp != nil {
		t.Stamp = func(row int, dst []float32) error {
			if row < t.labels {
				return stamp(row, dst)
			}
			clear(dst)
			return nil
		}
	}
	return nil
}

// labelled returns those of rising rows that are not replayed.
func (t *trainer) labelled(rows []int) []int {
	n, _ := slices.BinarySearch(rows, t.labels)
	return rows[:n]
}

// draw returns a random redshift from the distribution.
func (e *Estimate) draw(rng *rand.Rand) float64 {
	var inverse curve
	for i, z := range e.Quantiles {
		inverse = append(inverse, point{QuantileLevels[i], float64(z)})
	}
	return inverse.at(rng.Float64())
}

// imagine gives drawn galaxies, which have every band, values for the
// encoder's inputs but those to keep. A galaxy takes its residuals from a real
// one of like magnitudes if there is one, or the network would learn to tell
// the drawn from the real; else they are random.
func (e *encoder) imagine(drawn []source.Source, observed []*source.Source, keep []Input, rng *rand.Rand) {
	if len(e.Inputs) == 0 {
		return
	}
	bands, axes := len(e.MeanMag), len(e.Centre)
	encoded := make([]float32, e.width())
	features := func(s *source.Source) []float64 {
		e.encode(encoded, s, nil)
		f := make([]float64, 2*axes)
		for i := range f {
			f[i] = float64(encoded[i])
		}
		return f
	}
	models := make([][]float64, min(len(observed), 5000))
	for i := range models {
		models[i] = features(observed[i*len(observed)/len(models)])
	}
	for i := range drawn {
		s := &drawn[i]
		own := features(s)
		var like []float64
		nearest := 1.5 // in deviations
		for range 32 {
			model := models[rng.IntN(len(models))]
			if d := floats.Distance(model[:bands], own[:bands], 2); d < nearest {
				like, nearest = model, d
			}
		}
		var white []float64
		for _, w := range own[axes : axes+bands] {
			white = append(white, unsquash(w))
		}
		for _, in := range e.Inputs {
			values, kept := e.values(nil, in, s), slices.Contains(keep, in)
			for k := range values {
				axis, w := len(white), rng.NormFloat64()
				if kept {
					w = unsquash(own[axes+axis])
				} else if like != nil {
					w = unsquash(like[axes+axis])
				}
				mean, sigma := e.Joint.Expect(white)
				white, values[k] = append(white, w), e.Centre[axis]+e.Scale[axis]*unsquash(mean+sigma*w)
			}
			if !kept {
				e.set(in, s, values)
			}
		}
	}
}
