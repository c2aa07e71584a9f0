package fits

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"

	"nightshift/preprocess/fits/bzip2"
	"nightshift/preprocess/reuse"
)

var buffers reuse.Pool[byte]

// region is a run of bytes, in memory or on disk.
type region struct {
	mem          []byte
	disk         *os.File
	offset, size int64
}

// read returns n bytes from off, which the caller has checked to lie inside.
// Bytes from disk go into buf if it has room.
func (r region) read(off, n int64, buf []byte) ([]byte, error) {
	if r.disk == nil {
		return r.mem[r.offset+off:][:n], nil
	}
	buf = resize(buf, int(n))
	if _, err := r.disk.ReadAt(buf, r.offset+off); err != nil {
		return nil, fmt.Errorf("reading %d bytes at %d: %w", n, r.offset+off, err)
	}
	return buf, nil
}

// chunks passes count records of the given size, from off, to use a few at a
// time, with the index of the first.
func (r region) chunks(off int64, count, size int, use func(first int, b []byte) error) error {
	const chunkBytes = 256 << 10
	step := max(1, chunkBytes/max(1, size))
	var buf []byte
	if r.disk != nil {
		buf = buffers.Get(min(step, count) * size)
		defer buffers.Put(buf)
	}
	for first := 0; first < count; first += step {
		b, err := r.read(off+int64(first*size), int64(min(step, count-first)*size), buf)
		if err != nil {
			return err
		}
		if err := use(first, b); err != nil {
			return err
		}
	}
	return nil
}

// resize returns s with length n, or a new slice if s has no room.
func resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return reuse.New[T](n)
	}
	return s[:n]
}

// source hands out a file's bytes in order.
type source interface {
	// next returns the next n bytes, or what is left if that is less.
	next(n int64) (region, error)
}

type plainSource struct{ rest region }

func (s *plainSource) next(n int64) (region, error) {
	r := s.rest
	r.size = min(n, r.size)
	s.rest.offset += r.size
	s.rest.size -= r.size
	return r, nil
}

var gzipMagic, bzip2Magic = []byte{0x1f, 0x8b}, []byte("BZh")

func isWrapped(data []byte) bool {
	return bytes.HasPrefix(data, gzipMagic) || bytes.HasPrefix(data, bzip2Magic)
}

// wrappedSource decompresses only as much as the headers ask for, so that a
// bomb is refused on its header and not after it has filled the memory.
type wrappedSource struct {
	r     io.Reader
	total int64
	// plausible is the most that is allocated before bytes arrive to fill it.
	plausible int64
	held      [][]byte
}

func parseWrapped(data []byte) (*File, error) {
	src := &wrappedSource{plausible: 8*int64(len(data)) + blockSize}
	if bytes.HasPrefix(data, gzipMagic) {
		z, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, damaged(err)
		}
		src.r = z
	} else {
		z := bzip2.NewReader(data)
		defer z.Close()
		src.r = z
	}
	f, err := walk(src)
	if err != nil {
		return nil, err
	}
	// The wrapper's checksum is at its end.
	const maxTrailing = 1 << 20
	switch _, err := io.CopyN(io.Discard, src.r, maxTrailing); {
	case err == nil:
		return nil, fmt.Errorf("compressed file: what follows the last HDU passes the limit of %d bytes", maxTrailing)
	case !errors.Is(err, io.EOF):
		return nil, damaged(err)
	}
	f.held = src.held
	return f, nil
}

func (s *wrappedSource) next(n int64) (region, error) {
	if s.total += n; s.total > MaxBytes {
		return region{}, fmt.Errorf("decompressed, the file would pass the limit of %d bytes", int64(MaxBytes))
	}
	buf := buffers.Get(int(min(n, s.plausible)))[:0]
	for int64(len(buf)) < n {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, min(int(n)-len(buf), 3*len(buf)))
		}
		got, err := s.r.Read(buf[len(buf):min(cap(buf), int(n))])
		buf = buf[:len(buf)+got]
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return region{}, damaged(err)
		}
	}
	s.held = append(s.held, buf)
	return region{mem: buf, size: int64(len(buf))}, nil
}

func damaged(err error) error {
	return fmt.Errorf("the compressed file is truncated or damaged: %w", err)
}
