package pipeline

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"github.com/gomlx/compute"

	"nightshift/baseline/posterior"
	"nightshift/catalog"
	"nightshift/ingest/fetch"
	"nightshift/models/bundle"
	"nightshift/models/lensing"
	"nightshift/preprocess/fits"
)

// MapFiles is a convergence map with its set-up, until Close.
type MapFiles struct {
	*lensing.Map

	opened [2]*fits.File
	downloads
}

// Close frees the files.
func (m *MapFiles) Close() {
	for _, file := range m.opened {
		if file != nil {
			file.Close()
		}
	}
	m.downloads.Close()
}

// Map gets and reads a map. defaults is the set-up for what neither the
// announcement nor the header states.
func (f Fetcher) Map(ctx context.Context, in catalog.Inputs, defaults lensing.Setup) (_ *MapFiles, err error) {
	m := new(MapFiles)
	defer func() {
		if err != nil {
			m.Close()
		}
	}()
	stated := lensing.Setup{
		GalaxyDensity: in.GalaxyDensity, ShapeNoise: in.ShapeNoise, Smoothing: in.Smoothing, PixelScale: in.PixelScale,
		PixelWindow: in.PixelWindow, Ordering: in.Ordering, Sources: lensing.NamedSources(in.SourceNZ),
	}
	kappa, mask, sources := m.add(in.URI, true), m.add(in.Mask, true), new(download)
	if stated.Sources == nil && in.SourceNZ != "" {
		if !strings.Contains(in.SourceNZ, "/") {
			return nil, fmt.Errorf("source_nz is %.64q, and must be fluri2018 or the URI of a table of z and n", in.SourceNZ)
		}
		sources = m.add(in.SourceNZ, false)
	}
	if err := f.get(ctx, &m.downloads); err != nil {
		return nil, err
	}
	if sources.uri != "" {
		if stated.Sources, err = lensing.ParseSources(sources.data); err != nil {
			return nil, fmt.Errorf("%s: %w", fetch.Redact(sources.uri), err)
		}
	}
	for i, one := range []*download{kappa, mask} {
		switch {
		case one.disk != nil:
			m.opened[i], err = fits.Read(one.disk)
		case one.uri != "":
			m.opened[i], err = fits.Parse(one.data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", fetch.Redact(one.uri), err)
		}
	}
	if m.Map, err = lensing.Read(m.opened[0], m.opened[1], stated, defaults); err != nil {
		return nil, fmt.Errorf("%s: %w", fetch.Redact(in.URI), err)
	}
	return m, nil
}

// cosmology is a lensing model that frees its network once it is unreachable.
type cosmology struct{ model *lensing.Model }

func loadCosmology(b *bundle.Bundle, be compute.Backend) (*cosmology, error) {
	model, err := lensing.Load(b, be)
	if err != nil {
		return nil, err
	}
	c := &cosmology{model}
	runtime.AddCleanup(c, (*lensing.Model).Close, model)
	return c, nil
}

func (c *cosmology) score(ctx context.Context, m *lensing.Map) (*catalog.MapResult, error) {
	defer runtime.KeepAlive(c)
	result, err := c.model.Score(ctx, m)
	if err != nil {
		return nil, err
	}
	stored := &catalog.MapResult{Model: result.Model}
	for _, e := range result.Estimates {
		row := catalog.MapEstimate{
			Method: e.Method.String(), Parameters: parameters(e.Summary), Area: e.AreaDeg2, Flags: e.Flags.Names(), Good: e.Good(),
		}
		if grid := e.Posterior; grid != nil {
			row.GridOmegaM, row.GridSigma8, row.Posterior = single(grid.OmegaM), single(grid.Sigma8), single(grid.P)
		}
		stored.Estimates = append(stored.Estimates, row)
	}
	for _, p := range result.Patches {
		stored.Patches = append(stored.Patches, catalog.PatchEstimate{
			Patch: p.Index, RA: p.RA, Dec: p.Dec, Area: p.AreaDeg2,
			Network: parameters(p.Estimates[lensing.Network]), Spectrum: parameters(p.Estimates[lensing.Spectrum]),
		})
	}
	return stored, nil
}

func parameters(s posterior.Summary) catalog.Parameters {
	return catalog.Parameters{
		OmegaM: s.OmegaM, OmegaMErr: s.OmegaMErr, Sigma8: s.Sigma8, Sigma8Err: s.Sigma8Err, S8: s.S8, S8Err: s.S8Err,
		Correlation: s.Correlation,
	}
}

// single narrows values to float32. It flushes the tiniest to zero, since
// Postgres calls a product of them that underflows an error.
func single(values []float64) []float32 {
	out := make([]float32, len(values))
	for i, v := range values {
		if v > 1e-20 {
			out[i] = float32(v)
		}
	}
	return out
}
