package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// Observation is one source on one tile, with its estimate. Unknown is NaN.
type Observation struct {
	source.Source
	ZPhot, ZErr, ZBaseline float64
	Quantiles              []float32
	// ModelFlags are the model's doubts; Source.Flags are the measurement's.
	ModelFlags source.Flags
	// InTraining is nil if the model's training set has no positions.
	InTraining *bool
}

// AllFlags returns the flags of the measurement and of the model.
func (o *Observation) AllFlags() source.Flags { return o.Flags | o.ModelFlags }

// TileResult is all that is stored of a tile. Unknown is NaN.
type TileResult struct {
	Survey *survey.Profile
	// Model names the bundle that scored the tile, or is empty.
	Model        string
	Observations []Observation
	// Stamp returns the pixels of an observation, or nil if they are no longer
	// at hand. They are kept if it has a label. Stamp may be nil.
	Stamp func(i int) []float32

	MJD                           float64
	Night                         *time.Time
	RA, Dec, Area                 float64
	CornerRA, CornerDec           []float64
	Seeing, Sky, ZeroPoint, Depth []float64
	Dust                          string
	Flags                         []string
}

// WriteTile replaces a tile's rows and marks it done, in one transaction.
func (db *DB) WriteTile(ctx context.Context, c *Claim, r *TileResult) error {
	fresh, err := sightingsOf(c.ID, c.Name, r)
	if err != nil {
		return err
	}
	return db.changeSky(ctx, func(tx pgx.Tx, margin float64) error {
		if err := c.hold(ctx, tx); err != nil {
			return err
		}
		shared := tileColumns{name: c.Name, result: r}
		if shared.slots, err = bandSlots(ctx, tx, r.Survey); err != nil {
			return err
		}
		n := &neighbourhood{tile: c.ID, survey: r.Survey.Name, margin: margin}
		var retracted bool
		var batch pgx.Batch
		batch.Queue(`
			UPDATE internal.tiles SET state = 'done', error = NULL, crashes = 0, finished_at = clock_timestamp(),
				model_id = (SELECT model_id FROM internal.models WHERE name = $2), objects = $3, mjd = $4, night = $5,
				ra = $6, "dec" = $7, area_deg2 = $8, corner_ra = $9, corner_dec = $10, bands = $11, seeing = $12, sky = $13,
				zero_point = $14, depth = $15, dust = $16, flags = coalesce($17::text[], '{}')
			WHERE tile_id = $1 RETURNING model_id, retracted`,
			c.ID, r.Model, len(fresh), known(r.MJD), r.Night, known(r.RA), known(r.Dec), known(r.Area),
			allKnown(r.CornerRA), allKnown(r.CornerDec), r.Survey.BandNames(),
			knownEach(r.Seeing), knownEach(r.Sky), knownEach(r.ZeroPoint), knownEach(r.Depth), text(r.Dust), r.Flags,
		).QueryRow(func(row pgx.Row) error { return row.Scan(&shared.model, &retracted) })
		if err := n.lock(ctx, tx, &batch, fresh); err != nil {
			return err
		}
		if r.Model != "" && !shared.model.Valid {
			return fmt.Errorf("model %s is %w", r.Model, ErrNotFound)
		}
		if len(n.former) > 0 {
			if err := clearTile(ctx, tx, c.ID, shared.model, fresh); err != nil {
				return err
			}
		}
		own, err := n.regroup(ctx, tx, fresh, retracted)
		if err != nil {
			return err
		}
		if err := shared.copyRows(ctx, tx, own); err != nil {
			return err
		}
		labelled, err := n.matchLabels(ctx, tx)
		if err != nil || !labelled {
			return err
		}
		return keepStamps(ctx, tx, c.ID, fresh, r.Stamp)
	})
}

// sightingsOf derives each observation's id and its penalty. An id is 64 bits
// of digest of survey and tile, then 64 of the source, so that a tile's rows
// are neighbours in the index.
func sightingsOf(tile int64, name string, r *TileResult) ([]sighting, error) {
	prefix := sha256.Sum256([]byte(r.Survey.Name + "\x00" + name))
	reference := r.Survey.ReferenceIndex()
	sightings, seen := make([]sighting, len(r.Observations)), make(map[string]bool, len(r.Observations))
	for i := range r.Observations {
		o := &r.Observations[i]
		if !(math.Abs(o.Dec) <= 90 && math.Abs(o.RA) <= 720) {
			return nil, fmt.Errorf("source %d is at RA %g, Dec %g, which is not on the sky", i+1, o.RA, o.Dec)
		}
		key := o.ID
		if key == "" {
			key = fmt.Sprintf("@%.6f,%.6f", o.RA, o.Dec)
		}
		for seen[key] {
			key += "#" + strconv.Itoa(i)
		}
		seen[key] = true
		suffix := sha256.Sum256([]byte(key))

		s := sighting{
			Zone: int16(math.Floor((o.Dec + 90) * 20)), Tile: tile, RA: o.RA, Dec: o.Dec,
			Edge: o.Flags&source.Edge != 0, Penalty: penalty(o.Flags, o.MagErr[reference]),
		}
		if s.RA < 0 || s.RA >= 360 {
			s.RA = math.Mod(s.RA+720, 360)
		}
		if o.PetroRadius > 0 && float4(o.PetroRadius).Valid {
			s.Radius = float32(o.PetroRadius)
		}
		s.SourceID = splitID(o.ID).number.Int64
		copy(s.ID[:8], prefix[:])
		copy(s.ID[8:], suffix[:])
		sightings[i] = s
	}
	return sightings, nil
}

// unsoundPenalty is added to the penalty of a measurement that a flag spoils.
const unsoundPenalty = 10

// penalty ranks the observations of one object: sound measurements first, then
// by error in the reference band. The model has no say, so that rescoring never
// changes which observation is shown.
func penalty(flags source.Flags, magErr float64) float32 {
	const worstError = unsoundPenalty - 1
	if !(magErr >= 0 && magErr < worstError) {
		magErr = worstError
	}
	if !flags.Good() {
		magErr += unsoundPenalty
	}
	return float32(magErr)
}

// storedID is an identifier as the catalog holds it: in source_id if it is
// exactly an int64, else in source_name.
type storedID struct {
	number pgtype.Int8
	name   pgtype.Text
}

func splitID(id string) storedID {
	if n, err := strconv.ParseInt(id, 10, 64); err == nil && strconv.FormatInt(n, 10) == id {
		return storedID{number: pgtype.Int8{Int64: n, Valid: true}}
	}
	return storedID{name: pgtype.Text{String: text(id), Valid: id != ""}}
}

// clearTile deletes a tile's observations. Other models' estimates of those
// that are about to be written again are kept.
func clearTile(ctx context.Context, tx pgx.Tx, tile int64, model pgtype.Int4, fresh []sighting) error {
	ids := make([]observationID, len(fresh))
	for i, s := range fresh {
		ids[i] = s.ID
	}
	var batch pgx.Batch
	batch.Queue(`DELETE FROM internal.matches
		WHERE observation_id = ANY (ARRAY(SELECT observation_id FROM internal.observations WHERE tile_id = $1))`, tile)
	batch.Queue(`DELETE FROM internal.stamps WHERE tile_id = $1`, tile)
	batch.Queue(`WITH gone AS (DELETE FROM internal.observations WHERE tile_id = $1 RETURNING *)
		INSERT INTO internal.past_estimates
		SELECT observation_id, tile_id, model_id, z_phot, z_err, z_baseline, zone, good, in_training, z_quantiles, flags
		FROM gone WHERE model_id IS NOT NULL AND model_id IS DISTINCT FROM $2`, tile, model)
	batch.Queue(`DELETE FROM internal.past_estimates
		WHERE tile_id = $1 AND (model_id = $2 OR observation_id NOT IN (SELECT unnest($3::uuid[])))`, tile, model, ids)
	return tx.SendBatch(ctx, &batch).Close()
}

func float4(x float64) pgtype.Float4 {
	return pgtype.Float4{Float32: float32(x), Valid: math.Abs(x) <= math.MaxFloat32}
}

// allKnown returns numbers that mean something only together, or nil unless all are finite.
func allKnown[T float32 | float64](xs []T) []T {
	for _, x := range xs {
		if !(math.Abs(float64(x)) <= math.MaxFloat32) {
			return nil
		}
	}
	if len(xs) == 0 {
		return nil
	}
	return xs
}
