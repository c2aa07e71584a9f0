package dust

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/sky"
)

// hemisphere is an SFD image, whole or a piece, in Lambert's equal-area projection:
//
//	x = x0 + scale sqrt(1 - n sin b) cos l
//	y = y0 - n scale sqrt(1 - n sin b) sin l
type hemisphere struct {
	n             float64 // +1 north, -1 south
	x0, y0, scale float64
	width, height int
	pixels        []float32
}

type sfdMap struct {
	pieces []*hemisphere
	names  []string
}

func readSFD(paths []string) (Map, error) {
	m := &sfdMap{}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		f, err := fits.Open(path)
		if err != nil {
			return nil, err
		}
		piece, err := readHemisphere(f)
		if err := errors.Join(err, f.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		m.pieces, m.names = append(m.pieces, piece), append(m.names, filepath.Base(path))
	}
	return m, nil
}

func readHemisphere(f *fits.File) (_ *hemisphere, err error) {
	i := slices.IndexFunc(f.HDUs, func(h *fits.HDU) bool { return h.Header.Has("LAM_NSGP") && h.Planes() == 1 && len(h.Shape) >= 2 })
	if i < 0 {
		return nil, errors.New("neither a HEALPix table nor an SFD image (which has a LAM_NSGP card)")
	}
	hdu, h := f.HDUs[i], f.HDUs[i].Header
	if unit := h.Text("BUNIT"); !inMagnitudes(unit) || hdu.Bitpix == 8 {
		return nil, fmt.Errorf("an SFD map of something other than E(B-V) (BUNIT %q, BITPIX %d): use SFD_dust_4096_ngp.fits", unit, hdu.Bitpix)
	}
	p := &hemisphere{
		n: h.FloatOr("LAM_NSGP", 0), scale: h.FloatOr("LAM_SCAL", 0),
		x0: h.FloatOr("CRPIX1", math.NaN()) - 1, y0: h.FloatOr("CRPIX2", math.NaN()) - 1,
		width: hdu.Shape[0], height: hdu.Shape[1],
	}
	if math.Abs(p.n) != 1 || p.scale <= 0 || math.IsNaN(p.x0+p.y0) {
		return nil, errors.New("an SFD image needs CRPIX1, CRPIX2, a positive LAM_SCAL, and LAM_NSGP of 1 or -1")
	}
	p.pixels, err = hdu.Pixels(nil)
	return p, err
}

// at interpolates at a Galactic position. Within a pixel of the outermost
// pixels their values hold, as the Galactic plane needs; beyond, it is NaN.
func (p *hemisphere) at(l, b float64) float64 {
	sinL, cosL := math.Sincos(l * sky.Degree)
	r := p.scale * math.Sqrt(1-p.n*math.Sin(b*sky.Degree))
	x, y := p.x0+r*cosL, p.y0-p.n*r*sinL
	right, top := float64(p.width-1), float64(p.height-1)
	if !(p.n*b >= 0 && x > -1 && x < right+1 && y > -1 && y < top+1) {
		return math.NaN()
	}
	x, y = min(max(x, 0), right), min(max(y, 0), top)
	i, j := int(x), int(y)
	along := func(row int) float64 {
		a, b := float64(p.pixels[row*p.width+i]), float64(p.pixels[row*p.width+min(i+1, p.width-1)])
		return a + (b-a)*(x-float64(i))
	}
	low, high := along(j), along(min(j+1, p.height-1))
	return trusted(low + (high-low)*(y-float64(j)))
}

func (m *sfdMap) EBV(ra, dec float64) float64 {
	if math.Abs(dec) <= 90 {
		l, b := sky.ToGalactic(ra, dec)
		for _, p := range m.pieces {
			if ebv := p.at(l, b); !math.IsNaN(ebv) {
				return ebv
			}
		}
	}
	return math.NaN()
}

func (m *sfdMap) String() string { return "SFD map " + strings.Join(m.names, " + ") }
