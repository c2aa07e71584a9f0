//go:build !goexperiment.simd

package lanes

func subtractLineWide(_, _ []float32, _, _ float32) int                  { return 0 }
func addLessLineWide(_, _ []float32, _, _, _ float32) int                { return 0 }
func convolveWide(_, _ []float32, _ int, _ []float32) int                { return 0 }
func addScaledWide(_, _ []float32, _ float32) int                        { return 0 }
func scaleWide([]float32, float32) int                                   { return 0 }
func addGaussiansWide(_, _, _ []float32, _, _ float32, _ []Gaussian) int { return 0 }
func addNoisyWide(_, _, _ []float32, _, _ float32) int                   { return 0 }
func multiplyWide(_, _, _ []float32) int                                 { return 0 }
func reweightWide(_, _, _, _ []float32, _ float32) int                   { return 0 }

func shapeSlopesWide(_ *[4][]float32, _, _ []float32, _, _ float32, _ []Gaussian) int { return 0 }
func skipBelowWide([]float32, float32) int                                            { return 0 }
func copyOrdinaryWide(_ *partial, _, _ []float32, _, _, _, _ int, _ *Bounds)          {}

func maxWide(*partial, []float32) int                                    { return 0 }
func clippedWide(*[3]partial, []float32, float32, float32) int           { return 0 }
func dotWide(_ *partial, _, _, _ []float32) int                          { return 0 }
func matchWide(_ *[2]partial, _, _, _ []float32) int                     { return 0 }
func momentsWide(_ *[6]partial, _, _, _, _, _ []float32) int             { return 0 }
func productsWide(*[14]partial, *[4][]float32, []float32, []float32) int { return 0 }
