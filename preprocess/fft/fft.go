// Package fft is the discrete Fourier transform in float32, done on vec.Block
// sequences at once so that every step is a whole vector.
//
// Forward is X[k] = Σ x[j] exp(-2πi jk/n). Inverse has the other sign. Neither divides by n.
package fft

import (
	"math"
	"math/cmplx"

	"nightshift/preprocess/vec"
)

// Size returns the smallest length of at least n that Strip and Square take:
// 2^a or 3·2^a, and a multiple of vec.Block.
func Size(n int) int {
	for size := vec.Block; ; size *= 2 {
		if size >= n {
			return size
		}
		if half := size / 2; half%vec.Block == 0 && 3*half >= n {
			return 3 * half
		}
	}
}

// Frequency returns the signed frequency of index i in a transform of length n.
func Frequency(i, n int) int {
	if i > n/2 {
		return i - n
	}
	return i
}

// Strip transforms the columns of n rows of vec.Block values. It is not safe
// for concurrent use.
type Strip struct {
	// Data is the rows, before and after a transform, which may move them.
	Data  vec.Complex
	spare vec.Complex
	turn  []complex64
}

// NewStrip returns a Strip for a length that Size returned.
func NewStrip(n int) *Strip {
	s := &Strip{vec.NewComplex(n * vec.Block), vec.NewComplex(n * vec.Block), make([]complex64, n)}
	for i := range s.turn {
		s.turn[i] = complex64(cmplx.Rect(1, -2*math.Pi*float64(i)/float64(n)))
	}
	return s
}

// Forward transforms Data.
func (s *Strip) Forward() {
	for done, n := 1, len(s.turn); done < n; {
		radix := 3
		if left := n / done; left%4 == 0 {
			radix = 4
		} else if left%2 == 0 {
			radix = 2
		}
		vec.Butterflies(s.spare, s.Data, radix, done*vec.Block, s.turn, done)
		s.Data, s.spare = s.spare, s.Data
		done *= radix
	}
}

// Inverse transforms Data back.
func (s *Strip) Inverse() {
	s.Data = swapped(s.Data)
	s.Forward()
	s.Data = swapped(s.Data)
}

// swapped exchanges the real and imaginary parts, which reverses a transform's sign.
func swapped(c vec.Complex) vec.Complex { return vec.Complex{Re: c.Im, Im: c.Re} }

// Square transforms n x n arrays in place. It is not safe for concurrent use.
type Square struct {
	n     int
	strip *Strip
	half  vec.Complex // transformed along one axis, as strips for the other
}

// NewSquare returns a Square for a side that Size returned.
func NewSquare(n int) *Square { return &Square{n, NewStrip(n), vec.NewComplex(n * n)} }

// Forward transforms c. The result is transposed: pixel [y][x] gives mode [kx][ky].
func (s *Square) Forward(c vec.Complex) {
	const w = vec.Block
	n, strip := s.n, s.strip
	for x := 0; x < n; x += w {
		copyRows(strip.Data.Re, w, c.Re[x:], n, n)
		copyRows(strip.Data.Im, w, c.Im[x:], n, n)
		strip.Forward()
		for y := 0; y < n; y += w {
			transpose((*block)(s.half.Re[y*n+x*w:]), (*block)(strip.Data.Re[y*w:]))
			transpose((*block)(s.half.Im[y*n+x*w:]), (*block)(strip.Data.Im[y*w:]))
		}
	}
	for y := 0; y < n; y += w {
		copy(strip.Data.Re, s.half.Re[y*n:])
		copy(strip.Data.Im, s.half.Im[y*n:])
		strip.Forward()
		copyRows(c.Re[y:], n, strip.Data.Re, w, n)
		copyRows(c.Im[y:], n, strip.Data.Im, w, n)
	}
}

// Inverse undoes Forward, transposition included, but for a factor of n².
func (s *Square) Inverse(c vec.Complex) { s.Forward(swapped(c)) }

type (
	row   [vec.Block]float32
	block [vec.Block * vec.Block]float32
)

func copyRows(dst []float32, dstStride int, src []float32, srcStride, rows int) {
	for r := range rows {
		values := *(*row)(src[r*srcStride:])
		*(*row)(dst[r*dstStride:]) = values
	}
}

func transpose(dst, src *block) {
	const w = vec.Block
	for i := range w {
		d, s := (*row)(dst[i*w:]), (*[len(block{}) - w + 1]float32)(src[i:])
		d[0], d[1], d[2], d[3] = s[0], s[w], s[2*w], s[3*w]
		d[4], d[5], d[6], d[7] = s[4*w], s[5*w], s[6*w], s[7*w]
		d[8], d[9], d[10], d[11] = s[8*w], s[9*w], s[10*w], s[11*w]
		d[12], d[13], d[14], d[15] = s[12*w], s[13*w], s[14*w], s[15*w]
	}
}
