package cli

import (
	"errors"
	"fmt"
	"math"
	"time"

	"nightshift/catalog"
	"nightshift/ingest/retry"
)

type rescoreCmd struct {
	ledgerRows
	Model  string    `placeholder:"NAME" help:"Only tiles and maps that this model scored."`
	Cone   []float64 `placeholder:"RA,DEC,RADIUS" help:"Only tiles with a galaxy in this cone, in degrees."`
	Wait   bool      `help:"Wait until the daemons have finished, and fail if any tile does."`
	DryRun bool      `help:"Count the tiles, and queue none."`
}

// Validate is kong's hook for checking arguments.
func (c *rescoreCmd) Validate() error {
	if c.Cone != nil && !(len(c.Cone) == 3 && c.Cone[0] >= 0 && c.Cone[0] <= 360 && math.Abs(c.Cone[1]) <= 90 && c.Cone[2] > 0 && c.Cone[2] <= 180) {
		return errors.New("--cone takes an RA from 0 to 360, a Dec from -90 to 90 and a radius of up to 180 degrees, as in 150.1,2.2,0.5")
	}
	return c.ledgerRows.Validate()
}

// rescoring counts tiles and maps. Those that are outdated and not queued had a job already.
type rescoring struct {
	Outdated int `json:"outdated"`
	Queued   int `json:"queued"`
	Failed   int `json:"failed"`
}

func (c *rescoreCmd) Run(e *env) error {
	return c.with(e, func(db *catalog.DB, f catalog.TileFilter) (err error) {
		if f.Outdated = true; c.Cone != nil {
			f.Region = &catalog.Cone{RA: c.Cone[0], Dec: c.Cone[1], Radius: c.Cone[2]}
		}
		if c.Model != "" {
			m, err := findModel(e, db, c.Model)
			if err != nil {
				return err
			}
			f.Model = m.Name
		}
		counts, err := c.rescore(e, db, f)
		switch {
		case err != nil:
			return err
		case c.JSON:
			err = e.printJSON(counts)
		default:
			e.printf("%d queued, of %d that the champions have not scored.\n", counts.Queued, counts.Outdated)
		}
		if counts.Failed > 0 {
			return fmt.Errorf("%d failed and keep their earlier rows: see nightshift tiles list --state failed", counts.Failed)
		}
		return err
	})
}

func (c *rescoreCmd) rescore(e *env, db *catalog.DB, f catalog.TileFilter) (counts rescoring, err error) {
	ids, err := db.TileIDs(e.ctx, f)
	if counts.Outdated = len(ids); err != nil || c.DryRun || len(ids) == 0 {
		return counts, err
	}
	if counts.Queued, err = db.Requeue(e.ctx, f, catalog.Rescore); err != nil || !c.Wait {
		return counts, err
	}
	report := e.progress()
	for left := ids; len(left) > 0; {
		if !retry.Pause(e.ctx, 250*time.Millisecond+time.Duration(len(left))*100*time.Microsecond) {
			return counts, errors.New("interrupted; the daemons go on with the queued tiles")
		}
		if left, err = db.TileIDs(e.ctx, catalog.TileFilter{IDs: left, States: []string{catalog.Queued, catalog.Running}}); err != nil {
			return counts, err
		}
		report("rescoring", len(ids)-len(left), len(ids), "")
	}
	failed, err := db.TileIDs(e.ctx, catalog.TileFilter{IDs: ids, States: []string{catalog.Failed}})
	counts.Failed = len(failed)
	return counts, err
}
