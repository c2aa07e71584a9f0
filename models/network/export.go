package network

import (
	"errors"

	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"

	"nightshift/models/backend"
	"nightshift/models/onnx"
)

// Export adds the net, with weights that Fit gave, to an ONNX graph, and
// returns the outputs that a Runner would give.
func (n Net) Export(g *onnx.Graph, weights []byte, inputs ...onnx.Value) (onnx.Value, error) {
	store, err := backend.Decode(weights)
	if err != nil {
		return onnx.Value{}, err
	}
	l := &onnxLayers{graph: g, store: store}
	return n.exportHead(n.trunk(l, values(inputs)).(onnx.Value)), l.err
}

// onnxLayers builds layers in ONNX, whose images have their channels first.
// Values between layers keep them last; a runtime cancels the transpositions.
type onnxLayers struct {
	graph *onnx.Graph
	store *model.Store
	count int
	err   error
}

func (l *onnxLayers) variable() onnx.Value {
	v := l.store.GetVariable(variablePath(l.count))
	if l.count++; v == nil {
		l.err = errors.New("the weights do not fit the network")
		return l.graph.Constant(nil, 0)
	}
	flat, err := tensors.CopyFlatData[float32](v.MustValue())
	l.err = errors.Join(l.err, err)
	return l.graph.Constant(flat, v.Shape().Dimensions...)
}

func planar(x value, op string, args ...any) onnx.Value {
	return x.(onnx.Value).Op("Transpose", onnx.Ints("perm", 0, 3, 1, 2)).Op(op, args...).Op("Transpose", onnx.Ints("perm", 0, 2, 3, 1))
}

func (l *onnxLayers) dense(x value, _ int, _ float64, swish bool) value {
	y := x.(onnx.Value).Op("MatMul", l.variable()).Add(l.variable())
	if swish {
		return y.Mul(y.Op("Sigmoid"))
	}
	return y
}

func (l *onnxLayers) conv(x value, filters, stride int) value {
	return l.convolve(x, filters, 3, stride, 1)
}

func (*onnxLayers) relu(x value) value { return x.(onnx.Value).Op("Relu") }

func (l *onnxLayers) convolve(x value, _, _, stride, padding int) value {
	kernel := l.variable().Op("Transpose", onnx.Ints("perm", 3, 2, 0, 1))
	bias := l.variable().Op("Reshape", []int{-1})
	return planar(x, "Conv", kernel, bias, onnx.Ints("strides", stride, stride), onnx.Ints("pads", padding, padding, padding, padding)).Op("Relu")
}

func (l *onnxLayers) prelu(x value) value { return x.(onnx.Value).Op("PRelu", l.variable()) }

func (*onnxLayers) maxPool(x value) value {
	return planar(x, "MaxPool", onnx.Ints("kernel_shape", 2, 2), onnx.Ints("strides", 2, 2))
}

func (*onnxLayers) average(x value) value { return planar(x, "GlobalAveragePool").Rows(-1) }
func (*onnxLayers) flatten(x value) value { return x.(onnx.Value).Rows(-1) }
func (*onnxLayers) join(x ...value) value { return onnx.Join(typed[onnx.Value](x)...) }

func exportBounded(x onnx.Value, limit float64) onnx.Value { return x.Div(limit).Op("Tanh").Mul(limit) }
