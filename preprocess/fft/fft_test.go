package fft

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"nightshift/preprocess/vec"
)

func TestSquareEqualsTheDirectSum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{16, 32, 48, 96, 256} {
		if Size(n) != n || Size(n-1) != n {
			t.Fatalf("Size(%d) = %d", n, Size(n))
		}
		c := vec.NewComplex(n * n)
		for i := range c.Re {
			c.Re[i], c.Im[i] = float32(rng.NormFloat64()), float32(rng.NormFloat64())
		}
		re, im := slices.Clone(c.Re), slices.Clone(c.Im)
		square := NewSquare(n)
		square.Forward(c)
		for range 5 {
			kx, ky := rng.IntN(n), rng.IntN(n)
			var want complex128
			for i := range re {
				want += complex128(complex(re[i], im[i])) * cmplx.Rect(1, -2*math.Pi*float64(kx*(i%n)+ky*(i/n))/float64(n))
			}
			if got := complex128(complex(c.Re[kx*n+ky], c.Im[kx*n+ky])); cmplx.Abs(got-want) > 1e-5*float64(n) {
				t.Errorf("n %d, mode %d %d: %v, want %v", n, kx, ky, got, want)
			}
		}
		square.Inverse(c)
		for i := range re {
			if math.Hypot(float64(c.Re[i]/float32(n*n)-re[i]), float64(c.Im[i]/float32(n*n)-im[i])) > 1e-5 {
				t.Fatalf("n %d: pixel %d does not come back", n, i)
			}
		}
	}
}

func BenchmarkSquare(b *testing.B) {
	for _, n := range []int{128, 256, 512, 768} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			c, square := vec.NewComplex(n*n), NewSquare(n)
			for b.Loop() {
				square.Forward(c)
			}
		})
	}
}
