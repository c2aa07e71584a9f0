package network

import (
	"slices"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/model"

	"nightshift/models/backend"
	"nightshift/preprocess/lanes"
)

// batch is host memory for a fixed number of examples.
type batch struct {
	examples int
	values   [][]float32
	// tensors carry the values to the backend; on a CPU they share its memory.
	tensors []*tensors.Tensor
}

func newBatch(examples int, dims [][]int) *batch {
	b := &batch{examples: examples}
	for _, d := range dims {
		b.values = append(b.values, make([]float32, examples*size(d)))
		b.tensors = append(b.tensors, tensors.FromShape(shapes.Make(dtypes.Float32, append([]int{examples}, d...)...)))
	}
	return b
}

// example appends to dst the part of each tensor that belongs to example i.
func (b *batch) example(dst [][]float32, i int) [][]float32 {
	for _, values := range b.values {
		n := len(values) / b.examples
		dst = append(dst, values[i*n:(i+1)*n:(i+1)*n])
	}
	return dst
}

// call runs exec on the batch and any further arguments, and returns its one output.
func (b *batch) call(exec *model.Exec, more ...any) ([]float32, error) {
	args := make([]any, len(b.values))
	for i, values := range b.values {
		if err := tensors.MutableFlatData(b.tensors[i], func(flat []float32) { copy(flat, values) }); err != nil {
			return nil, err
		}
		args[i] = b.tensors[i]
	}
	outputs, err := exec.Call(slices.Concat(args, more)...)
	lanes.Settle()
	if err != nil {
		return nil, backend.Explain(err)
	}
	return backend.Take(outputs[0])
}

// Runner scores examples with fixed weights. It is safe for concurrent use.
//
// Every batch has the same size, so the graph is compiled once, and an
// example's result does not depend on those around it.
type Runner struct {
	exec    *model.Exec
	batches sync.Pool
}

// NewRunner returns a runner of the net with weights that Fit gave.
func NewRunner(be compute.Backend, net Net, weights []byte) (*Runner, error) {
	store, err := backend.Decode(weights)
	if err != nil {
		return nil, err
	}
	exec, err := model.NewExec(be, store.WithVariableAsConst(true), func(_ *model.Scope, in []*graph.Node) *graph.Node {
		return net.forward(&graphLayers{store: store}, in)
	})
	if err != nil {
		return nil, err
	}
	examples := net.batch
	if backend.IsGPU(be) {
		examples *= 16 // a GPU idles on batches that suit a CPU's cache
	}
	return &Runner{exec: exec, batches: sync.Pool{New: func() any { return newBatch(examples, net.inputs) }}}, nil
}

// Run scores n examples in order. fill writes all the inputs of example i, and
// use is given its outputs, which it may keep.
func (r *Runner) Run(n int, fill func(i int, inputs [][]float32) error, use func(i int, outputs []float32)) error {
	b := r.batches.Get().(*batch)
	defer r.batches.Put(b)
	var inputs [][]float32
	for first := 0; first < n; first += b.examples {
		count := min(b.examples, n-first)
		for i := range count {
			inputs = b.example(inputs[:0], i)
			if err := fill(first+i, inputs); err != nil {
				return err
			}
		}
		out, err := b.call(r.exec)
		if err != nil {
			return err
		}
		width := len(out) / b.examples
		for i := range count {
			use(first+i, out[i*width:(i+1)*width])
		}
	}
	return nil
}

// Close frees the compiled graph.
func (r *Runner) Close() { r.exec.Finalize() }
