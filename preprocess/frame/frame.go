// Package frame turns FITS files into calibrated images, one for each band.
package frame

import "nightshift/preprocess/reuse"

// Bits of Frame.Mask.
const (
	MaskBad       uint8 = 1 << iota // no usable value: bad column, cosmic ray, zero weight
	MaskSaturated                   // at or above the detector's full well
)

// Projection maps between zero-based pixel coordinates, whole at a pixel's
// centre, and ICRS degrees. A position that has no image gives NaN.
type Projection interface {
	PixelToSky(x, y float64) (ra, dec float64)
	SkyToPixel(ra, dec float64) (x, y float64)
}

// Frame is one band of one tile.
type Frame struct {
	Width, Height int
	// Pixels holds nanomaggies, row by row. NaN means no data. The sky is not
	// necessarily subtracted.
	Pixels []float32
	// InvVar holds each pixel's inverse variance, in nanomaggies^-2, or is nil
	// if the file has no weight or variance plane.
	InvVar []float32
	// Mask holds each pixel's Mask bits, or is nil if nothing is masked.
	Mask []uint8
	WCS  Projection
	// MJD is the time of observation, or NaN.
	MJD float64
	// ZeroPoint is the magnitude of a value of 1 in the file.
	ZeroPoint float64
	// Gain is the number of electrons in a nanomaggy, or zero if unknown.
	Gain float64
	// Saturation is the pixel value, in nanomaggies, at which the detector
	// saturates, or zero if unknown.
	Saturation float64
}

// Set is the bands of one detector's view of the sky.
type Set struct {
	// Detector names the set where the files hold several; else it is empty.
	Detector string
	// Frames is in the order of the survey's bands. A missing band is nil.
	Frames []*Frame
	// Notes names the images in the files that were left out, and why.
	Notes []string
}

var planes reuse.Pool[float32]

// Release hands the frames' pixels to later loads. It is optional, and makes
// them much quicker. Nothing may use the pixels afterwards.
func (s Set) Release() {
	for _, f := range s.Frames {
		if f != nil {
			planes.Put(f.Pixels)
			planes.Put(f.InvVar)
			f.Pixels, f.InvVar = nil, nil
		}
	}
}
