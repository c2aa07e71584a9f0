// Package cutout cuts the registered, square stamps that the network sees.
//
// A stamp is a []float32 of shape [Side][Side][bands]: sky-subtracted,
// observed nanomaggies, zero where there is no data. Its object lies at Centre
// on both axes, so that flips and quarter turns leave it in place.
package cutout

import (
	"math"
	"sync"

	"nightshift/preprocess/frame"
	"nightshift/preprocess/lanes"
)

const (
	// Side is the width and height of a stamp, in pixels.
	Side = 72
	// Centre is the zero-based coordinate of a stamp's object.
	Centre = (Side - 1) / 2.0

	// Plane is the number of pixels in one band of a stamp.
	Plane = Side * Side
)

// View says where a stamp lies on one band's frame.
type View struct {
	// Frame is nil for a missing band.
	Frame *frame.Frame
	// Place maps an offset from the stamp's centre to the frame's pixels.
	Place Affine
	// Sky is the background at the centre, and SkyX and SkyY its change with
	// each pixel of the frame.
	Sky, SkyX, SkyY float64
}

const (
	taps = lanes.Taps // of the Lanczos-3 kernel
	// before is the number of taps before the pixel that a position lies in.
	before = taps/2 - 1
	// pitch is the length of a row in the work arrays: room for the kernel's
	// overhang, rounded up to whole vectors.
	pitch = 80
	rows  = Side + taps - 1
)

type workspace struct {
	window, half [(rows + 1) * pitch]float32
	planes       []float32 // [bands][Side][pitch]
	patch        []float32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Cut fills the stamp dst from one view a band, by Lanczos-3 interpolation.
// It conserves flux where a view changes the pixel scale.
func Cut(dst []float32, views []View) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	const size = Side * pitch
	w.planes = resize(w.planes, len(views)*size)
	for b, v := range views {
		plane := w.planes[b*size:][:size]
		switch {
		case v.Frame == nil || !v.Place.Near(v.Frame, v.reach()):
			clear(plane)
		case v.Place.IsShift(Side / 2):
			w.shift(plane, v)
		default:
			w.warp(plane, v)
		}
	}
	for y, line := 0, Side*len(views); y < Side; y++ {
		lanes.Interleave(dst[y*line:][:line], w.planes[y*pitch:], size, len(views))
	}
}

func resize(s []float32, n int) []float32 {
	if cap(s) < n {
		return make([]float32, n)
	}
	return s[:n]
}

// reach returns how far the stamp and its kernel extend along the frame's axes.
func (v View) reach() float64 {
	a := v.Place
	return Centre*max(math.Abs(a.XX)+math.Abs(a.XY), math.Abs(a.YX)+math.Abs(a.YY)) + taps/2 + 1
}

// read copies the sky-subtracted box with the corner (x0, y0) to dst, whose
// rows are width long.
func (v View) read(dst []float32, x0, y0, width int) {
	Fetch(v.Frame, x0, y0, width, len(dst)/width)
	for y := y0; len(dst) >= width; y, dst = y+1, dst[width:] {
		sky := v.Sky + v.SkyX*(float64(x0)-v.Place.X) + v.SkyY*(float64(y)-v.Place.Y)
		ReadRow(dst[:width], v.Frame, x0, y, float32(sky), float32(v.SkyX))
	}
}

// Fetch brings into the cache what a frame has of the box with the corner (x, y).
func Fetch(f *frame.Frame, x, y, width, height int) {
	left, top := max(x, 0), max(y, 0)
	if left < f.Width && top < f.Height {
		lanes.Fetch(f.Pixels[top*f.Width+left:], f.Width, min(x+width, f.Width)-left, min(y+height, f.Height)-top)
	}
}

// ReadRow fills dst with the pixels from (x, y) rightwards, less a sky that
// starts at sky and grows by slope. Pixels that are off the frame, bad or not
// numbers become zero; saturated ones keep their value.
func ReadRow(dst []float32, f *frame.Frame, x, y int, sky, slope float32) {
	left, right := max(x, 0), min(x+len(dst), f.Width)
	if y < 0 || y >= f.Height || left >= right {
		clear(dst)
		return
	}
	if right-left < len(dst) {
		clear(dst)
		dst = dst[left-x : right-x]
	}
	lanes.SubtractLine(dst, f.Pixels[y*f.Width+left:], sky+slope*float32(left-x), slope)
	if f.Mask != nil {
		for i, bits := range f.Mask[y*f.Width+left:][:len(dst)] {
			if bits == frame.MaskBad {
				dst[i] = 0
			}
		}
	}
}

// shift resamples a view that is only displaced, one axis at a time.
func (w *workspace) shift(plane []float32, v View) {
	x0, kx := lanczos(v.Place.X - Centre)
	y0, ky := lanczos(v.Place.Y - Centre)
	v.read(w.window[:rows*pitch], x0, y0, pitch)
	lanes.Convolve(w.half[:Side*pitch], w.window[:], pitch, ky)
	lanes.Convolve(plane, w.half[:], 1, kx)
}

// warp resamples a view that is turned, flipped or scaled.
func (w *workspace) warp(plane []float32, v View) {
	reach := int(v.reach()) + 2
	side := lanes.Padded(2*reach + 3) // with room for the kernels' zeros
	left, top := int(v.Place.X)-reach, int(v.Place.Y)-reach
	w.patch = resize(w.patch, side*(2*reach+1))
	v.read(w.patch, left, top, side)
	lanes.Scale(w.patch, float32(math.Abs(v.Place.Det())))
	for j := range Side {
		x, y := v.Place.Apply(-Centre, float64(j)-Centre)
		lanes.Resample(plane[j*pitch:][:Side], w.patch, side, x-float64(left+before), y-float64(top+before), v.Place.XX, v.Place.YX, &kernels)
	}
}

var kernels = func() (table lanes.Kernels) {
	for phase := range table {
		var weights [taps]float64
		var sum float64
		for k := range weights {
			weights[k] = 1
			if t := math.Pi * (float64(k-before) - float64(phase)/lanes.Phases); t != 0 {
				weights[k] = 3 * math.Sin(t) * math.Sin(t/3) / (t * t)
			}
			sum += weights[k]
		}
		for k, weight := range weights {
			table[phase][k] = float32(weight / sum)
		}
	}
	return table
}()

// lanczos returns the first pixel and the weights that interpolate at x.
func lanczos(x float64) (first int, weights []float32) {
	n := int(math.Floor(x*lanes.Phases + 0.5))
	phase := n & (lanes.Phases - 1)
	return (n-phase)/lanes.Phases - before, kernels[phase][:taps]
}
