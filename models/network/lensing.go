package network

import (
	"github.com/gomlx/gomlx/core/graph"

	"nightshift/models/onnx"
)

// The lensing networks give five numbers: two parameters, their log variances,
// and atanh of their correlation.
const gaussianOutputs = 5

// gaussianLoss returns (ln|S| + d'S⁻¹d)/2, for the first two columns of target.
func gaussianLoss(out, target *graph.Node) *graph.Node {
	logVariance, tilt := bounded(columns(out, 2, 4), 20), bounded(columns(out, 4, 5), 5)
	d := graph.Mul(graph.Sub(columns(out, 0, 2), columns(target, 0, 2)), graph.Exp(graph.MulScalar(logVariance, -0.5)))
	x, y := columns(d, 0, 1), columns(d, 1, 2)
	// With a correlation of tanh t, 1/(1 - ρ²) is cosh² t.
	up, down := graph.MulScalar(graph.Exp(tilt), 0.5), graph.MulScalar(graph.Exp(graph.Neg(tilt)), 0.5)
	cosh, sinh := graph.Add(up, down), graph.Sub(up, down)
	square := graph.Add(graph.Square(x), graph.Square(graph.Sub(graph.Mul(y, cosh), graph.Mul(x, sinh))))
	each := graph.Sub(graph.MulScalar(square, 0.5), graph.Log(cosh))
	return graph.Add(graph.Reshape(each, -1), graph.ReduceMean(logVariance, -1))
}

// Summaries is the number of outputs of a Summarizer.
const Summaries = 3

func summarize(l layers, features value) value {
	hidden := l.dense(features, 32, 0.3, true)
	return l.dense(l.join(hidden, features), Summaries, 0.1, false)
}

// Summarizer returns the learned layers of the default lensing network, which
// reduce a patch's features to a few numbers. Its weights come from a SummaryTrainer.
func Summarizer(features int) Net {
	return Net{
		inputs: [][]int{{features}}, batch: 16, head: same[*graph.Node], exportHead: same[onnx.Value],
		trunk: func(l layers, in []value) value { return summarize(l, in[0]) },
	}
}

func same[T any](x T) T { return x }

// SummaryTrainer returns the net that trains a Summarizer. It estimates two
// parameters from the mean summary of several patches and from values that are
// known besides, so the summaries learn to hold what those values do not.
func SummaryTrainer(features, patches, known int) Net {
	return Net{
		inputs: [][]int{{patches, features}, {known}}, targets: 2, head: same[*graph.Node], loss: gaussianLoss,
		trunk: func(l layers, in []value) value {
			all := l.join(graph.ReduceMean(summarize(l, in[0]).(*graph.Node), 1), in[1])
			hidden := l.dense(l.dense(all, 48, 0.7, true), 48, 0.7, true)
			x := l.dense(l.join(hidden, all), gaussianOutputs, 0.05, false).(*graph.Node)
			// The log variances have far to go from zero.
			return l.join(columns(x, 0, 2), graph.MulScalar(columns(x, 2, 4), 3), columns(x, 4, 5))
		},
	}
}

// Fluri returns the network of Fluri et al. (2018) for patches of the given side.
//
// Its target is the two parameters, then an offset for each, then a gain. The
// loss adds the squared length of gain·prediction + offset, which lets the
// caller penalize the bias of a running mean of predictions.
func Fluri(side int) Net {
	return Net{
		inputs: [][]int{{side, side, 1}}, targets: 5, batch: 4,
		trunk: func(l layers, in []value) value {
			x := in[0]
			for i, size := range []int{7, 5, 5, 3, 3} {
				x = l.convolve(x, 16<<i, size, 2, 0)
			}
			x = l.relu(l.dense(l.flatten(x), 1024, 1, false))
			return l.dense(l.relu(l.dense(x, 256, 1, false)), gaussianOutputs, 0.1, false)
		},
		head: same[*graph.Node], exportHead: same[onnx.Value],
		loss: func(out, target *graph.Node) *graph.Node {
			bias := graph.Add(graph.Mul(columns(out, 0, 2), columns(target, 4, 5)), columns(target, 2, 4))
			return graph.Add(gaussianLoss(out, target), graph.ReduceSum(graph.Square(bias), -1))
		},
	}
}
