package pipeline

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/gomlx/compute"

	"nightshift/catalog"
	"nightshift/models/bundle"
	"nightshift/models/photoz"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// Redshifts is a photo-z model with the name that the catalog knows it by. A
// nil one gives every source the flag no_model. It is safe for concurrent use,
// and frees its networks once it is unreachable.
type Redshifts struct {
	Name string
	// BaselineOnly leaves the network out.
	BaselineOnly bool

	model *photoz.Model
}

// LoadRedshifts makes a bundle ready to run.
func LoadRedshifts(b *bundle.Bundle, be compute.Backend) (*Redshifts, error) {
	model, err := photoz.Load(b, be)
	if err != nil {
		return nil, err
	}
	r := &Redshifts{Name: b.Name(), model: model}
	runtime.AddCleanup(r, (*photoz.Model).Close, model)
	return r, nil
}

// Survey returns the survey as the model was trained on it.
func (r *Redshifts) Survey() *survey.Profile { return r.model.Info.Profile }

// Fits fails unless the model was trained for that survey and its bands.
func (r *Redshifts) Fits(p *survey.Profile) error {
	if trained := r.Survey(); trained.Name != p.Name || !slices.Equal(trained.BandNames(), p.BandNames()) {
		return fmt.Errorf("model %s was trained for survey %s (%s), not for %s (%s)", r.Name,
			trained.Name, strings.Join(trained.BandNames(), " "), p.Name, strings.Join(p.BandNames(), " "))
	}
	return nil
}

// Observe gives each source of a survey its estimate. stamp may be nil.
func (r *Redshifts) Observe(p *survey.Profile, sources []source.Source, stamp func(i int, dst []float32)) ([]catalog.Observation, error) {
	observations, nan := make([]catalog.Observation, len(sources)), math.NaN()
	if r == nil {
		for i, s := range sources {
			observations[i] = catalog.Observation{Source: s, ZPhot: nan, ZErr: nan, ZBaseline: nan, ModelFlags: source.NoModel}
		}
		return observations, nil
	}
	defer runtime.KeepAlive(r)
	if err := r.Fits(p); err != nil {
		return nil, err
	}
	var estimates []photoz.Estimate
	var err error
	if inputs := rescaleExtinction(sources, p, r.Survey()); r.BaselineOnly {
		estimates, err = r.model.PredictBaseline(inputs)
	} else {
		estimates, err = r.model.Predict(inputs, stamp)
	}
	for i, e := range estimates {
		s := sources[i]
		observations[i] = catalog.Observation{
			Source: s, ZPhot: e.ZPhot, ZErr: e.ZErr, ZBaseline: e.ZBaseline, Quantiles: e.Quantiles, ModelFlags: e.Flags &^ s.Flags,
		}
		if trained, known := r.model.TrainedOn(s.RA, s.Dec); known {
			observations[i].InTraining = new(trained)
		}
	}
	return observations, err
}

// rescaleExtinction returns sources that were dereddened with one profile's
// coefficients as if they had been with another's.
func rescaleExtinction(sources []source.Source, from, to *survey.Profile) []source.Source {
	if slices.EqualFunc(from.Bands, to.Bands, func(a, b survey.Band) bool { return a.Extinction == b.Extinction }) {
		return sources
	}
	sources = slices.Clone(sources)
	for i := range sources {
		if s := &sources[i]; !math.IsNaN(s.EBV) {
			s.Mag = slices.Clone(s.Mag)
			for b := range s.Mag {
				s.Mag[b] += (from.Bands[b].Extinction - to.Bands[b].Extinction) * s.EBV
			}
		}
	}
	return sources
}
