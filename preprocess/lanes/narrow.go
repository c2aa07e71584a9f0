//go:build !goexperiment.simd

package lanes

import "math"

func subtractLineWide(_, _ []float32, _, _ float32) int                  { return 0 }
func addLessLineWide(_, _ []float32, _, _, _ float32) int                { return 0 }
func convolveWide(_, _ []float32, _ int, _ []float32) int                { return 0 }
func maxWide([]float32) (float32, int)                                   { return float32(math.Inf(-1)), 0 }
func addScaledWide(_, _ []float32, _ float32) int                        { return 0 }
func scaleWide([]float32, float32) int                                   { return 0 }
func addGaussiansWide(_, _, _ []float32, _, _ float32, _ []Gaussian) int { return 0 }
func addNoisyWide(_, _, _ []float32, _, _ float32) int                   { return 0 }
func dotWide(_, _, _ []float32) (float64, int)                           { return 0, 0 }
func multiplyWide(_, _, _ []float32) int                                 { return 0 }
func reweightWide(_, _, _, _ []float32, _ float32) int                   { return 0 }

func clippedWide([]float32, float32, float32) (_, _, _ float64, _ int)                  { return 0, 0, 0, 0 }
func shapeSlopesWide(_ *[4][]float32, _, _ []float32, _, _ float32, _ []Gaussian) int   { return 0 }
func skipBelowWide([]float32, float32) int                                              { return 0 }
func productsWide(*[4][4]float64, *[4]float64, *[4][]float32, []float32, []float32) int { return 0 }
func copyOrdinaryWide(_, _ []float32, _, _, _, _ int, _ *Bounds) bool                   { return false }
