package background

import (
	"math"
	"slices"
)

// mesh holds one value for each cell of a frame.
type mesh struct {
	nx, ny     int
	perX, perY float64 // cells in a pixel
	values     []float64
}

func newMesh(width, height int) mesh {
	nx, ny := max((width+cellSide/2)/cellSide, 1), max((height+cellSide/2)/cellSide, 1)
	return mesh{nx, ny, float64(nx) / float64(width), float64(ny) / float64(height), make([]float64, nx*ny)}
}

// at interpolates between the cells' centres, and extrapolates beyond them.
func (m *mesh) at(x, y float64) (value, slopeX, slopeY float64) {
	u, v := (x+0.5)*m.perX-0.5, (y+0.5)*m.perY-0.5
	i, j := max(min(int(u), m.nx-2), 0), max(min(int(v), m.ny-2), 0)
	u, v = u-float64(i), v-float64(j)
	right := min(i+1, m.nx-1)
	low, high := m.values[j*m.nx:], m.values[min(j+1, m.ny-1)*m.nx:]
	a, b := low[right]-low[i], high[right]-high[i]
	bottom, top := low[i]+u*a, high[i]+u*b
	return bottom + v*(top-bottom), (a + v*(b-a)) * m.perX, (top - bottom) * m.perY
}

// fill gives each NaN cell the value of the nearest other, and reports whether
// there is one.
func (m *mesh) fill() bool {
	queue := make([]int, 0, len(m.values))
	for at, v := range m.values {
		if !math.IsNaN(v) {
			queue = append(queue, at)
		}
	}
	for k := 0; k < len(queue); k++ {
		i, j := queue[k]%m.nx, queue[k]/m.nx
		for _, next := range [...][2]int{{i - 1, j}, {i + 1, j}, {i, j - 1}, {i, j + 1}} {
			at := next[1]*m.nx + next[0]
			if next[0] >= 0 && next[0] < m.nx && at >= 0 && at < len(m.values) && math.IsNaN(m.values[at]) {
				m.values[at] = m.values[queue[k]]
				queue = append(queue, at)
			}
		}
	}
	return len(queue) > 0
}

// filtered applies filters in turn to the 3x3 cells about each. Beyond its edges the
// mesh goes on with its median slope, so that a tilted sky stays as it is and
// a bright object at an edge is still outvoted.
func (m *mesh) filtered(filters ...func(*[9]float64) float64) mesh {
	slopeX, slopeY := m.slopes()
	out := *m
	for _, filter := range filters {
		out = out.apply(filter, slopeX, slopeY)
	}
	return out
}

func (m *mesh) apply(filter func(*[9]float64) float64, slopeX, slopeY float64) mesh {
	out := *m
	out.values = make([]float64, len(m.values))
	var window [9]float64
	for row := range m.ny {
		for column := range m.nx {
			if at := row*m.nx + column; row > 0 && row < m.ny-1 && column > 0 && column < m.nx-1 {
				for j := range 3 {
					*(*[3]float64)(window[3*j:]) = [3]float64(m.values[at+(j-1)*m.nx-1:])
				}
			} else {
				for k := range window {
					i, j := column+k%3-1, row+k/3-1
					inI, inJ := mirror(i, m.nx), mirror(j, m.ny)
					window[k] = m.values[inJ*m.nx+inI] + slopeX*float64(i-inI) + slopeY*float64(j-inJ)
				}
			}
			out.values[row*m.nx+column] = filter(&window)
		}
	}
	return out
}

func mirror(i, n int) int {
	switch i {
	case -1:
		return min(1, n-1)
	case n:
		return max(n-2, 0)
	}
	return i
}

// slopes returns the median change from one cell to the next along each axis.
func (m *mesh) slopes() (x, y float64) {
	steps := func(di, dj int) float64 {
		if di >= m.nx || dj >= m.ny {
			return 0
		}
		changes := make([]float64, 0, len(m.values))
		for j := range m.ny - dj {
			for i := range m.nx - di {
				changes = append(changes, m.values[(j+dj)*m.nx+i+di]-m.values[j*m.nx+i])
			}
		}
		return Quantile(changes, 0.5)
	}
	return steps(1, 0), steps(0, 1)
}

func (m *mesh) median() float64 { return Quantile(slices.Clone(m.values), 0.5) }

// median is that of the largest low, the middle middle and the least high of
// three sorted triples.
func median(w *[9]float64) float64 {
	sorted := func(a, b, c float64) (low, middle, high float64) {
		if a > b {
			a, b = b, a
		}
		return min(a, c), max(a, min(b, c)), max(b, c)
	}
	l0, m0, h0 := sorted(w[0], w[1], w[2])
	l1, m1, h1 := sorted(w[3], w[4], w[5])
	l2, m2, h2 := sorted(w[6], w[7], w[8])
	_, middle, _ := sorted(m0, m1, m2)
	_, middle, _ = sorted(max(l0, l1, l2), middle, min(h0, h1, h2))
	return middle
}

func binomial(w *[9]float64) float64 {
	return (w[0] + w[2] + w[6] + w[8] + 2*(w[1]+w[3]+w[5]+w[7]) + 4*w[4]) / 16
}

// Glare returns a function that gives the light of large objects which the
// sky level took in: its excess over the darker parts within 500 pixels.
func (m *Map) Glare() func(x, y float64) float64 {
	const reach = 8
	level := &m.level
	slopeX, slopeY := level.slopes()
	excess := *level
	excess.values = make([]float64, len(level.values))
	around := make([]float64, 0, (reach+1)*(reach+1))
	for at, here := range level.values {
		i0, j0 := at%level.nx, at/level.nx
		around = around[:0]
		for j := max(j0-reach, 0); j <= min(j0+reach, level.ny-1); j += 4 {
			for i := max(i0-reach, 0); i <= min(i0+reach, level.nx-1); i += 4 {
				around = append(around, level.values[j*level.nx+i]-slopeX*float64(i-i0)-slopeY*float64(j-j0))
			}
		}
		excess.values[at] = here - Quantile(around, 0.25)
	}
	return func(x, y float64) float64 {
		value, _, _ := excess.at(x, y)
		return value
	}
}

// Quantile returns the value that has the share q of the others below it, in
// linear time. It reorders values, which must be neither empty nor NaN.
func Quantile(values []float64, q float64) float64 {
	k := int(q*float64(len(values)-1) + 0.5)
	for low, high := 0, len(values)-1; low < high; {
		pivot, i, j := values[k], low, high
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		if j < k {
			low = i
		}
		if k < i {
			high = j
		}
	}
	return values[k]
}
