package background

import (
	"iter"
	"math"

	"nightshift/preprocess/frame"
	"nightshift/preprocess/lanes"
)

// Disc is the part of a frame that one object lights.
type Disc struct{ X, Y, Radius float64 }

// grain is the side of the squares that are left out whole, in pixels.
const grain = 8

// cover returns, row by row, which squares have their centre in a disc.
func cover(f *frame.Frame, discs []Disc) [][]bool {
	columns := f.Width/grain + 1
	all, rows := make([]bool, columns*(f.Height/grain+1)), make([][]bool, f.Height/grain+1)
	for j := range rows {
		rows[j] = all[j*columns:][:columns]
	}
	for _, d := range discs {
		x, y, r := (d.X+0.5)/grain, (d.Y+0.5)/grain, d.Radius/grain
		for j := max(int(y-r), 0); j <= min(int(y+r), len(rows)-1); j++ {
			for i := max(int(x-r), 0); i <= min(int(x+r), columns-1); i++ {
				if dx, dy := float64(i)+0.5-x, float64(j)+0.5-y; dx*dx+dy*dy < r*r {
					rows[j][i] = true
				}
			}
		}
	}
	return rows
}

// samples yields each cell's index and its pixels in every step-th row, but
// for those that are covered. Small frames, with few cells to average over,
// give every row.
func (m *Map) samples(f *frame.Frame, step int, covered [][]bool) iter.Seq2[int, []float32] {
	nx, ny := m.level.nx, m.level.ny
	if nx*ny < 36 {
		step = 1
	}
	return func(yield func(int, []float32) bool) {
		cells, sides := make([][]float32, nx), make([]int, nx+1)
		for i := range cells {
			cells[i], sides[i+1] = make([]float32, 0, cellSide*cellSide/step+2*cellSide), (i+1)*f.Width/nx
		}
		for j := range ny {
			for y := j * f.Height / ny; y < (j+1)*f.Height/ny; y += step {
				for i := range cells {
					from, to := sides[i], sides[i+1]
					for square := from / grain; covered != nil && square*grain < to; square++ {
						if covered[y/grain][square] {
							cells[i] = appendGood(cells[i], f, y*f.Width+from, y*f.Width+max(square*grain, from))
							from = min((square+1)*grain, to)
						}
					}
					cells[i] = appendGood(cells[i], f, y*f.Width+from, y*f.Width+to)
				}
			}
			for i, samples := range cells {
				if cells[i] = samples[:0]; !yield(j*nx+i, samples) {
					return
				}
			}
		}
	}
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
