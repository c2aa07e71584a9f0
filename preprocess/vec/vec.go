// Package vec holds the inner loops of Fourier and spherical transforms and of
// map statistics. They use SIMD when the program is built with GOEXPERIMENT=simd.
//
// Every slice's length must be a multiple of Block.
package vec

// Block is a multiple of every vector width.
const Block = 16

// Complex is an array of complex numbers, with the parts kept apart.
type Complex struct{ Re, Im []float32 }

// NewComplex returns n zeros.
func NewComplex(n int) Complex { return Complex{make([]float32, n), make([]float32, n)} }

// Clear sets every value to zero.
func (c Complex) Clear() {
	clear(c.Re)
	clear(c.Im)
}
