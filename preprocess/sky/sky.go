// Package sky is geometry on the celestial sphere. Angles are in degrees, and
// equatorial positions are ICRS.
package sky

import "math"

// Units, as multiples of the unit that follows "in".
const (
	Degree    = math.Pi / 180 // in radians
	Arcsecond = 1.0 / 3600    // in degrees
)

// Vector is a direction in Cartesian coordinates, with z towards the north pole.
type Vector [3]float64

// Unit returns the unit vector of a position.
func Unit(lon, lat float64) Vector {
	sinLon, cosLon := math.Sincos(lon * Degree)
	sinLat, cosLat := math.Sincos(lat * Degree)
	return Vector{cosLat * cosLon, cosLat * sinLon, sinLat}
}

// LonLat returns the position of a vector of any length, with lon in [0, 360).
func (v Vector) LonLat() (lon, lat float64) {
	lon = math.Atan2(v[1], v[0]) / Degree
	if lon < 0 {
		lon = math.Mod(lon+360, 360)
	}
	return lon, math.Atan2(v[2], math.Sqrt(v[0]*v[0]+v[1]*v[1])) / Degree
}

// Dot returns the scalar product.
func (v Vector) Dot(w Vector) float64 { return v[0]*w[0] + v[1]*w[1] + v[2]*w[2] }

// Angle returns the angle between two vectors, accurate from 0 to 180 degrees.
func (v Vector) Angle(w Vector) float64 {
	cross := Vector{v[1]*w[2] - v[2]*w[1], v[2]*w[0] - v[0]*w[2], v[0]*w[1] - v[1]*w[0]}
	return math.Atan2(math.Sqrt(cross.Dot(cross)), v.Dot(w)) / Degree
}

// Separation returns the angle between two positions.
func Separation(ra1, dec1, ra2, dec2 float64) float64 {
	return Unit(ra1, dec1).Angle(Unit(ra2, dec2))
}

// axes are three orthogonal unit vectors.
type axes [3]Vector

// into returns the components of v along the axes.
func (a *axes) into(v Vector) Vector { return Vector{a[0].Dot(v), a[1].Dot(v), a[2].Dot(v)} }

// outOf is the inverse of into.
func (a *axes) outOf(v Vector) (w Vector) {
	for i := range w {
		w[i] = v[0]*a[0][i] + v[1]*a[1][i] + v[2]*a[2][i]
	}
	return w
}

// localAxes returns east, north and up at a position.
func localAxes(lon, lat float64) axes {
	return axes{Unit(lon+90, 0), Unit(lon, lat+90), Unit(lon, lat)}
}

// galactic holds the Galactic axes, from the ICRS position of the Galactic
// pole and the Galactic longitude of the ICRS pole, as astropy has them.
var galactic = func() axes {
	const poleRA, poleDec, northLongitude = 192.85947789477606, 27.128252414968028, 122.93192525541662
	at := localAxes(poleRA, poleDec)
	sin, cos := math.Sincos(northLongitude * Degree)
	return axes{at.outOf(Vector{sin, cos, 0}), at.outOf(Vector{-cos, sin, 0}), at[2]}
}()

// ToGalactic converts ICRS to Galactic coordinates.
func ToGalactic(ra, dec float64) (l, b float64) { return galactic.into(Unit(ra, dec)).LonLat() }

// FromGalactic converts Galactic to ICRS coordinates.
func FromGalactic(l, b float64) (ra, dec float64) { return galactic.outOf(Unit(l, b)).LonLat() }

// Tangent is the gnomonic projection about one position. In its plane xi
// points east and eta north, both in degrees at the tangent point.
type Tangent struct{ axes axes }

// NewTangent returns the projection about a position.
func NewTangent(ra, dec float64) *Tangent { return &Tangent{localAxes(ra, dec)} }

// Project maps a position to the plane. It gives NaN from 90 degrees away.
func (t *Tangent) Project(ra, dec float64) (xi, eta float64) {
	v := t.axes.into(Unit(ra, dec))
	if !(v[2] > 0) {
		return math.NaN(), math.NaN()
	}
	return v[0] / v[2] / Degree, v[1] / v[2] / Degree
}

// Deproject is the inverse of Project.
func (t *Tangent) Deproject(xi, eta float64) (ra, dec float64) {
	return t.axes.outOf(Vector{xi * Degree, eta * Degree, 1}).LonLat()
}
