// Package bzip2 decompresses bzip2 data that is in memory.
//
// SDSS publishes its frames so, and decompressing them costs more than all the
// science. The Go libraries and libbz2 undo the Burrows-Wheeler transform by
// following one chain of indices, and wait for the cache at every byte. This
// decoder follows many pieces of the chain at once; BenchmarkFrame compares them.
package bzip2

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"sync"

	"nightshift/preprocess/fits/bitstream"
)

const (
	blockMagic = 0x314159265359
	endMagic   = 0x177245385090
)

var (
	errChecksum = errors.New("bzip2: wrong checksum")
	errCorrupt  = errors.New("bzip2: corrupt data")
)

// Reader reads the concatenated streams of one file.
type Reader struct {
	in       bitstream.Reader
	work     *workspace
	maxBlock int // bytes in a block of this stream; 0 between streams
	err      error

	// What is left of the current block: literal, then repeats of one byte, then
	// text, whose runs are yet to be expanded.
	literal, text []byte
	repeats       int
	repeated      byte

	inBlock                   bool
	crc, statedCRC, streamCRC uint32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// NewReader returns a Reader of data. Close it, so that its buffers are reused.
func NewReader(data []byte) *Reader {
	return &Reader{in: bitstream.Reader{Src: data}, work: workspaces.Get().(*workspace)}
}

// Close ends reading.
func (r *Reader) Close() {
	if r.work != nil {
		workspaces.Put(r.work)
		*r = Reader{err: errors.New("bzip2: the reader is closed")}
	}
}

// Read implements io.Reader. A block's checksum is compared after its bytes are read.
func (r *Reader) Read(p []byte) (int, error) {
	for len(p) > 0 && r.err == nil {
		if n := r.expand(p); n > 0 {
			r.crc = updateCRC(r.crc, p[:n], &r.work.reversed)
			return n, nil
		}
		if r.err = r.nextBlock(); r.in.Overrun() {
			r.err = io.ErrUnexpectedEOF
		}
	}
	return 0, r.err
}

// expand undoes the first run-length code: after four equal bytes comes a count of further copies.
func (r *Reader) expand(p []byte) (n int) {
	for n < len(p) {
		switch {
		case len(r.literal) > 0:
			copied := copy(p[n:], r.literal)
			r.literal, n = r.literal[copied:], n+copied
		case r.repeats > 0:
			run := p[n:][:min(r.repeats, len(p)-n)]
			for i := range run {
				run[i] = r.repeated
			}
			r.repeats, n = r.repeats-len(run), n+len(run)
		case len(r.text) > 0:
			end := findRun(r.text) + 4
			if end >= len(r.text) {
				r.literal, r.text = r.text, nil
				break
			}
			r.repeated, r.repeats = r.text[end-1], int(r.text[end])
			r.literal, r.text = r.text[:end], r.text[end+1:]
		default:
			return n
		}
	}
	return n
}

// findRun returns the index of the first four equal bytes, or len(b).
func findRun(b []byte) int {
	const ones = 0x0101010101010101
	i := 0
	for ; i+11 <= len(b); i += 8 {
		s := b[i : i+11 : i+11]
		w := binary.LittleEndian.Uint64(s)
		differ := (w ^ binary.LittleEndian.Uint64(s[1:])) | (w ^ binary.LittleEndian.Uint64(s[2:])) | (w ^ binary.LittleEndian.Uint64(s[3:]))
		if zero := (differ - ones) &^ differ & (ones << 7); zero != 0 {
			return i + bits.TrailingZeros64(zero)/8
		}
	}
	for ; i+4 <= len(b); i++ {
		if b[i] == b[i+1] && b[i] == b[i+2] && b[i] == b[i+3] {
			return i
		}
	}
	return len(b)
}

// updateCRC extends a checksum whose bits are reversed. bzip2's CRC is the usual
// one with the bits of each byte in the other order, so reversing them lets the
// processor's own instructions compute it.
func updateCRC(crc uint32, p []byte, scratch *[4096]byte) uint32 {
	for len(p) > 0 {
		n := min(len(p), len(scratch))
		i := 0
		for ; i+8 <= n; i += 8 {
			w := binary.LittleEndian.Uint64(p[i : i+8])
			w = w>>1&0x5555555555555555 | w&0x5555555555555555<<1
			w = w>>2&0x3333333333333333 | w&0x3333333333333333<<2
			w = w>>4&0x0f0f0f0f0f0f0f0f | w&0x0f0f0f0f0f0f0f0f<<4
			binary.LittleEndian.PutUint64(scratch[i:i+8], w)
		}
		for ; i < n; i++ {
			scratch[i] = bits.Reverse8(p[i])
		}
		crc, p = crc32.Update(crc, crc32.IEEETable, scratch[:n]), p[n:]
	}
	return crc
}

// nextBlock checks the block just read, and moves past the next block or stream end.
func (r *Reader) nextBlock() (err error) {
	if r.inBlock {
		if bits.Reverse32(r.crc) != r.statedCRC {
			return errChecksum
		}
		r.inBlock, r.crc, r.streamCRC = false, 0, bits.RotateLeft32(r.streamCRC, 1)^r.statedCRC
	}
	if r.maxBlock == 0 {
		// As for the bzip2 program, other bytes may follow the last stream.
		if r.in.Pos > 0 && !bytes.HasPrefix(r.in.Src[r.in.Pos/8:], []byte("BZh")) {
			return io.EOF
		}
		level := int(r.in.Read(32)) - ('B'<<24 | 'Z'<<16 | 'h'<<8 | '0')
		if level < 1 || level > 9 {
			return errCorrupt
		}
		r.maxBlock, r.streamCRC = level*100_000, 0
	}
	magic := uint64(r.in.Read(24))<<24 | uint64(r.in.Read(24))
	r.statedCRC = r.in.Read(32)
	switch {
	case magic == blockMagic:
		r.inBlock = true
		r.text, err = r.work.decodeBlock(&r.in, r.maxBlock)
		return err
	case magic != endMagic:
		return errCorrupt
	case r.statedCRC != r.streamCRC:
		return errChecksum
	}
	r.maxBlock = 0
	r.in.Align()
	return nil
}
