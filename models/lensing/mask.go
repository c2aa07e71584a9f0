package lensing

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/patch"
)

// Mask says which parts of a map have data.
type Mask struct{ pixels }

// ReadMask returns the mask in a file: a map that is at least 0.5 where there
// is data. Of stated it uses the Ordering, if the header has none, and the PixelScale.
func ReadMask(file *fits.File, stated Setup) (*Mask, error) {
	hdu, err := findMap(file)
	if err != nil {
		return nil, fmt.Errorf("mask: %w", err)
	}
	header, err := headerSetup(file, hdu)
	if err != nil {
		return nil, fmt.Errorf("mask: %w", err)
	}
	p, err := readPixels(hdu, header.or(stated), "MASK")
	if err != nil {
		return nil, fmt.Errorf("mask: %w", err)
	}
	for row := range p.rows {
		for i, v := range row {
			if row[i] = 0; !(v >= 0.5) {
				row[i] = float32(math.NaN())
			}
		}
	}
	return &Mask{p}, nil
}

// apply blanks what the mask does. A HEALPix mask may have any nside.
func (p pixels) apply(mask *Mask) error {
	switch {
	case (p.flat == nil) != (mask.flat == nil):
		return errors.New("the map and its mask must both be HEALPix, or both be flat")
	case p.flat != nil && (p.flat.Width != mask.flat.Width || p.flat.Height != mask.flat.Height):
		return fmt.Errorf("the map is %d x %d pixels and its mask %d x %d", p.flat.Width, p.flat.Height, mask.flat.Width, mask.flat.Height)
	case p.flat != nil:
		for i, v := range mask.flat.Pixels {
			p.flat.Pixels[i] += v
		}
		return nil
	case p.sphere.Frame != mask.sphere.Frame && p.sphere.Frame != "" && mask.sphere.Frame != "":
		return fmt.Errorf("the map has COORDSYS %s and its mask %s", p.sphere.Frame, mask.sphere.Frame)
	}
	for r := 1; r <= p.sphere.Rings(); r++ {
		values, first := p.sphere.Values(r), p.sphere.Ring(r).First
		for i := range values {
			switch ratio := float64(mask.sphere.Nside()) / float64(p.sphere.Nside()); {
			case ratio == 1 && mask.sphere.Values(r) != nil:
				values[i] += mask.sphere.Values(r)[i]
			case ratio <= 1:
				values[i] += mask.sphere.At(mask.sphere.Pixel(p.sphere.Centre(first + i)))
			default: // the finer pixels around the centre must all have data
				values[i] += float32(mask.sphere.Interpolate(p.sphere.Centre(first + i)))
			}
		}
	}
	return nil
}

// minShare is the least of a patch that must have data for it to be used.
const minShare = 0.3

// masker gives training patches their masks. It returns the function that masks
// the patches of one realization, given a patch to work in.
type masker func(rng *rand.Rand) func(p, work *patch.Patch)

// masker masks with the patches of a survey's own mask. It is nil if that is.
func (m *Mask) masker() (masker, error) {
	if m == nil {
		return nil, nil
	}
	if m.flat != nil && m.flat.Scale == 0 {
		return nil, errors.New("the flat mask does not say how large its pixels are")
	}
	source, work, transformer := m.source(), patch.New(), patch.NewTransformer()
	var places []patch.Place
	for _, at := range source.Places() {
		if source.Cut(&at, work) && transformer.Window(work).Share() >= minShare {
			places = append(places, at)
		}
	}
	if len(places) == 0 {
		return nil, fmt.Errorf("the mask leaves no patch with %.0f%% of its area", 100*minShare)
	}
	return func(rng *rand.Rand) func(p, work *patch.Patch) {
		return func(p, work *patch.Patch) {
			if source.Cut(&places[rng.IntN(len(places))], work); !work.Whole {
				p.Mask(work.Cover)
			}
		}
	}, nil
}

// randomMasks leaves half the realizations whole. The others get the edges of
// a footprint, round holes of up to a degree, or empty pixels.
func randomMasks(rng *rand.Rand) func(p, work *patch.Patch) {
	if rng.IntN(2) == 0 {
		return func(_, _ *patch.Patch) {}
	}
	some := func(most float64) float64 { return most * max(0, 1.5*rng.Float64()-0.5) }
	edges, holes, specks := some(1), some(0.25), some(0.15)*float64(rng.IntN(2))
	radius := 1.2 * math.Pow(12, rng.Float64()) // in pixels
	return func(p, work *patch.Patch) {
		const side = patch.Side
		cover := work.Cover
		for i := range cover {
			cover[i] = 1
		}
		for hidden := 0.0; hidden < holes*side*side; {
			r := radius * math.Exp2(2*rng.Float64()-1)
			hidden += blankDisc(cover, side*rng.Float64(), side*rng.Float64(), r)
		}
		for range int(specks * side * side / 2) {
			i := rng.IntN(side*side - side)
			cover[i], cover[i+1+(side-1)*rng.IntN(2)] = 0, 0
		}
		if rng.Float64() < edges {
			r := side * math.Exp2(3*rng.Float64()-0.5)
			distance := r + side*(0.6*rng.Float64()-0.1)
			sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
			blankDisc(cover, side/2+distance*cos, side/2+distance*sin, r)
		}
		p.Mask(cover)
	}
}

// blankDisc returns the area of the whole disc.
func blankDisc(cover []float32, x, y, radius float64) float64 {
	clamp := func(v float64) int { return min(max(int(math.Round(v)), 0), patch.Side) }
	for row := clamp(y - radius); row < clamp(y+radius); row++ {
		half := math.Sqrt(max(0, radius*radius-(float64(row)+0.5-y)*(float64(row)+0.5-y)))
		clear(cover[row*patch.Side:][clamp(x-half):clamp(x+half)])
	}
	return math.Pi * radius * radius
}

// digest identifies the mask.
func (m *Mask) digest() string {
	sum := sha256.New()
	for row := range m.rows {
		_ = binary.Write(sum, binary.LittleEndian, row) // writing to a hash cannot fail
	}
	return fmt.Sprintf("%x %g", sum.Sum(nil), m.side())
}

// OpenMask is ReadMask for a path, with nothing stated.
func OpenMask(path string) (*Mask, error) {
	file, err := fits.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadMask(file, Setup{})
}
