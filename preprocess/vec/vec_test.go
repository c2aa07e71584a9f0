package vec

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

// Package fft tests Butterflies, and package convergence tests Recur.
func TestLoopsEqualTheirFormulas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := Block * rapid.IntRange(1, 9).Draw(t, "blocks")
		values := rapid.SliceOfN(rapid.Float32Range(-8, 8), n, n)
		a, b, got := values.Draw(t, "a"), values.Draw(t, "b"), NewComplex(n)
		check := func(name string, got []float32, want func(a, b float64) float64) {
			for i, v := range got {
				if w := want(float64(a[i]), float64(b[i])); !(math.Abs(float64(v)-w) <= 1e-5*(1+math.Abs(w))) {
					t.Fatalf("%s of %v, %v is %v, want %v", name, a[i], b[i], v, w)
				}
			}
		}
		Abs(got.Re, a)
		check("Abs", got.Re, func(a, _ float64) float64 { return math.Abs(a) })
		Affine(got.Re, a, 2, 3)
		check("Affine", got.Re, func(a, _ float64) float64 { return 2*a + 3 })
		Soften(got.Re, a, 1, 0.5)
		check("Soften", got.Re, func(a, _ float64) float64 { return (a - 1) / (1 + 0.5*(a-1)*(a-1)) })
		copy(got.Re, b)
		AddExp(got.Re, a, -1, 0.25)
		check("AddExp", got.Re, func(a, b float64) float64 { return b + 0.25*math.Expm1(a-1) })
		MulComplex(got, Complex{a, b}, Complex{a, b})
		check("MulComplex", got.Re, func(a, b float64) float64 { return a*a - b*b })
		check("MulComplex", got.Im, func(a, b float64) float64 { return 2 * a * b })
		want := 0.0
		for i := range a {
			want += float64(a[i]) * float64(b[i])
		}
		if got := Dot(a, b); !(math.Abs(got-want) < 1e-3) {
			t.Fatalf("Dot is %v, want %v", got, want)
		}
	})
}
