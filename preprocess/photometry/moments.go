package photometry

import (
	"math"

	"nightshift/preprocess/lanes"
	"nightshift/preprocess/mixture"
)

// moments is the Gaussian that best matches an object as it appears.
type moments struct {
	cov      mixture.Cov
	flux, sn float64
}

// leastVariance is that of a Gaussian too narrow for pixels to sample.
const leastVariance = 0.3

// adapt finds the adaptive moments (Bernstein & Jarvis 2002), starting from
// cov, and moves the patch's centre to theirs by at most roam pixels. It
// reports false if the object has no light or no centre within that range.
func (p *patch) adapt(cov mixture.Cov, roam float64) (m moments, ok bool) {
	startX, startY := p.cx, p.cy
	widest := math.Pow(float64(p.radius[len(p.data)-1])/2.5, 2)
	for range 12 {
		major, _ := cov.Eigen()
		n := min(p.count(3.7*math.Sqrt(major)+0.5), len(p.data))
		window := p.render(append(p.terms[:0], mixture.Term{Flux: 1, Cov: cov}), n)
		sum, mx, my, seen := p.weigh(window, p.data)
		// Where holes or neighbours make the weights uneven, the window itself
		// would not show its own centre and half its covariance.
		var norm float64
		ownX, ownY, own := p.cx, p.cy, cov.Times(0.5)
		if len(p.holes)+len(p.others) > 0 {
			norm, ownX, ownY, own = p.weigh(window, window)
		} else {
			norm = lanes.Dot(window, p.weight, window)
		}
		stepX, stepY := 2*(mx-ownX), 2*(my-ownY)
		if roam == 0 {
			stepX, stepY = 0, 0
		}
		p.cx, p.cy = p.cx+stepX, p.cy+stepY
		if !(sum > 0 && math.Hypot(p.cx-startX, p.cy-startY) <= roam) {
			p.cx, p.cy = startX, startY
			return m, false
		}
		m = moments{cov, sum / norm, sum / math.Sqrt(norm)}
		// The plain update, cov = 2·seen, only halves the error each time.
		change := seen.Plus(-1, own).Times(2)
		major, minor := cov.Eigen()
		cov = cov.Plus(1.8, change).Clamped(max(minor/2, leastVariance), min(2*major, widest))
		moved := cov.Plus(-1, m.cov)
		if limit := max(0.002, 0.2/m.sn) * cov.Mean(); math.Abs(moved.XX)+math.Abs(moved.XY)+math.Abs(moved.YY) < 2*limit &&
			stepX*stepX+stepY*stepY < limit*limit {
			break
		}
	}
	m.cov = cov
	return m, true
}

// weigh returns the sum, centre and covariance of light under the window and
// the weights.
func (p *patch) weigh(window, light []float32) (sum, x, y float64, cov mixture.Cov) {
	m := lanes.Moments(window, p.weight, light, p.x, p.y)
	sum, x, y = m[0], m[1]/m[0], m[2]/m[0]
	return sum, x, y, mixture.Cov{XX: m[3]/sum - x*x, XY: m[4]/sum - x*y, YY: m[5]/sum - y*y}
}

// system is a small set of normal equations, of which the lower triangle is used.
type system struct {
	a [6][6]float64
	b [6]float64
}

// withPriors returns the equations that hold each unknown to zero, within the
// given deviation.
func withPriors(deviations [6]float64) (s system) {
	for i, d := range deviations {
		s.a[i][i] = 1 / (d * d)
	}
	return s
}

// add adds one weighted observation of value = Σ basis[i]·x[i].
func (s *system) add(basis []float64, value, weight float64) {
	for i, u := range basis {
		s.b[i] += weight * u * value
		for j, v := range basis[:i+1] {
			s.a[i][j] += weight * u * v
		}
	}
}

// solve solves the first n equations by Cholesky's method. It reports false if
// they are singular.
func (s system) solve(n int) (x [6]float64, ok bool) {
	for i := range n {
		x[i] = s.b[i]
		for j := range i + 1 {
			sum := s.a[i][j]
			for k := range j {
				sum -= s.a[i][k] * s.a[j][k]
			}
			if j < i {
				s.a[i][j] = sum / s.a[j][j]
				x[i] -= s.a[i][j] * x[j]
			} else if s.a[i][i] = math.Sqrt(sum); !(sum > 0) {
				return x, false
			}
		}
		x[i] /= s.a[i][i]
	}
	for i := n - 1; i >= 0; i-- {
		for j := i + 1; j < n; j++ {
			x[i] -= s.a[j][i] * x[j]
		}
		x[i] /= s.a[i][i]
	}
	return x, !math.IsNaN(x[0])
}
