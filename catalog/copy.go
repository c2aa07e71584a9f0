package catalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"nightshift/preprocess/healpix"
)

// tileColumns is what the rows of one tile share.
type tileColumns struct {
	name   string
	result *TileResult
	model  pgtype.Int4
	slots  []int
}

const copyObservations = `COPY internal.observations (
	ra, "dec", object_id, zone, best, good, healpix, observation_id, tile_id, source_id, source_name, mjd, penalty,
	z_phot, z_err, z_baseline, petro_radius, ebv, seeing,
	mag_u, mag_g, mag_r, mag_i, mag_z, more_mags, mag_err_u, mag_err_g, mag_err_r, mag_err_i, mag_err_z, more_mag_errs,
	model_id, retracted, in_training, survey, tile, model, flags, z_quantiles) FROM STDIN (FORMAT binary)`

const copiedColumns = 39

// copyRows stores the tile's observations in the order of the sky's index, so
// that a search reads each page of them once.
func (t *tileColumns) copyRows(ctx context.Context, tx pgx.Tx, sightings []sighting) error {
	grid, err := healpix.NewGrid(4096)
	if err != nil {
		return err
	}
	order := make([]int, len(sightings))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(sightings[i].Zone, sightings[j].Zone), cmp.Compare(sightings[i].RA, sightings[j].RA))
	})
	bySlot := slices.Repeat([]float64{math.NaN()}, max(len(commonSlots), slices.Max(t.slots)+1))

	const usualRow = 640
	w := append(make(copyData, 0, usualRow*(len(order)+1)), copyHeader...)
	for _, i := range order {
		o, s := &t.result.Observations[i], &sightings[i]
		id, flags := splitID(o.ID), o.AllFlags()
		w = wire.AppendUint16(w, copiedColumns)
		w = w.float8(s.RA).float8(s.Dec).int8(s.Object).int2(s.Zone).bool(s.Best).bool(flags.Good())
		w = w.int4(int32(grid.NestedPixel(s.RA, s.Dec))).bytes(s.ID[:]).int8(s.Tile)
		if id.number.Valid {
			w = w.int8(id.number.Int64).null()
		} else {
			w = w.null().text(id.name.String)
		}
		w = w.float8(t.result.MJD)
		for _, x := range [...]float64{float64(s.Penalty), o.ZPhot, o.ZErr, o.ZBaseline, o.PetroRadius, o.EBV, o.Seeing} {
			w = w.float4(x)
		}
		for _, byBand := range [...][]float64{o.Mag, o.MagErr} {
			for band, slot := range t.slots {
				bySlot[slot] = byBand[band]
			}
			for _, x := range bySlot[:len(commonSlots)] {
				w = w.float4(x)
			}
			w = w.reals(bySlot[len(commonSlots):])
		}
		if t.model.Valid {
			w = w.int4(t.model.Int32)
		} else {
			w = w.null()
		}
		if w = w.bool(s.Retracted); o.InTraining != nil {
			w = w.bool(*o.InTraining)
		} else {
			w = w.null()
		}
		w = w.text(t.result.Survey.Name).text(t.name).text(t.result.Model)
		w = w.array(pgtype.TextOID, flags.Names(), copyData.text).reals(allKnown(o.Quantiles))
	}
	_, err = tx.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(wire.AppendUint16(w, copyTrailer)), copyObservations)
	return err
}

// copyData is input to COPY in its binary format. Each method appends a field;
// a number that is not finite, and empty text, are NULL. pgx's own encoder
// would take most of a tile's time.
type copyData []byte

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = 0xffff
)

var wire = binary.BigEndian

func (w copyData) word(n int) copyData     { return wire.AppendUint32(w, uint32(n)) }
func (w copyData) null() copyData          { return w.word(-1) }
func (w copyData) int2(n int16) copyData   { return wire.AppendUint16(w.word(2), uint16(n)) }
func (w copyData) int4(n int32) copyData   { return w.word(4).word(int(n)) }
func (w copyData) int8(n int64) copyData   { return wire.AppendUint64(w.word(8), uint64(n)) }
func (w copyData) bytes(b []byte) copyData { return append(w.word(len(b)), b...) }

func (w copyData) bool(b bool) copyData {
	if b {
		return append(w.word(1), 1)
	}
	return append(w.word(1), 0)
}

func (w copyData) text(s string) copyData {
	if s == "" {
		return w.null()
	}
	return append(w.word(len(s)), s...)
}

func (w copyData) float4(x float64) copyData {
	if !float4(x).Valid {
		return w.null()
	}
	return wire.AppendUint32(w.word(4), math.Float32bits(float32(x)))
}

func (w copyData) float8(x float64) copyData {
	if !(math.Abs(x) <= math.MaxFloat64) {
		return w.null()
	}
	return wire.AppendUint64(w.word(8), math.Float64bits(x))
}

// reals appends an array, or NULL for an empty one.
func (w copyData) reals[T float32 | float64](xs []T) copyData {
	if len(xs) == 0 {
		return w.null()
	}
	return w.array(pgtype.Float4OID, xs, func(w copyData, x T) copyData { return w.float4(float64(x)) })
}

func (w copyData) array[T any](oid int, elements []T, add func(copyData, T) copyData) copyData {
	start := len(w)
	// The length, to come; dimensions; a flag that Postgres ignores; type; size; first index.
	w = w.word(0).word(1).word(0).word(oid).word(len(elements)).word(1)
	for _, element := range elements {
		w = add(w, element)
	}
	wire.PutUint32(w[start:], uint32(len(w)-start-4))
	return w
}
