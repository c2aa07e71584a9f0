// Package mixture describes galaxies and point-spread functions as sums of
// concentric Gaussians, so that convolving them is adding covariances.
// Lengths are in pixels.
package mixture

import (
	"math"

	"nightshift/preprocess/lanes"
)

// FWHMPerSigma is a Gaussian's full width at half maximum, in deviations.
const FWHMPerSigma = 2.3548200450309493

// Cov is a symmetric 2x2 matrix.
type Cov struct{ XX, XY, YY float64 }

// Round returns the covariance of a circular Gaussian.
func Round(variance float64) Cov { return Cov{variance, 0, variance} }

// Ellipse returns the matrix with the semi-axes major and ratio·major, whose
// major axis lies angle radians from +x towards +y.
func Ellipse(major, ratio, angle float64) Cov {
	sin, cos := math.Sincos(angle)
	a, b := major*major, major*major*ratio*ratio
	return Cov{a*cos*cos + b*sin*sin, (a - b) * sin * cos, a*sin*sin + b*cos*cos}
}

// Plus returns c + k·d.
func (c Cov) Plus(k float64, d Cov) Cov { return Cov{c.XX + k*d.XX, c.XY + k*d.XY, c.YY + k*d.YY} }

// Times returns k·c.
func (c Cov) Times(k float64) Cov { return Cov{}.Plus(k, c) }

// Det returns the determinant.
func (c Cov) Det() float64 { return c.XX*c.YY - c.XY*c.XY }

// Inverse returns the inverse of a matrix whose determinant is not zero.
func (c Cov) Inverse() Cov { return Cov{c.YY, -c.XY, c.XX}.Times(1 / c.Det()) }

// Clamped returns c with both eigenvalues moved into [low, high].
func (c Cov) Clamped(low, high float64) Cov {
	major, minor := c.Eigen()
	if minor >= low && major <= high {
		return c
	}
	a, b := min(max(major, low), high), min(max(minor, low), high)
	if a == b {
		return Round(a)
	}
	return Round(b).Plus((a-b)/(major-minor), c.Plus(-1, Round(minor)))
}

// Mean returns the mean of the two eigenvalues.
func (c Cov) Mean() float64 { return (c.XX + c.YY) / 2 }

// Eigen returns the variances along the major and minor axes.
func (c Cov) Eigen() (major, minor float64) {
	half := (c.XX - c.YY) / 2
	spread := math.Sqrt(half*half + c.XY*c.XY)
	return c.Mean() + spread, c.Mean() - spread
}

// Angle returns the direction of the major axis, as Ellipse takes it.
func (c Cov) Angle() float64 { return math.Atan2(2*c.XY, c.XX-c.YY) / 2 }

// Term is one Gaussian.
type Term struct {
	Flux float64
	Cov  Cov
	// Growth is the derivative of Cov by the shape that it was made from.
	Growth float64
}

// Mixture is a sum of Gaussians about the origin, narrowest first.
type Mixture []Term

// Kernel appends to dst the terms, times a positive flux, in the form that
// package lanes evaluates.
func (m Mixture) Kernel(dst []lanes.Gaussian, flux float64) []lanes.Gaussian {
	for _, t := range m {
		inverse, height := 1/t.Cov.Det(), flux*t.Flux/(2*math.Pi)
		dst = append(dst, lanes.Gaussian{
			Peak: float32(log2(height*height*inverse) / 2),
			XX:   float32(t.Cov.YY * inverse), XY: float32(-t.Cov.XY * inverse), YY: float32(t.Cov.XX * inverse),
			Growth: float32(t.Growth),
		})
	}
	return dst
}

// log2 is math.Log2 of a positive number to 10^-7, in a quarter of the time.
func log2(x float64) float64 {
	// x = 2^exponent·m, with m within a factor of √2 of 1.
	bits := int64(math.Float64bits(x))
	exponent := (bits - int64(math.Float64bits(1/math.Sqrt2))) >> 52
	m := math.Float64frombits(uint64(bits - exponent<<52))
	s := (m - 1) / (m + 1)
	s2 := s * s
	return float64(exponent) + 2*math.Log2E*s*(1+s2*(1.0/3+s2*(1.0/5+s2*(1.0/7))))
}

// At returns the surface brightness at an offset from the centre.
func (m Mixture) At(x, y float64) float64 {
	var sum float64
	for _, t := range m {
		det := t.Cov.Det()
		if q := (t.Cov.YY*x*x - 2*t.Cov.XY*x*y + t.Cov.XX*y*y) / det; q < 60 {
			sum += t.Flux * math.Exp(-q/2) / math.Sqrt(det)
		}
	}
	return sum / (2 * math.Pi)
}

// Reach returns the radius beyond which no term is brighter than level.
func (m Mixture) Reach(level float64) float64 {
	var r2 float64
	for _, t := range m {
		if peak := t.Flux / (2 * math.Pi * math.Sqrt(t.Cov.Det())); peak > level {
			major, _ := t.Cov.Eigen()
			r2 = max(r2, 2*major*math.Log(peak/level))
		}
	}
	return math.Sqrt(r2)
}

// Enclosed returns the flux inside a circle. For one term with variances a and
// b it is the mean over φ of 1 - exp(-r²/2(a cos²φ + b sin²φ)).
func (m Mixture) Enclosed(radius float64) float64 {
	cos2 := [...]float64{0.9330127, 0.5, 0.0669873} // 15°, 45° and 75°
	var sum float64
	for _, t := range m {
		a, b := t.Cov.Eigen()
		for _, c := range cos2 {
			sum += t.Flux * (1 - math.Exp(-radius*radius/(2*(b+(a-b)*c))))
		}
	}
	return sum / float64(len(cos2))
}

// NoiseArea returns 1/∫m², which for unit flux is the number of pixels whose
// noise a matched filter takes in.
func (m Mixture) NoiseArea() float64 {
	var sum float64
	for _, s := range m {
		for _, t := range m {
			sum += s.Flux * t.Flux / math.Sqrt(s.Cov.Plus(1, t.Cov).Det())
		}
	}
	return 2 * math.Pi / sum
}

// FWHM returns the full width at half maximum, averaged over x and y.
func (m Mixture) FWHM() float64 {
	low, high := 0.0, 2*math.Sqrt(m[len(m)-1].Cov.Mean())
	peak := m.At(0, 0)
	for range 20 {
		if r := (low + high) / 2; m.At(r, 0)+m.At(0, r) > peak {
			low = r
		} else {
			high = r
		}
	}
	return low + high
}

// Seeing returns a PSF of unit flux with the given FWHM, whose core and wings
// are those of a star seen through the atmosphere.
func Seeing(fwhm float64) Mixture {
	sigma := fwhm / FWHMPerSigma / 1.037
	v := sigma * sigma
	return Mixture{{Flux: 0.71, Cov: Round(v)}, {Flux: 0.24, Cov: Round(4.4 * v)}, {Flux: 0.05, Cov: Round(22 * v)}}
}
