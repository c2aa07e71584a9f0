//go:build !goexperiment.simd || !amd64

package lanes

func interleaveWide(_, _ []float32, _, _ int) int                          { return 0 }
func dequantizeWide(_ []float32, _ []int32, _ []float32, _, _ float64) int { return 0 }
func resampleWide(_, _ []float32, _ int, _, _ fixed, _ *Kernels) int       { return 0 }
