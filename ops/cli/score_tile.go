package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"nightshift/ingest/announce"
	"nightshift/ingest/fetch"
	"nightshift/ingest/pipeline"
)

// scoreTiles writes the galaxies of each tile, in order. A tile that fails does
// not cost the others their rows.
func (c *scoreCmd) scoreTiles(e *env, store *fetch.Store, tiles []announce.Message) error {
	for _, t := range tiles {
		if t.Survey != tiles[0].Survey {
			return fmt.Errorf("the files are of two surveys, %s and %s: score each by itself", tiles[0].Survey, t.Survey)
		}
	}
	if c.Preview != "" {
		if err := checkPreview(c.Preview); err != nil {
			return err
		}
	}
	scorer := pipeline.TileScorer{Columns: c.columns()}
	var err error
	if scorer.Survey, err = e.profile(tiles[0].Survey); err != nil {
		return err
	}
	if scorer.Dust, err = c.DustMap(); err != nil {
		return err
	}
	if scorer.Model, err = c.redshifts(e, scorer.Survey); err != nil {
		return err
	}

	parts, errs := make([]scoredRows, len(tiles)), make([]error, len(tiles))
	undrawn := make([]error, len(tiles))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range tiles {
		scorer := scorer
		if c.Preview != "" {
			scorer.Inspect = previewer(e, scorer, c.Preview, t.Tile, len(tiles) > 1, &undrawn[i])
		}
		group.Go(func() error {
			if e.ctx.Err() == nil {
				if parts[i], errs[i] = scoreTile(e, store, scorer, t); errs[i] != nil {
					errs[i] = fmt.Errorf("tile %s: %w", t.Tile, errs[i])
				}
			}
			return e.ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if len(tiles) == 1 && errs[0] != nil {
		return errs[0]
	}
	return cmp.Or(writeTiles(e, c.Out, scorer.Survey, scorer.Model, parts...), errors.Join(append(errs, undrawn...)...))
}

func scoreTile(e *env, store *fetch.Store, scorer pipeline.TileScorer, t announce.Message) (scoredRows, error) {
	files, err := pipeline.Fetcher{Store: store}.Tile(e.ctx, 0, t.Inputs)
	if err != nil {
		return scoredRows{}, err
	}
	defer files.Close()
	scored, err := scorer.Score(files)
	if err != nil {
		return scoredRows{}, err
	}
	defer scored.Release()
	for _, note := range scored.Notes {
		e.notef("%s: %s", t.Tile, note)
	}
	return scoredRows{tile: t.Tile, mjd: scored.MJD, observations: scored.Observations}, nil
}
