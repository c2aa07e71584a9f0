package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"

	"nightshift/ingest/pipeline"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

// scoreTable writes one row for each row of a photometry table, in order.
func (c *scoreCmd) scoreTable(e *env, path string, p *survey.Profile) error {
	model, err := c.redshifts(e, p)
	if err != nil {
		return err
	}
	t, err := table.ReadFile(path)
	if err != nil {
		return err
	}
	rows, err := c.readSources(e, t, p)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	shape := scoredShape{redshifts: rows.HasRedshifts}
	for i := 0; i < len(rows.Sources) && !shape.textIDs; i++ {
		shape.textIDs = isTextID(rows.Sources[i].ID)
	}
	return writeScored(e, c.Out, scoredColumns(p, model, shape), observeInBatches(e.ctx, model, p, rows))
}

// observeInBatches scores a few batches ahead of the one that it yields, so that
// all cores work and the estimates are never all in memory.
func observeInBatches(ctx context.Context, model *pipeline.Redshifts, p *survey.Profile, rows *source.Catalog) iter.Seq2[scoredRows, error] {
	const batchRows = 8192
	type batch struct {
		scoredRows
		err error
	}
	return func(yield func(scoredRows, error) bool) {
		var ahead []chan batch
		for from, n := 0, len(rows.Sources); from < n || len(ahead) > 0; ahead = ahead[1:] {
			for ; from < n && len(ahead) <= runtime.GOMAXPROCS(0); from += batchRows {
				to, done := min(n, from+batchRows), make(chan batch, 1)
				sources, redshifts := rows.Sources[from:to], rows.Redshift[from:to]
				go func() {
					observations, err := model.Observe(p, sources, nil)
					done <- batch{scoredRows{observations: observations, redshifts: redshifts}, err}
				}()
				ahead = append(ahead, done)
			}
			if b := <-ahead[0]; !yield(b.scoredRows, cmp.Or(b.err, ctx.Err())) {
				return
			}
		}
	}
}

func (c *scoreCmd) readSources(e *env, t *table.Table, p *survey.Profile) (*source.Catalog, error) {
	rows, err := source.FromTable(t, p, c.columns())
	if err != nil {
		return nil, err
	}
	if !rows.HasMagnitudes {
		return nil, rows.Missing("magnitudes")
	}
	dustMap, err := c.DustMap()
	if err != nil {
		return nil, err
	}
	if err = rows.Deredden(dustMap); errors.Is(err, source.ErrReddeningUntold) {
		err = fmt.Errorf("%w; --dereddened says that they are corrected", err)
	}
	for _, line := range rows.Describe() {
		e.notef("%s", line)
	}
	return rows, err
}
