// Package photoz estimates the redshifts of galaxies from their magnitudes and
// cutouts, and trains the models that do so.
package photoz

import (
	_ "embed" // for the starter
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/compute"

	"nightshift/baseline/xgb"
	"nightshift/models/bundle"
	"nightshift/models/network"
	"nightshift/models/onnx"
	"nightshift/models/photoz/density"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// The parts of a bundle.
const (
	infoPart    = "info.json"
	domainPart  = "domain.json"
	networkPart = "network.json"
	scalarPart  = "scalars.weights"
	imagePart   = "images.weights"
	paperPart   = "paper.weights"
	membersPart = "members.bin"
	// BaselinePart holds the XGBoost model, as the library's JSON. It may be absent.
	BaselinePart = "baseline.json"
)

//go:embed starter.bundle
var starter []byte

// Starter returns the SDSS model that is built into the program.
func Starter() (*bundle.Bundle, error) { return bundle.Decode(starter) }

// architecture is a trained network. Its exported fields are the bundle's networkPart.
type architecture interface {
	// open checks the decoded fields and loads the weights.
	open(b *bundle.Bundle, p *survey.Profile, be compute.Backend) error
	// predict fills in the distributions, and adds flags.
	predict(dst []Estimate, sources []source.Source, stamp StampFunc) error
	// export adds the inputs and the network to a graph, and returns the best
	// value and the quantiles of ln(1+z).
	export(g *onnx.Graph, b *bundle.Bundle) (best, quantiles onnx.Value, err error)
	close()
}

// Model is a loaded bundle. It is safe for concurrent use.
type Model struct {
	Info     Info
	bundle   *bundle.Bundle
	domain   *domain
	usual    density.Marginal // the domain's density of magnitudes and colours
	members  *members
	net      architecture
	baseline *xgb.Model
}

// Load makes a bundle ready to run on a backend. The networks are compiled
// when they are first used.
func Load(b *bundle.Bundle, be compute.Backend) (*Model, error) {
	info, err := ReadInfo(b)
	if err != nil {
		return nil, err
	}
	m := &Model{Info: info, bundle: b, domain: &domain{}, net: &paper{}}
	if info.Arch == Default {
		m.net = &ensemble{}
	}
	if err := errors.Join(b.JSON(domainPart, m.domain), b.JSON(networkPart, m.net)); err != nil {
		return nil, err
	}
	if !m.domain.valid(len(info.Profile.Bands)) {
		return nil, fmt.Errorf("bundle part %s does not fit the survey's bands", domainPart)
	}
	if m.members, err = decodeMembers(b.Parts[membersPart]); err != nil {
		return nil, err
	}
	m.usual = m.domain.Density.Marginal(len(info.Profile.Bands))
	if trees, ok := b.Parts[BaselinePart]; ok {
		if m.baseline, err = parseBaseline(trees, info.Profile); err != nil {
			return nil, err
		}
	}
	if err := m.net.open(b, info.Profile, be); err != nil {
		m.Close()
		return nil, fmt.Errorf("bundle %s: %w", b.Name(), err)
	}
	return m, nil
}

func openRunner(b *bundle.Bundle, part string, be compute.Backend, net network.Net) (*network.Runner, error) {
	weights, err := b.Part(part)
	if err != nil {
		return nil, err
	}
	return network.NewRunner(be, net, weights)
}

// Name returns the name of the model's bundle.
func (m *Model) Name() string { return m.bundle.Name() }

// Scope names the survey that the model was trained for.
func (m *Model) Scope() string { return m.Info.Profile.Name }

// HasBaseline reports whether the model gives ZBaseline.
func (m *Model) HasBaseline() bool { return m.baseline != nil }

// Close frees the compiled networks, once calls in progress have finished.
func (m *Model) Close() { m.net.close() }

// Predict returns an estimate for each source, which does not depend on the
// other sources. stamp writes the stamp of source i to dst; it is nil if there
// are no images, and is called on the caller's goroutine.
func (m *Model) Predict(sources []source.Source, stamp func(i int, dst []float32)) ([]Estimate, error) {
	if stamp == nil {
		return m.PredictStored(sources, nil)
	}
	return m.PredictStored(sources, func(i int, dst []float32) error {
		stamp(i, dst)
		return nil
	})
}

// PredictStored is Predict for stamps whose reading can fail.
func (m *Model) PredictStored(sources []source.Source, stamp StampFunc) ([]Estimate, error) {
	estimates, err := m.PredictBaseline(sources)
	if err != nil {
		return nil, err
	}
	if err := inChunks(m.net, estimates, sources, stamp); err != nil {
		return nil, err
	}
	for i := range estimates {
		if e := &estimates[i]; !slices.ContainsFunc(sources[i].Mag, finite) {
			*e = unknown(m.judge(&sources[i]))
		} else if !finite(e.ZPhot + e.ZErr) {
			*e = unknown(e.Flags | source.UnlikeTraining)
		}
	}
	return estimates, nil
}

// inChunks runs a network on a few sources at a time, which bounds the memory
// for their features and mixtures.
func inChunks(net architecture, dst []Estimate, sources []source.Source, stamp StampFunc) error {
	const chunk = 2048
	for first := 0; first < len(sources); first += chunk {
		end, shifted := min(first+chunk, len(sources)), stamp
		if stamp != nil {
			shifted = func(i int, dst []float32) error { return stamp(first+i, dst) }
		}
		if err := net.predict(dst[first:end], sources[first:end], shifted); err != nil {
			return err
		}
	}
	return nil
}

func unknown(flags source.Flags) Estimate {
	return Estimate{ZPhot: math.NaN(), ZErr: math.NaN(), ZBaseline: math.NaN(), Flags: flags}
}

// PredictBaseline gives ZBaseline alone, with the flags that need no network.
func (m *Model) PredictBaseline(sources []source.Source) ([]Estimate, error) {
	estimates, bands := make([]Estimate, len(sources)), len(m.Info.Profile.Bands)
	for i := range sources {
		if s := &sources[i]; len(s.Mag) != bands || len(s.MagErr) != bands {
			return nil, fmt.Errorf("a source has %d magnitudes and %d errors, but the model is for the %d bands of %s",
				len(s.Mag), len(s.MagErr), bands, m.Info.Profile.Name)
		}
		estimates[i] = unknown(m.judge(&sources[i]))
	}
	if m.baseline == nil {
		return estimates, nil
	}
	return estimates, predictBaseline(m.baseline, estimates, sources)
}
