package fits

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"

	"nightshift/preprocess/fits/codec"
	"nightshift/preprocess/lanes"
)

// tileDecoder holds the buffers that one tile leaves to the next.
type tileDecoder struct {
	gzip            gzip.Reader
	raw, unshuffled []byte
	ints            []int32
	reals           []float32
}

// decodeTile fills dst with the physical values of one tile.
func decodeTile[T number](t *tiledImage, d *tileDecoder, row int, dst []T, s scaling) error {
	src, err := t.compressed.rowBytes(row)
	if err != nil {
		return err
	}
	if len(src) == 0 {
		return decodeUnquantized(t, d, row, dst, s)
	}
	if t.zblank != nil {
		s.null, s.hasNull = int64(t.zblank.at(row)), true
	}
	d.ints = resize(d.ints, len(dst))
	switch t.algorithm {
	case "GZIP_1", "GZIP_2", "NOCOMPRESS":
		if t.algorithm != "NOCOMPRESS" {
			if src, err = d.inflate(src, len(dst), t.algorithm == "GZIP_2"); err != nil {
				return err
			}
		}
		bitpix, err := storedBitpix(src, len(dst), t.Bitpix < 0 && t.zscale == nil)
		if err != nil {
			return err
		}
		if t.zscale == nil {
			decodeNumbers(dst, src, bitpix, s)
			return nil
		}
		decodeNumbers(d.ints, src, bitpix, scaling{scale: 1})
	case "PLIO_1":
		err = codec.PLIO(d.ints, src)
		// PLIO holds no negative values, so unsigned ones are stored as they are.
		if t.Bitpix == 16 && s.zero == 1<<15 {
			s.zero, s.null = 0, s.null+1<<15
		}
	case "HCOMPRESS_1":
		err = codec.HCompress(d.ints, src, t.smooth)
	default:
		err = codec.Rice(d.ints, src, t.bytePix, t.blockSize)
	}
	switch {
	case err != nil:
		return err
	case t.zscale != nil:
		dequantize(t, d, row, dst, s)
	case t.Bitpix < 0:
		return fmt.Errorf("%s holds integers, and there is no ZSCALE to make reals of them", t.algorithm)
	case s.identity() && !s.hasNull:
		for i, v := range d.ints {
			dst[i] = T(v)
		}
	default:
		for i, v := range d.ints {
			dst[i] = physical[T](int64(v), s)
		}
	}
	return nil
}

// decodeUnquantized reads a tile that the writer kept out of COMPRESSED_DATA.
func decodeUnquantized[T number](t *tiledImage, d *tileDecoder, row int, dst []T, s scaling) (err error) {
	var src []byte
	if t.gzipped != nil {
		if src, err = t.gzipped.rowBytes(row); len(src) > 0 {
			src, err = d.inflate(src, len(dst), false)
		}
	}
	if t.verbatim != nil && len(src) == 0 && err == nil {
		src, err = t.verbatim.rowBytes(row)
	}
	if err != nil {
		return err
	}
	bitpix, err := storedBitpix(src, len(dst), t.Bitpix < 0)
	if err == nil {
		decodeNumbers(dst, src, bitpix, s)
	}
	return err
}

// storedBitpix returns the type of n values from the room that they take:
// writers differ in whether they widen the integers of a tile.
func storedBitpix(b []byte, n int, floating bool) (int, error) {
	switch size := len(b) / n; {
	case len(b)%n != 0:
	case floating && (size == 4 || size == 8):
		return -8 * size, nil
	case !floating && (size == 1 || size == 2 || size == 4 || size == 8):
		return 8 * size, nil
	}
	return 0, fmt.Errorf("it holds %d bytes for %d pixels", len(b), n)
}

// inflate decompresses n values. Shuffled ones have all first bytes, then all second, and so on.
func (d *tileDecoder) inflate(src []byte, n int, shuffled bool) ([]byte, error) {
	if err := d.gzip.Reset(bytes.NewReader(src)); err != nil {
		return nil, err
	}
	d.gzip.Multistream(false)
	out := bytes.NewBuffer(d.raw[:0])
	if _, err := out.ReadFrom(io.LimitReader(&d.gzip, int64(8*n+1))); err != nil {
		return nil, err
	}
	if d.raw = out.Bytes(); len(d.raw) > 8*n {
		return nil, errors.New("it inflates to more than its pixels can take")
	}
	size := len(d.raw) / n
	if !shuffled || size*n != len(d.raw) {
		return d.raw, nil
	}
	d.unshuffled = resize(d.unshuffled, len(d.raw))
	for k := range size {
		for i, b := range d.raw[k*n:][:n] {
			d.unshuffled[i*size+k] = b
		}
	}
	return d.unshuffled, nil
}

const (
	ditherLength = 10000
	// exactZero is the integer that SUBTRACTIVE_DITHER_2 keeps for a value of 0.
	exactZero = -2147483646
)

// ditherSequence is the standard's: Park and Miller's generator from a seed of 1, in single precision.
var ditherSequence = sync.OnceValue(func() *[ditherLength]float32 {
	var sequence [ditherLength]float32
	state := int64(1)
	for i := range sequence {
		state = state * 16807 % math.MaxInt32
		sequence[i] = float32(float64(state) / math.MaxInt32)
	}
	return &sequence
})

// dequantize sets dst to ZZERO + ZSCALE * (d.ints - dither + 0.5), then applies s.
func dequantize[T number](t *tiledImage, d *tileDecoder, row int, dst []T, s scaling) {
	reals, inPlace := any(dst).([]float32)
	if !inPlace {
		d.reals = resize(d.reals, len(dst))
		reals = d.reals
	}
	sequence := ditherSequence()
	for done, turn := 0, row+t.seed-1+2*ditherLength; done < len(dst); turn++ {
		dither := sequence[int(sequence[turn%ditherLength]*500):]
		if t.dither == 0 {
			dither = noDither()
		}
		n := min(len(dither), len(dst)-done)
		lanes.Dequantize(reals[done:][:n], d.ints[done:], dither, t.zscale.at(row), t.zzero.at(row))
		done += n
	}
	if !inPlace {
		for i, v := range reals {
			dst[i] = T(v)
		}
	}
	if t.dither == 2 {
		replace(dst, d.ints, exactZero, 0)
	}
	rescale(dst, s)
	if s.hasNull && (t.zblank != nil || t.Bitpix > 0) {
		replace(dst, d.ints, s.null, noValue[T]())
	}
}

// replace sets dst to value wherever stored holds code.
func replace[T number](dst []T, stored []int32, code int64, value T) {
	for i, v := range stored {
		if int64(v) == code {
			dst[i] = value
		}
	}
}

// noDither is a sequence whose offsets are zero.
var noDither = sync.OnceValue(func() []float32 { return slices.Repeat([]float32{0.5}, 1024) })
