//go:build !goexperiment.simd || !amd64

package lanes

func interleaveWide(_, _ []float32, _, _ int) int { return 0 }
