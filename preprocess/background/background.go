// Package background maps the sky level and noise of a frame.
package background

import (
	"math"
	"slices"

	"nightshift/preprocess/frame"
)

// cellSide is the side of a mesh cell, in pixels. Filtering over three cells
// gives a resolution near that of the 256-pixel boxes of the SDSS pipeline.
const cellSide = 64

// Map is the background of one frame, in nanomaggies a pixel.
type Map struct {
	level, noise mesh
	// cells holds each cell's own estimate, before filtering.
	cells []estimate
	// Level and Noise are medians over the frame.
	Level, Noise float64
	// Correlation is the noise of a sum over 4x4 pixels, over what it would be
	// if they were independent, and at least 1. Resampling raises it, as do
	// sources too faint to detect.
	Correlation float64
	// WeightScale turns the frame's InvVar plane into one that agrees with the
	// measured noise.
	WeightScale float64
}

// Flat returns a background that is zero everywhere, with the given noise.
func Flat(noise float64) *Map {
	m := &Map{level: newMesh(1, 1), noise: newMesh(1, 1), Noise: noise, Correlation: 1, WeightScale: 1}
	m.noise.values[0] = noise
	return m
}

// Estimate measures a frame's background from clipped means over a mesh. It
// returns nil if no part of the frame holds data with noise in it.
func Estimate(f *frame.Frame) *Map {
	m := &Map{level: newMesh(f.Width, f.Height), noise: newMesh(f.Width, f.Height), WeightScale: 1}
	m.cells = make([]estimate, len(m.level.values))
	var last estimate
	for at, samples := range m.samples(f, 8, nil) {
		last = clippedMean(samples, last)
		m.cells[at] = last
	}
	if !m.filter() {
		return nil
	}
	if f.InvVar != nil {
		m.WeightScale = m.weightScale(f)
	}
	m.Correlation = m.correlation(f)
	return m
}

// Without returns the map measured again, more finely, with the objects left
// out. Clipping alone lets more of their light through in a noisy band than in
// a deep one, which would bias colours by 0.01 mag.
func (m *Map) Without(f *frame.Frame, objects []Disc) *Map {
	const fewest = 128 // samples; with fewer the first estimate is the better
	next := *m
	next.cells = slices.Clone(m.cells)
	for at, samples := range m.samples(f, 4, cover(f, objects)) {
		if len(samples) >= fewest {
			if e := clippedMean(samples, m.cells[at]); e.noise > 0 {
				next.cells[at] = e
			}
		}
	}
	if !next.filter() {
		return m
	}
	return &next
}

// filter makes the meshes from the cells, and reports whether any has sky in it.
func (m *Map) filter() bool {
	m.level.values, m.noise.values = make([]float64, len(m.cells)), make([]float64, len(m.cells))
	for at, e := range m.cells {
		m.level.values[at], m.noise.values[at] = e.level, e.noise
	}
	if !m.level.fill() || !m.noise.fill() {
		return false
	}
	m.level = m.level.filtered(median, binomial)
	m.noise = m.noise.filtered(median)
	m.Level, m.Noise = m.level.median(), m.noise.median()
	return m.Noise > 0
}

func (m *Map) weightScale(f *frame.Frame) float64 {
	var scales []float64
	nx, ny := m.level.nx, m.level.ny
	for at, e := range m.cells {
		x, y := (2*(at%nx)+1)*f.Width/(2*nx), (2*(at/nx)+1)*f.Height/(2*ny)
		if w := float64(f.InvVar[y*f.Width+x]) * e.noise * e.noise; w > 0 {
			scales = append(scales, 1/w)
		}
	}
	if scales == nil {
		return 1
	}
	return Quantile(scales, 0.5)
}

// At returns the sky level at a pixel, and its change a pixel along x and y.
func (m *Map) At(x, y float64) (level, slopeX, slopeY float64) { return m.level.at(x, y) }

// NoiseAt returns the standard deviation of a sky pixel.
func (m *Map) NoiseAt(x, y float64) float64 {
	noise, _, _ := m.noise.at(x, y)
	return max(noise, m.Noise/4) // the mesh extrapolates at the edges
}

// correlation compares the sums over pairs of nearby squares, so that the light
// of large objects cancels.
func (m *Map) correlation(f *frame.Frame) float64 {
	const side, apart, across, down = 4, 8, 128, 32
	differences := make([]float32, 0, across*down)
	for y := 0; y+side <= f.Height; y += max(f.Height/down, side) {
		for x := 0; x+apart+side <= f.Width; x += max(f.Width/across, apart+side) {
			var sum float32
			for j := range side {
				row := (*[apart + side]float32)(f.Pixels[(y+j)*f.Width+x:])
				for i := range side {
					sum += row[i] - row[i+apart]
				}
			}
			if sum != 0 {
				differences = append(differences, sum/float32(math.Sqrt2*side*m.NoiseAt(float64(x), float64(y))))
			}
		}
	}
	if spread := clippedMean(differences, estimate{}).noise; spread > 1 && len(differences) > 500 {
		return min(spread, side)
	}
	return 1
}
