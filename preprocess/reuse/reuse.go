// Package reuse keeps large buffers from one tile for the next. A new buffer of
// 12 MB costs more, in zeroing, page faults and collection, than filling it does.
package reuse

import (
	"math/bits"
	"sync"
)

// Pool holds slices that are not in use. The zero value is ready, and safe for
// concurrent use. What lies idle through two collections is freed.
type Pool[T any] struct {
	// byOctave is indexed by the bits of a capacity, so that a small request never takes a large slice.
	byOctave [bits.UintSize + 1]sync.Pool
}

// Get returns a slice of length n, whose values are whatever its last user left.
func (p *Pool[T]) Get(n int) []T {
	if s := p.Spare(n); s != nil {
		return s
	}
	return New[T](n)
}

// New is make for a slice that may be large.
func New[T any](n int) []T {
	s := make([]T, n)
	wantHugePages(s)
	return s
}

// Spare is Get, but gives nil where that would allocate.
func (p *Pool[T]) Spare(n int) []T {
	if s, ok := p.byOctave[bits.Len(uint(n))].Get().(*[]T); ok && cap(*s) >= n {
		return (*s)[:n]
	}
	return nil
}

// Put takes a slice that nothing refers to any more.
func (p *Pool[T]) Put(s []T) {
	if cap(s) > 0 {
		p.byOctave[bits.Len(uint(cap(s)))].Put(&s)
	}
}
