// Package onnx builds ONNX models of float32 tensors, so that other tools can
// run our networks. It needs no ONNX library.
package onnx

import (
	"fmt"

	"github.com/gomlx/compute-onnx/support/protos"
	"google.golang.org/protobuf/proto"
)

// Opset 17 came with IR version 8, and ONNX Runtime has read it since 1.13.
const (
	opset     = 17
	irVersion = 8
)

// Graph is a model under construction. The zero value is empty.
type Graph struct{ graph protos.GraphProto }

// Value is a tensor in a Graph.
type Value struct {
	graph *Graph
	name  string
}

// Attribute is a setting of an operator.
type Attribute struct{ proto *protos.AttributeProto }

// Int returns an attribute that is one integer.
func Int(name string, value int) Attribute {
	return Attribute{&protos.AttributeProto{Name: name, Type: protos.AttributeProto_INT, I: int64(value)}}
}

// Ints returns an attribute that is a list of integers.
func Ints(name string, values ...int) Attribute {
	return Attribute{&protos.AttributeProto{Name: name, Type: protos.AttributeProto_INTS, Ints: convert[int64](values)}}
}

func convert[To, From int | int64 | float32 | float64](values []From) []To {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = To(v)
	}
	return out
}

// describe returns the type of a tensor of any number of rows of the given shape.
func describe(name string, dims []int) *protos.ValueInfoProto {
	shape := []*protos.TensorShapeProto_Dimension{{Value: &protos.TensorShapeProto_Dimension_DimParam{DimParam: "n"}}}
	for _, d := range dims {
		shape = append(shape, &protos.TensorShapeProto_Dimension{Value: &protos.TensorShapeProto_Dimension_DimValue{DimValue: int64(d)}})
	}
	tensor := &protos.TypeProto_Tensor{ElemType: int32(protos.TensorProto_FLOAT), Shape: &protos.TensorShapeProto{Dim: shape}}
	return &protos.ValueInfoProto{Name: name, Type: &protos.TypeProto{Value: &protos.TypeProto_TensorType{TensorType: tensor}}}
}

// Input adds an input of shape [n, dims...].
func (g *Graph) Input(name string, dims ...int) Value {
	g.graph.Input = append(g.graph.Input, describe(name, dims))
	return Value{g, name}
}

// Output adds v as an output, reshaped to [n, dims...].
func (g *Graph) Output(name string, v Value, dims ...int) {
	g.graph.Node = append(g.graph.Node, &protos.NodeProto{OpType: "Identity", Input: []string{v.Rows(dims...).name}, Output: []string{name}})
	g.graph.Output = append(g.graph.Output, describe(name, dims))
}

// Constant adds a tensor of the given shape.
func (g *Graph) Constant(values []float32, dims ...int) Value {
	return g.constant(&protos.TensorProto{DataType: int32(protos.TensorProto_FLOAT), FloatData: values}, dims...)
}

func (g *Graph) constant(t *protos.TensorProto, dims ...int) Value {
	t.Name, t.Dims = fmt.Sprintf("c%d", len(g.graph.Initializer)), convert[int64](dims)
	g.graph.Initializer = append(g.graph.Initializer, t)
	return Value{g, t.Name}
}

// Encode returns the model's file.
func (g *Graph) Encode(name, doc string) ([]byte, error) {
	g.graph.Name = name
	return proto.Marshal(&protos.ModelProto{
		IrVersion: irVersion, OpsetImport: []*protos.OperatorSetIdProto{{Version: opset}},
		ProducerName: "nightshift", DocString: doc, Graph: &g.graph,
	})
}

// Op applies the named operator to v and any further arguments: a Value, an
// Attribute, or a constant given as float64, []float32, []float64 or []int. It
// panics on another type.
func (v Value) Op(op string, args ...any) Value {
	g := v.graph
	node := &protos.NodeProto{OpType: op, Input: []string{v.name}, Output: []string{fmt.Sprintf("v%d", len(g.graph.Node))}}
	for _, arg := range args {
		var input Value
		switch a := arg.(type) {
		case Attribute:
			node.Attribute = append(node.Attribute, a.proto)
			continue
		case Value:
			input = a
		case float64:
			input = g.Constant([]float32{float32(a)})
		case []float32:
			input = g.Constant(a, len(a))
		case []float64:
			input = g.Constant(convert[float32](a), len(a))
		case []int:
			input = g.constant(&protos.TensorProto{DataType: int32(protos.TensorProto_INT64), Int64Data: convert[int64](a)}, len(a))
		default:
			panic(fmt.Sprintf("onnx: %s was given a %T", op, arg))
		}
		node.Input = append(node.Input, input.name)
	}
	g.graph.Node = append(g.graph.Node, node)
	return Value{g, node.Output[0]}
}

// Add returns v + w, for a Value or a constant w.
func (v Value) Add(w any) Value { return v.Op("Add", w) }

// Sub returns v - w.
func (v Value) Sub(w any) Value { return v.Op("Sub", w) }

// Mul returns v × w.
func (v Value) Mul(w any) Value { return v.Op("Mul", w) }

// Div returns v / w.
func (v Value) Div(w any) Value { return v.Op("Div", w) }

// Rows reshapes v to [n, dims...]; one of dims may be -1.
func (v Value) Rows(dims ...int) Value { return v.Op("Reshape", append([]int{0}, dims...)) }

// Columns returns v[..., from:to].
func (v Value) Columns(from, to int) Value { return v.Op("Slice", []int{from}, []int{to}, []int{-1}) }

// Sum adds up the last axis, and keeps it with size 1.
func (v Value) Sum() Value { return v.Op("ReduceSum", []int{-1}) }

// Float turns a condition into 0 or 1.
func (v Value) Float() Value { return v.Op("Cast", Int("to", int(protos.TensorProto_FLOAT))) }

// Join concatenates values along their last axis.
func Join(values ...Value) Value {
	args := []any{Int("axis", -1)}
	for _, v := range values[1:] {
		args = append(args, v)
	}
	return values[0].Op("Concat", args...)
}
