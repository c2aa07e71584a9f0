package photometry

import (
	"bytes"
	"math"
	"slices"

	"nightshift/preprocess/background"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/mixture"
)

// Band is one band of a tile, ready to be measured.
type Band struct {
	Frame *frame.Frame
	Sky   *background.Map
	// Registration maps the reference band's pixels to this one's, by their WCS.
	Registration *cutout.Registration
	// PSF is filled in by NewScene if it is nil.
	PSF *PSF

	drift drift
	// saturation is the level above the sky at which a pixel is not trusted.
	saturation float32
	// sharpest is the least that a pixel's two neighbours can hold of its
	// light, if that came through the telescope.
	sharpest float32
}

// NewBand prepares a frame whose background is known.
func NewBand(f *frame.Frame, sky *background.Map) *Band {
	b := &Band{Frame: f, Sky: sky, saturation: float32(math.Inf(1)), sharpest: 0.1}
	if f.Saturation == 0 && f.Mask == nil {
		// Nothing says where the detector saturates. In the SDSS frames that
		// were examined it is at 2,700 to 12,000 times the sky noise.
		b.saturation = float32(2500 * sky.Noise)
	}
	return b
}

// Place maps offsets about a pixel of the reference band to this one, allowing
// for the drift of its stars.
func (b *Band) Place(x, y float64) cutout.Affine {
	place := b.Registration.At(x, y)
	dx, dy := b.drift.at(place.X, place.Y)
	place.X, place.Y = place.X+dx, place.Y+dy
	return place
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
	// noiseOctave is the logarithm of noise, to base 2.
	noise, noiseOctave float64
	// data is the mean light of each cell, less the sky and the neighbours, and
	// weight its inverse variance without the object: zero for a hole.
	data, weight []float32
	holes        []hole
	// others is the light of the neighbours, or is empty.
	others []float32
	// faint says that rough models will do for fitting the object's shape.
	faint bool

	box [4*coreReach*coreReach + lanes.Block]float32 // the central pixels, less the sky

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
	p.noiseOctave = math.Log2(p.noise)
	level, slopeX, slopeY := b.Sky.At(float64(p.x0), float64(p.y0))
	sky, weight := float32(level), float32(1/(p.noise*p.noise))
	margin := int(p.reach[n-1])
	cutout.Fetch(f, p.x0-margin, p.y0-margin, 2*margin+1, 2*margin+1)
	if p.x0 > margin && p.y0 > margin && p.x0+margin+lanes.Block < f.Width && p.y0+margin+1 < f.Height && !p.masked(margin) {
		p.readPlain(margin, sky, weight)
	} else {
		for i := range n {
			p.readCell(i, sky, weight)
		}
	}
	lanes.AddScaled(p.data, p.x, float32(-slopeX))
	lanes.AddScaled(p.data, p.y, float32(-slopeY))
}

// masked reports whether any pixel within margin of the centre is.
func (p *patch) masked(margin int) bool {
	f, side := p.band.Frame, 2*margin+1
	for y := p.y0 - margin; f.Mask != nil && y <= p.y0+margin; y++ {
		if bytes.Count(f.Mask[y*f.Width+p.x0-margin:][:side], []byte{0}) < side {
			return true
		}
	}
	return false
}

// readPlain is readCell for all the cells of a patch that is on the frame and
// unmasked, and leaves to that only those that look amiss.
func (p *patch) readPlain(margin int, sky, skyWeight float32) {
	b, f := p.band, p.band.Frame
	centre, core := p.y0*f.Width+p.x0, min(margin, coreReach)
	bright, variance := float32(6*p.noise), float32(p.noise*p.noise)
	side := min(2*core+1, 2*coreReach)
	ordinary := lanes.CopyOrdinary(
		p.box[(coreReach-core)*(2*coreReach+1):], f.Pixels[centre-(core+1)*(f.Width+1):], 2*coreReach, f.Width, lanes.Padded(side), side,
		lanes.Bounds{Sky: sky, Largest: b.saturation, Bright: bright, Sharpest: b.sharpest})
	data, weights, from := p.data, p.weight[:len(p.data)], 0
	if ordinary && f.InvVar == nil {
		from = min(len(data), p.singles)
		for i, inBox := range p.inBox[:from] {
			data[i], weights[i] = p.box[inBox], skyWeight
		}
	}
	for i := from; i < len(data); i++ {
		sound := ordinary
		if inBox := p.inBox[i]; inBox >= 0 {
			data[i], weights[i] = p.box[inBox], skyWeight
		} else {
			side, at := int(p.side[i]), centre+int(p.top[i])*f.Width+int(p.left[i])
			var sum, squares float32
			for range side {
				for _, v := range f.Pixels[at:][:side] {
					v -= sky
					sum, squares = sum+v, squares+v*v
				}
				at += f.Width
			}
			area := float32(side * side)
			mean := sum / area
			data[i], weights[i] = mean, area*skyWeight
			// A cosmic ray would show in the scatter.
			sound = squares-sum*mean < (1.5*area+20)*variance+0.1*sum*mean && 2*mean < b.saturation && mean > -bright
		}
		if sound && f.InvVar != nil {
			half := p.side[i] / 2
			weights[i] *= b.weightAt(centre+int(p.top[i]+half)*f.Width+int(p.left[i]+half), skyWeight) / skyWeight
			sound = weights[i] > 0
		}
		if !sound {
			p.readCell(i, sky, skyWeight)
		}
	}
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

// addOther adds a neighbour at the pixel (x, y) to others. Each term goes only
// on the ring of cells in which it can be above a 256th of the noise.
func (p *patch) addOther(m mixture.Mixture, flux, x, y float64) {
	const octaves = 8
	n := len(p.data)
	x, y = x-float64(p.x0), y-float64(p.y0)
	distance, edge := math.Sqrt(x*x+y*y), float64(p.radius[n-1])
	// The narrow terms, which come first, seldom come near.
	for gap := max(distance-edge, 0); len(m) > 0 && gap*gap > 100*m[0].Cov.Mean(); {
		m = m[1:]
	}
	p.kernel = m.Kernel(p.kernel[:0], flux)
	kept := p.kernel[:0]
	for i, g := range p.kernel {
		major, _ := m[i].Cov.Eigen()
		above := float64(g.Peak) - p.noiseOctave + octaves
		if reach := math.Sqrt(2 * math.Ln2 * major * above); distance-reach < edge {
			g.From, g.To = p.inside(distance-reach), p.count(distance+reach)
			kept = append(kept, g)
		}
	}
	if len(kept) == 0 {
		return
	}
	if len(p.others) == 0 {
		p.others = p.others[:n]
		clear(p.others)
	}
	lanes.AddGaussians(p.others, p.x, p.y, float32(x), float32(y), kept)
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
	lanes.AddGaussians(model, p.x, p.y, float32(p.cx), float32(p.cy), p.centred(m))
	return model
}

// centred returns the kernel of a model about the object, in which each term
// ends at four deviations.
func (p *patch) centred(m mixture.Mixture) []lanes.Gaussian {
	p.kernel = m.Kernel(p.kernel[:0], 1)
	offset := math.Sqrt(p.cx*p.cx + p.cy*p.cy)
	for i := range m {
		major, _ := m[i].Cov.Eigen()
		p.kernel[i].To = p.count(4*math.Sqrt(major) + offset)
	}
	return p.kernel
}
