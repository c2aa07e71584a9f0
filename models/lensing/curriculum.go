package lensing

import (
	"math"

	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/patch"
)

// stage is a part of the paper's curriculum. The noise's deviation, the root of
// its C_ℓ, and the smoothing, in radians, go linearly from their first values to their second.
type stage struct {
	steps            int
	rate             float64
	noise, smoothing [2]float64
	penalty          bool
}

// curriculum returns the stages of Fluri et al. (2018) that lead to a noise
// C_ℓ and a smoothing, at a fraction of their length. Runs to different ends
// have the same stages for as long as they go the same way.
func curriculum(noise, smoothing, fraction float64) (stages []stage) {
	now := stage{rate: 1e-4}
	add := func(steps float64) {
		now.steps = max(1, int(math.Round(steps*fraction)))
		stages = append(stages, now)
		now.noise[0], now.smoothing[0] = now.noise[1], now.smoothing[1]
	}
	add(50_000)
	now.rate = 2e-5
	add(50_000)

	deviation := func(density float64) float64 { return math.Sqrt(cosmology.NoisePower(ShapeNoise, density)) }
	growth, end := 0.25e-5*deviation(Densities[len(Densities)-1]), math.Sqrt(noise)
	for level := 1; now.noise[0] < end; level++ {
		if now.noise[1] = end; level < len(Densities) {
			now.noise[1] = min(end, deviation(Densities[level]))
		}
		add((now.noise[1] - now.noise[0]) / growth)
		add(50_000)
	}

	const halfPixel = patch.Pixel / 2
	for level := 1.0; now.smoothing[0] < smoothing-1e-3*halfPixel; level++ {
		steps := 500_000.0
		if level > 3 {
			steps = 250_000
		}
		if now.smoothing[1] = level * halfPixel; now.smoothing[1] > smoothing+1e-3*halfPixel {
			now.smoothing[1] = smoothing
		}
		add(steps * (now.smoothing[1] - now.smoothing[0]) / halfPixel)
		add(100_000)
	}

	now.penalty = true
	add(100_000)
	return stages
}

// The bias penalty is its strength times the squared distance from the truth of
// a weighted mean of a cosmology's latest predictions. Weights fall by a
// constant factor with age.
const (
	penaltyStrength = 5000
	penaltyMemory   = 100
	newestWeight    = 0.05
)

// pastErrors is a cosmology's latest predictions less the truth, oldest first.
type pastErrors [][2]float64

// with adds the newest. The one still to come completes the memory.
func (p pastErrors) with(miss [2]float64) pastErrors {
	return append(p[max(0, len(p)-(penaltyMemory-2)):], miss)
}

// bias returns their part of the weighted mean.
func (p pastErrors) bias() (sum [2]float64) {
	for _, miss := range p {
		for k := range sum {
			sum[k] = (1 - newestWeight) * (sum[k] + newestWeight*miss[k])
		}
	}
	return sum
}
