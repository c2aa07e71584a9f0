// Package fits reads and writes FITS 4.0 files: images, tile-compressed images,
// and binary and ASCII tables, plain or inside gzip or bzip2.
//
// Every size that a header claims is checked against the limits below and
// against the bytes at hand before anything is allocated for it.
package fits

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// Limits on what is read.
const (
	MaxPixels      = 1 << 28 // in one image plane, or one read of a cube: 16384 x 16384
	MaxBytes       = 4 << 30 // of a gzip or bzip2 file, once decompressed
	MaxHeaderBytes = 2 << 20 // in one header: about 26,000 cards
	MaxHDUs        = 4096    // in one file
	MaxRows        = 1 << 28 // in one table: a HEALPix map of nside 4096 has 3/4 of it
)

const (
	blockSize = 2880
	cardSize  = 80
	// maxAllHeaderBytes bounds the headers of one file together.
	maxAllHeaderBytes = 16 * MaxHeaderBytes
)

// ErrNotFITS is returned for data that does not start as a FITS file does.
var ErrNotFITS = errors.New("not a FITS file")

// notFITS names what else a file is, where its first bytes tell.
func notFITS(start []byte) error {
	const unpack = " compression, which is not supported: unpack it first"
	for _, other := range [][2]string{
		{"\xfd7zXZ", "has xz" + unpack}, {"\x28\xb5\x2f\xfd", "has zstd" + unpack}, {"PK\x03\x04", "has zip" + unpack},
		{"\x1f\x9d", "has Unix .Z" + unpack}, {"\x1f\x8b", "is compressed twice"}, {"BZh", "is compressed twice"},
		{"<!", "is a web page, as a failed download leaves"}, {"<html", "is a web page, as a failed download leaves"},
		{"version https://git-lfs", "is a Git LFS pointer"},
	} {
		if bytes.HasPrefix(start, []byte(other[0])) {
			return fmt.Errorf("%w: it %s", ErrNotFITS, other[1])
		}
	}
	if len(start) == 0 {
		return fmt.Errorf("%w: it is empty", ErrNotFITS)
	}
	return fmt.Errorf("%w: it does not start with SIMPLE", ErrNotFITS)
}

// File is a FITS file. It is safe for concurrent reading.
type File struct {
	HDUs []*HDU
	disk *os.File
	held [][]byte // decompressed data
}

// Parse reads a file held in memory. Plain data is not copied, and must not
// change while the File is in use.
func Parse(data []byte) (*File, error) {
	if isWrapped(data) {
		return parseWrapped(data)
	}
	return walk(&plainSource{rest: region{mem: data, size: int64(len(data))}})
}

// Open reads only a file's headers, and leaves its data on disk until a plane
// or a column is asked for. A pipe, gzip or bzip2 file is read whole. Close the File.
func Open(path string) (*File, error) {
	disk, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := Read(disk)
	if err != nil {
		_ = disk.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.disk = disk
	return f, nil
}

// Read is Open for a file that is open already. The caller closes that after the File.
func Read(disk *os.File) (*File, error) {
	info, err := disk.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // a pipe
		data, err := io.ReadAll(io.LimitReader(disk, MaxBytes))
		if err != nil {
			return nil, err
		}
		return Parse(data)
	}
	whole := region{disk: disk, size: info.Size()}
	magic, err := whole.read(0, min(whole.size, 4), nil)
	if err != nil {
		return nil, err
	}
	if isWrapped(magic) {
		data, err := whole.read(0, whole.size, buffers.Get(int(whole.size)))
		defer buffers.Put(data)
		if err != nil {
			return nil, err
		}
		return parseWrapped(data)
	}
	return walk(&plainSource{rest: whole})
}

// Close releases the file, and its memory for the next. Headers and values
// that were read stay valid, but no more may be read. A File from Parse need not be closed.
func (f *File) Close() error {
	for _, b := range f.held {
		buffers.Put(b)
	}
	f.held = nil
	if f.disk == nil {
		return nil
	}
	return f.disk.Close()
}

// walk reads HDUs until the source ends or holds something else.
func walk(src source) (*File, error) {
	f := &File{}
	headerBytes := 0
	for {
		block, err := nextBlock(src)
		if err != nil {
			return nil, err
		}
		if len(f.HDUs) == 0 && !bytes.HasPrefix(block, []byte("SIMPLE ")) {
			return nil, notFITS(block)
		}
		if len(f.HDUs) > 0 && !bytes.HasPrefix(block, []byte("XTENSION")) {
			return f, nil // the standard allows other records after the last HDU
		}
		if len(f.HDUs) == MaxHDUs {
			return nil, fmt.Errorf("more than the limit of %d HDUs", MaxHDUs)
		}
		h := &HDU{Index: len(f.HDUs)}
		if err := h.readFrom(src, block); err != nil {
			return nil, h.wrap(err)
		}
		if headerBytes += h.headerBytes; headerBytes > maxAllHeaderBytes {
			return nil, fmt.Errorf("the headers together pass the limit of %d bytes", maxAllHeaderBytes)
		}
		f.HDUs = append(f.HDUs, h)
	}
}

// nextBlock returns the next block, or what is left if that is less.
func nextBlock(src source) ([]byte, error) {
	r, err := src.next(blockSize)
	if err != nil {
		return nil, err
	}
	return r.read(0, r.size, nil)
}

func padding(size int64) int64 { return (blockSize - size%blockSize) % blockSize }
