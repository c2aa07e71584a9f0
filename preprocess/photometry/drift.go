package photometry

import (
	"math"
	"slices"
)

// drift is where a band's stars lie, less where its WCS and the reference band
// put them. A header's WCS leaves tenths of a pixel, which would cost a compact
// galaxy a percent of its flux. The zero value is no drift.
type drift struct {
	plane
	x, y [6]float64
}

// fitDrift fits quadratics to the stars' offsets. With few stars the priors
// leave a constant, or nothing.
func fitDrift(stars []star, frame plane) drift {
	if stars = slices.DeleteFunc(slices.Clone(stars), func(s star) bool { return s.adrift }); len(stars) < 3 {
		return drift{}
	}
	d := drift{plane: frame}
	d.x[0] = medianOf(stars, func(s *star) float64 { return s.offsetX })
	d.y[0] = medianOf(stars, func(s *star) float64 { return s.offsetY })
	for _, slack := range [...]float64{0.2, 0.05} {
		alongX := withPriors([6]float64{1, 0.2, 0.2, 0.1, 0.1, 0.1})
		alongY := alongX
		for i := range stars {
			const refraction = 0.05 // pixels, by which a star's colour moves it
			s := &stars[i]
			variance := 2*s.cov.Mean()/(s.sn*s.sn) + refraction*refraction
			if x, y := d.at(s.x, s.y); math.Hypot(s.offsetX-x, s.offsetY-y) < 4*math.Sqrt(variance+slack*slack) {
				basis := frame.basis(s.x, s.y)
				alongX.add(basis[:], s.offsetX, 1/variance)
				alongY.add(basis[:], s.offsetY, 1/variance)
			}
		}
		// The priors make both solvable.
		d.x, _ = alongX.solve(6)
		d.y, _ = alongY.solve(6)
	}
	return d
}

func (d *drift) at(x, y float64) (dx, dy float64) {
	if d.width == 0 {
		return 0, 0
	}
	for i, k := range d.basis(x, y) {
		dx, dy = dx+k*d.x[i], dy+k*d.y[i]
	}
	return dx, dy
}
