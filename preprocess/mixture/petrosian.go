package mixture

import "math"

// Petrosian returns the first radius between from and to at which
//
//	[F(1.25r) - F(0.8r)] / [(1.25² - 0.8²) F(r)]
//
// falls to 0.2, where F is enclosed, the flux inside a circle. It is NaN if
// the ratio does not cross 0.2 there, or F is not positive.
func Petrosian(enclosed func(radius float64) float64, from, to float64) float64 {
	const step, limit = 1.118033988749895, 0.2 // two steps make 1.25
	var f [5]float64
	for i := range 4 {
		f[i+1] = enclosed(from * math.Pow(step, float64(i-2)))
	}
	last := math.NaN()
	for r := from; r <= to; r *= step {
		copy(f[:], f[1:])
		f[4] = enclosed(1.25 * r)
		if !(f[2] > 0) {
			break
		}
		ratio := (f[4] - f[0]) / ((1.25*1.25 - 0.8*0.8) * f[2])
		if ratio < limit {
			return r * math.Pow(step, (ratio-limit)/(last-ratio))
		}
		last = ratio
	}
	return math.NaN()
}

// Petrosian returns the mixture's Petrosian radius.
func (m Mixture) Petrosian() float64 {
	return Petrosian(m.Enclosed, math.Sqrt(m[0].Cov.Mean()), 5*math.Sqrt(m[len(m)-1].Cov.Mean()))
}
