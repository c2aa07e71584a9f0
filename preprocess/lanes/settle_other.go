//go:build !(goexperiment.simd && amd64)

package lanes

// Settle does nothing here. On amd64 it clears the vector registers' upper halves.
func Settle() {}
