package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// Tile is a row of the ledger, as an operator sees it.
type Tile struct {
	ID          int64      `json:"-"`
	Name        string     `json:"tile"`
	Kind        Kind       `json:"kind"`
	Survey      string     `json:"survey,omitempty"`
	State       string     `json:"state"`
	Error       string     `json:"error,omitempty"`
	Objects     int        `json:"objects"`
	Night       string     `json:"night,omitempty"`
	Model       string     `json:"model,omitempty"`
	Flags       []string   `json:"flags"`
	Retracted   bool       `json:"retracted"`
	AnnouncedAt time.Time  `json:"announced_at"`
	FinishedAt  *time.Time `json:"finished_at,omitempty"`
	// Inputs may hold signed URLs. Do not show them.
	Inputs Inputs `json:"-"`
}

// Cone is a circle on the sky, in degrees.
type Cone struct{ RA, Dec, Radius float64 }

// TileFilter selects rows of the ledger. Each field that is set must match.
type TileFilter struct {
	IDs    []int64
	Names  []string
	States []string
	Survey string
	// Night is a date, as 2027-01-05.
	Night string
	// Model is the bundle that scored the tile.
	Model string
	// Region matches tiles that have an observation in it.
	Region *Cone
	// Outdated matches scored tiles and maps whose model is not a champion, or
	// that had none while their survey has one now.
	Outdated bool
	// Limit keeps the most recently announced rows. Zero keeps all.
	Limit int
}

const filteredTiles = `FROM internal.tiles t LEFT JOIN internal.models m USING (model_id)
	WHERE (@ids::bigint[] IS NULL OR t.tile_id = ANY (@ids)) AND (@names::text[] IS NULL OR t.name = ANY (@names))
	AND (@states::text[] IS NULL OR t.state = ANY (@states)) AND @survey IN ('', t.survey)
	AND (@night = '' OR t.night = nullif(@night, '')::date) AND @model IN ('', m.name)
	AND (@radius::float8 IS NULL OR t.tile_id IN (
		SELECT o.tile_id FROM internal.cone_strips(@ra, @dec, @radius) s,
		LATERAL (SELECT * FROM internal.observations o WHERE o.zone = s.zone AND o.ra >= s.ra_from AND o.ra < s.ra_to OFFSET 0) o
		WHERE public.separation(@ra, @dec, o.ra, o."dec") <= @radius))
	AND (NOT @outdated OR t.objects IS NOT NULL AND coalesce(NOT m.champion,
		EXISTS (SELECT FROM internal.models c WHERE c.champion AND c.kind = 'photoz' AND c.scope = t.survey)))
	ORDER BY t.announced_at DESC, t.tile_id DESC LIMIT nullif(@limit, 0)`

func (f TileFilter) args() []any {
	args := pgx.NamedArgs{
		"ids": f.IDs, "names": f.Names, "states": f.States, "survey": f.Survey, "night": f.Night, "model": f.Model,
		"outdated": f.Outdated, "limit": f.Limit,
	}
	if f.Region != nil {
		args["ra"], args["dec"], args["radius"] = f.Region.RA, f.Region.Dec, f.Region.Radius
	}
	// Planned afresh each time, so that the unused conditions fall away.
	return []any{pgx.QueryExecModeCacheDescribe, args}
}

// Tiles returns the rows that match, most recently announced first.
func (db *DB) Tiles(ctx context.Context, f TileFilter) ([]Tile, error) {
	return list[Tile](ctx, db.pool, `SELECT t.tile_id, t.name, t.kind, t.survey, t.state, coalesce(internal.redact(t.error), ''),
		coalesce(t.objects, 0), coalesce(t.night::text, ''), coalesce(m.name, ''), t.flags, t.retracted,
		t.announced_at, t.finished_at, t.inputs `+filteredTiles, f.args()...)
}

// TileIDs is Tiles, for the ids alone.
func (db *DB) TileIDs(ctx context.Context, f TileFilter) ([]int64, error) {
	return column[int64](ctx, db.pool, `SELECT t.tile_id `+filteredTiles, f.args()...)
}

// CheckTileNames fails unless the ledger holds each name.
func (db *DB) CheckTileNames(ctx context.Context, names []string) error {
	unknown, err := column[string](ctx, db.pool, `SELECT wanted FROM unnest($1::text[]) wanted
		WHERE NOT EXISTS (SELECT FROM internal.tiles WHERE name = wanted)`, names)
	if err == nil && len(unknown) > 0 {
		err = fmt.Errorf("tile %q is %w", unknown[0], ErrNotFound)
	}
	return err
}

// TileDetails returns the rows of the view tiles that have a name, as JSON objects.
func (db *DB) TileDetails(ctx context.Context, name string) ([]json.RawMessage, error) {
	if err := db.CheckTileNames(ctx, []string{text(name)}); err != nil {
		return nil, err
	}
	return column[json.RawMessage](ctx, db.pool, `SELECT json_strip_nulls(to_json(t)) FROM public.tiles t WHERE tile = $1`, text(name))
}

// CountTiles returns the number of ledger rows in each state.
func (db *DB) CountTiles(ctx context.Context) (map[string]int, error) {
	var counts map[string]int
	err := db.pool.QueryRow(ctx, `SELECT coalesce(json_object_agg(state, n), '{}')
		FROM (SELECT state, count(*) n FROM internal.tiles GROUP BY state) c`).Scan(&counts)
	return counts, err
}

// Requeue gives a job to each matching tile or map that is not queued or
// running, with the bands that it has, and returns their number.
func (db *DB) Requeue(ctx context.Context, f TileFilter, priority Priority) (int, error) {
	ids, err := db.TileIDs(ctx, f)
	if err != nil {
		return 0, err
	}
	queued := 0
	for chunk := range slices.Chunk(ids, 500) {
		err := db.transact(ctx, func(tx pgx.Tx) error {
			// A row that is locked is being announced, and so queued, just now.
			taken, err := column[int64](ctx, tx, `UPDATE internal.tiles SET state = 'queued', crashes = 0, revision = revision + 1
				WHERE tile_id IN (SELECT tile_id FROM internal.tiles WHERE tile_id = ANY ($1) AND kind <> 'message'
				                  AND state NOT IN ('queued', 'running') FOR NO KEY UPDATE SKIP LOCKED)
				RETURNING tile_id`, chunk)
			if err != nil {
				return err
			}
			jobs := make([]pendingJob, len(taken))
			for i, id := range taken {
				jobs[i] = pendingJob{tile: id, priority: priority}
			}
			queued += len(jobs)
			return db.enqueue(ctx, tx, jobs)
		})
		if err != nil {
			return queued, err
		}
	}
	return queued, nil
}

// Retract withdraws the matching tiles and maps, or with retracted false
// restores them, and returns how many that changed. Each object falls back to
// its best remaining observation.
func (db *DB) Retract(ctx context.Context, f TileFilter, retracted bool) (int, error) {
	ids, err := db.TileIDs(ctx, f)
	if err != nil {
		return 0, err
	}
	changed := 0
	for _, id := range ids {
		var surveys []string // the tile's, if it changes
		err := db.changeSky(ctx, func(tx pgx.Tx, margin float64) (err error) {
			surveys, err = column[string](ctx, tx, `UPDATE internal.tiles SET retracted = $2
				WHERE tile_id = $1 AND retracted <> $2 RETURNING survey`, id, retracted)
			if err != nil || len(surveys) == 0 {
				return err
			}
			n := &neighbourhood{tile: id, survey: surveys[0], margin: margin}
			if err := n.lock(ctx, tx, new(pgx.Batch), nil); err != nil {
				return err
			}
			own, err := n.regroup(ctx, tx, n.former, retracted)
			if err != nil {
				return err
			}
			var batch pgx.Batch
			queueChanges(&batch, n.former, own)
			return tx.SendBatch(ctx, &batch).Close()
		})
		if err != nil {
			return changed, err
		}
		changed += len(surveys)
	}
	return changed, nil
}

// PruneEstimates deletes the estimates that later ones have displaced, of one
// model or, if model is empty, of all. It returns their number.
func (db *DB) PruneEstimates(ctx context.Context, model string) (int64, error) {
	tag, err := db.pool.Exec(ctx, `DELETE FROM internal.past_estimates
		WHERE model_id IN (SELECT model_id FROM internal.models WHERE $1 IN ('', name))`, model)
	return tag.RowsAffected(), err
}
