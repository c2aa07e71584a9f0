// Package network holds the redshift networks as GoMLX graphs, and trains and
// runs them. It knows tensors only; package photoz gives them their meaning.
package network

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers/activation"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/gomlx/ml/nn"
)

// Net is a network's structure.
type Net struct {
	// inputs gives the dimensions of each input for one example.
	inputs [][]int
	// targets is the number of values that the loss needs for one example.
	targets int
	// batch is the number of examples that a CPU scores at once.
	batch int
	// forward maps a batch of inputs to outputs of shape [batch, n].
	forward func(l *layers, inputs []*graph.Node) *graph.Node
	// loss maps outputs and targets to a loss of shape [batch].
	loss func(outputs, targets *graph.Node) *graph.Node
}

// layers builds layers on a store's variables, which it numbers in order of use.
type layers struct {
	store *model.Store
	// rng starts the variables that the store lacks. If it is nil, none may be lacking.
	rng   *rand.Rand
	count int
}

// variable returns the next variable; a new one is normal with the given deviation.
func (l *layers) variable(g *graph.Graph, sigma float64, dims ...int) *graph.Node {
	path := fmt.Sprintf("/net/%03d", l.count)
	l.count++
	v := l.store.GetVariable(path)
	if v == nil && l.rng != nil {
		values := make([]float32, size(dims))
		for i := range values {
			values[i] = float32(sigma * l.rng.NormFloat64())
		}
		v = l.store.VariableWithValue(path, tensors.FromFlatDataAndDimensions(values, dims...))
	}
	// GoMLX turns a panic while building a graph into the call's error.
	if v == nil || v.Shape().CheckDims(dims...) != nil {
		panic(fmt.Errorf("the weights do not fit the network: %s should have shape %v", path, dims))
	}
	return v.NodeValue(g)
}

// dense is a fully connected layer whose weights start at gain times He's deviation.
func (l *layers) dense(x *graph.Node, width int, gain float64, act activation.Type) *graph.Node {
	fanIn := x.Shape().Dim(-1)
	weights := l.variable(x.Graph(), gain*math.Sqrt(2/float64(fanIn)), fanIn, width)
	return nn.Dense(x, weights, l.variable(x.Graph(), 0, width), compute.DenseLayoutInputOutputs, act)
}

// conv is a same-padded 3x3 ReLU convolution with He-normal weights.
func (l *layers) conv(x *graph.Node, filters, stride int) *graph.Node {
	channels := x.Shape().Dim(-1)
	kernel := l.variable(x.Graph(), math.Sqrt(2/float64(9*channels)), 3, 3, channels, filters)
	x = graph.Convolve(x, kernel).Strides(stride).PadSame().Done()
	return activation.Relu(graph.Add(x, l.variable(x.Graph(), 0, 1, 1, 1, filters)))
}

// prelu is a ReLU with a learned slope below zero for each unit, starting flat.
func (l *layers) prelu(x *graph.Node) *graph.Node {
	slope := l.variable(x.Graph(), 0, 1, x.Shape().Dim(-1))
	return graph.Sub(activation.Relu(x), graph.Mul(slope, activation.Relu(graph.Neg(x))))
}

// columns returns x[:, from:to].
func columns(x *graph.Node, from, to int) *graph.Node {
	return graph.Slice(x, graph.AxisRange(), graph.AxisRange(from, to))
}

// logSumExp reduces the last axis, and keeps it with size 1.
func logSumExp(x *graph.Node) *graph.Node {
	largest := graph.StopGradient(graph.ReduceAndKeep(x, graph.ReduceMax, -1))
	return graph.Add(largest, graph.Log(graph.ReduceAndKeep(graph.Exp(graph.Sub(x, largest)), graph.ReduceSum, -1)))
}

// bounded returns limit*tanh(x/limit), which is x near zero.
func bounded(x *graph.Node, limit float64) *graph.Node {
	return graph.MulScalar(graph.Tanh(graph.DivScalar(x, limit)), limit)
}

func size(dims []int) int {
	n := 1
	for _, d := range dims {
		n *= d
	}
	return n
}
