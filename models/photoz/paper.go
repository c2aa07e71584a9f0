package photoz

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute"
	"gonum.org/v1/gonum/stat"

	"nightshift/baseline/metrics"
	"nightshift/baseline/xgb"
	"nightshift/models/bundle"
	"nightshift/models/network"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// PaperScalars appends the paper's scalars, which are also the baseline's
// features: the magnitudes, the colours of neighbouring bands and the
// Petrosian radius. For five bands these are ten.
func PaperScalars(dst []float32, s *source.Source) []float32 {
	for _, m := range s.Mag {
		dst = append(dst, float32(m))
	}
	for b := 1; b < len(s.Mag); b++ {
		dst = append(dst, float32(s.Mag[b-1]-s.Mag[b]))
	}
	return append(dst, float32(s.PetroRadius))
}

// paper is the MLP-convnet of Menou (2019), or one of its halves.
type paper struct {
	// Mean and Sigma standardize the scalars. One whose Sigma is 0 is always
	// given as 0: the training set lacked it, or this is the convnet alone.
	Mean   []float64 `json:"mean"`
	Sigma  []float64 `json:"sigma"`
	Images bool      `json:"images"`
	// Residuals holds the quantiles of ln((1+z)/(1+z_phot)) on the validation
	// rows. The network gives one number, so all sources share this distribution.
	Residuals []float64 `json:"residuals"`

	stamps *stamps
	runner *network.Runner
}

func (n *paper) net(squared bool) network.Net {
	channels := 0
	if n.Images {
		channels = len(n.stamps.profile.Bands)
	}
	return network.Paper(len(n.Mean), cutout.Side, channels, squared)
}

func (n *paper) open(b *bundle.Bundle, p *survey.Profile, be compute.Backend) (err error) {
	if len(n.Mean) != 2*len(p.Bands) || len(n.Sigma) != len(n.Mean) || len(n.Residuals) != len(QuantileLevels) {
		return errors.New("the network's description does not fit the survey's bands")
	}
	n.stamps = newStamps(p)
	n.runner, err = openRunner(b, paperPart, be, n.net(false))
	return err
}

func (n *paper) close() {
	if n.runner != nil {
		n.runner.Close()
	}
}

// fill writes the inputs of source i, and reports whether it has them all.
// A missing scalar is given the training set's mean.
func (n *paper) fill(dst [][]float32, s *source.Source, stamp StampFunc, i int, rng *rand.Rand) (bool, error) {
	complete := true
	for k, x := range PaperScalars(dst[0][:0], s) {
		dst[0][k] = 0
		if n.Sigma[k] > 0 && finite(float64(x)) {
			dst[0][k] = float32((float64(x) - n.Mean[k]) / n.Sigma[k])
		} else if n.Sigma[k] > 0 {
			complete = false
		}
	}
	if !n.Images {
		return complete, nil
	}
	present, err := n.stamps.whole(dst[1], stamp, i, s.EBV, rng)
	return complete && present, err
}

// run gives use each source's ln(1+z), and whether it had all of its inputs.
func (n *paper) run(sources []source.Source, stamp StampFunc, use func(i int, y float64, complete bool)) error {
	if n.Images && stamp == nil {
		return errors.New("this model is the paper's convnet, which needs cutouts: give it images, or use a model of the default architecture")
	}
	complete := make([]bool, len(sources))
	return n.runner.Run(len(sources), func(i int, in [][]float32) (err error) {
		complete[i], err = n.fill(in, &sources[i], stamp, i, nil)
		return err
	}, func(i int, out []float32) { use(i, math.Log1p(max(float64(out[0]), 0)), complete[i]) })
}

func (n *paper) predict(dst []Estimate, sources []source.Source, stamp StampFunc) error {
	quantiles := make([]float64, len(n.Residuals))
	return n.run(sources, stamp, func(i int, y float64, complete bool) {
		for k, r := range n.Residuals {
			quantiles[k] = y + r
		}
		dst[i].set(y, quantiles)
		dst[i].Flags &^= source.ManyPeaked // the shared residuals say nothing of this source
		if !complete {
			dst[i].Flags |= source.UnlikeTraining
		}
	})
}

// trainPaper follows the paper: Adam at its usual rate, batches of 32, 200
// epochs, random flips, and the best validation checkpoint.
func (t *trainer) trainPaper() (*paper, error) {
	scalars := 2 * len(t.Profile.Bands)
	n := &paper{Mean: make([]float64, scalars), Sigma: make([]float64, scalars), Images: t.Arch != PaperMLP, stamps: newStamps(t.Profile)}
	defer n.close()
	if t.Arch != PaperConvnet {
		columns, sized := make([][]float64, scalars), t.sized()
		for _, s := range t.complete {
			for k, x := range PaperScalars(nil, s) {
				if finite(float64(x)) && (k < scalars-1 || sized) {
					columns[k] = append(columns[k], float64(x))
				}
			}
		}
		for k, column := range columns {
			if len(column) > 1 {
				n.Mean[k], n.Sigma[k] = stat.MeanStdDev(column, nil)
			}
		}
	}
	if t.info.Cutouts = n.Images; n.Sigma[scalars-1] > 0 {
		t.info.Inputs = []Input{Size}
	}
	const batch = 32
	var err error
	n.runner, err = t.fit(paperPart, string(t.Arch)+" network", network.Job{
		Net:      n.net(t.Loss == xgb.MSE),
		Schedule: network.Schedule{Steps: t.steps(200*len(t.train), batch, 0), Batch: batch, Rate: 1e-3},
		Train:    t.train, Validation: t.validation,
		Fill: func(row int, rng *rand.Rand, dst [][]float32) (float32, error) {
			dst[len(dst)-1][0] = float32(t.Redshifts[row])
			_, err := n.fill(dst, &t.Sources[row], t.Stamp, row, rng)
			return 1, err
		},
	})
	if err != nil {
		return nil, err
	}
	held := t.Subset(t.validation)
	residuals := make([]float64, len(held.Sources))
	if err := n.run(held.Sources, held.Stamp, func(i int, y float64, _ bool) { residuals[i] = t.y(t.validation[i]) - y }); err != nil {
		return nil, err
	}
	slices.Sort(residuals)
	for _, level := range QuantileLevels {
		n.Residuals = append(n.Residuals, metrics.Quantile(residuals, level))
	}
	return n, nil
}
