package photometry

import (
	"math"
	"slices"

	"nightshift/preprocess/background"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/mixture"
)

// Band is one band of a tile, ready to be measured.
type Band struct {
	Frame *frame.Frame
	Sky   *background.Map
	// PSF is filled in by NewScene if it is nil.
	PSF *PSF

	// saturation is the level above the sky at which a pixel is not trusted.
	saturation float32
	// sharpest is the least that a pixel's two neighbours can hold of its
	// light, if that came through the telescope.
	sharpest float32
	offsets  []int // of the single-pixel cells in Frame.Pixels
}

// NewBand prepares a frame whose background is known.
func NewBand(f *frame.Frame, sky *background.Map) *Band {
	b := &Band{Frame: f, Sky: sky, saturation: float32(math.Inf(1)), sharpest: 0.1}
	if f.Saturation == 0 && f.Mask == nil {
		// Nothing says where the detector saturates. In the SDSS frames that
		// were examined it is at 2,700 to 12,000 times the sky noise.
		b.saturation = float32(2500 * sky.Noise)
	}
	l := cells()
	for i := range l.singles {
		b.offsets = append(b.offsets, int(l.top[i])*f.Width+int(l.left[i]))
	}
	return b
}

// perElectron returns the variance that one nanomaggy of light adds.
func (b *Band) perElectron() float32 {
	if b.Frame.Gain > 0 {
		return float32(1 / b.Frame.Gain)
	}
	return 0
}

// fault is the reason why a cell has no value.
type fault uint8

const (
	offFrame fault = iota
	masked
	saturated
)

type hole struct {
	cell  int
	fault fault
}

// patch holds the cells about one position in one band.
type patch struct {
	*layout
	band *Band
	// x0 and y0 are the pixel that the cells lie about, and cx and cy the
	// object's offset from it.
	x0, y0 int
	cx, cy float64
	noise  float64
	// data is the mean light of each cell, less the sky and the neighbours, and
	// weight its inverse variance without the object: zero for a hole.
	data, weight []float32
	holes        []hole
	// others is the light of the neighbours, or is empty.
	others []float32

	model, fitWeight, scratch []float32
	slopes                    [4][]float32
	kernel                    []lanes.Gaussian
	terms                     mixture.Mixture
}

func newPatch() *patch {
	p := &patch{layout: cells()}
	for _, s := range []*[]float32{
		&p.data, &p.weight, &p.others, &p.model, &p.fitWeight, &p.scratch,
		&p.slopes[0], &p.slopes[1], &p.slopes[2], &p.slopes[3],
	} {
		*s = make([]float32, len(p.x))
	}
	return p
}

// gather reads the cells within a radius of (x, y).
func (p *patch) gather(b *Band, x, y, radius float64) {
	f, n := b.Frame, p.count(radius)
	p.band, p.x0, p.y0 = b, int(math.Round(x)), int(math.Round(y))
	p.cx, p.cy = x-float64(p.x0), y-float64(p.y0)
	p.data, p.weight, p.others, p.holes = p.data[:n], p.weight[:n], p.others[:0], p.holes[:0]
	p.noise = b.Sky.NoiseAt(x, y)
	level, slopeX, slopeY := b.Sky.At(float64(p.x0), float64(p.y0))
	sky, weight, bright := float32(level), float32(1/(p.noise*p.noise)), float32(6*p.noise)

	// Most pixels are plain: on the frame, unmasked and near the sky.
	plain, margin := 0, int(p.radius[min(n, p.singles)-1])+1
	if p.x0 >= margin && p.y0 >= margin && p.x0+margin < f.Width && p.y0+margin < f.Height {
		plain = min(n, p.singles)
	}
	centre := p.y0*f.Width + p.x0
	data, weights := p.data[:plain], p.weight[:plain]
	for i, offset := range b.offsets[:plain] {
		data[i], weights[i] = f.Pixels[centre+offset]-sky, weight
	}
	for i, v := range data {
		if at := centre + b.offsets[i]; !(v < bright && v > -bright) || f.Mask != nil && f.Mask[at] != 0 {
			p.readCell(i, sky, weight)
		} else if f.InvVar != nil {
			weights[i] = b.weightAt(at, weight)
		}
	}
	for i := plain; i < n; i++ {
		p.readCell(i, sky, weight)
	}
	lanes.AddScaled(p.data, p.x, float32(-slopeX))
	lanes.AddScaled(p.data, p.y, float32(-slopeY))
}

// weightAt returns the weight of a pixel from the frame's own plane. That may
// or may not count the light of objects, so it only ever lowers skyWeight.
func (b *Band) weightAt(at int, skyWeight float32) float32 {
	if w := b.Frame.InvVar[at] * float32(b.Sky.WeightScale); w > 0 {
		return min(w, skyWeight)
	}
	return 0
}

// readCell averages the sound pixels of one cell. If those are fewer than
// half, the cell is a hole.
func (p *patch) readCell(i int, sky, skyWeight float32) {
	b, f := p.band, p.band.Frame
	left, top, side := p.x0+int(p.left[i]), p.y0+int(p.top[i]), int(p.side[i])
	bright := float32(6 * p.noise)
	var sum, weight float32
	good, why := 0, offFrame
	for y := max(top, 0); y < min(top+side, f.Height); y++ {
		for x := max(left, 0); x < min(left+side, f.Width); x++ {
			at, w := y*f.Width+x, skyWeight
			v := f.Pixels[at] - sky
			if f.InvVar != nil {
				w = b.weightAt(at, w)
			}
			switch {
			case f.Mask != nil && f.Mask[at]&frame.MaskSaturated != 0, v > b.saturation && lanes.IsData(v):
				why = saturated
			case !lanes.IsData(v), w == 0, f.Mask != nil && f.Mask[at] != 0, v > bright && b.tooSharp(x, y, sky, bright):
				why = max(why, masked)
			default:
				sum, weight, good = sum+v, weight+w, good+1
			}
		}
	}
	if 2*good < side*side {
		p.data[i], p.weight[i] = 0, 0
		p.holes = append(p.holes, hole{i, why})
		return
	}
	p.data[i], p.weight[i] = sum/float32(good), weight
}

// tooSharp reports whether a pixel stands above its neighbours along some line
// by more than the PSF allows, as in a cosmic ray or a hot pixel.
func (b *Band) tooSharp(x, y int, sky, bright float32) bool {
	f := b.Frame
	if x < 1 || y < 1 || x >= f.Width-1 || y >= f.Height-1 {
		return false
	}
	at, w, px := y*f.Width+x, f.Width, f.Pixels
	v, slack := px[at]-sky, 2*sky-bright
	straight, diagonal := 2*b.sharpest*v+slack, 2*b.sharpest*b.sharpest*v+slack
	return px[at-1]+px[at+1] < straight || px[at-w]+px[at+w] < straight ||
		px[at-w-1]+px[at+w+1] < diagonal || px[at-w+1]+px[at+w-1] < diagonal
}

// shrink keeps the cells within a radius.
func (p *patch) shrink(radius float64) {
	n := min(p.count(radius), len(p.data))
	p.data, p.weight, p.others = p.data[:n], p.weight[:n], p.others[:min(n, len(p.others))]
	p.holes = slices.DeleteFunc(p.holes, func(h hole) bool { return h.cell >= n })
}

// addOther adds a neighbour at the pixel (x, y) to others, leaving out the
// terms that are below a hundredth of the noise all over the patch.
func (p *patch) addOther(m mixture.Mixture, flux, x, y float64) {
	n := len(p.data)
	x, y = x-float64(p.x0), y-float64(p.y0)
	gap := max(math.Sqrt(x*x+y*y)-float64(p.radius[n-1]), 0)
	for len(m) > 0 {
		major, minor := m[0].Cov.Eigen()
		if q := gap * gap / (2 * major); q < 25 && flux*m[0].Flux*math.Exp(-q) > 0.02*math.Pi*p.noise*math.Sqrt(major*minor) {
			break
		}
		m = m[1:]
	}
	if len(m) == 0 {
		return
	}
	if len(p.others) == 0 {
		p.others = p.others[:n]
		clear(p.others)
	}
	p.kernel = m.Kernel(p.kernel[:0], flux)
	lanes.AddGaussians(p.others, p.x, p.y, float32(x), float32(y), p.kernel)
}

// subtractOthers takes the neighbours out of the data, and lowers the weights
// by their photon noise and the likely error of their models.
func (p *patch) subtractOthers() {
	if len(p.others) > 0 {
		lanes.AddScaled(p.data, p.others, -1)
		lanes.Reweight(p.weight, p.weight, p.others, p.distrust, p.band.perElectron())
	}
}

// render returns m, centred on the object, over the first n cells.
func (p *patch) render(m mixture.Mixture, n int) []float32 {
	model := p.model[:n]
	clear(model)
	p.kernel = m.Kernel(p.kernel[:0], 1)
	lanes.AddGaussians(model, p.x, p.y, float32(p.cx), float32(p.cy), p.kernel)
	return model
}
