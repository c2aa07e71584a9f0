package fits

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// tiledImage is the table that holds a compressed image, one tile a row (FITS 4.0, section 10).
type tiledImage struct {
	*HDU
	tile, counts []int // a tile's sides, and the number of tiles, along each axis
	algorithm    string
	// A tile that could not be quantized is in gzipped or verbatim.
	compressed, gzipped, verbatim *Column
	zscale, zzero, zblank         perTile
	dither                        int // 0 for none, or the method
	seed                          int
	bytePix, blockSize            int
	smooth                        bool
}

// perTile is a number that a column gives for each tile, or the header for all, or neither.
type perTile []float64

func (p perTile) at(row int) float64 {
	if len(p) == 0 {
		return 0
	}
	return p[min(row, len(p)-1)]
}

func readPerTile(t *Table, key string) (perTile, error) {
	if c := t.Column(key); c != nil {
		return c.Float64s()
	}
	if v, ok := t.hdu.Header.Float(key); ok {
		return perTile{v}, nil
	}
	return nil, nil
}

func (h *HDU) newTiledImage() (*tiledImage, error) {
	table, err := h.table()
	if err != nil {
		return nil, err
	}
	t := &tiledImage{
		HDU: h, algorithm: strings.ToUpper(h.Header.Text("ZCMPTYPE")), seed: int(h.Header.IntOr("ZDITHER0", 1) % ditherLength),
		compressed: table.Column("COMPRESSED_DATA"), gzipped: table.Column("GZIP_COMPRESSED_DATA"), verbatim: table.Column("UNCOMPRESSED_DATA"),
	}
	if t.compressed == nil {
		return nil, errors.New("the compressed image has no COMPRESSED_DATA column")
	}
	if table.Column("NULL_PIXEL_MASK") != nil {
		return nil, errors.New("a compressed image with a NULL_PIXEL_MASK column is not supported")
	}
	for i, length := range h.Shape {
		key, side := "ZTILE"+strconv.Itoa(i+1), 1
		if i == 0 {
			side = length
		}
		if side = int(min(h.Header.IntOr(key, int64(side)), int64(length))); side < 1 {
			return nil, badCard(h.Header, key, "positive")
		}
		t.tile, t.counts = append(t.tile, side), append(t.counts, (length+side-1)/side)
	}
	if product(t.counts...) != table.Rows {
		return nil, fmt.Errorf("an image of %v pixels in tiles of %v needs %d rows, and its table has %d", h.Shape, t.tile, product(t.counts...), table.Rows)
	}
	if product(t.tile...) > MaxPixels {
		return nil, fmt.Errorf("a tile of %v pixels passes the limit of %d", t.tile, MaxPixels)
	}
	var errs [3]error
	t.zscale, errs[0] = readPerTile(table, "ZSCALE")
	t.zzero, errs[1] = readPerTile(table, "ZZERO")
	t.zblank, errs[2] = readPerTile(table, "ZBLANK")
	return t, cmp.Or(cmp.Or(errs[:]...), t.readMethod())
}

func (t *tiledImage) readMethod() error {
	parameter := func(name string, fallback int64) int {
		for i := 1; t.Header.Has("ZNAME" + strconv.Itoa(i)); i++ {
			if n := strconv.Itoa(i); strings.EqualFold(t.Header.Text("ZNAME"+n), name) {
				if on, _ := t.Header.Bool("ZVAL" + n); on {
					return 1
				}
				return int(t.Header.IntOr("ZVAL"+n, fallback))
			}
		}
		return int(fallback)
	}
	t.bytePix, t.blockSize, t.smooth = parameter("BYTEPIX", 4), parameter("BLOCKSIZE", 32), parameter("SMOOTH", 0) != 0
	switch method := t.Header.Text("ZQUANTIZ"); method {
	case "", "NO_DITHER":
	case "NONE":
		t.zscale = nil
	case "SUBTRACTIVE_DITHER_1":
		t.dither = 1
	case "SUBTRACTIVE_DITHER_2":
		t.dither = 2
	default:
		return fmt.Errorf("quantization %s is not supported", method)
	}
	// No code packs more pixels than this into a byte, so a header that claims
	// more is refused before its image is allocated.
	densest := maxCount
	switch t.algorithm {
	case "RICE_1", "RICE_ONE":
		if t.blockSize < 1 || t.blockSize > 1024 {
			return fmt.Errorf("RICE_1 needs a BLOCKSIZE from 1 to 1024, not %d", t.blockSize)
		}
		densest = max(3*t.blockSize, densestDeflate)
	case "GZIP_1", "GZIP_2", "NOCOMPRESS":
		densest = densestDeflate
	case "PLIO_1", "HCOMPRESS_1":
	default:
		return fmt.Errorf("tile compression %q is not supported", t.algorithm)
	}
	if product(t.Shape...)/densest > int(t.data.size) {
		return fmt.Errorf("the header is wrong: %d bytes of %s cannot hold an image of %v pixels", t.data.size, t.algorithm, t.Shape)
	}
	return nil
}

const densestDeflate = 1032

// decodeTiled returns n pixels of a compressed image, from index start on.
func decodeTiled[T number](h *HDU, start, n int, dst []T, s scaling) ([]T, error) {
	tiles := h.tiles
	// One read of the whole is quicker than two for each tile.
	if h.data.disk != nil && n == product(h.Shape...) && h.data.size <= 16*int64(n) {
		data, err := h.data.read(0, h.data.size, buffers.Get(int(h.data.size)))
		if err != nil {
			return nil, err
		}
		defer buffers.Put(data)
		loaded := *h
		loaded.data = region{mem: data, size: h.data.size}
		tiles = loaded.newTiledImage
	}
	t, err := tiles()
	if err != nil {
		return nil, err
	}
	dst = resize(dst, n)
	return dst, readTiles(t, start, dst, s)
}

// readTiles fills dst with the image's pixels from index start on.
func readTiles[T number](t *tiledImage, start int, dst []T, s scaling) error {
	axes := len(t.Shape)
	strides, origin, sides, within := make([]int, axes), make([]int, axes), make([]int, axes), make([]int, axes)
	for i := range axes {
		strides[i] = max(1, product(t.Shape[:i]...))
	}
	var d tileDecoder
	var scratch []T
	// Tiles are in order along the slowest axis, so only some slabs can matter.
	slab, perSlab := strides[axes-1]*t.tile[axes-1], max(1, product(t.counts[:axes-1]...))
	for row := start / slab * perSlab; row < ((start+len(dst)-1)/slab+1)*perSlab; row++ {
		first, last, n := -start, -start, 1 // the tile's first and last pixels in dst, and its size
		for i, rest := 0, row; i < axes; i, rest = i+1, rest/t.counts[i] {
			origin[i] = rest % t.counts[i] * t.tile[i]
			sides[i] = min(t.tile[i], t.Shape[i]-origin[i])
			first, last, n = first+origin[i]*strides[i], last+(origin[i]+sides[i]-1)*strides[i], n*sides[i]
		}
		if last < 0 || first >= len(dst) {
			continue
		}
		inPlace := last-first+1 == n && first >= 0 && last < len(dst)
		var values []T
		if inPlace {
			values = dst[first : last+1]
		} else {
			scratch = resize(scratch, n)
			values = scratch
		}
		if err := decodeTile(t, &d, row, values, s); err != nil {
			return fmt.Errorf("tile %d is damaged: %w", row+1, err)
		}
		if inPlace {
			continue
		}
		for line := range slices.Chunk(values, sides[0]) {
			if first >= 0 && first < len(dst) {
				copy(dst[first:], line)
			}
			for i := 1; i < axes; i++ {
				first += strides[i]
				if within[i]++; within[i] < sides[i] {
					break
				}
				first, within[i] = first-sides[i]*strides[i], 0
			}
		}
	}
	return nil
}
