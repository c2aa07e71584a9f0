package mixture

import (
	"math"

	"nightshift/models/onnx"
)

// Graph is a batch of mixtures in an exported model. Its fields have the shape
// [n, components], and its methods are those of Mixture, on shape [n, 1].
type Graph struct{ Weight, Mean, Sigma onnx.Value }

// Moments returns the mean and the standard deviation.
func (m Graph) Moments() (mean, sigma onnx.Value) {
	mean = m.Weight.Mul(m.Mean).Sum()
	off := m.Mean.Sub(mean)
	return mean, m.Weight.Mul(m.Sigma.Mul(m.Sigma).Add(off.Mul(off))).Sum().Op("Sqrt")
}

// CDF returns the probability below each x, of shape [n, any].
func (m Graph) CDF(x onnx.Value) onnx.Value {
	t := x.Rows(-1, 1).Sub(m.Mean.Rows(1, -1)).Div(m.Sigma.Mul(math.Sqrt2).Rows(1, -1))
	return t.Op("Erf").Add(1.0).Mul(m.Weight.Div(2.0).Rows(1, -1)).Sum().Rows(-1)
}

// Quantiles returns those of the part above 0, by bisection between 0 and top.
func (m Graph) Quantiles(levels []float64, top float64) onnx.Value {
	zero := m.Weight.Sum().Mul(0.0)
	below := m.CDF(zero)
	want := below.Sub(below.Sub(1.0).Mul(levels))
	x := zero.Add(make([]float64, len(levels))).Add(top / 2)
	for step := top / 4; step > 1e-6; step /= 2 {
		x = x.Add(m.CDF(x).Op("Less", want).Op("Where", step, -step))
	}
	return x
}

// Peak climbs from start towards the nearest maximum of the blurred mixture.
func (m Graph) Peak(start, blur onnx.Value) onnx.Value {
	variance := m.Sigma.Mul(m.Sigma).Add(blur.Mul(blur))
	logHeight, x := m.Weight.Op("Log").Sub(variance.Op("Log").Mul(1.5)), start
	for range PeakSteps {
		off := x.Sub(m.Mean)
		x = logHeight.Sub(off.Mul(off).Div(variance).Div(2.0)).Op("Softmax").Mul(m.Mean).Sum()
	}
	return x
}

// Update returns the posterior, given the fields of an Evidence.
func (m Graph) Update(centre, scale, pull, precision, trust onnx.Value) Graph {
	mean, sigma := m.Mean.Sub(centre).Div(scale), m.Sigma.Div(scale)
	variance := sigma.Mul(sigma)
	p := precision.Mul(variance).Add(1.0)
	exponent := pull.Mul(pull.Mul(variance).Add(mean.Mul(2.0))).Sub(precision.Mul(mean).Mul(mean)).Div(p.Mul(2.0))
	weight := m.Weight.Div(p.Op("Sqrt")).Op("Log").Add(exponent).Op("Softmax")
	return Graph{
		Weight: onnx.Join(m.Weight.Sub(m.Weight.Mul(trust)), weight.Mul(trust)),
		Mean:   onnx.Join(m.Mean, mean.Add(pull.Mul(variance)).Div(p).Mul(scale).Add(centre)),
		Sigma:  onnx.Join(m.Sigma, m.Sigma.Div(p.Op("Sqrt"))),
	}
}
