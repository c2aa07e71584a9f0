//go:build !(goexperiment.simd && amd64)

package lanes

func dequantizeWide([]float32, []int32, []float32, float64, float64) int { return 0 }
