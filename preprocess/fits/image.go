package fits

import (
	"errors"
	"fmt"
)

func (h *HDU) pixelBytes() int { return max(h.Bitpix, -h.Bitpix) / 8 }

func (h *HDU) planeSize() int { return product(h.Shape[:min(2, len(h.Shape))]...) }

// Planes returns the number of two-dimensional planes in an image: the product
// of its axes past the second. It is 0 for any other HDU.
func (h *HDU) Planes() int {
	if h.Kind != Image {
		return 0
	}
	return product(h.Shape...) / h.planeSize()
}

// Pixels returns a whole image, first axis fastest, with BZERO and BSCALE
// applied and NaN for BLANK. The result is in dst if that has room.
func (h *HDU) Pixels(dst []float32) ([]float32, error) { return readPlanes(h, 0, h.Planes(), dst, nil) }

// Plane is Pixels for one plane of a cube, counted from 0.
func (h *HDU) Plane(i int, dst []float32) ([]float32, error) { return h.VisitPlane(i, dst, nil) }

// VisitPlane is Plane, and passes each run of pixels to visit, with the index of
// its first, while they are still in the processor's cache. visit may change them.
func (h *HDU) VisitPlane(i int, dst []float32, visit func(at int, run []float32)) ([]float32, error) {
	return readPlanes(h, i, 1, dst, visit)
}

// PlaneRange is Pixels for count planes of a cube, starting at first.
func (h *HDU) PlaneRange(first, count int, dst []float32) ([]float32, error) {
	return readPlanes(h, first, count, dst, nil)
}

// Bits returns one plane of a mask: the low 32 bits of each value, exactly.
// A BLANK pixel has all bits set.
func (h *HDU) Bits(i int, dst []int32) ([]int32, error) { return readPlanes(h, i, 1, dst, nil) }

func readPlanes[T number](h *HDU, first, count int, dst []T, visit func(int, []T)) ([]T, error) {
	if visit == nil {
		visit = func(int, []T) {}
	}
	dst, err := decodePlanes(h, first, count, dst, visit)
	if err != nil {
		return nil, h.wrap(err)
	}
	return dst, nil
}

func decodePlanes[T number](h *HDU, first, count int, dst []T, visit func(int, []T)) ([]T, error) {
	if h.Kind != Image {
		return nil, errors.New("not an image")
	}
	if first < 0 || count < 1 || count > h.Planes()-first {
		return nil, fmt.Errorf("no %d planes from plane %d in an image of %d", count, first, h.Planes())
	}
	n := count * h.planeSize()
	if n > MaxPixels {
		return nil, fmt.Errorf("%d pixels at once pass the limit of %d", n, MaxPixels)
	}
	s, err := readScaling(h.Header, "BZERO", "BSCALE", "BLANK")
	if err != nil {
		return nil, err
	}
	if err := h.verify(); err != nil {
		return nil, err
	}
	if h.tiled {
		if dst, err = decodeTiled(h, first*h.planeSize(), n, dst, s); err == nil {
			visit(0, dst)
		}
		return dst, err
	}
	dst = resize(dst, n)
	size := h.pixelBytes()
	return dst, h.data.chunks(int64(first*h.planeSize()*size), n, size, func(at int, b []byte) error {
		run := dst[at : at+len(b)/size]
		decodeNumbers(run, b, h.Bitpix, s)
		visit(at, run)
		return nil
	})
}
