package lanes

import (
	"math"
	"slices"
	"testing"
)

// Package fits compares FromBigEndian and Dequantize with astropy.

func TestFirstBeyondFindsEitherSignAnywhere(t *testing.T) {
	values := slices.Repeat([]float32{4.9, float32(math.NaN()), -4.9}, 200)
	if got := FirstBeyond(values, 5); got != len(values) {
		t.Errorf("found %d where none is beyond", got)
	}
	for i := len(values) - 1; i >= 0; i -= 7 {
		values[i] = []float32{5, -5, float32(math.Inf(-1))}[i%3]
		if got := FirstBeyond(values, 5); got != i {
			t.Fatalf("found %d, want %d", got, i)
		}
	}
}
