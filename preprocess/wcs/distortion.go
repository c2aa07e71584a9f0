package wcs

import (
	"fmt"
	"math"

	"nightshift/preprocess/fits"
)

// maxOrder is the highest power in a SIP polynomial; TPV stops at 7.
const maxOrder = 9

// term is coefficient * x^i * y^j * r^k, with r = hypot(x, y).
type term struct {
	coefficient float64
	i, j, k     int
}

// distortion is a polynomial map of the plane. A nil one changes nothing.
type distortion struct {
	terms [2][]term
	// tolerance is the step, in the map's own unit, at which invert stops.
	tolerance float64
}

func powers(x float64) (p [maxOrder + 1]float64) {
	p[0] = 1
	for i := range maxOrder {
		p[i+1] = p[i] * x
	}
	return p
}

func (d *distortion) apply(x, y float64) (u, v float64) {
	if d == nil {
		return x, y
	}
	px, py, pr := powers(x), powers(y), powers(math.Sqrt(x*x+y*y))
	var sum [2]float64
	for axis, terms := range d.terms {
		for _, t := range terms {
			sum[axis] += t.coefficient * px[t.i] * py[t.j] * pr[t.k]
		}
	}
	return sum[0], sum[1]
}

// invert solves apply(x, y) = (u, v) by Newton's method, or gives NaN. SIP's own
// inverse polynomials are not used: they are optional, and only fits.
func (d *distortion) invert(u, v float64) (x, y float64) {
	if d == nil {
		return u, v
	}
	x, y = u, v
	h := 1e3 * d.tolerance
	for range 30 {
		u0, v0 := d.apply(x, y)
		ux, vx := d.apply(x+h, y)
		uy, vy := d.apply(x, y+h)
		jacobian := Matrix{{(ux - u0) / h, (uy - u0) / h}, {(vx - v0) / h, (vy - v0) / h}}
		inverse, ok := jacobian.inverse()
		if !ok {
			break
		}
		dx, dy := inverse.apply(u-u0, v-v0)
		if x, y = x+dx, y+dy; math.Abs(dx)+math.Abs(dy) < d.tolerance {
			return x, y
		}
	}
	return math.NaN(), math.NaN()
}

// readSIP reads the distortion of pixel offsets of Shupe et al. (2005).
func readSIP(h *fits.Header) (*distortion, error) {
	d := &distortion{terms: [2][]term{{{1, 1, 0, 0}}, {{1, 0, 1, 0}}}, tolerance: 1e-5}
	for axis, name := range []string{"A", "B"} {
		order := int(h.IntOr(name+"_ORDER", -1))
		if order < 0 || order > maxOrder {
			return nil, fmt.Errorf("SIP distortion needs %s_ORDER from 0 to %d, not %q", name, maxOrder, h.Text(name+"_ORDER"))
		}
		for i := range order + 1 {
			for j := range order + 1 - i {
				if c := h.FloatOr(fmt.Sprintf("%s_%d_%d", name, i, j), 0); c != 0 {
					d.terms[axis] = append(d.terms[axis], term{c, i, j, 0})
				}
			}
		}
	}
	return d, nil
}

// tpvTerms lists the powers that PVi_0 to PVi_39 multiply: each degree's terms
// by falling power of the axis's own coordinate, and after an odd degree, r.
var tpvTerms = func() (terms []term) {
	for degree := range 8 {
		for j := range degree + 1 {
			terms = append(terms, term{i: degree - j, j: j})
		}
		if degree%2 == 1 {
			terms = append(terms, term{k: degree})
		}
	}
	return terms
}()

// readTPV reads SCAMP's distortion of the tangent plane. axes holds the FITS
// numbers of the longitude and latitude axes.
func readTPV(h *fits.Header, axes [2]int) *distortion {
	d := &distortion{tolerance: 1e-9}
	for axis, n := range axes {
		for m, t := range tpvTerms {
			if t.coefficient = h.FloatOr(pvKey(n, m), 0); m == 1 && !h.Has(pvKey(n, m)) {
				t.coefficient = 1
			}
			if axis == 1 {
				t.i, t.j = t.j, t.i
			}
			if t.coefficient != 0 {
				d.terms[axis] = append(d.terms[axis], t)
			}
		}
	}
	return d
}

func pvKey(axis, m int) string { return fmt.Sprintf("PV%d_%d", axis, m) }

// hasTPV reports whether there are PV cards that mean nothing to a plain TAN.
// SCAMP long wrote its distortion so, without the name TPV.
func hasTPV(h *fits.Header, axes [2]int) bool {
	for m := range tpvTerms {
		if m >= 5 && h.Has(pvKey(axes[0], m)) || h.FloatOr(pvKey(axes[1], m), 0) != 0 {
			return true
		}
	}
	return false
}
