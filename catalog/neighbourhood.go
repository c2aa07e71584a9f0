package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"nightshift/preprocess/sky"
)

// lockCell is the side, in radians, of the cubes by which the sky is locked.
// Cubes have no pole and no seam. An SDSS field touches about three.
const lockCell = 0.005

// beginByIndex starts a transaction whose statements each follow an index from
// a few keys. They would take longer to plan than to run, so the plans are kept,
// and must not rest on how small a table once was.
const beginByIndex = `BEGIN; SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL jit = off;
	SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
	SET LOCAL max_parallel_workers_per_gather = 0`

// changeSky runs a transaction that regroups the objects of a tile. margin is
// how far from the tile's observations it is to read and lock; in a crowd, where
// that proves too little, it runs again with more.
func (db *DB) changeSky(ctx context.Context, work func(tx pgx.Tx, margin float64) error) error {
	for margin := 4 * longestReach; ; margin *= 3 {
		err := pgx.BeginTxFunc(ctx, db.pool, pgx.TxOptions{BeginQuery: beginByIndex}, func(tx pgx.Tx) error { return work(tx, margin) })
		if !errors.Is(err, errMargin) {
			return err
		}
	}
}

// neighbourhood is the locked sky around one tile.
type neighbourhood struct {
	tile   int64
	survey string
	margin float64
	// The cone that holds it.
	ra, dec, radius float64
	// former is what the tile holds now, and others what the survey's other tiles do.
	former, others []sighting
}

const sightingColumns = `observation_id, o.zone, tile_id, object_id, ra, "dec", coalesce(source_id, 0),
	'edge' = ANY (flags), coalesce(petro_radius, 0), penalty, retracted, best`

func eachSighting(use func(sighting)) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		var s sighting
		_, err := pgx.ForEachRow(rows, []any{&s.ID, &s.Zone, &s.Tile, &s.Object, &s.RA, &s.Dec, &s.SourceID,
			&s.Edge, &s.Radius, &s.Penalty, &s.Retracted, &s.Best}, func() error { use(s); return nil })
		return err
	}
}

// lock runs the statements of first, waits until no other transaction is
// changing objects or labels near the tile's stored observations or the fresh
// ones, and reads what is there.
func (n *neighbourhood) lock(ctx context.Context, tx pgx.Tx, first *pgx.Batch, fresh []sighting) error {
	own := slices.Clip(fresh)
	first.Queue(`SELECT `+sightingColumns+` FROM internal.observations o WHERE tile_id = $1`, n.tile).
		Query(eachSighting(func(s sighting) { own = append(own, s) }))
	if err := tx.SendBatch(ctx, first).Close(); err != nil || len(own) == 0 {
		return err
	}
	cells := n.enclose(own)
	box := n.box(own)
	var batch pgx.Batch
	batch.Queue(`SELECT pg_advisory_xact_lock_shared($1, 0)`, lockLabels)
	batch.Queue(`SELECT pg_advisory_xact_lock($1, cell) FROM unnest($2::int[]) cell`, lockSky, cells)
	// The tile's own rows are read again: a neighbour may have changed their
	// objects while this transaction waited.
	batch.Queue(`SELECT o.* FROM internal.box_strips($2, $3, $4, $5) s, LATERAL (
		SELECT `+sightingColumns+` FROM internal.observations o
		WHERE o.zone = s.zone AND ra BETWEEN s.ra_from AND s.ra_to AND "dec" BETWEEN $4 AND $5 AND survey = $1 OFFSET 0) o`,
		n.survey, box.RAMin, box.RAMax, box.DecMin, box.DecMax,
	).Query(eachSighting(func(s sighting) {
		if s.Tile == n.tile {
			n.former = append(n.former, s)
		} else {
			n.others = append(n.others, s)
		}
	}))
	err := tx.SendBatch(ctx, &batch).Close()
	slices.SortFunc(n.former, func(a, b sighting) int { return cmp.Compare(a.Object, b.Object) })
	return err
}

// enclose sets the cone that holds the observations with their margin, and
// returns in order the cells that they touch.
func (n *neighbourhood) enclose(observations []sighting) []int32 {
	units := make([]sky.Vector, len(observations))
	var centre sky.Vector
	cells := map[int32]bool{}
	for i, s := range observations {
		units[i] = sky.Unit(s.RA, s.Dec)
		var low, high [3]int32
		for axis, x := range units[i] {
			centre[axis] += x
			low[axis] = int32(math.Floor((x-n.margin*sky.Degree)/lockCell)) + 512
			high[axis] = int32(math.Floor((x+n.margin*sky.Degree)/lockCell)) + 512
		}
		for x := low[0]; x <= high[0]; x++ {
			for y := low[1]; y <= high[1]; y++ {
				for z := low[2]; z <= high[2]; z++ {
					cells[x<<20|y<<10|z] = true
				}
			}
		}
	}
	n.ra, n.dec = centre.LonLat()
	centre = sky.Unit(n.ra, n.dec)
	farthest := slices.MinFunc(units, func(a, b sky.Vector) int { return cmp.Compare(a.Dot(centre), b.Dot(centre)) })
	n.radius = min(centre.Angle(farthest)+n.margin, 180)
	return slices.Sorted(maps.Keys(cells))
}

// Box is a range of right ascension and declination, in degrees. It crosses
// RA 0 if RAMin is the greater.
type Box struct{ RAMin, RAMax, DecMin, DecMax float64 }

// box returns the box that holds the observations with their margin.
func (n *neighbourhood) box(observations []sighting) Box {
	west, east, south, north := 0.0, 0.0, 90.0, -90.0
	for _, s := range observations {
		offset := math.Remainder(s.RA-n.ra, 360)
		west, east, south, north = min(west, offset), max(east, offset), min(south, s.Dec), max(north, s.Dec)
	}
	box := Box{0, 360, max(south-n.margin, -90), min(north+n.margin, 90)}
	// At a pole this is vast.
	if margin := n.margin / math.Cos(max(box.DecMax, -box.DecMin)*sky.Degree); east-west+2*margin < 359 {
		box.RAMin, box.RAMax = math.Mod(n.ra+west-margin+360, 360), math.Mod(n.ra+east+margin, 360)
	}
	return box
}

// regroup returns the tile's observations, own, with their objects, and stores
// what that changes in other tiles.
func (n *neighbourhood) regroup(ctx context.Context, tx pgx.Tx, own []sighting, retracted bool) ([]sighting, error) {
	p := newPatch(slices.Concat(own, n.others), n.margin)
	for i := range own {
		p.all[i].Retracted = retracted
	}
	merged, err := p.regroup(n.tile, n.former, func(count int) (ids []int64, err error) {
		if count > 0 {
			err = tx.QueryRow(ctx, `SELECT ARRAY(SELECT nextval('internal.object_ids') FROM generate_series(1, $1::int))`, count).Scan(&ids)
		}
		return ids, err
	})
	if err != nil {
		return nil, err
	}
	var batch pgx.Batch
	queueChanges(&batch, n.others, p.all[len(own):])
	for retired, heir := range merged {
		batch.Queue(`INSERT INTO internal.merged_objects VALUES ($1, $2)
			ON CONFLICT (object_id) DO UPDATE SET merged_into = $2`, retired, heir)
	}
	if batch.Len() > 0 {
		err = tx.SendBatch(ctx, &batch).Close()
	}
	return p.all[:len(own)], err
}

// queueChanges updates the stored observations that regrouping has changed.
// It gives ra beside the key, since the planner may take the sky's index for a
// partition that it believes to be empty.
func queueChanges(batch *pgx.Batch, before, after []sighting) {
	var (
		ids             []observationID
		zones           []int16
		ras             []float64
		objects         []int64
		best, retracted []bool
	)
	for i, s := range after {
		if s != before[i] {
			ids, zones, ras = append(ids, s.ID), append(zones, s.Zone), append(ras, s.RA)
			objects, best, retracted = append(objects, s.Object), append(best, s.Best), append(retracted, s.Retracted)
		}
	}
	if len(ids) > 0 {
		batch.Queue(`UPDATE internal.observations o SET object_id = c.object_id, best = c.best, retracted = c.retracted
			FROM unnest($1::uuid[], $2::smallint[], $3::float8[], $4::bigint[], $5::bool[], $6::bool[])
				c (observation_id, zone, ra, object_id, best, retracted)
			WHERE (o.observation_id, o.zone, o.ra) = (c.observation_id, c.zone, c.ra)`, ids, zones, ras, objects, best, retracted)
	}
}
