package dataset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/gomlx/compute/dtypes/float16"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/reuse"
)

// The sides of the cutouts that an array may hold.
const (
	minSide = 16
	maxSide = 1024
)

// array is a file of cutouts, read one at a time.
type array struct {
	io.Closer
	path string
	// shape is slowest axis first, as NumPy gives it.
	shape []int
	// read fills dst with cutout i, in the file's order.
	read func(i int, dst []float32) error

	bands, height, width int
	// These are the distances between neighbouring values in one cutout.
	bandStep, pixelStep int
	buffers             reuse.Pool[float32]
}

// openArray opens a .npy or FITS array of shape (rows, bands, y, x) or (rows, y, x, bands).
func openArray(path string, bands int) (*array, error) {
	a := &array{path: path, bands: bands}
	err := a.open()
	if err == nil {
		err = a.findLayout()
	}
	if err != nil {
		if a.Closer != nil {
			err = errors.Join(err, a.Close())
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

func (a *array) open() error {
	cube, err := fits.Open(a.path)
	if errors.Is(err, fits.ErrNotFITS) {
		return a.openNPY()
	} else if err != nil {
		return err
	}
	a.Closer = cube
	i := slices.IndexFunc(cube.HDUs, func(h *fits.HDU) bool { return h.Kind == fits.Image && len(h.Shape) == 4 })
	if i < 0 {
		return errors.New("the file has no four-dimensional image: cutouts need the shape (rows, bands, y, x) or (rows, y, x, bands)")
	}
	hdu := cube.HDUs[i]
	a.shape = slices.Clone(hdu.Shape)
	slices.Reverse(a.shape)
	a.read = func(i int, dst []float32) error {
		_, err := hdu.PlaneRange(i*a.shape[1], a.shape[1], dst)
		return err
	}
	return nil
}

func (a *array) openNPY() error {
	file, err := os.Open(a.path)
	if err != nil {
		return err
	}
	a.Closer = file
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header, start, err := readNPYHeader(file)
	if err != nil {
		return fmt.Errorf("neither FITS nor a NumPy .npy file (an .npz must be unzipped): %w", err)
	}
	kind := strings.Trim(header.Descr.Type, "'") // npy leaves the quotes on
	width, ok := map[string]int{"<f2": 2, ">f2": 2, "<f4": 4, ">f4": 4, "<f8": 8, ">f8": 8}[kind]
	if !ok || header.Descr.Fortran {
		return fmt.Errorf("the array must hold floats in C order, not %q: save numpy.ascontiguousarray(a, 'float32')", kind)
	}
	a.shape = header.Descr.Shape
	claimed := float64(width)
	for _, n := range a.shape {
		claimed *= float64(n)
	}
	if claimed > float64(info.Size()-start) {
		return fmt.Errorf("the file is too short for its shape %v", a.shape)
	}
	a.read = floatReader(file, start, width, kind[0] == '>')
	return nil
}

// floatReader reads records of len(dst) floats, each of width bytes, that follow one another from start.
func floatReader(file io.ReaderAt, start int64, width int, bigEndian bool) func(i int, dst []float32) error {
	var buffers reuse.Pool[byte]
	return func(i int, dst []float32) error {
		raw := buffers.Get(width * len(dst))
		defer buffers.Put(raw)
		_, err := file.ReadAt(raw, start+int64(i)*int64(len(raw)))
		decodeFloats(dst, raw, bigEndian)
		return err
	}
}

// readNPYHeader returns the header and the offset of the values.
func readNPYHeader(file io.Reader) (header npy.Header, start int64, err error) {
	// npy slices the header's text without checking that its keys are there.
	defer func() {
		if recover() != nil {
			err = errors.New("the header is damaged")
		}
	}()
	head, err := io.ReadAll(io.LimitReader(file, 1<<16))
	if err != nil {
		return header, 0, err
	}
	rest := bytes.NewReader(head)
	r, err := npy.NewReader(rest)
	if err != nil {
		return header, 0, err
	}
	return r.Header, int64(len(head) - rest.Len()), nil
}

// decodeFloats converts floats of 2, 4 or 8 bytes. It may change raw.
func decodeFloats(dst []float32, raw []byte, bigEndian bool) {
	width := len(raw) / len(dst)
	if bigEndian {
		for value := range slices.Chunk(raw, width) {
			slices.Reverse(value)
		}
	}
	switch width {
	case 4:
		for i := range dst {
			dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:]))
		}
	case 8:
		for i := range dst {
			dst[i] = float32(math.Float64frombits(binary.LittleEndian.Uint64(raw[8*i:])))
		}
	default:
		for i := range dst {
			dst[i] = float16.Float16(binary.LittleEndian.Uint16(raw[2*i:])).Float32()
		}
	}
}

func (a *array) findLayout() error {
	switch {
	case len(a.shape) == 4 && a.shape[3] == a.bands:
		a.height, a.width, a.bandStep, a.pixelStep = a.shape[1], a.shape[2], 1, a.bands
	case len(a.shape) == 4 && a.shape[1] == a.bands:
		a.height, a.width, a.bandStep, a.pixelStep = a.shape[2], a.shape[3], a.shape[2]*a.shape[3], 1
	default:
		return fmt.Errorf("the shape is %v, and cutouts need (rows, %d, y, x) or (rows, y, x, %[2]d)", a.shape, a.bands)
	}
	if min(a.height, a.width) < minSide || max(a.height, a.width) > maxSide {
		return fmt.Errorf("the cutouts are %dx%d pixels, and each side must be %d to %d", a.width, a.height, minSide, maxSide)
	}
	return nil
}

// stamp writes cutout i to dst, cropped or padded about its centre, with 0 for
// values that are not finite.
func (a *array) stamp(i int, dst []float32) error {
	values := a.buffers.Get(a.bands * a.height * a.width)
	defer a.buffers.Put(values)
	if err := a.read(i, values); err != nil {
		return fmt.Errorf("%s: cutout %d: %w", a.path, i+1, err)
	}
	clear(dst)
	top, left := (a.height-cutout.Side)/2, (a.width-cutout.Side)/2
	for y := max(0, -top); y < min(cutout.Side, a.height-top); y++ {
		for x := max(0, -left); x < min(cutout.Side, a.width-left); x++ {
			from, to := ((y+top)*a.width+x+left)*a.pixelStep, (y*cutout.Side+x)*a.bands
			for b := range a.bands {
				if v := values[from+b*a.bandStep]; v >= -math.MaxFloat32 && v <= math.MaxFloat32 {
					dst[to+b] = v
				}
			}
		}
	}
	return nil
}
