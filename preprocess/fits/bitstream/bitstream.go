// Package bitstream reads bits from memory, most significant first.
package bitstream

import "encoding/binary"

// Reader is a position in a stream. Past the end it reads zeros, so that a
// decoder need only ask Overrun now and then.
type Reader struct {
	Src []byte
	Pos uint // in bits
}

// WindowBits is how many bits of a Window are sure to be the stream's.
const WindowBits = 57

// Window returns the next bits at the top of a word, and does not move.
func (r *Reader) Window() uint64 {
	if at := r.Pos >> 3; at+8 <= uint(len(r.Src)) {
		return binary.BigEndian.Uint64(r.Src[at:]) << (r.Pos & 7)
	}
	var last [8]byte
	copy(last[:], r.Src[min(r.Pos>>3, uint(len(r.Src))):])
	return binary.BigEndian.Uint64(last[:]) << (r.Pos & 7)
}

// Read returns the next n bits, up to 32.
func (r *Reader) Read(n uint) uint32 {
	v := r.Window() >> (64 - n)
	r.Pos += n
	return uint32(v)
}

// Align moves to the next whole byte.
func (r *Reader) Align() { r.Pos = (r.Pos + 7) &^ 7 }

// Overrun reports whether more was read than the stream holds.
func (r *Reader) Overrun() bool { return r.Pos > 8*uint(len(r.Src)) }
