package photometry

import (
	"math"

	"nightshift/preprocess/mixture"
)

// PSF is the image of a star of unit flux, anywhere on a frame. As in the SDSS
// calibration, a star's flux is its light within a large aperture.
type PSF struct {
	// Stars is the number of stars that it was fitted to. With none it is a guess.
	Stars int

	// mean is round, and has adaptive moments of size.
	mean mixture.Mixture
	size float64
	// The adaptive moments are quadratics in position.
	trend [6]mixture.Cov
	plane
}

// plane is the size of a frame, over which trends are quadratics.
type plane struct{ width, height float64 }

// guessedPSF returns a typical PSF with adaptive moments of the given size.
func guessedPSF(size float64) *PSF {
	const fwhmPerSigma = 2.2 // of the adaptive moments, which feel the wings
	return &PSF{
		mean: mixture.Seeing(fwhmPerSigma * math.Sqrt(size)), size: size,
		trend: [6]mixture.Cov{mixture.Round(size)}, plane: plane{1, 1},
	}
}

func (p plane) basis(x, y float64) [6]float64 {
	u, v := min(max(2*x/p.width-1, -1), 1), min(max(2*y/p.height-1, -1), 1)
	return [6]float64{1, u, v, u*u - 1.0/3, u * v, v*v - 1.0/3}
}

// moments returns the adaptive moments of a star at a pixel.
func (p *PSF) moments(x, y float64) mixture.Cov {
	var c mixture.Cov
	for i, k := range p.basis(x, y) {
		c = c.Plus(k, p.trend[i])
	}
	return c.Clamped(p.size/2, 2*p.size)
}

// At appends to dst the PSF at a pixel. The core stretches with the adaptive
// moments, and the wings are blurred by about as much as the core.
func (p *PSF) At(dst mixture.Mixture, x, y float64) mixture.Mixture {
	change := p.moments(x, y).Plus(-1, mixture.Round(p.size))
	for _, t := range p.mean {
		dst = append(dst, mixture.Term{Flux: t.Flux, Cov: t.Cov.Plus(min(t.Cov.XX/p.size, 1.5), change)})
	}
	return dst
}

// Mean returns the PSF averaged over the frame.
func (p *PSF) Mean() mixture.Mixture { return p.mean }

// aperture returns the radius that holds a star's flux: the 7.43" of SDSS at
// its pixel scale, and more where the PSF spans unusually many pixels.
func aperture(size float64) float64 { return 18.75 * max(1, math.Sqrt(size)/2.5) }
