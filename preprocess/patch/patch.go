// Package patch cuts convergence maps, on the sphere or flat, into square
// patches, and takes those to the Fourier modes that every estimator starts from.
//
// Whatever the map's own pixels, a patch has unit response and white noise up
// to MaxEll. Pixels with no data are zero in it, and its Cover says where they are.
package patch

import (
	"math"
	"slices"

	"nightshift/preprocess/sky"
)

// A patch is Side x Side pixels over Degrees x Degrees, as in Fluri et al. (2018).
const (
	Side    = 256
	Degrees = 10
	// Pixel is a pixel's side in radians: 2.34 arcmin.
	Pixel = Degrees * sky.Degree / Side
	// Fundamental is the multipole of a wave as long as the patch.
	Fundamental = 360 / Degrees
	// MaxEll is the highest multipole that is kept: twice the nside of the paper's maps.
	MaxEll = 2048
)

// Patch is the pixels of one patch, row by row.
type Patch struct {
	// Pixels is the map, less a constant, times its mask.
	Pixels []float32
	// Cover is the mask, through the same filter. It is not set if Whole is.
	Cover []float32
	Whole bool

	scratch [3][]float32
}

// New returns a Patch for a Source to fill.
func New() *Patch {
	return &Patch{Pixels: make([]float32, Side*Side), Cover: make([]float32, Side*Side)}
}

// zeros returns one of the patch's work arrays.
func (p *Patch) zeros(which, n int) []float32 {
	if cap(p.scratch[which]) < n {
		p.scratch[which] = make([]float32, n)
	}
	clear(p.scratch[which][:n])
	return p.scratch[which][:n]
}

// Mask multiplies the patch by a further mask of its own size.
func (p *Patch) Mask(cover []float32) {
	for i, c := range cover {
		p.Pixels[i] *= c
		if !p.Whole {
			c *= p.Cover[i]
		}
		p.Cover[i] = c
	}
	p.Whole = false
}

// Source is a map that can be cut. It is safe for concurrent use.
type Source interface {
	// Places lists the patches that could hold data.
	Places() []Place
	// Cut fills p, and reports whether any pixel there has data.
	Cut(at *Place, p *Patch) bool
	// PixelSide returns the square root of the area of the map's pixels, in radians.
	PixelSide() float64
}

// Place is where a patch lies.
type Place struct {
	Index int
	// RA and Dec are those of its centre, or NaN.
	RA, Dec float64

	// A point v of the map is at v·x/v·z, v·y/v·z patch pixels from the centre,
	// and the point at X, Y is X·across + Y·up + centre.
	x, y, z, across, up, centre sky.Vector
}

// locate returns where in another patch this one's point X, Y lies.
func (p *Place) locate(x, y float64, other *Place) (ox, oy float64) {
	v := combine(1, combine(x, p.across, y, p.up), 1, p.centre)
	if z := v.Dot(other.z); z > 0 {
		return v.Dot(other.x) / z, v.Dot(other.y) / z
	}
	return math.Inf(1), math.Inf(1)
}

func combine(a float64, u sky.Vector, b float64, v sky.Vector) sky.Vector {
	return sky.Vector{a*u[0] + b*v[0], a*u[1] + b*v[1], a*u[2] + b*v[2]}
}

// level returns the mean of a sample of the pixels that have data. Taking it
// off keeps a large constant from leaking through the pixel lattice.
func level(rows int, row func(int) []float32) float32 {
	var sum, n float64
	for r := range rows {
		values := row(r)
		for i := r % 7; i < len(values); i += 7 {
			if v := values[i]; v == v {
				sum, n = sum+float64(v), n+1
			}
		}
	}
	return float32(sum / max(n, 1))
}

// Clone returns a copy that takes no more memory than its pixels need, and cannot be cut into.
func (p *Patch) Clone() *Patch {
	clone := &Patch{Pixels: slices.Clone(p.Pixels), Whole: p.Whole}
	if !p.Whole {
		clone.Cover = slices.Clone(p.Cover)
	}
	return clone
}
