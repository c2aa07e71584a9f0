package lanes

import "math"

// Gaussian is the function 2^Peak·exp(-(XX·x² + 2·XY·x·y + YY·y²)/2).
type Gaussian struct {
	Peak, XX, XY, YY float32
	// Growth is the derivative of the covariance by a shape S, for ShapeSlopes.
	Growth float32
	// If To is not zero, it is taken to be zero but at the points From to To-1.
	// Both are multiples of Block.
	From, To int
}

const (
	// lowestPower is where Gaussians are cut off, which keeps products of
	// their values clear of slow subnormal numbers.
	lowestPower = -36
	toPower     = -math.Log2E / 2
)

// end returns where it ends, among n points.
func (g *Gaussian) end(n int) int {
	if g.To == 0 {
		return n
	}
	return min(g.To, n)
}

func (g *Gaussian) at(x, y float32) float32 {
	e := g.Peak + toPower*((g.XX*x+2*g.XY*y)*x+g.YY*y*y)
	if e < lowestPower {
		return 0
	}
	return float32(math.Exp(math.Ln2 * float64(e)))
}

// AddGaussians adds to dst[i] the sum of the terms at (x[i]-cx, y[i]-cy), each
// to one part in 10^4.
func AddGaussians(dst, x, y []float32, cx, cy float32, terms []Gaussian) {
	done := addGaussiansWide(dst, x, y, cx, cy, terms)
	for k := 0; k < len(terms) && done < len(dst); k++ {
		for i := max(done, terms[k].From); i < terms[k].end(len(dst)); i++ {
			dst[i] += terms[k].at(x[i]-cx, y[i]-cy)
		}
	}
}

// ShapeSlopes sets dst[0] to the sum of the terms at (x[i]-cx, y[i]-cy), and
// dst[1], dst[2] and dst[3] to its derivatives by Sxx/2, Sxy and Syy/2. By the
// heat equation those of one term G are Growth times ∂²G/∂x², ∂²G/∂x∂y and
// ∂²G/∂y².
func ShapeSlopes(dst *[4][]float32, x, y []float32, cx, cy float32, terms []Gaussian) {
	for _, series := range dst {
		clear(series[:len(x)])
	}
	done := shapeSlopesWide(dst, x, y, cx, cy, terms)
	for k := range terms {
		g := &terms[k]
		for i := max(done, g.From); i < g.end(len(x)); i++ {
			dx, dy := x[i]-cx, y[i]-cy
			v := g.at(dx, dy)
			ux, uy := g.XX*dx+g.XY*dy, g.XY*dx+g.YY*dy
			dst[0][i] += v
			dst[1][i] += v * g.Growth * (ux*ux - g.XX)
			dst[2][i] += v * g.Growth * (ux*uy - g.XY)
			dst[3][i] += v * g.Growth * (uy*uy - g.YY)
		}
	}
}
