package fits

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
)

// Kind is what an HDU holds.
type Kind int

// The kinds of HDU. A tile-compressed image is an Image.
const (
	Other Kind = iota // no data, random groups or an unknown extension
	Image
	BinaryTable
	ASCIITable
)

// HDU is one header with its data.
type HDU struct {
	Index  int // position in the file, from 0
	Header *Header
	Kind   Kind
	// Shape is an image's axes, fastest first: width, height, planes. For a
	// table it is the bytes in a row and the number of rows.
	Shape []int
	// Bitpix is the stored type of an image: 8, 16, 32, 64, -32 or -64.
	Bitpix int

	data        region
	stored      []int // NAXISn, which differs from Shape in a tiled image
	tiled       bool
	headerBytes int
	headerSum   checksum
	// These do their work once.
	verify func() error
	tiles  func() (*tiledImage, error)
}

// Name returns the HDU's EXTNAME, or "".
func (h *HDU) Name() string { return h.Header.Text("EXTNAME") }

// IsTable reports whether the HDU is a binary or ASCII table.
func (h *HDU) IsTable() bool { return h.Kind == BinaryTable || h.Kind == ASCIITable }

func (h *HDU) wrap(err error) error { return fmt.Errorf("HDU %d: %w", h.Index, err) }

// readFrom reads the HDU whose first block is given.
func (h *HDU) readFrom(src source, block []byte) error {
	if err := h.readHeader(src, block); err != nil {
		return err
	}
	size, err := h.describe()
	if err != nil {
		return err
	}
	if h.data, err = src.next(size); err != nil {
		return err
	}
	if h.data.size < size {
		return fmt.Errorf("the file is truncated or its header is wrong: it claims %d bytes of data and holds %d", size, h.data.size)
	}
	pad, err := src.next(padding(size))
	h.verify = sync.OnceValue(func() error { return h.verifySums(pad) })
	h.tiles = sync.OnceValues(h.newTiledImage)
	return err
}

func (h *HDU) readHeader(src source, block []byte) (err error) {
	header := NewHeader()
	for {
		h.headerBytes += len(block)
		h.headerSum = h.headerSum.add(block)
		if header.addBlock(block) {
			h.Header = header.joinLongStrings()
			return nil
		}
		if len(block) < blockSize {
			return errors.New("the file is truncated: the header has no END card")
		}
		if h.headerBytes+blockSize > MaxHeaderBytes {
			return fmt.Errorf("the header has no END card within the limit of %d bytes", MaxHeaderBytes)
		}
		if block, err = nextBlock(src); err != nil {
			return err
		}
	}
}

// describe sets Kind, Shape and Bitpix, and returns the size of the data in bytes.
func (h *HDU) describe() (size int64, err error) {
	if h.Bitpix, h.stored, err = readAxes(h.Header, ""); err != nil {
		return 0, err
	}
	h.Shape = h.stored
	extension := h.Header.Text("XTENSION")
	groups, _ := h.Header.Bool("GROUPS")
	axes, extra, copies := h.stored, int64(0), int64(1)
	if groups = groups && h.Index == 0 && len(axes) > 1 && axes[0] == 0; groups {
		axes = axes[1:]
	}
	if h.Index > 0 || groups {
		extra, copies = h.Header.IntOr("PCOUNT", 0), h.Header.IntOr("GCOUNT", 1)
	}
	if extra < 0 || extra > maxCount || copies < 0 || copies > maxCount {
		return 0, fmt.Errorf("PCOUNT = %d or GCOUNT = %d is out of range", extra, copies)
	}
	count := product(axes...)
	size = int64(product(h.pixelBytes(), int(copies), int(extra)+count))

	switch {
	case groups:
	case h.Index == 0 || extension == "IMAGE":
		if count > 0 {
			h.Kind = Image
		}
	case extension == "BINTABLE" || extension == "A3DTABLE":
		h.Kind = BinaryTable
		h.tiled, _ = h.Header.Bool("ZIMAGE")
	case extension == "TABLE":
		h.Kind = ASCIITable
	}
	if h.Kind != Other && copies != 1 {
		return 0, fmt.Errorf("GCOUNT = %d: an image or table must have 1", copies)
	}
	if h.IsTable() && (len(axes) != 2 || h.Bitpix != 8) {
		return 0, fmt.Errorf("a table must have NAXIS = 2 and BITPIX = 8, not %d and %d", len(axes), h.Bitpix)
	}
	if h.IsTable() && axes[1] > MaxRows {
		return 0, fmt.Errorf("a table of %d rows passes the limit of %d", axes[1], MaxRows)
	}
	if h.tiled {
		if h.Bitpix, h.Shape, err = readAxes(h.Header, "Z"); err != nil {
			return 0, err
		}
		if h.Kind = Image; product(h.Shape...) == 0 {
			h.Kind = Other
		}
	}
	if h.Kind == Image && (h.planeSize() > MaxPixels || product(h.Shape...) == maxCount) {
		return 0, fmt.Errorf("an image of %v pixels passes the limit of %d in a plane", h.Shape, MaxPixels)
	}
	return size, nil
}

// readAxes reads BITPIX, NAXIS and NAXISn, each behind the prefix.
func readAxes(h *Header, prefix string) (bitpix int, axes []int, err error) {
	bitpix = int(h.IntOr(prefix+"BITPIX", 0))
	if !slices.Contains([]int{8, 16, 32, 64, -32, -64}, bitpix) {
		return 0, nil, badCard(h, prefix+"BITPIX", "8, 16, 32, 64, -32 or -64")
	}
	n := h.IntOr(prefix+"NAXIS", -1)
	if n < 0 || n > 999 {
		return 0, nil, badCard(h, prefix+"NAXIS", "from 0 to 999")
	}
	for i := range int(n) {
		key := prefix + "NAXIS" + strconv.Itoa(i+1)
		length := h.IntOr(key, -1)
		if length < 0 {
			return 0, nil, badCard(h, key, "a whole number, not negative")
		}
		axes = append(axes, int(length))
	}
	return bitpix, axes, nil
}

func badCard(h *Header, key, want string) error {
	if !h.Has(key) {
		return fmt.Errorf("the header lacks %s", key)
	}
	return fmt.Errorf("%s is %q, and must be %s", key, h.Text(key), want)
}

// maxCount is more than any file holds, and far from overflow.
const maxCount = 1 << 56

// product multiplies lengths that are not negative, up to maxCount. No lengths give 0.
func product(lengths ...int) int {
	if len(lengths) == 0 || slices.Contains(lengths, 0) {
		return 0
	}
	p := 1
	for _, n := range lengths {
		if n > maxCount/p {
			return maxCount
		}
		p *= n
	}
	return p
}
