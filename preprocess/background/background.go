// Package background maps the sky level and noise of a frame.
package background

import (
	"math"

	"nightshift/preprocess/frame"
	"nightshift/preprocess/lanes"
)

// cellSide is the side of a mesh cell, in pixels. Filtering over three cells
// gives a resolution near that of the 256-pixel boxes of the SDSS pipeline.
const cellSide = 64

// Map is the background of one frame, in nanomaggies a pixel.
type Map struct {
	level, noise mesh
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
	scales := m.sample(f)
	if !m.level.fill() || !m.noise.fill() {
		return nil
	}
	m.level = m.level.filtered(median)
	m.level = m.level.filtered(binomial)
	m.noise = m.noise.filtered(median)
	m.Level, m.Noise = m.level.median(), m.noise.median()
	for i, v := range m.noise.values { // the filter extrapolates at the edges
		m.noise.values[i] = max(v, m.Noise/4)
	}
	if !(m.Noise > 0) {
		return nil
	}
	if len(scales) > 0 {
		m.WeightScale = Quantile(scales, 0.5)
	}
	m.Correlation = m.correlation(f)
	return m
}

// sample fills the meshes from every fourth row, which gives a filtered level
// to a hundredth of the noise, and returns WeightScale for each cell.
func (m *Map) sample(f *frame.Frame) (scales []float64) {
	nx, ny := m.level.nx, m.level.ny
	step := 4
	if nx*ny < 16 { // too few cells to average over
		step = 1
	}
	cells := make([][]float32, nx)
	var last estimate
	for j := range ny {
		y0, y1 := j*f.Height/ny, (j+1)*f.Height/ny
		for y := y0; y < y1; y += step {
			for i := range cells {
				cells[i] = appendGood(cells[i], f, y*f.Width+i*f.Width/nx, y*f.Width+(i+1)*f.Width/nx)
			}
		}
		for i, samples := range cells {
			last, cells[i] = clippedMean(samples, last), samples[:0]
			m.level.values[j*nx+i], m.noise.values[j*nx+i] = last.level, last.noise
			if f.InvVar != nil {
				if w := float64(f.InvVar[(y0+y1)/2*f.Width+(2*i+1)*f.Width/(2*nx)]) * last.noise * last.noise; w > 0 {
					scales = append(scales, 1/w)
				}
			}
		}
	}
	return scales
}

// At returns the sky level at a pixel, and its change a pixel along x and y.
func (m *Map) At(x, y float64) (level, slopeX, slopeY float64) { return m.level.at(x, y) }

// NoiseAt returns the standard deviation of a sky pixel.
func (m *Map) NoiseAt(x, y float64) float64 {
	noise, _, _ := m.noise.at(x, y)
	return max(noise, m.Noise/4)
}

// appendGood appends the pixels from..to that are not masked.
func appendGood(dst []float32, f *frame.Frame, from, to int) []float32 {
	dst = append(dst, f.Pixels[from:to]...)
	if f.Mask != nil {
		row := dst[len(dst)-(to-from):]
		for i, bits := range f.Mask[from:to] {
			if bits != 0 {
				row[i] = float32(math.NaN())
			}
		}
	}
	return dst
}

// estimate is the centre and spread of some samples.
type estimate struct{ level, noise float64 }

// clippedMean returns the mean and deviation of the samples within three
// deviations, or NaN if too few are data or they have no spread. A tighter clip
// would bias the skewed counts of a dark sky. A good guess saves time.
func clippedMean(samples []float32, guess estimate) estimate {
	const clip, clippedDeviation = 3, 0.9866 // of a unit normal
	e := guess
	for pass := range 10 {
		n, sum, squares := lanes.Clipped(samples, float32(e.level), float32(clip*e.noise))
		step := sum / n
		next := estimate{float64(float32(e.level)) + step, math.Sqrt(squares/n-step*step) / clippedDeviation}
		switch near := math.Abs(step)/e.noise + math.Abs(next.noise/e.noise-1); {
		case pass == 0 && !(near < 0.5 && n > 0.9*float64(len(samples))):
			next = roughMean(samples)
		case near < 0.08: // a further pass would move it by a thirtieth of that
			return next
		}
		if e = next; !(e.noise > 0) {
			return estimate{math.NaN(), math.NaN()}
		}
	}
	return e
}

// roughMean estimates from the lower quantiles of a few samples, which objects
// disturb least.
func roughMean(samples []float32) estimate {
	var buffer [32]float64
	few := buffer[:0]
	for i := 0; i < len(samples) && len(few) < len(buffer); i += len(samples)/len(buffer) | 1 {
		if lanes.IsData(samples[i]) {
			few = append(few, float64(samples[i]))
		}
	}
	if len(few) < len(buffer)/4 {
		return estimate{}
	}
	low, high := Quantile(few, 0.16), Quantile(few, 0.7)
	return estimate{low + 0.655*(high-low), (high - low) / 1.52}
}

func (m *Map) correlation(f *frame.Frame) float64 {
	const side, across, down = 4, 128, 32
	sums := make([]float32, 0, across*down)
	for y := 0; y+side <= f.Height; y += max(f.Height/down, side) {
		for x := 0; x+side <= f.Width; x += max(f.Width/across, side) {
			level, _, _ := m.At(float64(x)+1.5, float64(y)+1.5)
			var sum float32
			for j := range side {
				for _, v := range f.Pixels[(y+j)*f.Width+x:][:side] {
					sum += v - float32(level)
				}
			}
			if z := sum / float32(side*m.NoiseAt(float64(x), float64(y))); math.Abs(float64(z)) > 1e-4 {
				sums = append(sums, z)
			}
		}
	}
	if spread := clippedMean(sums, estimate{}).noise; spread > 1 && len(sums) > 500 {
		return min(spread, side)
	}
	return 1
}
