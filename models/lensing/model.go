package lensing

import (
	"context"
	"errors"
	"io"

	"github.com/gomlx/compute"

	"nightshift/models/bundle"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/healpix"
)

var errUntrained = errors.New("this build holds no lensing model")

// Map is a convergence map with its set-up.
type Map struct{ Setup Setup }

// IsMap reports whether a file is a convergence map. It looks only at headers.
func IsMap(f *fits.File) bool { return healpix.Find(f) != nil }

// Read returns the map in a file. mask may be nil.
func Read(file, _ *fits.File, stated, defaults Setup) (*Map, error) {
	header, err := headerSetup(file, file.HDUs[0])
	return &Map{stated.or(header).or(defaults)}, err
}

// Scopes lists the scopes of the bundles that could score the map, best first.
func (m *Map) Scopes() []string { return nil }

// Model is a loaded bundle. It is safe for concurrent use.
type Model struct{}

// Starter returns the built-in bundle.
func Starter() (*bundle.Bundle, error) { return nil, errUntrained }

// Load prepares a bundle for scoring.
func Load(*bundle.Bundle, compute.Backend) (*Model, error) { return nil, errUntrained }

// Close frees the model.
func (m *Model) Close() {}

// Score estimates a map's cosmology by both methods.
func (m *Model) Score(context.Context, *Map) (*Result, error) { return nil, errUntrained }

// WriteDemo writes a simulated flat map of 400 deg² whose header states its set-up.
func WriteDemo(io.Writer, uint64) error { return errUntrained }
