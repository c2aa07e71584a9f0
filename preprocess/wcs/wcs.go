// Package wcs maps between an image's pixels and the sky. It knows the gnomonic
// (TAN) projection of Calabretta & Greisen (2002), with SIP or TPV distortion.
package wcs

import (
	"errors"
	"math"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/sky"
)

// Matrix is a linear map of the plane, row by row.
type Matrix [2][2]float64

func (m *Matrix) apply(x, y float64) (u, v float64) {
	return m[0][0]*x + m[0][1]*y, m[1][0]*x + m[1][1]*y
}

func (m *Matrix) inverse() (Matrix, bool) {
	det := m[0][0]*m[1][1] - m[0][1]*m[1][0]
	inverse := Matrix{{m[1][1] / det, -m[0][1] / det}, {-m[1][0] / det, m[0][0] / det}}
	return inverse, det != 0 && !math.IsNaN(det*0)
}

func rotation(degrees float64) Matrix {
	sin, cos := math.Sincos(degrees * sky.Degree)
	return Matrix{{cos, -sin}, {sin, cos}}
}

// CD returns the matrix of square pixels of the given size in arcseconds. At
// angle 0 north is towards +y and east towards -x; angle is CROTA2, in degrees.
func CD(scale, angle float64) Matrix {
	r, side := rotation(angle), scale*sky.Arcsecond
	return Matrix{{-side * r[0][0], side * r[0][1]}, {-side * r[1][0], side * r[1][1]}}
}

// WCS is one image's astrometry. Pixel coordinates start at 0 and are whole at
// a pixel's centre; sky positions are ICRS degrees. It is safe for concurrent use.
type WCS struct {
	x0, y0       float64 // the reference pixel
	sip          *distortion
	cd, inverse  Matrix // pixels to degrees, longitude first, and back
	tpv          *distortion
	turn, unturn Matrix // by LONPOLE, and back
	tangent      *sky.Tangent
	galactic     bool
	cards        []fits.Card
}

// NewTAN returns the undistorted projection that puts (ra, dec) at pixel (x, y),
// where cd turns pixel offsets into degrees east and north.
func NewTAN(ra, dec, x, y float64, cd Matrix) (*WCS, error) {
	if math.IsNaN(0 * (ra + dec + x + y + cd[0][0] + cd[0][1] + cd[1][0] + cd[1][1])) {
		return nil, errors.New("a projection needs finite numbers")
	}
	return FromHeader(fits.NewHeader(
		fits.Card{Key: "CTYPE1", Value: "RA---TAN"}, fits.Card{Key: "CTYPE2", Value: "DEC--TAN"},
		fits.Card{Key: "CUNIT1", Value: "deg"}, fits.Card{Key: "CUNIT2", Value: "deg"},
		fits.Card{Key: "CRVAL1", Value: ra}, fits.Card{Key: "CRVAL2", Value: dec},
		fits.Card{Key: "CRPIX1", Value: x + 1}, fits.Card{Key: "CRPIX2", Value: y + 1},
		fits.Card{Key: "CD1_1", Value: cd[0][0]}, fits.Card{Key: "CD1_2", Value: cd[0][1]},
		fits.Card{Key: "CD2_1", Value: cd[1][0]}, fits.Card{Key: "CD2_2", Value: cd[1][1]},
		fits.Card{Key: "LONPOLE", Value: 180.0}, fits.Card{Key: "RADESYS", Value: "ICRS"},
	))
}

// Cards returns the header cards that state the projection.
func (w *WCS) Cards() []fits.Card { return w.cards }

// PixelToSky returns the position of a pixel.
func (w *WCS) PixelToSky(x, y float64) (ra, dec float64) {
	ra, dec = w.tangent.Deproject(w.turn.apply(w.tpv.apply(w.cd.apply(w.sip.apply(x-w.x0, y-w.y0)))))
	if w.galactic {
		return sky.FromGalactic(ra, dec)
	}
	return ra, dec
}

// SkyToPixel is the inverse of PixelToSky. It gives NaN on the far side of the
// sky, and so far outside the image that the distortion has no inverse.
func (w *WCS) SkyToPixel(ra, dec float64) (x, y float64) {
	if w.galactic {
		ra, dec = sky.ToGalactic(ra, dec)
	}
	x, y = w.sip.invert(w.inverse.apply(w.tpv.invert(w.unturn.apply(w.tangent.Project(ra, dec)))))
	return x + w.x0, y + w.y0
}

// PixelScale returns, in arcseconds, the side of a square with the area of the pixel at (x, y).
func (w *WCS) PixelScale(x, y float64) float64 {
	at := sky.NewTangent(w.PixelToSky(x, y))
	a, c := at.Project(w.PixelToSky(x+1, y))
	b, d := at.Project(w.PixelToSky(x, y+1))
	return math.Sqrt(math.Abs(a*d-b*c)) / sky.Arcsecond
}
