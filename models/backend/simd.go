//go:build goexperiment.simd && (amd64 || arm64)

package backend

// SIMD reports whether the CPU backend was built with its vector kernels.
// Without them (no GOEXPERIMENT=simd) networks run about 35 times slower.
func SIMD() bool { return true }
