package retrain

import (
	"math"
	"slices"
)

// The limits of agreement, in each bin of the champion's z_phot.
const (
	// mostShift is the change in the mean of the distributions, in units of the champion's z_err.
	mostShift = 0.5
	// mostWidening is the mean log of the ratio of z_err.
	mostWidening = 0.2
	// mostLost is the share of good estimates that may stop being good.
	mostLost = 0.15
)

// agreement checks that the challenger only refines what the champion is sure
// of. The holdout is as wrong as its labels are, and says nothing where it has
// none. A model that knows more is sharper, but on average over many galaxies
// its distributions are the champion's. Only trusted labels can excuse a change.
func (g redshiftGate) agreement(v *Verdict) {
	valid := only(slices.Concat(g.drawn, g.holdout), func(t trial) bool { return sure(t.old) })
	if len(valid) == 0 {
		return
	}
	v.check("keeps the champion's valid range", "share of good galaxies that it flags", len(valid), mean(valid, trial.lost), mostLost)
	bins := cutBins(valid, "z_phot", trial.zPhot)
	// A champion knows the mean of a bin only as well as its few galaxies there told it.
	doubt := 3 * math.Sqrt(float64(len(bins))/float64(g.taught))
	unvouched := slices.DeleteFunc(bins, func(b bin) bool {
		return len(only(g.trusted, func(t trial) bool { return t.zPhot() >= b.low && t.zPhot() <= b.high })) >= fewestInBin
	})
	if len(unvouched) == 0 {
		return
	}
	soundSoFar := v.passed()
	for _, m := range []struct {
		measure string
		limit   float64
		of      func([]trial) float64
	}{
		{"mean shift in units of z_err", mostShift + doubt, func(t []trial) float64 { return math.Abs(mean(t, trial.shift)) }},
		{"probability outside the champion's 99.6% intervals", mostSurprises, func(t []trial) float64 { return mean(t, trial.surprise) }},
		{"mean log ratio of z_err", mostWidening, func(t []trial) float64 { return mean(t, trial.widening) }},
	} {
		worst, largest := unvouched[0], math.Inf(-1)
		for _, b := range unvouched {
			if value := m.of(b.trials); value > largest || math.IsNaN(value) {
				worst, largest = b, value
			}
		}
		v.check("agrees with the champion at "+worst.name, m.measure, len(worst.trials), largest, m.limit)
	}
	if soundSoFar && !v.passed() {
		v.Notes = append(v.Notes, "The labels and the champion disagree. If the labels are right, freeze some of them with nightshift labels trust or labels import --trusted.")
	}
}

func (t trial) lost() float64 {
	if sure(t.new) {
		return 0
	}
	return 1
}

// shift compares means. Peaks would not do: as a skewed distribution sharpens, its peak moves toward its mean.
func (t trial) shift() (shift float64) {
	for z, weight := range nodes(t.new) {
		shift += weight * z
	}
	for z, weight := range nodes(t.old) {
		shift -= weight * z
	}
	return shift / t.old.ZErr
}

func (t trial) widening() float64 { return math.Log(t.new.ZErr / t.old.ZErr) }

func (t trial) surprise() float64 {
	return window{float64(t.old.Quantiles[0]), float64(t.old.Quantiles[len(levels)-1])}.outside(t.new)
}
