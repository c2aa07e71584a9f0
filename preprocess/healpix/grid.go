// Package healpix is the HEALPix pixelization of the sphere (Górski et al.
// 2005, ApJ 622, 759) and the FITS files that hold maps on it. Angles are in
// degrees unless a name says otherwise, and pixels are numbered from 0.
package healpix

import (
	"fmt"
	"math"
)

const degree = math.Pi / 180

// Grid is the pixelization at one resolution. Its pixels lie on 4 nside - 1
// rings of equal latitude, numbered from 1 at the north pole.
type Grid struct{ nside int }

// NewGrid returns the grid of 12 nside² pixels. nside need not be a power of
// two, except for NESTED numbers.
func NewGrid(nside int) (Grid, error) {
	if nside < 1 || nside > 1<<29 {
		return Grid{}, fmt.Errorf("a HEALPix nside must be from 1 to 2^29, not %d", nside)
	}
	return Grid{nside}, nil
}

// Nside returns the number of pixels along the side of a base pixel.
func (g Grid) Nside() int { return g.nside }

// Pixels returns the number of pixels on the sphere.
func (g Grid) Pixels() int { return 12 * g.nside * g.nside }

// Rings returns the number of rings.
func (g Grid) Rings() int { return 4*g.nside - 1 }

// PixelArea returns the area of a pixel in steradians.
func (g Grid) PixelArea() float64 { return 4 * math.Pi / float64(g.Pixels()) }

// Ring is a circle of pixels of equal latitude. Pixel First+i has its centre
// at longitude (i + Shift) 360°/Count.
type Ring struct {
	First, Count int
	Shift        float64 // 0 or 0.5
}

// Ring returns ring number r, from 1 to Rings.
func (g Grid) Ring(r int) Ring {
	n := g.nside
	switch {
	case r < n:
		return Ring{2 * r * (r - 1), 4 * r, 0.5}
	case r <= 3*n:
		return Ring{2*n*(n-1) + 4*n*(r-n), 4 * n, 0.5 * float64((r-n+1)&1)}
	}
	s := 4*n - r
	return Ring{g.Pixels() - 2*s*(s+1), 4 * s, 0.5}
}

// Colatitude returns the angle of ring r from the north pole, in radians. It
// is 0 for r = 0 and π for r = Rings+1.
func (g Grid) Colatitude(r int) float64 {
	n := float64(g.nside)
	switch {
	case r > 2*g.nside:
		return math.Pi - g.Colatitude(4*g.nside-r)
	case r < g.nside:
		return 2 * math.Asin(float64(r)/(n*math.Sqrt(6)))
	}
	return math.Acos((2*n - float64(r)) * 2 / (3 * n))
}

// ringAt is the inverse of Colatitude: the ring number, with a fraction, at colatitude theta.
func (g Grid) ringAt(theta float64) float64 {
	n := float64(g.nside)
	switch z := math.Cos(theta); {
	case z > 2.0/3:
		return n * math.Sqrt(6) * math.Sin(theta/2)
	case z < -2.0/3:
		return n * (4 - math.Sqrt(6)*math.Cos(theta/2))
	default:
		return n * (2 - 1.5*z)
	}
}

// RingOf returns the ring that holds a RING pixel.
func (g Grid) RingOf(pixel int) int {
	n := g.nside
	polar := 2 * n * (n - 1)
	switch {
	case pixel >= g.Pixels()-polar:
		return 4*n - g.RingOf(g.Pixels()-1-pixel)
	case pixel >= polar:
		return n + (pixel-polar)/(4*n)
	}
	r := int(1+math.Sqrt(float64(1+2*pixel))) / 2
	if 2*r*(r-1) > pixel { // the square root rounded up
		r--
	}
	return r
}

// Centre returns the position of a RING pixel.
func (g Grid) Centre(pixel int) (lon, lat float64) {
	r := g.RingOf(pixel)
	ring := g.Ring(r)
	return (float64(pixel-ring.First) + ring.Shift) * 360 / float64(ring.Count), 90 - g.Colatitude(r)/degree
}

// Pixel returns the RING pixel that holds a position. lon must be finite and
// lat from -90 to 90.
func (g Grid) Pixel(lon, lat float64) int {
	n := g.nside
	quarters := 4 * turns(lon)
	if z := math.Sin(lat * degree); math.Abs(z) <= 2.0/3 {
		// Pixel edges are the two families of lines on which these are whole numbers.
		rising := int(float64(n) * (0.5 + quarters - 0.75*z))
		falling := int(float64(n) * (0.5 + quarters + 0.75*z))
		r := 2*n + rising - falling
		return g.Ring(r).First + (rising+falling-n+1+(r-n)&1+8*n)/2%(4*n)
	}
	fromPole := g.ringAt((90 - math.Abs(lat)) * degree)
	within := quarters - math.Floor(quarters)
	r := int(within*fromPole) + int((1-within)*fromPole) + 1
	i := int(quarters*float64(r)) % (4 * r)
	if lat < 0 {
		r = 4*n - r
	}
	return g.Ring(r).First + i
}

// turns returns a longitude as a fraction of the circle, in [0, 1).
func turns(lon float64) float64 {
	t := lon/360 - math.Floor(lon/360)
	if t >= 1 {
		return 0
	}
	return t
}

// Between returns the ring at or north of colatitude theta (radians) and how
// far theta lies from it towards the next, from 0 to 1. The north pole counts as ring 0.
func (g Grid) Between(theta float64) (r int, fraction float64) {
	r = min(max(int(g.ringAt(theta)), 0), g.Rings())
	north, south := g.Colatitude(r), g.Colatitude(r+1)
	return r, min(max((theta-north)/(south-north), 0), 1)
}
