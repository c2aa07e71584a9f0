package retrain

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"nightshift/baseline/metrics"
	"nightshift/catalog"
	"nightshift/preprocess/survey"
)

// redshiftGate holds the evidence on a redshift model.
type redshiftGate struct {
	profile          *survey.Profile
	holdout, trusted []trial
	// drawn is nil if there is no champion, and taught counts the galaxies that the champion was trained on.
	drawn  []trial
	taught int
}

func (g redshiftGate) judge(v *Verdict) {
	var oldMisses, newMisses, credible []float64
	for _, t := range g.holdout {
		oldMisses, newMisses = append(oldMisses, t.miss(t.old.ZPhot)), append(newMisses, t.miss(t.new.ZPhot))
	}
	// Errors are promised for good galaxies alone. A model with few of those answers for all.
	promised := only(g.holdout, func(t trial) bool { return sure(t.new) })
	if len(promised) < fewestJudges {
		promised = g.holdout
	}
	for _, t := range promised {
		credible = append(credible, math.Abs(2*levels.CDF(t.new.Quantiles, t.z)-1))
	}
	whole, rival := compare("on the holdout", "CRPS", g.holdout, trial.fairLosses), "the champion"
	if g.drawn == nil {
		whole.name, rival = "than a blind guess", "a blind guess"
	}
	v.Summary = fmt.Sprintf("on %d held-out galaxies NMAD is %.4f against %.4f for %s, and CRPS changes by %+.1f%% ± %.1f%%",
		len(g.holdout), metrics.Measure(newMisses).NMAD, metrics.Measure(oldMisses).NMAD, rival, 100*whole.value, 100*whole.error)
	v.better(whole)
	v.calibrated("calibrated", credible, len(credible), false)
	if g.drawn == nil {
		if len(g.trusted) >= fewestInBin {
			v.better(compare("than a blind guess on the trusted labels", "CRPS", g.trusted, trial.losses))
		}
		return
	}
	paired, _ := metrics.Paired(newMisses, oldMisses, rand.New(rand.NewPCG(1, 3))) // they are as many
	v.noWorse(append(g.slices(),
		difference{"in scatter", "change in NMAD", len(g.holdout), paired.Value.NMAD, paired.Error.NMAD},
		difference{"in outliers", "change in their share", len(g.holdout), paired.Value.Outliers, paired.Error.Outliers}))
	g.agreement(v)
}

// slices compares the models on each part of the labels that must not get worse.
func (g redshiftGate) slices() (differences []difference) {
	add := func(name, loss string, trials []trial, losses func(trial) (old, fresh float64)) {
		if len(trials) >= fewestInBin {
			differences = append(differences, compare(name, loss, trials, losses))
		}
	}
	reference := g.profile.ReferenceIndex()
	addBins := func(suffix string, trials []trial) {
		for _, b := range slices.Concat(
			cutBins(trials, g.profile.Bands[reference].Name, func(t trial) float64 { return t.old.Mag[reference] }),
			cutBins(trials, "z_phot", trial.zPhot)) {
			add("at "+b.name+suffix, "CRPS", b.trials, trial.losses)
		}
	}
	addBins("", g.holdout)
	add("on the trusted labels", "CRPS", g.trusted, trial.losses)
	addBins(" on the trusted labels", g.trusted)
	// A model that has learned wrong labels gains on those, and loses on the rest.
	add("on the labels that the champion finds plausible", "CRPS",
		only(g.holdout, func(t trial) bool { return sure(t.old) && !surprises(t.old, t.z) }), trial.losses)
	add("in its baseline", "absolute error",
		only(g.holdout, func(t trial) bool { return !math.IsNaN(t.old.ZBaseline) }), func(t trial) (float64, float64) {
			return math.Abs(t.miss(t.old.ZBaseline)), math.Abs(t.miss(t.new.ZBaseline))
		})
	return differences
}

// compare returns the change in a loss, as a share of the champion's.
func compare(name, loss string, trials []trial, losses func(trial) (old, fresh float64)) difference {
	pairs, scale := make([]pair, len(trials)), 0.0
	for i, t := range trials {
		pairs[i].old, pairs[i].new = losses(t)
		pairs[i].group, scale = t.region, scale+pairs[i].old/float64(len(trials))
	}
	mean, standardError := change(pairs)
	return difference{name, "relative change in " + loss, len(trials), mean / scale, standardError / scale}
}

func (t trial) zPhot() float64 { return t.old.ZPhot }

func (t trial) miss(z float64) float64 { return (z - t.z) / (1 + t.z) }

// losses returns each model's CRPS. It is divided by 1 + the champion's z_phot:
// a weight that depended on the label would reward a bias.
func (t trial) losses() (old, fresh float64) { return t.lossesAt(t.z) }

func (t trial) lossesAt(z float64) (old, fresh float64) {
	return levels.CRPS(t.old.Quantiles, z) / (1 + t.zPhot()), levels.CRPS(t.new.Quantiles, z) / (1 + t.zPhot())
}

// fairLosses is losses, made good for a selection by redshift. A model that
// leans toward its labels' window gains on them, and loses on the galaxies of
// the same colours that lie outside it and so got no label. Those count too,
// in the champion's own proportions.
func (t trial) fairLosses() (old, fresh float64) {
	if !sure(t.old) {
		return t.losses()
	}
	labelled := 1.0
	for z, weight := range nodes(t.old) {
		if z < t.window.near || z > t.window.far {
			a, b := t.lossesAt(z)
			old, fresh, labelled = old+weight*a, fresh+weight*b, labelled-weight
		}
	}
	a, b := t.losses()
	return old + labelled*a, fresh + labelled*b
}

// nodes yields an estimate's quantiles, each with the probability that is nearest to it.
func nodes(o *catalog.Observation) iter.Seq2[float64, float64] {
	return func(yield func(z, weight float64) bool) {
		below := 0.0
		for i, z := range o.Quantiles {
			above := 1.0
			if i+1 < len(levels) {
				above = (levels[i] + levels[i+1]) / 2
			}
			if !yield(float64(z), above-below) {
				return
			}
			below = above
		}
	}
}

// bin is the trials in one range of a quantity.
type bin struct {
	name      string
	low, high float64
	trials    []trial
}

const fewestInBin = 30

// cutBins cuts trials into at most eight bins of equal counts, or none if they are too few for two.
func cutBins(trials []trial, quantity string, value func(trial) float64) (bins []bin) {
	sorted := slices.SortedStableFunc(slices.Values(trials), func(a, b trial) int { return cmp.Compare(value(a), value(b)) })
	count := min(len(sorted)/(2*fewestInBin), 8)
	for i := 0; i < count && count > 1; i++ {
		part := sorted[i*len(sorted)/count : (i+1)*len(sorted)/count]
		low, high := value(part[0]), value(part[len(part)-1])
		bins = append(bins, bin{fmt.Sprintf("%s %.3f to %.3f", quantity, low, high), low, high, part})
	}
	return bins
}
