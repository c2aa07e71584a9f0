package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute"

	"nightshift/baseline/xgb"
	"nightshift/ingest/pipeline"
	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/models/lensing"
	"nightshift/models/photoz"
	"nightshift/models/simulate"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

const mendModel = "upgrade nightshift, or go back to the model before with nightshift models rollback"

func (e *exam) models(ctx context.Context) {
	be, err := backend.Open(e.settings.Device.Device)
	if err != nil { // which the check of the device reports
		if be, err = backend.Open("cpu"); e.failed(err, "build nightshift again with make") {
			return
		}
	}
	bundles, role := e.champions(ctx), "the champion"
	if bundles == nil && e.findings == nil {
		role = "built in"
		for _, starter := range []func() (*bundle.Bundle, error){photoz.Starter, lensing.Starter} {
			if b, err := starter(); !e.failed(err, "build nightshift again with make") {
				bundles = append(bundles, b)
			}
		}
	}
	covered := false
	for _, b := range bundles {
		var err error
		if b.Kind == bundle.Photoz {
			covered = covered || b.Scope == e.settings.Survey.Survey
			err = tryPhotoz(b, be, e.layers.Surveys[b.Scope])
		} else {
			err = tryLensing(b, be)
		}
		if err != nil {
			e.fault(fmt.Sprintf("%s: %v", b.Name(), err), mendModel)
		} else {
			e.ok("%s, %s for %s of %s", b.Name(), role, b.Kind, b.Scope)
		}
	}
	if !covered {
		e.warn(fmt.Sprintf("survey %s has no redshift model, so its galaxies get magnitudes and the flag no_model", e.settings.Survey.Survey),
			"run nightshift labels import and nightshift retrain photoz, or nightshift models import a bundle")
	}
}

// champions returns none if the catalog cannot be read, which the check of the
// database reports.
func (e *exam) champions(ctx context.Context) (bundles []*bundle.Bundle) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	db, err := e.settings.Catalog(ctx)
	if err != nil {
		return nil
	}
	defer db.Close()
	models, err := db.Models(ctx)
	if err != nil {
		return nil
	}
	for _, m := range models {
		if !m.Champion {
			continue
		}
		if b, err := pipeline.Stored(ctx, db, m.Name); err != nil {
			e.fault(fmt.Sprintf("%s: %v", m.Name, err), mendModel)
		} else {
			bundles = append(bundles, b)
		}
	}
	return bundles
}

// tryPhotoz estimates the redshift of one simulated galaxy. configured is the
// profile that tiles of the model's survey would have, or nil.
func tryPhotoz(b *bundle.Bundle, be compute.Backend, configured *survey.Profile) error {
	model, err := pipeline.LoadRedshifts(b, be)
	if err != nil {
		return err
	}
	p := cmp.Or(configured, model.Survey())
	g := simulate.Galaxy{Mag: slices.Repeat([]float64{18}, len(p.Bands)), MagErr: slices.Repeat([]float64{0.02}, len(p.Bands)), PetroRadius: 4}
	rows, err := model.Observe(p, []source.Source{{Mag: g.Mag, MagErr: g.MagErr, PetroRadius: g.PetroRadius}}, func(_ int, dst []float32) {
		simulate.RenderStamp(dst, p, g, rand.New(rand.NewPCG(1, 1)), simulate.StampOptions{})
	})
	if err == nil && math.IsNaN(rows[0].ZPhot) {
		err = errors.New("it gives a test galaxy no redshift")
	}
	return err
}

func tryLensing(b *bundle.Bundle, be compute.Backend) error {
	model, err := lensing.Load(b, be)
	if err == nil {
		model.Close()
	}
	return err
}

func (e *exam) device(context.Context) {
	device := e.settings.Device.Device
	be, err := backend.Open(device)
	if e.failed(err, "check that nvidia-smi lists a GPU and GOMLX_CUDA_LIB_DIR holds CUDA's libraries, or set device to cpu") {
		return
	}
	defer be.Finalize()
	if !backend.SIMD() {
		e.warn("this binary was built without GOEXPERIMENT=simd, so it is many times slower on the CPU", "build it with make")
		return
	}
	e.ok("%s (%s), %d workers", device, be.Description(), e.settings.WorkerCount())
}

func (e *exam) training(context.Context) {
	library, err := xgb.Library()
	if err != nil {
		e.warn("libxgboost cannot be loaded: scoring needs none, but train and retrain photoz do", err.Error())
		return
	}
	e.ok("%s", library)
}
