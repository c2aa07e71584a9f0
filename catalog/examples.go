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
	Observation [16]byte
	Tile        int64
	HasStamp    bool
}

// Examples returns a survey's soundly measured galaxies with each of their
// labels that is not held or rejected. The labels of one galaxy are neighbours,
// the one that gives its z_spec first.
func (db *DB) Examples(ctx context.Context, p *survey.Profile) ([]Example, error) {
	slots, err := bandSlots(ctx, db.pool, p)
	if err != nil {
		return nil, err
	}
	rows, _ := db.pool.Query(ctx, `
		SELECT o.ra, o."dec", internal.mags(o), internal.mag_errs(o), o.petro_radius, o.ebv, o.seeing,
		       l.z, l.label_id, b.batch_id, o.observation_id, o.tile_id,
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
		err := row.Scan(&e.RA, &e.Dec, &mag, &magErr, &radius, &ebv, &seeing,
			&e.Z, &e.Label, &e.Batch, &e.Observation, &e.Tile, &e.HasStamp)
		for band, slot := range slots {
			if slot < len(mag) {
				e.Mag[band], e.MagErr[band] = orNaN(mag[slot]), orNaN(magErr[slot])
			}
		}
		e.PetroRadius, e.EBV, e.Seeing = orNaN(radius), orNaN(ebv), orNaN(seeing)
		return e, err
	})
}

// LabelledSurveys returns the surveys that have a galaxy with a z_spec.
func (db *DB) LabelledSurveys(ctx context.Context) ([]string, error) {
	return column[string](ctx, db.pool, `SELECT DISTINCT survey FROM internal.tiles
		WHERE tile_id IN (SELECT tile_id FROM internal.observations WHERE z_spec IS NOT NULL) ORDER BY 1`)
}

func orNaN(x pgtype.Float4) float64 {
	if !x.Valid {
		return math.NaN()
	}
	return float64(x.Float32)
}

// KeepStamp stores the pixels of an observation, unless it has some or is gone.
func (db *DB) KeepStamp(ctx context.Context, observation [16]byte, values []float32) error {
	return db.transact(ctx, func(tx pgx.Tx) error { return keepStamp(ctx, tx, observation, values) })
}

func keepStamp(ctx context.Context, tx pgx.Tx, id observationID, values []float32) error {
	pixels, err := binary.Append(nil, binary.LittleEndian, values)
	if err == nil {
		_, err = tx.Exec(ctx, `INSERT INTO internal.stamps SELECT observation_id, tile_id, $2 FROM internal.observations
			WHERE observation_id = $1 ON CONFLICT DO NOTHING`, id, pixels)
	}
	return err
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
		if values := stamp(i); values != nil {
			if err := keepStamp(ctx, tx, s.ID, values); err != nil {
				return err
			}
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
