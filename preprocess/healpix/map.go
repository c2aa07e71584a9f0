package healpix

import (
	"fmt"
	"math"

	"nightshift/preprocess/sky"
)

// MaxNside is the finest resolution of a Map. A whole sky then takes 3 GiB.
const MaxNside = 8192

// Ordering is the numbering of a file's pixels.
type Ordering string

// The two orderings.
const (
	RingOrder   Ordering = "RING"
	NestedOrder Ordering = "NESTED"
)

// Frame is a map's system of coordinates. The empty Frame is one not stated.
type Frame string

// The frames that a COORDSYS card can name.
const (
	Equatorial Frame = "C"
	Galactic   Frame = "G"
	Ecliptic   Frame = "E"
)

// ToICRS converts a position in the frame. One not stated is taken as Equatorial.
func (f Frame) ToICRS(lon, lat float64) (ra, dec float64) {
	switch f {
	case Galactic:
		return sky.FromGalactic(lon, lat)
	case Ecliptic:
		const obliquity = 23.4392911 * degree // at J2000
		v := sky.Unit(lon, lat)
		sin, cos := math.Sincos(obliquity)
		return sky.Vector{v[0], cos*v[1] - sin*v[2], sin*v[1] + cos*v[2]}.LonLat()
	}
	return lon, lat
}

// Map holds a value for each pixel of a grid. A pixel with no data is NaN.
// Only rings that hold data take memory. Reading is safe for concurrent use.
type Map struct {
	Grid
	Frame Frame
	rings [][]float32 // by ring number; nil where no pixel has data
}

// NewMap returns a map with no data.
func NewMap(nside int) (*Map, error) {
	if nside < 1 || nside > MaxNside {
		return nil, fmt.Errorf("a HEALPix map's nside must be from 1 to %d, not %d", MaxNside, nside)
	}
	g := Grid{nside}
	return &Map{Grid: g, rings: make([][]float32, g.Rings()+1)}, nil
}

// Values returns the pixels of ring r, or nil if the ring has no data.
func (m *Map) Values(r int) []float32 { return m.rings[r] }

// Edit returns the pixels of ring r for writing. Different rings may be edited concurrently.
func (m *Map) Edit(r int) []float32 {
	if m.rings[r] == nil {
		values := make([]float32, m.Ring(r).Count)
		nan := float32(math.NaN())
		for i := range values {
			values[i] = nan
		}
		m.rings[r] = values
	}
	return m.rings[r]
}

// At returns the value of a RING pixel.
func (m *Map) At(pixel int) float32 {
	r := m.RingOf(pixel)
	if m.rings[r] == nil {
		return float32(math.NaN())
	}
	return m.rings[r][pixel-m.Ring(r).First]
}

// Interpolate returns the value at a position in the map's own frame: linear
// in longitude along the two nearest rings, then linear in latitude, as
// healpy's get_interp_val. It is NaN if a pixel that counts has no data, or
// if the position is not on the sphere.
func (m *Map) Interpolate(lon, lat float64) float64 {
	if !(math.Abs(lat) <= 90) || math.IsNaN(lon-lon) {
		return math.NaN()
	}
	r, fraction := m.Between((90 - lat) * degree)
	t := turns(lon)
	return mix(m.alongRing(r, t), m.alongRing(r+1, t), fraction)
}

// alongRing interpolates ring r at a longitude given in turns. A pole has the
// mean of its four pixels.
func (m *Map) alongRing(r int, t float64) float64 {
	held := min(max(r, 1), m.Rings())
	values := m.rings[held]
	switch {
	case values == nil:
		return math.NaN()
	case held != r:
		return (float64(values[0]) + float64(values[1]) + float64(values[2]) + float64(values[3])) / 4
	}
	n := len(values)
	x := float64(n)*(t+1) - m.Ring(r).Shift
	i := int(x)
	return mix(float64(values[i%n]), float64(values[(i+1)%n]), x-float64(i))
}

// mix returns a + f (b - a), ignoring an end whose weight is only rounding error.
func mix(a, b, f float64) float64 {
	const negligible = 1e-9
	switch {
	case f < negligible:
		return a
	case f > 1-negligible:
		return b
	}
	return a + f*(b-a)
}
