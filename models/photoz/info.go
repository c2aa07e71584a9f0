package photoz

import (
	"fmt"
	"math"
	"slices"

	"nightshift/baseline/metrics"
	"nightshift/baseline/xgb"
	"nightshift/models/bundle"
	"nightshift/preprocess/survey"
)

// Info is what a bundle says about itself.
type Info struct {
	// Profile is the survey as the model was trained on it, with the extinction
	// coefficients that were used.
	Profile  *survey.Profile `json:"profile"`
	Arch     Arch            `json:"arch"`
	Seed     uint64          `json:"seed"`
	Fraction float64         `json:"fraction"`
	// StartedFrom names the bundle that training started from, if any.
	StartedFrom string `json:"started_from,omitempty"`
	// Inputs lists the optional inputs that the network uses.
	Inputs []Input `json:"inputs"`
	// Cutouts says whether it has an image branch. For the default architecture
	// ImageGain is what that adds to the validation log-likelihood, in nats a
	// galaxy, or 0 if it adds nothing beyond noise.
	Cutouts   bool    `json:"cutouts"`
	ImageGain float64 `json:"image_gain"`
	// Baseline holds XGBoost's settings, if it was trained with the network.
	Baseline   *xgb.Params `json:"baseline,omitempty"`
	Valid      Range       `json:"valid"`
	Training   Summary     `json:"training"`
	Validation Scores      `json:"validation"`
	Notes      []string    `json:"notes,omitempty"`
}

// Range is where a model is valid.
type Range struct {
	// Brightest and Faintest are the reference magnitudes beyond which sources are flagged.
	Brightest float64 `json:"brightest"`
	Faintest  float64 `json:"faintest"`
	// Nearest and Farthest hold 99.8% of the training redshifts.
	Nearest  float64 `json:"nearest"`
	Farthest float64 `json:"farthest"`
}

// Summary describes a training set.
type Summary struct {
	Rows           int `json:"rows"`
	ValidationRows int `json:"validation_rows"`
	// Replayed counts the galaxies that were drawn from the model that this one
	// started from, and trained on beside Rows.
	Replayed int `json:"replayed,omitempty"`
	// Unplaced counts the training and validation rows that have no position.
	Unplaced int `json:"unplaced"`
	// These count the rows that were left out.
	BadRedshift  int `json:"bad_redshift"`
	NoMagnitudes int `json:"no_magnitudes"`
	OutsideCuts  int `json:"outside_cuts"`
	// Quantiles gives, at QuantileLevels, the distribution of "redshift", of the
	// reference magnitude ("r"), of each colour ("g-r") and, where the set has
	// them, of "petro_radius", "ebv" and "seeing".
	Quantiles map[string][]float64 `json:"quantiles"`
}

// LeftOut counts, in words, the rows that were left out.
func (s Summary) LeftOut() string {
	return fmt.Sprintf("%d outside the colour cuts, %d with a redshift outside %v to %v, %d with no magnitudes",
		s.OutsideCuts, s.BadRedshift, MinRedshift, MaxRedshift, s.NoMagnitudes)
}

// Scores measure estimates against spectroscopic redshifts.
type Scores struct {
	Rows    int           `json:"rows"`
	Network metrics.Point `json:"network"`
	// Baseline is nil if there is none.
	Baseline *metrics.Point `json:"baseline,omitempty"`
	// Cover68 and Cover95 are the shares inside the central intervals.
	Cover68 float64 `json:"cover_68"`
	Cover95 float64 `json:"cover_95"`
	// Good is the share with no flag that spoils a redshift.
	Good float64 `json:"good"`
}

// Score measures estimates against their redshifts, which are as many. Every
// row counts, flagged or not, but for those that have no estimate.
func Score(estimates []Estimate, redshifts []float64) Scores {
	var s Scores
	var network, baseline []float64
	share := func(sum *float64, yes bool) {
		if yes {
			*sum++
		}
	}
	for i, e := range estimates {
		if e.Quantiles == nil {
			continue
		}
		z := redshifts[i]
		network, baseline = append(network, (e.ZPhot-z)/(1+z)), append(baseline, (e.ZBaseline-z)/(1+z))
		share(&s.Cover68, float32(z) >= e.Quantiles[low68] && float32(z) <= e.Quantiles[high68])
		share(&s.Cover95, float32(z) >= e.Quantiles[low95] && float32(z) <= e.Quantiles[high95])
		share(&s.Good, e.Flags.Good())
	}
	s.Rows, s.Network = len(network), metrics.Measure(network)
	if point := metrics.Measure(baseline); !math.IsNaN(point.NMAD) {
		s.Baseline = &point
	}
	n := float64(s.Rows)
	s.Cover68, s.Cover95, s.Good = s.Cover68/n, s.Cover95/n, s.Good/n
	return s
}

// ReadInfo returns what a bundle says about itself, without loading its networks.
func ReadInfo(b *bundle.Bundle) (Info, error) {
	var info Info
	if b.Kind != bundle.Photoz {
		return info, fmt.Errorf("this is a %s bundle, and redshifts need a %s one", b.Kind, bundle.Photoz)
	}
	if err := b.JSON(infoPart, &info); err != nil {
		return info, err
	}
	if info.Profile == nil || !slices.Contains(allArchs, info.Arch) {
		return info, fmt.Errorf("the bundle has no survey profile or an unknown architecture (%q): upgrade nightshift", info.Arch)
	}
	return info, info.Profile.Validate()
}

// describe completes the bundle with its Info and its card. It measures the
// validation rows through Load and Predict, as they would be served.
func (t *trainer) describe() error {
	t.summarize()
	if err := t.bundle.PutJSON(infoPart, t.info); err != nil {
		return err
	}
	m, err := Load(t.bundle, t.be)
	if err != nil {
		return err
	}
	defer m.Close()
	held := t.Subset(t.labelled(t.validation))
	estimates, err := m.PredictStored(held.Sources, held.Stamp)
	if err != nil {
		return err
	}
	if t.info.Validation = Score(estimates, held.Redshifts); t.info.Validation.Rows < len(estimates) {
		return ErrDiverged
	}
	t.bundle.Parts[bundle.CardPart] = []byte(t.info.card())
	return t.bundle.PutJSON(infoPart, t.info)
}

func (t *trainer) summarize() {
	bands, columns := t.Profile.BandNames(), map[string][]float64{}
	reference := bands[t.Profile.ReferenceIndex()]
	add := func(name string, x float64) {
		if finite(x) {
			columns[name] = append(columns[name], x)
		}
	}
	for i, s := range t.complete {
		add("redshift", math.Expm1(t.completeY[i]))
		add(reference, s.Mag[t.Profile.ReferenceIndex()])
		add("petro_radius", s.PetroRadius)
		add("ebv", s.EBV)
		add("seeing", s.Seeing)
		for b := 1; b < len(bands); b++ {
			add(bands[b-1]+"-"+bands[b], s.Mag[b-1]-s.Mag[b])
		}
	}
	quantiles := map[string][]float64{}
	for name, column := range columns {
		slices.Sort(column)
		for _, level := range QuantileLevels {
			quantiles[name] = append(quantiles[name], metrics.Quantile(column, level))
		}
	}
	t.info.Training.Quantiles = quantiles
	// The faint end of a spectroscopic sample is a tail of odd targets, and is
	// where most of a tile's galaxies lie, so it is cut harder than the bright end.
	t.info.Valid = Range{
		Brightest: metrics.Quantile(columns[reference], 0.0005), Faintest: metrics.Quantile(columns[reference], 0.99),
		Nearest: metrics.Quantile(columns["redshift"], 0.001), Farthest: metrics.Quantile(columns["redshift"], 0.999),
	}
}
