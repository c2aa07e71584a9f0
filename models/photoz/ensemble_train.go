package photoz

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"nightshift/baseline/metrics"
	"nightshift/models/photoz/mixture"
	"nightshift/models/photoz/network"
)

// Knobs is provisional.
var Knobs = struct {
	Shape                      network.Ensemble
	Epochs, Batch              int
	Rate, Decay, Noise, Jitter float64
}{network.Ensemble{Members: 4, Depth: 3, Width: 64, Components: 4}, 40, 256, 5e-3, 0.05, 0, 0}

// trainEnsemble trains the scalar branch, then the image branch on what the
// scalars leave unexplained, and then calibrates on the validation rows.
func (t *trainer) trainEnsemble() (*ensemble, error) {
	n := &ensemble{
		Encoder: fitEncoder(t.complete, t.Profile.ReferenceIndex(), t.Ignore),
		Shape:   Knobs.Shape, stamps: newStamps(t.Profile),
	}
	defer n.close()
	y := make([]float64, len(t.train))
	for i, row := range t.train {
		y[i] = t.y(row)
	}
	n.Centre, n.Scale = stat.MeanStdDev(y, nil)
	n.Scale = max(n.Scale, 0.01)
	scalarStart, imageStart := t.warmStart(n)
	t.info.Inputs, t.info.Cutouts = n.Encoder.Inputs, t.Stamp != nil

	var err error
	n.scalars, err = t.fit(scalarPart, "scalar branch", network.Job{
		Net:      n.scalarNet(),
		Schedule: network.Schedule{Steps: t.steps(Knobs.Epochs, Knobs.Batch, 1500), Batch: Knobs.Batch, Rate: Knobs.Rate, Decay: Knobs.Decay, Cosine: true},
		Start:    network.State{Variables: scalarStart},
		Fill: func(row int, rng *rand.Rand, dst [][]float32) (float32, error) {
			dst[1][0] = float32((t.y(row) - n.Centre) / n.Scale)
			s := t.Sources[row]
			if rng != nil && Knobs.Noise > 0 {
				s.Mag = slices.Clone(s.Mag)
				for b := range s.Mag {
					s.Mag[b] += Knobs.Noise * min(s.MagErr[b], 1) * rng.NormFloat64()
				}
			}
			if rng != nil {
				dst[1][0] += float32(Knobs.Jitter * rng.NormFloat64() / n.Scale)
			}
			return n.Encoder.encode(dst[0], &s, rng), nil
		},
	})
	if err == nil && t.Stamp != nil {
		n.images, err = t.trainImages(n, imageStart)
	}
	if err != nil {
		return nil, err
	}
	return n, t.calibrate(n)
}

// warmStart takes over the champion's scaling and returns its weights, if it
// has the same inputs. An image branch that never earned trust has learned to
// ignore its pixels, and is a worse start than none.
func (t *trainer) warmStart(n *ensemble) (scalars, images []byte) {
	if t.Champion == nil {
		return nil, nil
	}
	old, ok := t.Champion.net.(*ensemble)
	if !ok || !slices.Equal(old.Encoder.Inputs, n.Encoder.Inputs) {
		return nil, nil
	}
	n.Encoder, n.Shape, n.Centre, n.Scale = old.Encoder, old.Shape, old.Centre, old.Scale
	t.info.StartedFrom = t.Champion.bundle.Name()
	if old.ImageTrust > minTrust {
		images = t.Champion.bundle.Parts[imagePart]
	}
	return t.Champion.bundle.Parts[scalarPart], images
}

func (t *trainer) trainImages(n *ensemble, start []byte) (*network.Runner, error) {
	// Each row keeps one draw of hidden inputs, so that its prior is computed once.
	rng := rand.New(rand.NewPCG(t.Seed, 1))
	beliefs, err := n.priors(len(t.Sources), func(row int, dst []float32) { n.Encoder.encode(dst, &t.Sources[row], rng) })
	if err != nil {
		return nil, err
	}
	const batch = 64
	return t.fit(imagePart, "image branch", network.Job{
		Net:      n.imageNet(),
		Schedule: network.Schedule{Steps: t.steps(20, batch, 1000), Batch: batch, Rate: 2e-3, Decay: 0.05, Cosine: true},
		Start:    network.State{Variables: start},
		Fill: func(row int, rng *rand.Rand, dst [][]float32) (float32, error) {
			prior := n.prior(nil, beliefs[row].outputs)
			mean, sigma := n.imageFeatures(dst[1], &beliefs[row], prior)
			dst[2][0] = float32((t.y(row) - mean) / sigma)
			for k, c := range prior {
				dst[2][1+k] = float32(math.Log(c.Weight + 1e-30))
				dst[2][1+k+len(prior)] = float32((c.Mean - mean) / sigma)
				dst[2][1+k+2*len(prior)] = float32(c.Sigma * c.Sigma / (sigma * sigma))
			}
			present, err := n.stamps.views(dst[0], t.Stamp, row, t.Sources[row].EBV, rng)
			if !present || !allFinite(t.Sources[row].Mag) {
				return 0, err
			}
			return 1, err
		},
	})
}

// calibrate sets ImageTrust, Widen and Dissent from the validation rows.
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
	if n.images != nil {
		n.ImageTrust, t.info.ImageGain = chooseTrust(len(beliefs), func(i int, trust float64) float64 {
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
	n.Widen = widening(pit)
	slices.Sort(dissent)
	n.Dissent = metrics.Quantile(dissent, 0.99)
	return nil
}

// chooseTrust returns the trust with the largest mean gain in log-likelihood
// over n rows, and that gain. A gain must be three times its standard error to
// count; without one the answer is minTrust and 0.
func chooseTrust(n int, gain func(i int, trust float64) float64) (best, bestGain float64) {
	best, gains := minTrust, make([]float64, n)
	for _, trust := range []float64{0.25, 0.5, 0.75, 0.9, 1} {
		for i := range gains {
			gains[i] = gain(i, trust)
		}
		if mean, sigma := stat.MeanStdDev(gains, nil); mean > max(bestGain, 3*sigma/math.Sqrt(float64(n))) {
			best, bestGain = trust, mean
		}
	}
	return best, bestGain
}

// widening returns the factor by which held-out errors exceed the stated ones:
// the rms of the PIT values as normal deviates, clipped at 2.5 so that a few
// wrong labels do not count. Its noise is 0.75/sqrt(n), while a trained
// ensemble is seldom off by more than 4%, so a departure from 1 that noise
// could explain is shrunk away.
func widening(pit []float64) float64 {
	const clip, clippedVariance = 2.5, 0.9776
	sum := 0.0
	for _, p := range pit {
		t := min(math.Abs(distuv.UnitNormal.Quantile(min(max(p, 1e-9), 1-1e-9))), clip)
		sum += t * t
	}
	n := float64(len(pit))
	departure, noise := math.Log(sum/n/clippedVariance)/2, 0.75*0.75/n
	signal := max(0.03*0.03, departure*departure-4*noise)
	return min(max(math.Exp(departure*signal/(signal+noise)), 0.5), 1.5)
}
