// Package detect finds the peaks of light on a tile's combined bands, and the
// straight streaks that are no objects.
package detect

import (
	"math"
	"slices"
	"sync"

	"nightshift/preprocess/background"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/lanes"
)

// Layer is one band to detect on.
type Layer struct {
	Frame *frame.Frame
	Sky   *background.Map
	// Flux is that of a typical source in this band, in any common unit.
	Flux float64
}

// image is the significance of a faint point source at each pixel.
type image struct {
	width, height int
	pixels        []float32
	lit           []litPixel
}

var images = sync.Pool{New: func() any { return new(image) }}

// Find returns the peaks of the layers, highest first, in the pixels of the
// first layer.
func Find(layers []Layer) []Peak {
	im := images.Get().(*image)
	defer images.Put(im)
	im.combine(telling(layers))
	peaks := im.peaks()
	im.markStreaks(peaks)
	return peaks
}

// telling keeps the first layer, and those that add at least 7% to the squared
// significance of a typical source.
func telling(layers []Layer) []Layer {
	power := func(l Layer) float64 { return math.Pow(l.Flux/l.Sky.Noise, 2) }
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
	// The sky at the corner, and its change with each pixel of the block.
	sky, skyU, skyV float64
}

// combine adds up the layers, each weighted by flux/variance, and smooths the
// sum. It takes nearest pixels, which keeps their noise independent.
func (im *image) combine(layers []Layer) {
	const margin = len(smoothing) / 2
	w, h := layers[0].Frame.Width, layers[0].Frame.Height
	im.width, im.height = w, h
	im.pixels = slices.Grow(im.pixels[:0], w*h)[:w*h]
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
			row := scratch[:min(block, w-x)]
			for b := range here {
				if here[b].weight > 0 {
					here[b].read(row, layers[b].Frame, float64(y%block))
					lanes.AddScaled(sum[margin+x:][:len(row)], row, here[b].weight)
				}
			}
		}
		slot := y % len(smoothing)
		lanes.Convolve(ring[slot*w:][:w], sum, 1, smoothing[:])
		copy(ring[(slot+len(smoothing))*w:], ring[slot*w:][:w])
		if y >= margin {
			lanes.Convolve(im.pixels[(y-margin)*w:][:w], ring[(slot+1)*w:], w, smoothing[:])
		}
	}
}

// weigh prepares each layer's piece of the block with the corner (x, y).
func weigh(pieces []piece, layers []Layer, x, y int) {
	const half = block / 2
	var variance float64
	for b, l := range layers {
		place := cutout.Shift(float64(x+half), float64(y+half))
		if b > 0 {
			place = cutout.Register(layers[0].Frame.WCS, l.Frame.WCS, place.X, place.Y)
		}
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
		place.X, place.Y = place.Apply(-half, -half)
		p.place = place
		pieces[b] = p
		variance += math.Pow(float64(p.weight)*noise, 2)
	}
	for b := range pieces {
		pieces[b].weight /= float32(math.Sqrt(variance))
	}
}

// read fills dst with row v of the piece, less its sky, and zero for no data.
func (p *piece) read(dst []float32, f *frame.Frame, v float64) {
	sky, nan := float32(p.sky+p.skyV*v), float32(math.NaN())
	x, y := p.place.Apply(block/2, v)
	left, row := int(math.Floor(x+0.5))-block/2, int(math.Floor(y+0.5))
	if p.place.IsShift(block / 8) { // to 0.4 pixel at the block's ends
		cutout.ReadRow(dst, f, left, row, sky, float32(p.skyU))
		return
	}
	x, y = p.place.Apply(0, v)
	for u := range dst {
		dst[u] = nan
		if i, j := int(x+1.5)-1, int(y+1.5)-1; i >= 0 && i < f.Width && j >= 0 && j < f.Height {
			if at := j*f.Width + i; f.Mask == nil || f.Mask[at] != frame.MaskBad {
				dst[u] = f.Pixels[at]
			}
		}
		x, y = x+p.place.XX, y+p.place.YX
	}
	lanes.SubtractLine(dst, dst, sky, float32(p.skyU))
}
