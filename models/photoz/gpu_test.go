package photoz

import (
	"errors"
	"math"
	"os"
	"testing"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"nightshift/models/backend"
	"nightshift/preprocess/survey"
)

func openGPU(t *testing.T) compute.Backend {
	t.Helper()
	if os.Getenv("NIGHTSHIFT_TEST_GPU") == "" {
		t.Skip("`make test-gpu` runs this")
	}
	gpu, err := backend.Open("cuda")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(gpu.Finalize)
	return gpu
}

// TestGPU trains both architectures on a GPU, and scores with them there and on
// the CPU. The GPU multiplies in TF32, with a 10-bit mantissa.
func TestGPU(t *testing.T) {
	gpu := openGPU(t)
	const tolerance = 0.002 // in z/(1+z), at the median of the distribution
	test := withBlobs(nearby(drawn(1500, 40)))
	for arch, fraction := range map[Arch]float64{Default: 0.5, Paper: 0.2} {
		b, err := Train(t.Context(), gpu, withBlobs(nearby(drawn(4000, 41))), Options{
			Profile: survey.SDSS(), Arch: arch, Fraction: fraction, Baseline: Baseline{None: true},
		})
		if err != nil {
			t.Fatalf("%s: %v", arch, err)
		}
		there, here := must(Load(b, gpu)), must(Load(b, cpu()))
		got, want := must(there.PredictStored(test.Sources, test.Stamp)), must(here.PredictStored(test.Sources, test.Stamp))
		there.Close()
		if nmad := Score(got, test.Redshifts).Network.NMAD; !(nmad < 0.03) {
			t.Errorf("%s: NMAD is %v after training on the GPU", arch, nmad)
		}
		worst := 0.0
		for i, e := range want {
			if z := float64(e.Quantiles[median]); e.Flags.Good() {
				worst = max(worst, math.Abs(float64(got[i].Quantiles[median])-z)/(1+z))
			}
		}
		if t.Logf("%s: the GPU and the CPU differ by %.2g (1+z) at most", arch, worst); !(worst < tolerance) {
			t.Errorf("%s: that is more than %v", arch, tolerance)
		}
	}
}

func TestGPUOutOfMemory(t *testing.T) {
	gpu := openGPU(t)
	// A product of 256 GiB, which no device holds.
	exec := must(graph.NewExec(gpu, func(x *graph.Node) *graph.Node { return graph.DotProduct(x, graph.Reshape(x, 1, -1)) }))
	defer exec.Finalize()
	_, err := exec.Call(tensors.FromScalarAndDimensions(float32(1), 1<<18, 1))
	if !errors.Is(backend.Explain(err), backend.ErrOutOfMemory) {
		t.Errorf("got %v", err)
	}
}
