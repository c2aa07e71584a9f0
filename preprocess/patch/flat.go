package patch

import (
	"math"

	"nightshift/preprocess/lanes"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/wcs"
)

// Image is a flat map. A pixel with no data is NaN.
type Image struct {
	Width, Height int
	Pixels        []float32
	// Scale is a pixel's side in radians.
	Scale float64
	// WCS places the image on the sky. It may be nil.
	WCS *wcs.WCS
}

func (m *Image) row(y int) []float32 { return m.Pixels[y*m.Width:][:m.Width] }

// flat resamples an Image with a windowed sinc.
type flat struct {
	*Image
	level         float32
	columns, rows []axis
}

// OnPlane returns the fewest evenly spaced patches that cover an image.
func OnPlane(m *Image) Source {
	return &flat{m, level(m.Height, m.row), newAxes(m.Width, m.Scale), newAxes(m.Height, m.Scale)}
}

func (f *flat) PixelSide() float64 { return f.Scale }

// axis is the resampling of one of an image's axes for a patch.
type axis struct {
	centre float64 // in patch pixels from the image's edge
	inside bool    // whether the image spans the patch
	// Image pixel first+i adds taps[i][j] of itself to patch pixel starts[i]+j.
	first  int
	starts []int
	taps   [][]float32
}

func newAxes(pixels int, scale float64) []axis {
	const lobes = 6
	ratio := scale / Pixel
	length, width := float64(pixels)*ratio, max(ratio, 1)
	axes := make([]axis, max(1, int(math.Ceil(length/Side-0.05))))
	for n := range axes {
		a := &axes[n]
		a.centre, a.inside = length/2, length > Side-0.5
		if len(axes) > 1 {
			a.centre = Side/2 + (length-Side)*float64(n)/float64(len(axes)-1)
		}
		edge := a.centre - Side/2
		a.first = max(0, int((edge-lobes*width)/ratio))
		for i := a.first; i < min(pixels, int((edge+Side+lobes*width)/ratio)); i++ {
			x := (float64(i)+0.5)*ratio - edge - 0.5
			start := max(0, int(math.Ceil(x-lobes*width)))
			taps := make([]float32, 0, int(2*lobes*width)+1)
			for j := start; j < Side && float64(j) < x+lobes*width; j++ {
				taps = append(taps, float32(ratio/width*windowedSinc((float64(j)-x)/width, lobes)))
			}
			a.starts, a.taps = append(a.starts, start), append(a.taps, taps)
		}
	}
	return axes
}

// windowedSinc is flat to 0.05% up to two thirds of the Nyquist frequency. Its
// window is the exponential of a semicircle.
func windowedSinc(x, lobes float64) float64 {
	if math.Abs(x) < 1e-9 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x) * math.Exp(6.5*(math.Sqrt(max(0, 1-x*x/(lobes*lobes)))-1))
}

// add adds line i of the axis to the lines of dst that it reaches.
func (a *axis) add(dst, line []float32, i int) {
	for j, tap := range a.taps[i] {
		lanes.AddScaled(dst[(a.starts[i]+j)*len(line):][:len(line)], line, tap)
	}
}

func (f *flat) Places() (places []Place) {
	for _, row := range f.rows {
		for _, column := range f.columns {
			x, y := column.centre, row.centre
			at := Place{
				Index: len(places), RA: math.NaN(), Dec: math.NaN(),
				x: sky.Vector{0, 1, -y}, y: sky.Vector{1, 0, -x}, z: sky.Vector{0, 0, 1},
				across: sky.Vector{0, 1, 0}, up: sky.Vector{1, 0, 0}, centre: sky.Vector{x, y, 1},
			}
			if f.WCS != nil {
				at.RA, at.Dec = f.WCS.PixelToSky(x*Pixel/f.Scale-0.5, y*Pixel/f.Scale-0.5)
			}
			places = append(places, at)
		}
	}
	return places
}

// Cut gives a patch whose rows are the image's columns.
func (f *flat) Cut(at *Place, p *Patch) bool {
	across, up := &f.columns[at.Index%len(f.columns)], &f.rows[at.Index/len(f.columns)]
	missing := f.resample(p.Pixels, p, across, up, 1, -f.level)
	if p.Whole = missing == 0 && across.inside && up.inside; !p.Whole {
		f.resample(p.Cover, p, across, up, 0, 1)
	}
	return missing < len(across.taps)*len(up.taps)
}

// resample takes gain·pixel + offset where there is data, and returns the number of pixels with none.
func (f *flat) resample(dst []float32, p *Patch, across, up *axis, gain, offset float32) (missing int) {
	width := lanes.Padded(len(across.taps))
	half, line := p.zeros(0, Side*width), p.zeros(1, width)
	for i := range up.taps {
		for x, v := range f.row(up.first + i)[across.first:][:len(across.taps)] {
			if line[x] = gain*v + offset; v != v {
				line[x] = 0
				missing++
			}
		}
		up.add(half, line, i)
	}
	clear(dst)
	line = p.zeros(1, Side)
	for i := range across.taps {
		for y := range line {
			line[y] = half[y*width+i]
		}
		across.add(dst, line, i)
	}
	return missing
}
