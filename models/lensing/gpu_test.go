package lensing

import (
	"math"
	"os"
	"testing"

	"nightshift/baseline/posterior"
	"nightshift/models/backend"
)

// TestGPU trains both architectures on a GPU, and scores with them there and on
// the CPU. The GPU multiplies in TF32, with a 10-bit mantissa.
func TestGPU(t *testing.T) {
	if os.Getenv("NIGHTSHIFT_TEST_GPU") == "" {
		t.Skip("`make test-gpu` runs this")
	}
	gpu, err := backend.Open("cuda")
	if err != nil {
		t.Fatal(err)
	}
	defer gpu.Finalize()
	const tolerance = 0.1 // in Ωm and S8, as a share of their errors
	test := must(Simulation{Name: "test", Count: 30}.Set())
	for _, options := range []Options{{Arch: Default, Fraction: 0.5}, {Arch: Paper, Fraction: 5e-3, GalaxyDensity: math.Inf(1)}} {
		t.Run(string(options.Arch), func(t *testing.T) {
			b, err := Train(t.Context(), gpu, must(Training(options.Arch, 1200, 1).Set()), options)
			if err != nil {
				t.Fatal(err)
			}
			there, here := must(Load(b, gpu)), must(Load(b, cpu()))
			defer there.Close()
			defer here.Close()
			levels := EvaluateOptions{Densities: []float64{math.Inf(1)}}
			got, want := must(there.Evaluate(t.Context(), test, levels)), must(here.Evaluate(t.Context(), test, levels))
			largest := 0.0
			for i := range want {
				largest = max(largest, apart(got[i].Outcomes[Network].Summary, want[i].Outcomes[Network].Summary))
			}
			// The prior alone gives an error of 0.19.
			s8Err := Levels(got)[0].Methods[Network].S8Err
			t.Logf("after %d steps the S8 error is %.3f, and the devices differ by at most %.2g of an error on %d maps", here.Steps, s8Err, largest, len(want))
			if !(largest < tolerance && s8Err < 0.12) {
				t.Errorf("want an S8 error under 0.12 and a difference under %g", tolerance)
			}
		})
	}
}

// apart returns the larger difference in Ωm and S8, as a share of its error.
func apart(a, b posterior.Summary) float64 {
	return max(math.Abs(a.OmegaM-b.OmegaM)/b.OmegaMErr, math.Abs(a.S8-b.S8)/b.S8Err)
}
