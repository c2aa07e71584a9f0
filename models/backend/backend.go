// Package backend opens the device that networks run on, and moves their
// weights to and from bytes.
package backend

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gomlx/compute"
	cuda "github.com/gomlx/compute-cuda"
	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
)

// Open returns the backend of a device: "cpu", or "cuda" for the first visible
// NVIDIA GPU. A GPU is proved by one computation, so that a missing driver or
// library is an error here and not at the first tile.
func Open(device string) (compute.Backend, error) {
	switch device {
	case "cpu":
		// The memory-bandwidth probe costs up to 512 MiB at start-up, and only
		// helps language models.
		return gobackend.New("no_probe")
	case "cuda":
		be, err := cuda.New("")
		if err != nil {
			return nil, fmt.Errorf("device cuda is not usable (--device cpu needs no GPU): %w", Explain(err))
		}
		if err := prove(be); err != nil {
			be.Finalize()
			return nil, fmt.Errorf("device cuda failed a test computation: %w", Explain(err))
		}
		return be, nil
	}
	return nil, fmt.Errorf("unknown device %q: use cpu or cuda", device)
}

// IsGPU reports whether Open gave a GPU.
func IsGPU(be compute.Backend) bool { return be.Name() != gobackend.BackendName }

// ErrOutOfMemory means that a computation did not fit on the GPU.
var ErrOutOfMemory = errors.New("the GPU is out of memory: stop other programs that use it (nvidia-smi lists them), " +
	"choose another with CUDA_VISIBLE_DEVICES, or use --device cpu")

// Explain adds ErrOutOfMemory to an error in which CUDA or one of its libraries
// says so. The backend's error types are internal, so the text must tell.
func Explain(err error) error {
	for _, code := range []string{"CUDA_ERROR_OUT_OF_MEMORY", "_ALLOC_FAILED", "_ALLOCATION_FAILED"} {
		if err != nil && strings.Contains(err.Error(), code) {
			return fmt.Errorf("%w: %w", ErrOutOfMemory, err)
		}
	}
	return err
}

// prove squares a matrix, which on a GPU needs the driver, a kernel and cuBLAS.
func prove(be compute.Backend) error {
	exec, err := graph.NewExec(be, func(x *graph.Node) *graph.Node {
		return graph.AddScalar(graph.DotProduct(x, x), 1)
	})
	if err != nil {
		return err
	}
	defer exec.Finalize()
	out, err := exec.Call([][]float32{{1, 2}, {3, 4}})
	if err != nil {
		return err
	}
	got, err := Take(out[0])
	if err != nil {
		return err
	}
	if want := []float32{8, 11, 16, 23}; !slices.Equal(got, want) {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}

// Take returns the values of a float32 tensor and frees its buffers.
func Take(t *tensors.Tensor) ([]float32, error) {
	values, err := tensors.CopyFlatData[float32](t)
	if err != nil {
		return nil, err
	}
	return values, t.FinalizeAll()
}
