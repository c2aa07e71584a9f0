package photoz

import (
	"math"
	"os"
	"testing"

	"nightshift/models/backend"
	"nightshift/preprocess/survey"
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
		for i, e := range want {
			if z := float64(e.Quantiles[median]); e.Flags.Good() && !(math.Abs(float64(got[i].Quantiles[median])-z) < tolerance*(1+z)) {
				t.Errorf("%s: row %d is %v on the GPU and %v on the CPU", arch, i, got[i].Quantiles[median], z)
			}
		}
	}
}
