package photometry

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"nightshift/preprocess/background"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/frame"
)

// ReadPSField returns one band's PSF from an SDSS psField file, for a frame of
// the given size. The file's Karhunen-Loève expansion is drawn at a grid of
// places, and the drawings are fitted as stars are.
func ReadPSField(file *fits.File, band string, width, height int) (*PSF, error) {
	hdu := strings.Index("ugriz", band) + 1
	if len(band) != 1 || hdu == 0 || hdu >= len(file.HDUs) {
		return nil, fmt.Errorf("the psField file has no band %q", band)
	}
	modes, side, err := readModes(file.HDUs[hdu])
	if err != nil {
		return nil, fmt.Errorf("band %s of the psField file: %w", band, err)
	}
	const grid = 4
	image := &frame.Frame{Width: side, Height: side, Pixels: make([]float32, side*side), Saturation: math.Inf(1)}
	b, p := NewBand(image, background.Flat(1e-6)), newPatch()
	b.sharpest = float32(math.NaN()) // a drawing holds no cosmic rays
	var stars []star
	for k := range grid * grid {
		x, y := (float64(k%grid)+0.5)*float64(width)/grid, (float64(k/grid)+0.5)*float64(height)/grid
		drawModes(image.Pixels, modes, x, y)
		if s, ok := p.measureStar(b, float64(side/2), float64(side/2), typicalSize, true); ok {
			s.x, s.y = x, y
			stars = append(stars, s)
		}
	}
	psf := fitPSF(stars, width, height)
	if psf == nil {
		return nil, fmt.Errorf("band %s of the psField file holds no usable PSF", band)
	}
	return psf, nil
}

// mode is one eigenimage, and the polynomial in row and column that weights it.
type mode struct {
	image, coefficients []float64
	rows, columns       int
}

const maxOrder = 5 // the side of a mode's array of coefficients

func readModes(hdu *fits.HDU) (modes []mode, side int, err error) {
	table, err := hdu.Table()
	if err != nil {
		return nil, 0, err
	}
	for row := range min(table.Rows, 16) {
		var cells [4][]float64
		for i, name := range [...]string{"RROWS", "c", "nrow_b", "ncol_b"} {
			column := table.Column(name)
			if column == nil {
				return nil, 0, fmt.Errorf("there is no column %s", name)
			}
			if cells[i], err = column.Row(row); err != nil {
				return nil, 0, err
			}
		}
		if row == 0 {
			side = int(math.Sqrt(float64(len(cells[0]))))
		}
		if side < 41 || side > 255 || len(cells[0]) != side*side || len(cells[1]) != maxOrder*maxOrder || len(cells[2]) != 1 || len(cells[3]) != 1 {
			return nil, 0, errors.New("its eigenimages are not squares of 41 to 255 pixels with 5x5 coefficients")
		}
		modes = append(modes, mode{cells[0], cells[1], min(int(cells[2][0]), maxOrder), min(int(cells[3][0]), maxOrder)})
	}
	if modes == nil {
		return nil, 0, errors.New("it has no rows")
	}
	return modes, side, nil
}

// drawModes draws the PSF at a pixel, with unit flux.
func drawModes(dst []float32, modes []mode, x, y float64) {
	const perPixel = 0.001 // the polynomials' unit
	clear(dst)
	var total float32
	for _, m := range modes {
		var weight float64
		for j := range m.rows {
			for i := range m.columns {
				weight += m.coefficients[j*maxOrder+i] * math.Pow(perPixel*x, float64(i)) * math.Pow(perPixel*y, float64(j))
			}
		}
		for i, v := range m.image {
			dst[i] += float32(weight * v)
			total += float32(weight * v)
		}
	}
	for i := range dst {
		dst[i] /= total
	}
}
