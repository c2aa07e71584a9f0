//go:build goexperiment.simd

package lanes

import "simd/archsimd"

// Settle clears the upper halves of the vector registers. Go leaves them in use
// after SIMD code, and until they are cleared all scalar floating-point code on
// the thread runs slowly: 2.8 times slower on AMD's Zen 5. Call it after a
// vector loop, when no vector value is still needed.
//
// Until then the loop must not do scalar floating-point work, or zero or copy
// an array: Go does those with SSE, and on Zen 3 each change between SSE and
// AVX stalls the processor.
func Settle() {
	if archsimd.X86.AVX() {
		archsimd.ClearAVXUpperBits()
	}
}
