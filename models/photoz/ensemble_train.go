package photoz

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"nightshift/models/network"
)

// scalarShape was chosen on folds of three SDSS training sets. Larger
// ensembles, deeper members and noise added to the magnitudes did no better.
var scalarShape = network.Ensemble{Members: 6, Depth: 3, Width: 64, Components: 6}

// trainEnsemble trains the scalar branch, then the image branch on what the
// scalars leave unexplained, and then calibrates on the validation rows.
func (t *trainer) trainEnsemble() (*ensemble, error) {
	n, old := t.newEnsemble()
	defer n.close()
	var err error
	if n.scalars, err = t.trainScalars(n, old != nil); err != nil {
		return nil, err
	}
	// A few new stamps, or none, cannot replace what the champion learned from many.
	kept := old != nil && old.ImageTrust > 0 &&
		(t.Stamp == nil || old.ImageTrust > minTrust && 2*len(t.labelled(t.train)) < old.Stamps)
	if kept {
		n.ImageTrust, n.Stamps, n.Region, t.info.ImageGain = old.ImageTrust, old.Stamps, old.Region, t.Champion.Info.ImageGain
		t.bundle.Parts[imagePart] = t.Champion.bundle.Parts[imagePart]
		n.images, err = openRunner(t.bundle, imagePart, t.be, n.imageNet())
	} else if t.Stamp != nil {
		// A branch that never earned trust has learned to ignore its pixels, and is a worse start than none.
		n.images, err = t.trainImages(n, old != nil && old.ImageTrust > minTrust)
	}
	if err != nil {
		return nil, err
	}
	t.info.Inputs, t.info.Cutouts = n.Encoder.Inputs, n.images != nil
	return n, t.calibrate(n)
}

// newEnsemble returns the network to train, and the champion's if its weights
// fit it. The champion's inputs stay, unless the labels offer others and
// outnumber the replayed galaxies.
func (t *trainer) newEnsemble() (n, old *ensemble) {
	labelled := len(t.complete) - t.info.Training.Replayed
	n = &ensemble{Encoder: fitEncoder(t.complete[:labelled], t.Profile, t.Ignore), Shape: scalarShape, stamps: newStamps(t.Profile)}
	n.Centre, n.Scale = stat.MeanStdDev(t.completeY, nil)
	n.Scale = max(n.Scale, 0.01)
	if t.Champion == nil {
		return n, nil
	}
	var inputs []Input
	if old, _ = t.Champion.net.(*ensemble); old != nil {
		inputs = old.Encoder.Inputs
		ignored := slices.ContainsFunc(inputs, func(in Input) bool { return slices.Contains(t.Ignore, in) })
		if slices.Equal(inputs, n.Encoder.Inputs) || labelled < t.info.Training.Replayed && !ignored {
			n.Encoder, n.Shape, n.Centre, n.Scale = old.Encoder, old.Shape, old.Centre, old.Scale
			return n, old
		}
	}
	n.Encoder.imagine(t.Sources[t.labels:], t.complete[:labelled], inputs, rand.New(rand.NewPCG(t.Seed, 6)))
	return n, nil
}

func (t *trainer) trainScalars(n *ensemble, warm bool) (*network.Runner, error) {
	const batch, epochs, rate = 256, 40, 7e-3
	examples, start := epochs*len(t.train), network.State{}
	if warm {
		start.Variables = t.Champion.bundle.Parts[scalarPart]
		examples = max(examples/4, epochs*len(t.labelled(t.train)))
	}
	// Weights fade over 30 epochs, so a small sample is held in more firmly.
	decay := batch / (30 * rate * float64(len(t.train)))
	return t.fit(scalarPart, "scalar branch", network.Job{
		Net:      n.scalarNet(),
		Schedule: network.Schedule{Steps: t.steps(examples, batch, 1200), Batch: batch, Rate: rate, Decay: min(decay, 1), Cosine: true},
		Train:    t.train, Validation: t.validation, Start: start,
		Fill: func(row int, rng *rand.Rand, dst [][]float32) (float32, error) {
			dst[1][0] = float32((t.y(row) - n.Centre) / n.Scale)
			return n.Encoder.encode(dst[0], &t.Sources[row], rng), nil
		},
	})
}

func (t *trainer) trainImages(n *ensemble, warm bool) (*network.Runner, error) {
	// Each row keeps one draw of hidden inputs, so that its prior is computed once.
	rng := rand.New(rand.NewPCG(t.Seed, 1))
	beliefs, err := n.priors(t.labels, func(row int, dst []float32) { n.Encoder.encode(dst, &t.Sources[row], rng) })
	if err != nil {
		return nil, err
	}
	rows := t.labelled(t.train)
	if n.Stamps = len(rows); t.info.Training.Replayed > 0 {
		var features [][]float32
		var y []float64
		for _, row := range rows {
			features, y = append(features, n.Encoder.photometric(nil, beliefs[row].features)), append(y, t.y(row))
		}
		n.Region = fitRegion(features, y)
	}
	const batch = 64
	epochs, start := 20, network.State{}
	if t.Rendered {
		epochs = 1
	}
	if warm {
		start.Variables = t.Champion.bundle.Parts[imagePart]
	}
	return t.fit(imagePart, "image branch", network.Job{
		Net:      n.imageNet(),
		Schedule: network.Schedule{Steps: t.steps(epochs*len(rows), batch, 50*epochs), Batch: batch, Rate: 2e-3, Decay: 0.05, Cosine: true},
		Train:    rows, Validation: t.labelled(t.validation), Start: start,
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
