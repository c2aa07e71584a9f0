package photoz

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"nightshift/baseline/metrics"
	"nightshift/models/photoz/mixture"
)

// calibrate sets ImageTrust, Widen and Dissent from the validation rows, and then Lean.
func (t *trainer) calibrate(n *ensemble) error {
	held := t.Subset(t.validation)
	beliefs, err := n.believe(held.Sources, held.Stamp)
	if err != nil {
		return err
	}
	// at returns the distribution function and the density at row i's true redshift.
	var m mixture.Mixture
	at := func(i int, trust float64) (cdf, pdf float64) {
		m = beliefs[i].posterior(n.prior(m, beliefs[i].outputs), trust)
		below, _ := m.At(0)
		cdf, pdf = m.At(t.y(t.validation[i]))
		return (cdf - below) / max(1-below, 1e-9), pdf + 1e-6
	}
	switch {
	case n.images == nil || n.ImageTrust > 0: // there is no image branch, or it is the champion's
	case t.Rendered:
		n.ImageTrust = minTrust
	default:
		n.ImageTrust, t.info.ImageGain = chooseTrust(len(t.labelled(t.validation)), func(i int, trust float64) float64 {
			_, with := at(i, trust)
			_, without := at(i, 0)
			return math.Log(with / without)
		})
	}
	pit, dissent := make([]float64, len(beliefs)), make([]float64, len(beliefs))
	for i := range beliefs {
		pit[i], _ = at(i, n.ImageTrust)
		dissent[i] = n.dissent(n.prior(m, beliefs[i].outputs))
	}
	n.Widen = widening(pit, len(t.train))
	slices.Sort(dissent)
	n.Dissent = metrics.Quantile(dissent, 0.995)
	return t.centre(n)
}

// centre sets Lean so that the mean of Δz/(1+z) is zero. That takes more rows
// than validation has, and the training rows serve: they cannot flatter a mean.
func (t *trainer) centre(n *ensemble) error {
	const mostRows, mostLean = 20_000, 0.1
	rows := slices.Clone(t.validation)
	for i := 0; i < len(t.train); i += 1 + len(t.train)/mostRows {
		rows = append(rows, t.train[i])
	}
	sample := t.Subset(rows)
	if n.ImageTrust <= minTrust {
		sample.Stamp = nil
	}
	estimates := make([]Estimate, len(rows))
	if err := inChunks(n, estimates, sample.Sources, sample.Stamp); err != nil {
		return err
	}
	var miss, width float64
	for i, e := range estimates {
		miss += (sample.Redshifts[i] - e.ZPhot) / (1 + sample.Redshifts[i])
		width += e.ZErr / (1 + sample.Redshifts[i])
	}
	n.Lean = min(max(miss/width, -mostLean), mostLean)
	return nil
}

// chooseTrust returns the trust with the largest mean gain in log-likelihood
// over n rows, and that gain. To count, a gain must be three times its standard
// error, and more than the branch could find in the scalars alone; without
// one the answer is minTrust and 0.
func chooseTrust(n int, gain func(i int, trust float64) float64) (best, bestGain float64) {
	const least = 0.01 // nats: errors 1% smaller
	best, gains := minTrust, make([]float64, n)
	for _, trust := range []float64{0.25, 0.5, 0.75, 0.9, 1} {
		for i := range gains {
			gains[i] = gain(i, trust)
		}
		if mean, sigma := stat.MeanStdDev(gains, nil); mean > max(bestGain, least, 3*sigma/math.Sqrt(float64(n))) {
			best, bestGain = trust, mean
		}
	}
	return best, bestGain
}

// widening returns the factor by which held-out errors exceed the stated ones:
// the rms of the PIT values as normal deviates, clipped at 2.5 so that a few
// wrong labels do not count. Its noise is 0.75/sqrt(n), while a trained
// ensemble is seldom 4% from what is usual for so many fitted rows, so a
// departure from that which noise could explain is shrunk away.
func widening(pit []float64, fitted int) float64 {
	usual := min(0.1, 150/float64(fitted)) // in cross-validation, 2,700 rows leave errors 5% too small
	const clip, clippedVariance = 2.5, 0.9776
	sum := 0.0
	for _, p := range pit {
		t := min(math.Abs(distuv.UnitNormal.Quantile(min(max(p, 1e-9), 1-1e-9))), clip)
		sum += t * t
	}
	n := float64(len(pit))
	departure, noise := math.Log(sum/n/clippedVariance)/2-usual, 0.75*0.75/n
	signal := max(0.03*0.03, departure*departure-4*noise)
	return min(max(math.Exp(usual+departure*signal/(signal+noise)), 0.5), 1.5)
}
