// Package compare sets the lensing network beside the power spectrum: on one
// map, on many of known cosmology, and over noise levels and smoothing scales.
package compare

import (
	"context"
	"fmt"

	"github.com/gomlx/compute"

	"nightshift/models/lensing"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/patch"
)

// Plan is the comparison of Fluri et al. (2018) for one architecture.
type Plan struct {
	// Options are those of every training run, but for the noise and smoothing.
	lensing.Options
	// Densities are in galaxies/arcmin², and Smoothings in a patch's pixels.
	Densities, Smoothings []float64
	Training, Test        *lensing.Set
}

// Run trains the models that the plan needs, and adds their results to the
// report. The paper's network is trained for each noise and smoothing, and
// shares the start of its curriculum with the others through the Checkpoint.
// The default is trained once for each range of scales.
func (r *Report) Run(ctx context.Context, be compute.Backend, plan Plan) error {
	done := map[int][]Row{}
	for _, pixels := range plan.Smoothings {
		options := plan.Options
		options.Smoothing = pixels * patch.Pixel / cosmology.Arcmin
		runs := [][]float64{plan.Densities}
		if options.Arch == lensing.Paper {
			runs = nil
			for _, density := range plan.Densities {
				runs = append(runs, []float64{density})
			}
		}
		if rows, ok := done[options.Bands()]; ok && options.Arch != lensing.Paper {
			for _, row := range rows {
				row.Smoothing = pixels
				r.Rows = append(r.Rows, row)
			}
			continue
		}
		first := len(r.Rows)
		for _, densities := range runs {
			if options.Arch == lensing.Paper {
				options.GalaxyDensity = densities[0]
			}
			options.Progress = func(stage string, done, total int, note string) {
				plan.Progress.Report(fmt.Sprintf("%s, %g px, density %v: %s", options.Arch, pixels, densities, stage), done, total, note)
			}
			if err := r.run(ctx, be, plan, options, densities); err != nil {
				return err
			}
		}
		done[options.Bands()] = r.Rows[first:]
	}
	return nil
}

func (r *Report) run(ctx context.Context, be compute.Backend, plan Plan, options lensing.Options, densities []float64) error {
	b, err := lensing.Train(ctx, be, plan.Training, options)
	if err != nil {
		return err
	}
	m, err := lensing.Load(b, be)
	if err != nil {
		return err
	}
	defer m.Close()
	return r.Evaluate(ctx, m, plan.Test, lensing.EvaluateOptions{Densities: densities, Mask: options.Mask, Seed: options.Seed, Progress: options.Progress})
}

// Evaluate adds a model's results on maps of known cosmology to the report.
func (r *Report) Evaluate(ctx context.Context, m *lensing.Model, set *lensing.Set, options lensing.EvaluateOptions) error {
	trials, err := m.Evaluate(ctx, set, options)
	if err != nil {
		return err
	}
	if len(trials) == 0 {
		return fmt.Errorf("none of the %d maps holds a usable patch", len(set.Skies))
	}
	r.Maps = set.Kind
	for _, level := range lensing.Levels(trials) {
		r.Rows = append(r.Rows, Row{Model: m.Name(), Info: m.Info, Smoothing: m.Smoothing * cosmology.Arcmin / patch.Pixel, Level: level})
	}
	return nil
}
