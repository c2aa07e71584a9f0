package catalog

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// Example is a label with the best observation of its galaxy.
type Example struct {
	source.Source
	Z           float64
	Label       int64
	Batch       int
	BatchState  string
	Object      int64
	Observation [16]byte
	Tile        int64
	HasStamp    bool
}

// Examples returns a survey's soundly measured galaxies with each of their
// labels that is not held or rejected. An object's preferred label comes first.
// The flags of a Source are those of its row, the model's included.
func (db *DB) Examples(ctx context.Context, p *survey.Profile) ([]Example, error) {
	slots, err := bandSlots(ctx, db.pool, p)
	if err != nil {
		return nil, err
	}
	rows, _ := db.pool.Query(ctx, `
		SELECT o.ra, o."dec", internal.mags(o), internal.mag_errs(o), o.petro_radius, o.ebv, o.seeing, o.flags,
		       l.z, l.label_id, b.batch_id, b.state, o.object_id, o.observation_id, o.tile_id,
		       EXISTS (SELECT FROM internal.stamps s WHERE s.observation_id = o.observation_id)
		FROM internal.matches m
		JOIN internal.labels l USING (label_id) JOIN internal.label_batches b USING (batch_id)
		JOIN internal.observations o USING (observation_id) JOIN internal.tiles t ON t.tile_id = m.tile_id
		WHERE o.zone = m.zone AND o.best AND o.penalty < $2 AND t.survey = $1 AND b.state NOT IN ('held', 'rejected')
		ORDER BY o.observation_id, l.label_id <> o.label_id, l.label_id`, p.Name, unsoundPenalty)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Example, error) {
		e := Example{Source: source.New(len(slots))}
		var mag, magErr []pgtype.Float4
		var radius, ebv, seeing pgtype.Float4
		var flags []string
		err := row.Scan(&e.RA, &e.Dec, &mag, &magErr, &radius, &ebv, &seeing, &flags,
			&e.Z, &e.Label, &e.Batch, &e.BatchState, &e.Object, &e.Observation, &e.Tile, &e.HasStamp)
		for band, slot := range slots {
			if slot < len(mag) {
				e.Mag[band], e.MagErr[band] = orNaN(mag[slot]), orNaN(magErr[slot])
			}
		}
		e.PetroRadius, e.EBV, e.Seeing, e.Flags = orNaN(radius), orNaN(ebv), orNaN(seeing), source.FlagsNamed(flags)
		return e, err
	})
}

func orNaN(x pgtype.Float4) float64 {
	if !x.Valid {
		return math.NaN()
	}
	return float64(x.Float32)
}

// KeepStamps stores the pixels of those labelled observations of a tile that
// have none yet, from a new measurement of its files.
func (db *DB) KeepStamps(ctx context.Context, t *Tile, r *TileResult) error {
	sightings, err := sightingsOf(t.ID, t.Name, r)
	if err != nil {
		return err
	}
	return db.transact(ctx, func(tx pgx.Tx) error { return keepStamps(ctx, tx, t.ID, sightings, r.Stamp) })
}

func keepStamps(ctx context.Context, tx pgx.Tx, tile int64, sightings []sighting, stamp func(int) []float32) error {
	if stamp == nil {
		return nil
	}
	ids, err := column[observationID](ctx, tx, `SELECT observation_id FROM internal.observations o
		WHERE tile_id = $1 AND EXISTS (SELECT FROM internal.matches m WHERE m.observation_id = o.observation_id)
		AND NOT EXISTS (SELECT FROM internal.stamps s WHERE s.observation_id = o.observation_id)`, tile)
	if err != nil {
		return err
	}
	wanted := make(map[observationID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	for i, s := range sightings {
		if !wanted[s.ID] {
			continue
		}
		values := stamp(i)
		if values == nil {
			continue
		}
		pixels, err := binary.Append(nil, binary.LittleEndian, values)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `INSERT INTO internal.stamps VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, s.ID, tile, pixels); err != nil {
			return err
		}
	}
	return nil
}

// Stamps calls use with the pixels of each of these observations that has
// some, as little-endian float32, in no order. The bytes are valid only during the call.
func (db *DB) Stamps(ctx context.Context, observations [][16]byte, use func(i int, pixels []byte) error) error {
	rows, _ := db.pool.Query(ctx, `SELECT n - 1, pixels FROM unnest($1::uuid[]) WITH ORDINALITY wanted (observation_id, n)
		JOIN internal.stamps USING (observation_id)`, observations)
	var i int
	var pixels pgtype.DriverBytes
	_, err := pgx.ForEachRow(rows, []any{&i, &pixels}, func() error { return use(i, pixels) })
	return err
}
