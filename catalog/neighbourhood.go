package catalog

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"nightshift/preprocess/sky"
)

// margin is how far from a tile's own observations its writer reads and locks.
// It holds a chain of six of the longest links.
const margin = 6 * longestReach

// lockCell is the side, in radians, of the cubes by which the sky is locked.
// Cubes have no pole and no seam. An SDSS field touches about three.
const lockCell = 0.005

const sightingColumns = `o.observation_id, o.zone, o.tile_id, o.object_id, o.ra, o."dec", coalesce(o.source_id, 0),
	'edge' = ANY (o.flags), coalesce(o.petro_radius, 0), o.penalty, t.retracted, o.best`

// neighbourhood is the locked sky around one tile.
type neighbourhood struct {
	tile            int64
	ra, dec, radius float64
	// former is what the tile holds now, and others what the survey's other tiles do.
	former, others []sighting
}

// lockNeighbourhood waits until no other transaction is changing objects or
// labels near a tile's stored observations or the fresh ones, and reads what is there.
func lockNeighbourhood(ctx context.Context, tx pgx.Tx, tile int64, fresh []sighting) (*neighbourhood, error) {
	former, err := list[sighting](ctx, tx, `SELECT `+sightingColumns+`
		FROM internal.observations o JOIN internal.tiles t USING (tile_id)
		WHERE tile_id = $1 ORDER BY o.object_id`, tile)
	if err != nil {
		return nil, err
	}
	n := &neighbourhood{tile: tile}
	if len(former)+len(fresh) == 0 {
		return n, nil
	}
	cells := n.enclose(slices.Concat(former, fresh))
	var batch pgx.Batch
	batch.Queue(`SELECT pg_advisory_xact_lock_shared($1, 0)`, lockLabels)
	batch.Queue(`SELECT pg_advisory_xact_lock($1, cell) FROM unnest($2::int[]) cell`, lockSky, cells)
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, err
	}

	// The tile's own rows are read again: a neighbour may have changed their
	// objects while this transaction waited.
	present, err := list[sighting](ctx, tx, `SELECT `+sightingColumns+`
		FROM internal.cone_strips($2, $3, $4) s,
		LATERAL (SELECT * FROM internal.observations o
		         WHERE o.zone = s.zone AND o.ra >= s.ra_from AND o.ra < s.ra_to AND o."dec" BETWEEN $3 - $4 AND $3 + $4
		         OFFSET 0) o,
		LATERAL (SELECT survey, retracted FROM internal.tiles t WHERE t.tile_id = o.tile_id OFFSET 0) t
		WHERE t.survey = (SELECT survey FROM internal.tiles WHERE tile_id = $1)
		ORDER BY o.object_id`, tile, n.ra, n.dec, n.radius)
	for _, s := range present {
		if s.Tile == tile {
			n.former = append(n.former, s)
		} else {
			n.others = append(n.others, s)
		}
	}
	return n, err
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
			low[axis] = int32(math.Floor((x-margin*sky.Degree)/lockCell)) + 512
			high[axis] = int32(math.Floor((x+margin*sky.Degree)/lockCell)) + 512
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
	n.radius = min(centre.Angle(farthest)+margin, 180)
	return slices.Sorted(maps.Keys(cells))
}

// regroup gives the tile's observations, own, their objects. It stores what
// that changes in other tiles, and in own too if they are stored already.
func (n *neighbourhood) regroup(ctx context.Context, tx pgx.Tx, own []sighting, stored bool) error {
	before := slices.Concat(own, n.others)
	p := newPatch(slices.Clone(before))
	merged, err := p.regroup(n.tile, n.former, func(count int) ([]int64, error) {
		return column[int64](ctx, tx, `SELECT nextval('internal.object_ids') FROM generate_series(1, $1::int)`, count)
	})
	if err != nil {
		return err
	}
	copy(own, p.all)

	var (
		ids     []observationID
		zones   []int16
		objects []int64
		best    []bool
	)
	for i, s := range p.all {
		if (stored || s.Tile != n.tile) && s != before[i] {
			ids, zones, objects, best = append(ids, s.ID), append(zones, s.Zone), append(objects, s.Object), append(best, s.Best)
		}
	}
	var batch pgx.Batch
	if len(ids) > 0 {
		batch.Queue(`UPDATE internal.observations o SET object_id = c.object_id, best = c.best
			FROM unnest($1::uuid[], $2::smallint[], $3::bigint[], $4::bool[]) c (observation_id, zone, object_id, best)
			WHERE (o.observation_id, o.zone) = (c.observation_id, c.zone) AND o.observation_id = ANY ($1)`,
			ids, zones, objects, best)
	}
	for retired, heir := range merged {
		batch.Queue(`INSERT INTO internal.merged_objects VALUES ($1, $2)
			ON CONFLICT (object_id) DO UPDATE SET merged_into = $2`, retired, heir)
	}
	if batch.Len() == 0 {
		return nil
	}
	return tx.SendBatch(ctx, &batch).Close()
}
