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

// Registration maps the pixels of one frame to those of another. It holds the
// map's tangents on a grid, which spares each object the trigonometry. The nil
// Registration maps a frame to itself.
type Registration struct {
	columns, rows int
	tangents      []Affine
}

// gridStep is close enough for the distortion of wide-field cameras to change
// by under a hundredth of a pixel between tangents.
const gridStep = 128

// Register returns the map between two frames, by their WCS.
func Register(from, to *frame.Frame) *Registration {
	if from == to {
		return nil
	}
	r := &Registration{columns: from.Width/gridStep + 1, rows: from.Height/gridStep + 1}
	for at := range r.columns * r.rows {
		const step = 2
		x, y := r.node(at)
		x0, y0 := to.WCS.SkyToPixel(from.WCS.PixelToSky(x, y))
		x1, y1 := to.WCS.SkyToPixel(from.WCS.PixelToSky(x+step, y))
		x2, y2 := to.WCS.SkyToPixel(from.WCS.PixelToSky(x, y+step))
		r.tangents = append(r.tangents, Affine{x0, y0, (x1 - x0) / step, (x2 - x0) / step, (y1 - y0) / step, (y2 - y0) / step})
	}
	return r
}

func (r *Registration) node(at int) (x, y float64) {
	return float64(at%r.columns*gridStep + gridStep/2), float64(at/r.columns*gridStep + gridStep/2)
}

// At returns the map from offsets about a pixel of the first frame to pixels of
// the second. It holds NaN where the second has no image of them.
func (r *Registration) At(x, y float64) Affine {
	if r == nil {
		return Shift(x, y)
	}
	at := min(max(int(y)/gridStep, 0), r.rows-1)*r.columns + min(max(int(x)/gridStep, 0), r.columns-1)
	a := r.tangents[at]
	nodeX, nodeY := r.node(at)
	a.X, a.Y = a.Apply(x-nodeX, y-nodeY)
	return a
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
