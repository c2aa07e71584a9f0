package photoz

import (
	"errors"
	"math"

	"github.com/gomlx/compute"
	"gonum.org/v1/gonum/stat/distuv"

	"nightshift/baseline/metrics"
	"nightshift/models/bundle"
	"nightshift/models/network"
	"nightshift/models/photoz/mixture"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// ensemble is the default architecture. Its scalar branch gives a distribution
// of y = ln(1+z). Its image branch treats the cutout as a further measurement
// that updates this distribution, so a source with no cutout needs no stand-in.
type ensemble struct {
	Encoder *encoder         `json:"encoder"`
	Shape   network.Ensemble `json:"shape"`
	// Centre and Scale standardize y for the scalar branch.
	Centre float64 `json:"centre"`
	Scale  float64 `json:"scale"`
	// ImageTrust scales the trust of the image branch in itself; 0 means that
	// there is no such branch.
	ImageTrust float64 `json:"image_trust"`
	// Stamps is the number of galaxies that the image branch learned from. It
	// is heeded only inside Region, if there is one.
	Stamps int     `json:"stamps,omitempty"`
	Region *region `json:"region,omitempty"`
	// Widen calibrates the distributions: the quantile that is t sigma from the
	// median, in probability, is taken from Widen*t sigma.
	Widen float64 `json:"widen"`
	// Lean moves the best value by so many times its error. The peak of a skewed
	// distribution is not its mean, and would leave a sample's mean redshift biased.
	Lean float64 `json:"lean"`
	// Dissent is the disagreement between members beyond which a source is
	// unlike the training set.
	Dissent float64 `json:"dissent"`

	stamps          *stamps
	scalars, images *network.Runner
}

// minTrust is the ImageTrust of an image branch that has not proved itself on
// the validation rows. No pixels can then move any quantile by more than 1% in
// probability, or the median by more than about 0.025 ZErr.
const minTrust = 0.01

func (n *ensemble) scalarNet() network.Net { return n.Shape.Net(n.Encoder.width()) }

// The image branch is told the features, and the mean and deviation of the prior.
func (n *ensemble) imageNet() network.Net {
	return network.Image(viewSide, 2*len(n.Encoder.MeanMag), n.Encoder.width()+2, n.Shape.Members*n.Shape.Components)
}

func (n *ensemble) open(b *bundle.Bundle, p *survey.Profile, be compute.Backend) (err error) {
	if n.Encoder == nil || !n.Encoder.open(p) || min(n.Shape.Members, n.Shape.Components, n.Shape.Width) < 1 ||
		n.Region != nil && (len(n.Region.Low) != 2*len(p.Bands) || len(n.Region.High) != 2*len(p.Bands)) {
		return errors.New("the network's description does not fit the survey's bands")
	}
	n.stamps = newStamps(p)
	if n.scalars, err = openRunner(b, scalarPart, be, n.scalarNet()); err == nil && n.ImageTrust > 0 {
		n.images, err = openRunner(b, imagePart, be, n.imageNet())
	}
	return err
}

func (n *ensemble) close() {
	for _, r := range []*network.Runner{n.scalars, n.images} {
		if r != nil {
			r.Close()
		}
	}
}

// belief is what the branches say of one source.
type belief struct {
	features []float32
	// outputs are those of the scalar branch.
	outputs []float32
	// evidence is that of the image branch; its Trust is 0 without a cutout.
	evidence mixture.Evidence
}

// prior appends the scalar branch's mixture for y to dst[:0].
func (n *ensemble) prior(dst mixture.Mixture, outputs []float32) mixture.Mixture {
	dst, c := dst[:0], n.Shape.Components
	for ; len(outputs) > 0; outputs = outputs[3*c:] {
		for k := range c {
			dst = append(dst, mixture.Component{
				Weight: math.Exp(float64(outputs[k])) / float64(n.Shape.Members),
				Mean:   n.Centre + n.Scale*float64(outputs[c+k]),
				Sigma:  n.Scale * math.Exp(float64(outputs[2*c+k])),
			})
		}
	}
	return dst
}

// dissent returns the rms of the members' means about the ensemble's, in units
// of the ensemble's deviation. It lies in [0, 1).
func (n *ensemble) dissent(prior mixture.Mixture) float64 {
	mean, sigma := prior.Moments()
	members, sum := float64(n.Shape.Members), 0.0
	for ; len(prior) > 0; prior = prior[n.Shape.Components:] {
		own := 0.0
		for _, c := range prior[:n.Shape.Components] {
			own += members * c.Weight * c.Mean
		}
		sum += (own - mean) * (own - mean)
	}
	return math.Sqrt(sum/members) / sigma
}

// priors runs the scalar branch on count sources, whose features encode writes.
func (n *ensemble) priors(count int, encode func(i int, dst []float32)) ([]belief, error) {
	beliefs, width := make([]belief, count), n.Encoder.width()
	features := make([]float32, count*width)
	return beliefs, n.scalars.Run(count, func(i int, in [][]float32) error {
		beliefs[i].features = features[i*width : (i+1)*width]
		encode(i, beliefs[i].features)
		copy(in[0], beliefs[i].features)
		return nil
	}, func(i int, out []float32) { beliefs[i].outputs = out })
}

// imageFeatures writes the image branch's features, and returns the prior's moments.
func (n *ensemble) imageFeatures(dst []float32, b *belief, prior mixture.Mixture) (mean, sigma float64) {
	mean, sigma = prior.Moments()
	rest := dst[copy(dst, b.features):]
	rest[0], rest[1] = float32((mean-n.Centre)/n.Scale), float32(math.Log(sigma/n.Scale))
	return mean, sigma
}

// believe runs both branches. A source that lacks a band has no colour images,
// so it is judged on its scalars.
func (n *ensemble) believe(sources []source.Source, stamp StampFunc) ([]belief, error) {
	beliefs, err := n.priors(len(sources), func(i int, dst []float32) { n.Encoder.encode(dst, &sources[i], nil) })
	if err != nil || stamp == nil || n.images == nil {
		return beliefs, err
	}
	var prior mixture.Mixture
	var photometric []float32
	return beliefs, n.images.Run(len(sources), func(i int, in [][]float32) error {
		e := &beliefs[i].evidence
		prior = n.prior(prior, beliefs[i].outputs)
		e.Centre, e.Scale = n.imageFeatures(in[1], &beliefs[i], prior)
		present, err := n.stamps.views(in[0], stamp, i, sources[i].EBV, nil)
		photometric = n.Encoder.photometric(photometric[:0], beliefs[i].features)
		if present && allFinite(sources[i].Mag) && n.Region.holds(photometric, prior) {
			e.Trust = 1
		}
		return err
	}, func(i int, out []float32) {
		e := &beliefs[i].evidence
		e.Pull, e.Precision, e.Trust = float64(out[0]), float64(out[1]), e.Trust*float64(out[2])
	})
}

// posterior updates a prior by what the image says, at the given trust.
func (b *belief) posterior(prior mixture.Mixture, trust float64) mixture.Mixture {
	e := b.evidence
	if e.Trust *= trust; e.Trust > 0 {
		return prior.Update(e)
	}
	return prior
}

// levels returns the probabilities, in the uncalibrated distribution, of QuantileLevels.
func (n *ensemble) levels() []float64 {
	levels := make([]float64, len(QuantileLevels))
	for i, level := range QuantileLevels {
		levels[i] = distuv.UnitNormal.CDF(n.Widen * distuv.UnitNormal.Quantile(level))
	}
	return levels
}

const (
	// peakBlur smooths a distribution before its peak is sought, in units of its error.
	peakBlur = 0.35
	// mostRisk is what moving from the median to the peak may add to the chance of an outlier.
	mostRisk = 0.003
)

// best returns the value to quote: the peak nearest the median, which more
// often lies close to the truth, unless it also misses widely more often.
func (n *ensemble) best(m mixture.Mixture, quantiles []float64) float64 {
	safe := func(y float64) float64 {
		low, _ := m.At(y - metrics.OutlierLimit)
		high, _ := m.At(y + metrics.OutlierLimit)
		return high - low
	}
	y, width := quantiles[median], (quantiles[high68]-quantiles[low68])/2
	if peak := m.Peak(y, peakBlur*width); safe(y)-safe(peak) < mostRisk {
		y = peak
	}
	return min(max(y+n.Lean*width, quantiles[low68]), quantiles[high68])
}

func (n *ensemble) predict(dst []Estimate, sources []source.Source, stamp StampFunc) error {
	beliefs, err := n.believe(sources, stamp)
	if err != nil {
		return err
	}
	levels, quantiles := n.levels(), make([]float64, len(QuantileLevels))
	var m mixture.Mixture
	for i := range beliefs {
		m = n.prior(m, beliefs[i].outputs)
		if n.dissent(m) > n.Dissent {
			dst[i].Flags |= source.UnlikeTraining
		}
		m = beliefs[i].posterior(m, n.ImageTrust)
		m.Quantiles(quantiles, levels, 0)
		dst[i].set(n.best(m, quantiles), quantiles)
	}
	return nil
}
