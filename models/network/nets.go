package network

import (
	"github.com/gomlx/gomlx/core/graph"

	"nightshift/models/onnx"
)

// The ranges of the outputs: each lies within a limit of its usual value.
const (
	usualLogSigma, logSigmaLimit         = -1.5, 4
	usualLogPrecision, logPrecisionLimit = -2.0, 6
	usualTrustLogit, trustLogitLimit     = 2.0, 10
	meanLimit                            = 6
	mostTrust                            = 0.995
)

// Ensemble is the size of the default's scalar branch.
type Ensemble struct {
	// Members is the number of independent perceptrons.
	Members int `json:"members"`
	// Depth and Width are the number and size of each one's hidden layers.
	Depth int `json:"depth"`
	Width int `json:"width"`
	// Components is the number of Gaussians that each one gives.
	Components int `json:"components"`
}

// Net returns the ensemble of mixture-density networks (Bishop 1994) for the
// given number of features. Its target is one value of about unit variance.
// Its output is, for each member in turn, the log weights, then the means,
// then the log deviations of the components.
func (e Ensemble) Net(features int) Net {
	c := e.Components
	split := func(rows *graph.Node) (_, _, _ *graph.Node) {
		return columns(rows, 0, c), columns(rows, c, 2*c), columns(rows, 2*c, 3*c)
	}
	return Net{
		inputs: [][]int{{features}}, targets: 1, batch: 128,
		trunk: func(l layers, in []value) value {
			members := make([]value, e.Members)
			for i := range members {
				x := in[0]
				for range e.Depth {
					x = l.dense(x, e.Width, 0.7, true)
				}
				members[i] = l.dense(x, 3*c, 0.3, false)
			}
			return l.join(members...)
		},
		head: func(x *graph.Node) *graph.Node {
			batch := x.Shape().Dim(0)
			logit, mean, logSigma := split(graph.Reshape(x, batch*e.Members, 3*c))
			logSigma = graph.AddScalar(bounded(logSigma, logSigmaLimit), usualLogSigma)
			rows := graph.Concatenate([]*graph.Node{graph.Sub(logit, logSumExp(logit)), mean, logSigma}, -1)
			return graph.Reshape(rows, batch, e.Members*3*c)
		},
		exportHead: func(x onnx.Value) onnx.Value {
			x = x.Rows(e.Members, 3*c)
			logSigma := exportBounded(x.Columns(2*c, 3*c), logSigmaLimit).Add(usualLogSigma)
			return onnx.Join(x.Columns(0, c).Op("LogSoftmax"), x.Columns(c, 2*c), logSigma).Rows(-1)
		},
		// The mean of the members' own negative log-likelihoods, which keeps them independent.
		loss: func(out, target *graph.Node) *graph.Node {
			batch := out.Shape().Dim(0)
			logWeight, mean, logSigma := split(graph.Reshape(out, batch*e.Members, 3*c))
			truth := graph.Reshape(graph.BroadcastToDims(target, batch, e.Members), batch*e.Members, 1)
			t := graph.Mul(graph.Sub(truth, mean), graph.Exp(graph.Neg(logSigma)))
			logDensity := logSumExp(graph.Sub(graph.Sub(logWeight, logSigma), graph.MulScalar(graph.Square(t), 0.5)))
			return graph.Neg(graph.ReduceMean(graph.Reshape(logDensity, batch, e.Members), -1))
		},
	}
}

// Image returns the default's image branch. From an image and features it
// gives the pull, precision and trust of a mixture.Evidence about a value u
// whose prior is a mixture of the given number of components.
//
// Its target is u, then the log weights, means and variances of the prior. Its
// loss is minus the log of the posterior over the prior at u, so a loss below
// zero is what the images add, in nats.
func Image(side, channels, features, components int) Net {
	return Net{
		inputs: [][]int{{side, side, channels}, {features}}, targets: 1 + 3*components, batch: 32,
		trunk: func(l layers, in []value) value {
			x := l.conv(l.conv(l.conv(in[0], 32, 2), 32, 2), 64, 2)
			x = l.join(l.dense(l.flatten(x), 64, 1, true), in[1])
			return l.dense(l.dense(l.dense(x, 96, 1, true), 64, 1, true), 3, 0.05, false)
		},
		// The trunk's first number is the posterior mean under a unit normal
		// prior, which stays of order 1 however precise the image is.
		head: func(x *graph.Node) *graph.Node {
			precision := graph.Exp(bounded(graph.AddScalar(columns(x, 1, 2), usualLogPrecision), logPrecisionLimit))
			pull := graph.Mul(bounded(columns(x, 0, 1), meanLimit), graph.OnePlus(precision))
			trust := graph.MulScalar(graph.Sigmoid(bounded(graph.AddScalar(columns(x, 2, 3), usualTrustLogit), trustLogitLimit)), mostTrust)
			return graph.Concatenate([]*graph.Node{pull, precision, trust}, -1)
		},
		exportHead: func(x onnx.Value) onnx.Value {
			precision := exportBounded(x.Columns(1, 2).Add(usualLogPrecision), logPrecisionLimit).Op("Exp")
			pull := exportBounded(x.Columns(0, 1), meanLimit).Mul(precision.Add(1.0))
			trust := exportBounded(x.Columns(2, 3).Add(usualTrustLogit), trustLogitLimit).Op("Sigmoid").Mul(mostTrust)
			return onnx.Join(pull, precision, trust)
		},
		loss: func(out, target *graph.Node) *graph.Node {
			pull, precision, trust := columns(out, 0, 1), columns(out, 1, 2), columns(out, 2, 3)
			u, c := columns(target, 0, 1), components
			logWeight, mean, variance := columns(target, 1, 1+c), columns(target, 1+c, 1+2*c), columns(target, 1+2*c, 1+3*c)
			exponent := func(x *graph.Node) *graph.Node { // twice the log of the evidence's factor at x
				return graph.Mul(x, graph.Sub(graph.MulScalar(pull, 2), graph.Mul(precision, x)))
			}
			p := graph.OnePlus(graph.Mul(precision, variance))
			each := graph.Sub(graph.Div(graph.Add(graph.Mul(graph.Square(pull), variance), exponent(mean)), p), graph.Log(p))
			logNorm := logSumExp(graph.Add(logWeight, graph.MulScalar(each, 0.5)))
			sound := graph.Add(graph.Log(trust), graph.Sub(graph.MulScalar(exponent(u), 0.5), logNorm))
			both := graph.Concatenate([]*graph.Node{sound, graph.Log(graph.OneMinus(trust))}, -1)
			return graph.Neg(graph.Reshape(logSumExp(both), -1))
		},
	}
}

// Paper returns the MLP-convnet of Menou (2019), which gives one redshift from
// features and an image. The loss is the absolute error, or its square.
//
// With no channels it is the MLP alone and takes no image: the convolutions of
// a blank image give a constant, which the last layer's bias stands in for.
func Paper(features, side, channels int, squared bool) Net {
	inputs := [][]int{{features}}
	if channels > 0 {
		inputs = append(inputs, []int{side, side, channels})
	}
	return Net{
		inputs: inputs, targets: 1, batch: 32,
		trunk: func(l layers, in []value) value {
			x := in[0]
			for range 2 {
				x = l.prelu(l.dense(x, 4, 1, false))
			}
			if channels > 0 {
				image := in[1]
				for block, filters := range []int{16, 32, 64, 128} {
					image = l.conv(l.conv(image, filters, 1), filters, 1)
					if block < 3 {
						image = l.maxPool(image)
					}
				}
				x = l.join(l.average(image), x)
			}
			return l.dense(x, 1, 1, false)
		},
		head:       func(x *graph.Node) *graph.Node { return x },
		exportHead: func(x onnx.Value) onnx.Value { return x },
		loss: func(out, target *graph.Node) *graph.Node {
			miss := graph.Reshape(graph.Sub(out, target), -1)
			if squared {
				return graph.Square(miss)
			}
			return graph.Abs(miss)
		},
	}
}
