// Package detect finds the peaks of light on a tile's combined bands, and the
// straight streaks that are no objects.
package detect

import (
	"math"
	"sync"

	"nightshift/preprocess/background"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/reuse"
)

// Layer is one band to detect on.
type Layer struct {
	Frame *frame.Frame
	Sky   *background.Map
	// Place maps the first layer's pixels to this one's.
	Place *cutout.Registration
	// Flux is that of a typical source in this band, in any common unit.
	Flux float64
}

// image is the significance of a faint point source at each pixel.
type image struct {
	width, height int
	pixels        []float32
	lit           []litPixel
	// last and this give the index in lit of each pixel of two rows, at x+1.
	// Stale ones are known by their y.
	last, this []int32
}

var (
	images = sync.Pool{New: func() any { return new(image) }}
	planes reuse.Pool[float32]
)

// Find returns the peaks of the layers, highest first, in the pixels of the
// first layer.
func Find(layers []Layer) []Peak {
	im := images.Get().(*image)
	defer images.Put(im)
	im.combine(telling(layers))
	defer func() { planes.Put(im.pixels); im.pixels = nil }()
	peaks := im.peaks()
	im.markStreaks(peaks)
	return peaks
}

// telling keeps the first layer, and those that add at least 7% to the squared
// significance of a typical source.
func telling(layers []Layer) []Layer {
	power := func(l Layer) float64 { return l.Flux * l.Flux / (l.Sky.Noise * l.Sky.Noise) }
	var total float64
	for _, l := range layers {
		total += power(l)
	}
	kept := []Layer{layers[0]}
	for _, l := range layers[1:] {
		if power(l) > 0.07*total {
			kept = append(kept, l)
		}
	}
	return kept
}

// smoothing is a Gaussian of 1.3 pixels, near the core of a well sampled PSF.
// Its squares add to 1, so that it keeps white noise at unit variance.
var smoothing = [...]float32{0.04596, 0.20177, 0.49015, 0.65890, 0.49015, 0.20177, 0.04596}

// block is the side of the squares over which registration and weights are
// taken to be constant.
const block = 64

// piece is one layer's part in one block.
type piece struct {
	place  cutout.Affine // from the block's corner
	weight float32
	// shifted says that place is a displacement, which takes the corner to the
	// pixel (left, top).
	shifted   bool
	left, top int
	// The sky at the corner, and its change with each pixel of the block.
	sky, skyU, skyV float64
}

// combine adds up the layers, each weighted by flux/variance, and smooths the
// sum, listing its lit pixels. It takes nearest pixels, which keeps their noise independent.
func (im *image) combine(layers []Layer) {
	const margin = len(smoothing) / 2
	w, h := layers[0].Frame.Width, layers[0].Frame.Height
	im.width, im.height = w, h
	im.pixels = planes.Get(w * h)
	im.lit, im.last, im.this = im.lit[:0], make([]int32, w+2), make([]int32, w+2)
	sum := make([]float32, w+2*margin)
	// Each row is kept twice, so that the last few always lie in order.
	ring := make([]float32, 2*len(smoothing)*w)
	pieces := make([]piece, (w+block-1)/block*len(layers))
	var scratch [block]float32
	for y := range h + margin {
		clear(sum)
		for x := 0; x < w && y < h; x += block {
			here := pieces[x/block*len(layers):][:len(layers)]
			if y%block == 0 {
				weigh(here, layers, x, y)
			}
			for b := range here {
				if here[b].weight > 0 {
					here[b].add(sum[margin+x:][:min(block, w-x)], scratch[:], layers[b].Frame, y%block)
				}
			}
		}
		slot := y % len(smoothing)
		lanes.Convolve(ring[slot*w:][:w], sum, 1, smoothing[:])
		copy(ring[(slot+len(smoothing))*w:], ring[slot*w:][:w])
		if y >= margin {
			lanes.Convolve(im.pixels[(y-margin)*w:][:w], ring[(slot+1)*w:], w, smoothing[:])
			im.findLit(int32(y - margin))
		}
	}
}

// weigh prepares each layer's piece of the block with the corner (x, y).
func weigh(pieces []piece, layers []Layer, x, y int) {
	const half = block / 2
	var variance float64
	for b, l := range layers {
		place := l.Place.At(float64(x+half), float64(y+half))
		pieces[b] = piece{}
		if !place.Near(l.Frame, block) {
			continue
		}
		sky, slopeX, slopeY := l.Sky.At(place.X, place.Y)
		noise := l.Sky.NoiseAt(place.X, place.Y) * l.Sky.Correlation
		p := piece{
			weight: float32(l.Flux / (noise * noise) * layers[0].Sky.Noise),
			skyU:   slopeX*place.XX + slopeY*place.YX, skyV: slopeX*place.XY + slopeY*place.YY,
		}
		p.sky = sky - half*(p.skyU+p.skyV)
		p.shifted = place.IsShift(block / 8) // to 0.4 pixel at the block's sides
		p.left, p.top = int(math.Round(place.X))-half, int(math.Round(place.Y))-half
		place.X, place.Y = place.Apply(-half, -half)
		p.place = place
		pieces[b] = p
		variance += math.Pow(float64(p.weight)*noise, 2)
	}
	for b := range pieces {
		pieces[b].weight /= float32(math.Sqrt(variance))
	}
}

// add adds to dst row v of the piece, less its sky and weighted, where it has data.
func (p *piece) add(dst, scratch []float32, f *frame.Frame, v int) {
	sky, slope, row := float32(p.sky+p.skyV*float64(v)), float32(p.skyU), p.top+v
	scratch = scratch[:len(dst)]
	switch {
	case !p.shifted:
		x, y := p.place.Apply(0, float64(v))
		for u := range scratch {
			scratch[u] = float32(math.NaN())
			if i, j := int(x+1.5)-1, int(y+1.5)-1; i >= 0 && i < f.Width && j >= 0 && j < f.Height {
				if at := j*f.Width + i; f.Mask == nil || f.Mask[at] != frame.MaskBad {
					scratch[u] = f.Pixels[at]
				}
			}
			x, y = x+p.place.XX, y+p.place.YX
		}
		lanes.AddLessLine(dst, scratch, sky, slope, p.weight)
	case f.Mask == nil && p.left >= 0 && p.left+len(dst) <= f.Width && row >= 0 && row < f.Height:
		lanes.AddLessLine(dst, f.Pixels[row*f.Width+p.left:], sky, slope, p.weight)
	default:
		cutout.ReadRow(scratch, f, p.left, row, sky, slope)
		lanes.AddScaled(dst, scratch, p.weight)
	}
}
