package cutout

import (
	"math"

	"nightshift/preprocess/frame"
)

// Affine maps an offset (u, v) to (X + XX·u + XY·v, Y + YX·u + YY·v).
type Affine struct {
	X, Y           float64
	XX, XY, YX, YY float64
}

// Shift returns the map that only adds (x, y).
func Shift(x, y float64) Affine { return Affine{X: x, Y: y, XX: 1, YY: 1} }

// Register returns the map from offsets about the pixel (x, y) of one frame to
// the pixels of another. It holds NaN where the other has no image of them.
func Register(from, to frame.Projection, x, y float64) Affine {
	const step = 8
	x0, y0 := to.SkyToPixel(from.PixelToSky(x, y))
	x1, y1 := to.SkyToPixel(from.PixelToSky(x+step, y))
	x2, y2 := to.SkyToPixel(from.PixelToSky(x, y+step))
	return Affine{x0, y0, (x1 - x0) / step, (x2 - x0) / step, (y1 - y0) / step, (y2 - y0) / step}
}

// Apply maps an offset.
func (a Affine) Apply(u, v float64) (x, y float64) {
	return a.X + a.XX*u + a.XY*v, a.Y + a.YX*u + a.YY*v
}

// Det returns the area that a unit square maps to, negative if it is flipped.
func (a Affine) Det() float64 { return a.XX*a.YY - a.XY*a.YX }

// IsShift reports whether a displacement alone places every offset within
// radius to a tenth of a pixel.
func (a Affine) IsShift(radius float64) bool {
	return radius*max(math.Abs(a.XX-1)+math.Abs(a.XY), math.Abs(a.YX)+math.Abs(a.YY-1)) < 0.1
}

// Near reports whether the map's origin lies within margin pixels of the
// frame, and it changes no length more than eightfold.
func (a Affine) Near(f *frame.Frame, margin float64) bool {
	return a.X > -0.5-margin && a.X < float64(f.Width)-0.5+margin &&
		a.Y > -0.5-margin && a.Y < float64(f.Height)-0.5+margin &&
		math.Abs(a.Det()) > 1.0/64 && a.XX*a.XX+a.XY*a.XY+a.YX*a.YX+a.YY*a.YY < 128
}
