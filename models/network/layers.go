// Package network holds the networks as GoMLX graphs, and trains, runs and
// exports them. It knows tensors only; its callers give them their meaning.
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

	"nightshift/models/onnx"
)

// Net is a network's structure.
type Net struct {
	// inputs gives the dimensions of each input for one example.
	inputs [][]int
	// targets is the number of values that the loss needs for one example.
	targets int
	// batch is the number of examples that a CPU scores at once.
	batch int
	// trunk holds the weights. It maps a batch of inputs to shape [batch, n].
	trunk func(l layers, inputs []value) value
	// head gives the trunk's numbers their ranges; exportHead is the same in ONNX.
	head       func(*graph.Node) *graph.Node
	exportHead func(onnx.Value) onnx.Value
	// loss maps outputs and targets to a loss of shape [batch].
	loss func(outputs, targets *graph.Node) *graph.Node
}

func (n Net) forward(l *graphLayers, inputs []*graph.Node) *graph.Node {
	return n.head(n.trunk(l, values(inputs)).(*graph.Node))
}

// value is a batch of tensors, in the form of the layers that made it.
type value any

func values[T any](x []T) (out []value) {
	for _, v := range x {
		out = append(out, v)
	}
	return out
}

func typed[T any](x []value) (out []T) {
	for _, v := range x {
		out = append(out, v.(T))
	}
	return out
}

// layers are what a trunk is made of, so that it is written once for GoMLX and
// for ONNX. Variables are numbered in order of use.
type layers interface {
	// dense is fully connected; its weights start at gain times He's deviation.
	dense(x value, width int, gain float64, swish bool) value
	// conv is a same-padded 3x3 ReLU convolution with He-normal weights.
	conv(x value, filters, stride int) value
	// convolve is conv with a kernel of any size, and so many pixels of padding on each side.
	convolve(x value, filters, size, stride, padding int) value
	relu(x value) value
	// prelu is a ReLU with a learned slope below zero for each unit, starting flat.
	prelu(x value) value
	// maxPool halves an image's sides, and average reduces it to one pixel.
	maxPool(x value) value
	average(x value) value
	flatten(x value) value
	join(x ...value) value
}

func variablePath(number int) string { return fmt.Sprintf("/net/%03d", number) }

// graphLayers builds layers in GoMLX, on a store's variables.
type graphLayers struct {
	store *model.Store
	// rng starts the variables that the store lacks. If it is nil, none may be lacking.
	rng   *rand.Rand
	count int
}

// variable returns the next variable; a new one is normal with the given deviation.
func (l *graphLayers) variable(g *graph.Graph, sigma float64, dims ...int) *graph.Node {
	path := variablePath(l.count)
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

func (l *graphLayers) dense(in value, width int, gain float64, swish bool) value {
	x, act := in.(*graph.Node), activation.TypeNone
	if swish {
		act = activation.TypeSwish
	}
	fanIn := x.Shape().Dim(-1)
	weights := l.variable(x.Graph(), gain*math.Sqrt(2/float64(fanIn)), fanIn, width)
	return nn.Dense(x, weights, l.variable(x.Graph(), 0, width), compute.DenseLayoutInputOutputs, act)
}

func (l *graphLayers) conv(x value, filters, stride int) value {
	return l.convolve(x, filters, 3, stride, 1)
}

func (*graphLayers) relu(x value) value { return activation.Relu(x.(*graph.Node)) }

func (l *graphLayers) convolve(in value, filters, size, stride, padding int) value {
	x := in.(*graph.Node)
	channels := x.Shape().Dim(-1)
	kernel := l.variable(x.Graph(), math.Sqrt(2/float64(size*size*channels)), size, size, channels, filters)
	x = graph.Convolve(x, kernel).Strides(stride).PaddingPerDim([][2]int{{padding, padding}, {padding, padding}}).Done()
	return activation.Relu(graph.Add(x, l.variable(x.Graph(), 0, 1, 1, 1, filters)))
}

func (l *graphLayers) prelu(in value) value {
	x := in.(*graph.Node)
	slope := l.variable(x.Graph(), 0, 1, x.Shape().Dim(-1))
	return graph.Sub(activation.Relu(x), graph.Mul(slope, activation.Relu(graph.Neg(x))))
}

func (*graphLayers) maxPool(x value) value { return graph.MaxPool(x.(*graph.Node)).Window(2).Done() }
func (*graphLayers) average(x value) value { return graph.ReduceMean(x.(*graph.Node), 1, 2) }
func (*graphLayers) join(x ...value) value { return graph.Concatenate(typed[*graph.Node](x), -1) }

func (*graphLayers) flatten(in value) value {
	x := in.(*graph.Node)
	return graph.Reshape(x, x.Shape().Dim(0), -1)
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
