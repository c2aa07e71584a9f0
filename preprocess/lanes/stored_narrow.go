//go:build !goexperiment.simd

package lanes

func fromBigEndianWide([]float32, []byte) int { return 0 }
func skipWithinWide([]float32, float32) int   { return 0 }
