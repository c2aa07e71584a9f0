package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"nightshift/preprocess/healpix"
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
	return db.transact(ctx, func(tx pgx.Tx) error {
		if err := c.hold(ctx, tx); err != nil {
			return err
		}
		var model pgtype.Int4
		var retracted bool
		err := tx.QueryRow(ctx, `
			UPDATE internal.tiles SET state = 'done', error = NULL, crashes = 0, finished_at = clock_timestamp(),
				model_id = (SELECT model_id FROM internal.models WHERE name = $2), objects = $3, mjd = $4, night = $5,
				ra = $6, "dec" = $7, area_deg2 = $8, corner_ra = $9, corner_dec = $10, bands = $11, seeing = $12, sky = $13,
				zero_point = $14, depth = $15, dust = $16, flags = coalesce($17::text[], '{}')
			WHERE tile_id = $1 RETURNING model_id, retracted`,
			c.ID, r.Model, len(fresh), known(r.MJD), r.Night, known(r.RA), known(r.Dec), known(r.Area), r.CornerRA, r.CornerDec,
			r.Survey.BandNames(), knownEach(r.Seeing), knownEach(r.Sky), knownEach(r.ZeroPoint), knownEach(r.Depth),
			text(r.Dust), r.Flags).Scan(&model, &retracted)
		if err != nil {
			return err
		}
		for i := range fresh {
			fresh[i].Retracted = retracted
		}
		slots, err := bandSlots(ctx, tx, r.Survey)
		if err != nil {
			return err
		}
		n, err := lockNeighbourhood(ctx, tx, c.ID, fresh)
		if err != nil {
			return err
		}
		if len(n.former) > 0 {
			if err := clearTile(ctx, tx, c.ID, model, fresh); err != nil {
				return err
			}
		}
		if err := n.regroup(ctx, tx, fresh, false); err != nil {
			return err
		}
		if err := copyObservations(ctx, tx, r.Observations, fresh, model, slots); err != nil {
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
		if o.PetroRadius > 0 {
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
	if !(magErr < worstError) {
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

func copyObservations(ctx context.Context, tx pgx.Tx, observations []Observation, sightings []sighting, model pgtype.Int4, slots []int) error {
	grid, err := healpix.NewGrid(4096)
	if err != nil {
		return err
	}
	// A row is encoded before the next is asked for, so these are reused.
	mag := make([]pgtype.Float4, slices.Max(slots)+1)
	magErr := slices.Clone(mag)
	_, err = tx.CopyFrom(ctx, pgx.Identifier{privateSchema, "observations"}, []string{
		"observation_id", "tile_id", "object_id", "ra", "dec", "zone", "healpix", "penalty", "best",
		"source_id", "source_name", "mag", "mag_err", "petro_radius", "ebv", "seeing",
		"model_id", "z_phot", "z_err", "z_baseline", "z_quantiles", "in_training", "flags", "good",
	}, pgx.CopyFromSlice(len(observations), func(i int) ([]any, error) {
		o, s := &observations[i], &sightings[i]
		for band, slot := range slots {
			mag[slot], magErr[slot] = float4(o.Mag[band]), float4(o.MagErr[band])
		}
		id, flags := splitID(o.ID), o.AllFlags()
		return []any{
			pgtype.UUID{Bytes: s.ID, Valid: true}, s.Tile, s.Object, s.RA, s.Dec, s.Zone,
			int32(grid.NestedPixel(s.RA, s.Dec)), s.Penalty, s.Best,
			id.number, id.name, mag, magErr, float4(o.PetroRadius), float4(o.EBV), float4(o.Seeing),
			model, float4(o.ZPhot), float4(o.ZErr), float4(o.ZBaseline), o.Quantiles, o.InTraining, flags.Names(), flags.Good(),
		}, nil
	}))
	return err
}
