//go:build !goexperiment.simd

package lanes

import "math"

func subtractLineWide(_, _ []float32, _, _ float32) int                  { return 0 }
func convolveWide(_, _ []float32, _ int, _ []float32) int                { return 0 }
func maxWide([]float32) (float32, int)                                   { return float32(math.Inf(-1)), 0 }
func addScaledWide(_, _ []float32, _ float32) int                        { return 0 }
func scaleWide([]float32, float32) int                                   { return 0 }
func addGaussiansWide(_, _, _ []float32, _, _ float32, _ []Gaussian) int { return 0 }
