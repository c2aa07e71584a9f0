package retrain

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"nightshift/baseline/xgb"
	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/models/bundle"
	"nightshift/models/photoz"
	"nightshift/preprocess/healpix"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

const (
	// One in holdoutEvery regions of sky, or simulated skies, is never trained on.
	holdoutEvery = 5
	// regionNside makes regions 3.4' across, so that one SDSS field has several.
	// A change to it, or to heldOut, would put trained galaxies in the holdout.
	regionNside = 1024
	// fewestJudges is the fewest galaxies that a holdout may have.
	fewestJudges = 50
)

var regions, _ = healpix.NewGrid(regionNside) // a power of two is always valid

func heldOut(region int) bool {
	return rand.NewPCG(uint64(region), 0x686f6c64).Uint64()%holdoutEvery == 0
}

// example is a labelled galaxy.
type example struct {
	catalog.Example
	region int
	// seen says that the champion was trained on it. If not, and there is a
	// champion, old is its estimate once the labels have been vetted.
	seen bool
	old  *catalog.Observation
}

// galaxies is the contest for one survey's redshift model.
type galaxies struct {
	*Trainer
	profile *survey.Profile
	batches batches
	// champion is nil if the survey has none. served is the same model as tiles meet it.
	champion *photoz.Model
	served   *pipeline.Redshifts
	trees    []byte

	// labels has a row for each label, and so several for some galaxies.
	labels []*example
	stamps *spool
	notes  []string
}

func (t *Trainer) openGalaxies(ctx context.Context, name string, champion *bundle.Bundle, b batches) (_ contest, err error) {
	g := &galaxies{Trainer: t, batches: b}
	if g.profile, err = t.Surveys.Get(name); err != nil {
		return nil, err
	}
	rows, err := t.DB.Examples(ctx, g.profile)
	if err != nil {
		return nil, err
	}
	if champion != nil {
		if g.served, err = pipeline.LoadRedshifts(champion, t.Backend); err != nil {
			return nil, err
		}
		if unfit := g.served.Fits(g.profile); unfit != nil {
			g.served, g.notes = nil, []string{fmt.Sprintf("The champion was left out: %v.", unfit)}
		} else if g.champion, err = photoz.Load(champion, t.Backend); err != nil {
			return nil, err
		} else {
			g.trees = champion.Parts[photoz.BaselinePart]
		}
	}
	for _, row := range rows {
		one := photoz.Sample{Sources: []source.Source{row.Source}, Redshifts: []float64{row.Z}}
		if b.unusable(row.Batch) || len(one.Usable(g.profile).Sources) == 0 {
			continue
		}
		e := &example{Example: row, region: regions.NestedPixel(row.RA, row.Dec)}
		if g.champion != nil {
			e.seen, _ = g.champion.TrainedOn(row.RA, row.Dec)
		}
		g.labels = append(g.labels, e)
	}
	return g, nil
}

func (g *galaxies) close() {
	if g.champion != nil {
		g.champion.Close()
	}
	g.stamps.close()
}

func (g *galaxies) gather(ctx context.Context) ([]int64, error) {
	if g.stamps == nil {
		if err := g.cutStamps(ctx); err != nil {
			return nil, err
		}
		g.stamps = &spool{db: g.DB, bands: len(g.profile.Bands)}
	}
	var keys []int64
	for _, e := range g.chosen() {
		keys = append(keys, exampleKey(e.Label, g.batches.trusted(e.Batch), e.HasStamp))
	}
	return slices.Compact(slices.Sorted(slices.Values(keys))), nil
}

// chosen returns one label for each galaxy: a trusted one, or else any if they all agree.
func (g *galaxies) chosen() (chosen []*example) {
	const conflict = 0.01 // in units of 1+z
	for rest := g.labels; len(rest) > 0; {
		first, n := rest[0], 1
		for n < len(rest) && rest[n].Observation == first.Observation {
			n++
		}
		differs := func(e *example) bool { return math.Abs(e.Z-first.Z) > conflict*(1+first.Z) }
		if g.batches.trusted(first.Batch) || !slices.ContainsFunc(rest[:n], differs) {
			chosen = append(chosen, first)
		}
		rest = rest[n:]
	}
	return chosen
}

// split returns the galaxies to train on, and those that neither model has been trained on.
func (g *galaxies) split() (train, holdout, trusted []*example) {
	for _, e := range g.chosen() {
		frozen := g.batches.trusted(e.Batch)
		switch {
		case !frozen && !heldOut(e.region):
			train = append(train, e)
		case e.seen || e.old != nil && e.old.Quantiles == nil:
		case frozen:
			trusted = append(trusted, e)
		default:
			holdout = append(holdout, e)
		}
	}
	return train, holdout, trusted
}

// sample returns examples as a model takes them. Before gather they have no stamps.
func (g *galaxies) sample(ctx context.Context, examples []*example) (s photoz.Sample, err error) {
	for _, e := range examples {
		s.Sources, s.Redshifts = append(s.Sources, e.Source), append(s.Redshifts, e.Z)
	}
	if g.stamps != nil {
		s.Stamp, err = g.stamps.load(ctx, examples)
	}
	return s, err
}

// estimate runs a model through the code that serves it.
func (g *galaxies) estimate(ctx context.Context, model *pipeline.Redshifts, s photoz.Sample) ([]catalog.Observation, error) {
	var unread error
	observations, err := model.Observe(g.profile, s.Sources, func(i int, dst []float32) {
		if clear(dst); s.Stamp != nil && unread == nil && ctx.Err() == nil {
			unread = s.Stamp(i, dst)
		}
	})
	return observations, cmp.Or(err, unread, ctx.Err())
}

func (g *galaxies) train(ctx context.Context) (*bundle.Bundle, error) {
	train, holdout, _ := g.split()
	const fewest = 2 * photoz.MinRows // some are kept for validation
	if len(train) < fewest || len(holdout) < fewestJudges {
		return nil, fmt.Errorf("%w: there are %d galaxies to train on and %d to judge by, and %d and %d are needed",
			errTooFew, len(train), len(holdout), fewest, fewestJudges)
	}
	baseline, err := g.baseline()
	if err != nil {
		return nil, err
	}
	sample, err := g.sample(ctx, train)
	if err != nil {
		return nil, err
	}
	return photoz.Train(ctx, g.Backend, sample, photoz.Options{
		Profile: g.profile, Seed: uint64(len(train)), Fraction: g.Fraction, Champion: g.champion, Baseline: baseline,
		Notes: []string{"Sample: the catalog's labelled galaxies, less the holdout and the trusted labels."}, Progress: g.Progress,
	})
}

// baseline returns how the challenger gets its trees: with the champion's settings, which may have been tuned.
func (g *galaxies) baseline() (b photoz.Baseline, err error) {
	if g.KeepBaseline {
		return photoz.Baseline{JSON: g.trees, None: g.trees == nil}, nil
	}
	if g.champion != nil && g.champion.Info.Baseline != nil {
		b.Params = *g.champion.Info.Baseline
	}
	if _, err := xgb.Library(); err != nil {
		return b, fmt.Errorf("%w; or set retrain_keep_baseline", err)
	}
	return b, nil
}
