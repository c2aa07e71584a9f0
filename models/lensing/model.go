package lensing

import (
	_ "embed" // for the starter
	"errors"
	"fmt"
	"strings"

	"github.com/gomlx/compute"

	"nightshift/baseline/posterior"
	"nightshift/baseline/powerspectrum"
	"nightshift/models/bundle"
	"nightshift/models/network"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/patch"
)

// Arch is a network's architecture, with the likelihoods that go with it.
type Arch string

// The architectures.
const (
	// Default is conditioned on noise, pixel window and mask.
	Default Arch = "default"
	// Paper is that of Fluri et al. (2018), for one noise level and smoothing scale.
	Paper Arch = "paper"
)

// Info describes a model.
type Info struct {
	Arch Arch `json:"arch"`
	// Maps says what it was trained on.
	Maps    Kind            `json:"maps"`
	Sources *Sources        `json:"sources"`
	Range   posterior.Range `json:"range"`
	// Smoothing, in arcmin, decides Bands: how many of the spectrum's bands both methods see.
	Smoothing float64 `json:"smoothing"`
	Bands     int     `json:"bands"`
	// Noise is the C_ℓ of the noise: the largest for Default, and the only one for Paper.
	Noise float64 `json:"noise"`
	// MaskLimits are the largest measures of a mask in training.
	MaskLimits maskMeasures `json:"mask_limits"`

	Seed     uint64  `json:"seed"`
	Fraction float64 `json:"fraction"`
	Steps    int     `json:"steps"`
	// TrainingSkies gave the weights, and CalibrationSkies the network's likelihood.
	TrainingSkies    int    `json:"training_skies"`
	CalibrationSkies int    `json:"calibration_skies"`
	StartedFrom      string `json:"started_from,omitempty"`
}

// fitted is what training finds, besides the weights.
type fitted struct {
	Spectrum *powerspectrum.Likelihood
	// Scaler is for the Default's features, and KnownScaler for the band powers beside them in training.
	Scaler, KnownScaler scaler `json:",omitempty"`
	// Emulator gives the Default's summaries, given the band powers.
	Emulator *posterior.Emulator `json:",omitempty"`
	// Radial gives the Paper's predictions.
	Radial *posterior.Radial `json:",omitempty"`
}

// The parts of a bundle.
const (
	infoPart    = "info.json"
	fittedPart  = "likelihoods.json"
	weightsPart = "weights.bin"
	skiesPart   = "skies.txt"
)

// Model is a loaded bundle. It is safe for concurrent use.
type Model struct {
	*instrument
	fitted
	bundle *bundle.Bundle
	name   string
	runner *network.Runner
}

//go:embed starter.bundle
var starter []byte

// Starter returns the built-in bundle, which was trained on lognormal maps of the sources named fluri2018.
func Starter() (*bundle.Bundle, error) { return bundle.Decode(starter) }

// Load prepares a bundle for scoring.
func Load(b *bundle.Bundle, be compute.Backend) (*Model, error) {
	if b.Kind != bundle.Lensing {
		return nil, fmt.Errorf("a convergence map needs a lensing bundle, and this one is for %s", b.Kind)
	}
	m, info := &Model{bundle: b, name: b.Name()}, &Info{}
	weights, err := b.Part(weightsPart)
	if err := errors.Join(err, b.JSON(infoPart, info), b.JSON(fittedPart, &m.fitted)); err != nil {
		return nil, err
	}
	if err := m.check(info); err != nil {
		return nil, fmt.Errorf("the lensing bundle is damaged: %w", err)
	}
	m.instrument = newInstrument(info)
	if m.runner, err = network.NewRunner(be, info.net(), weights); err != nil {
		return nil, err
	}
	// One run finds weights that do not fit the network.
	if err := m.runner.Run(1, func(int, [][]float32) error { return nil }, func(int, []float32) {}); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (f *fitted) check(info *Info) error {
	if info.Bands < minBands || info.Bands != bandsResolved(info.Smoothing*cosmology.Arcmin) {
		return fmt.Errorf("it has %d bands for a smoothing of %g arcmin", info.Bands, info.Smoothing)
	}
	err := errors.Join(info.Sources.Validate(), f.Spectrum.Check(info.Bands, maskMeasures{}.conditions()))
	switch info.Arch {
	case Default:
		return errors.Join(err, f.Scaler.check(features), f.KnownScaler.check(1+info.Bands), f.Emulator.Check(network.Summaries, summaryConditions(0, maskMeasures{}, 0, jitter{}, make([]float64, info.Bands))))
	case Paper:
		return errors.Join(err, f.Radial.Check())
	}
	return fmt.Errorf("its architecture %q is unknown", info.Arch)
}

func (info *Info) net() network.Net {
	if info.Arch == Paper {
		return network.Fluri(patch.Side)
	}
	return network.Summarizer(features)
}

// Name returns the bundle's name.
func (m *Model) Name() string { return m.name }

// Scope names the set-up that the model was trained for.
func (m *Model) Scope() string { return scope(m.Sources, m.Bands) }

// Skies returns the IDs of the skies that the model, and any that it started
// from, was trained or calibrated on. It must not be judged on them.
func (m *Model) Skies() []string {
	return strings.FieldsFunc(string(m.bundle.Parts[skiesPart]), func(r rune) bool { return r == '\n' })
}

// Close frees the model.
func (m *Model) Close() { m.runner.Close() }
