package lanes

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachLength runs a check on random values of lengths that end both on and off
// whole vectors. A third of holed is no data.
func eachLength(check func(n int, a, b, c, holed []float32)) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{0, 1, 7, 16, 17, 64, 100, 211} {
		var series [4][]float32
		for k := range series {
			for range n {
				series[k] = append(series[k], 0.1+rng.Float32())
			}
		}
		for i := 0; i < n; i += 3 {
			series[3][i] = float32([]float64{math.NaN(), math.Inf(1), -1e30}[i/3%3])
		}
		check(n, series[0], series[1], series[2], series[3])
	}
}

func near(got, want float64) bool { return math.Abs(got-want) <= 2e-5*max(math.Abs(want), 1) }

func TestElementwiseLoopsFollowTheirFormulas(t *testing.T) {
	eachLength(func(n int, a, b, c, holed []float32) {
		check := func(name string, run func(dst []float32), want func(i int) float32) {
			dst := slices.Clone(a)
			run(dst)
			for i, got := range dst {
				if !near(float64(got), float64(want(i))) {
					t.Fatalf("%s: value %d of %d is %g, want %g", name, i, n, got, want(i))
				}
			}
		}
		lessLine := func(i int) float32 {
			if i%3 == 0 {
				return 0
			}
			return holed[i] - 2 - 0.01*float32(i)
		}
		check("SubtractLine", func(d []float32) { SubtractLine(d, holed, 2, 0.01) }, lessLine)
		check("AddLessLine", func(d []float32) { AddLessLine(d, holed, 2, 0.01, 3) }, func(i int) float32 { return a[i] + 3*lessLine(i) })
		check("AddScaled", func(d []float32) { AddScaled(d, b, -2) }, func(i int) float32 { return a[i] - 2*b[i] })
		check("Scale", func(d []float32) { Scale(d, 3) }, func(i int) float32 { return 3 * a[i] })
		check("Multiply", func(d []float32) { Multiply(d, b, c) }, func(i int) float32 { return b[i] * c[i] })
		check("Convolve", func(d []float32) { Convolve(d, slices.Concat(b, c), n, []float32{2, -1}) }, func(i int) float32 { return 2*b[i] - c[i] })
		check("AddNoisy", func(d []float32) { AddNoisy(d, b, c, 2, 3) }, func(i int) float32 { return b[i] + c[i]*float32(math.Sqrt(float64(2+3*b[i]))) })
		check("Reweight", func(d []float32) { Reweight(d, a, b, c, 2) }, func(i int) float32 { return 1 / (1/a[i] + 2*b[i] + c[i]*b[i]*b[i]) })
	})
}

func TestReductionsFollowTheirFormulas(t *testing.T) {
	eachLength(func(n int, a, b, c, holed []float32) {
		var dot, count, sum, squares float64
		top := float32(math.Inf(-1))
		for i := range n {
			dot, top = dot+float64(a[i]*b[i]*c[i]), max(top, a[i])
			if d := float64(holed[i] - 0.5); math.Abs(d) < 0.3 {
				count, sum, squares = count+1, sum+d, squares+d*d
			}
		}
		if gotN, gotSum, gotSquares := Clipped(holed, 0.5, 0.3); gotN != count || !near(gotSum, sum) || !near(gotSquares, squares) {
			t.Errorf("Clipped of %d = %g, %g, %g, want %g, %g, %g", n, gotN, gotSum, gotSquares, count, sum, squares)
		}
		if !near(Dot(a, b, c), dot) || Max(a) != top {
			t.Errorf("of %d, Dot = %g and Max = %g, want %g and %g", n, Dot(a, b, c), Max(a), dot, top)
		}
		if got, want := FirstAbove(a, 1.09), slices.IndexFunc(append(a, 2), func(v float32) bool { return v > 1.09 }); got != want {
			t.Errorf("FirstAbove of %d = %d, want %d", n, got, want)
		}
		if norm, sum := Match(a, b, c); !near(norm, Dot(a, b, a)) || !near(sum, dot) {
			t.Errorf("Match of %d = %g, %g", n, norm, sum)
		}
		series := [4][]float32{a, b, c, slices.Repeat([]float32{-2}, n)}
		var moments [6]float64
		for i := range n {
			for k, power := range [...]float32{1, a[i], b[i], a[i] * a[i], a[i] * b[i], b[i] * b[i]} {
				moments[k] += float64(-2 * c[i] * b[i] * power)
			}
		}
		if got := Moments(series[3], c, b, a, b); !slices.EqualFunc(got[:], moments[:], near) {
			t.Errorf("Moments of %d = %g, want %g", n, got, moments)
		}
		mutual, withData := Products(&series, b, c)
		for k := range 16 {
			if u, v := series[k/4], series[k%4]; !near(mutual[k/4][k%4], Dot(u, v, c)) || !near(withData[k/4], Dot(u, b, c)) {
				t.Errorf("Products of %d are wrong at %d, %d", n, k/4, k%4)
			}
		}
	})
}

func TestShortKernelsAgreeWithTheirSums(t *testing.T) {
	eachLength(func(n int, a, b, c, _ []float32) {
		src, dst := slices.Concat(a, b, c, b, a, c, a), make([]float32, n)
		for _, taps := range [][]float32{{1, -2, 3, 5, -7, 11}, {1, -2, 3, 5, -7, 11, 13}} {
			Convolve(dst, src[:n*len(taps)], n, taps)
			for i, got := range dst {
				for k, tap := range taps {
					got -= tap * src[i+k*n]
				}
				if !near(float64(got), 0) {
					t.Fatalf("%d taps: value %d of %d is off by %g", len(taps), i, n, got)
				}
			}
		}
	})
}

func TestResampleWeighsTheSquareAtEachStep(t *testing.T) {
	const stride, x, y, dx, dy = 40, 1.25, 20.5, 0.875, -0.625
	rng, kernels := rand.New(rand.NewPCG(1, 2)), new(Kernels)
	src, dst := make([]float32, stride*30), make([]float32, 21)
	for i := range src {
		src[i] = rng.Float32()
	}
	for i := range Phases * Taps {
		kernels[i/Taps][i%Taps] = rng.Float32()
	}
	Resample(dst, src, stride, x, y, dx, dy, kernels)
	for i, got := range dst {
		u, v := int((x+dx*float64(i))*Phases), int((y+dy*float64(i))*Phases)
		var want float64
		for k := range Taps * Taps {
			want += float64(kernels[u%Phases][k%Taps] * kernels[v%Phases][k/Taps] * src[(v/Phases+k/Taps)*stride+u/Phases+k%Taps])
		}
		if !near(float64(got), want) {
			t.Errorf("value %d is %g, want %g", i, got, want)
		}
	}
}

func TestInterleaveWritesEachValueAndNoMore(t *testing.T) {
	for count := 1; count <= 9; count++ {
		for _, n := range []int{0, 5, 8, 21, 72} {
			const stride = 80
			src, dst := make([]float32, (count-1)*stride+n), slices.Repeat([]float32{-1}, n*count+8)
			for i := range src {
				src[i] = float32(i)
			}
			Interleave(dst[:n*count], src, stride, count)
			for at, got := range dst {
				if at < n*count && got != src[at%count*stride+at/count] || at >= n*count && got != -1 {
					t.Fatalf("%d series of %d: value %d is %g", count, n, at, got)
				}
			}
		}
	}
}

func TestOneOddPixelIsNoticed(t *testing.T) {
	const stride, width, rows = 40, 32, 5
	bounds, dst := Bounds{Sky: 10, Largest: 100, Bright: 3, Sharpest: 0.4}, make([]float32, width*rows)
	for name, odd := range map[string]float32{"sharp": 20, "saturated": 200, "NaN": float32(math.NaN())} {
		for at := range dst {
			src := slices.Repeat([]float32{11}, stride*(rows+2))
			if src[(1+at/width)*stride+1+at%width] = odd; CopyOrdinary(dst, src, width, stride, width, rows, bounds) {
				t.Fatalf("a %s pixel at %d passed", name, at)
			}
		}
	}
	vectors := maxWide(new(partial), make([]float32, Block))
	ordinary := CopyOrdinary(dst, slices.Repeat([]float32{60}, stride*(rows+2)), width, stride, width, rows, bounds)
	if vectors > 0 && (!ordinary || slices.Min(dst) != 50 || slices.Max(dst) != 50) {
		t.Errorf("even light gave %v and %v", ordinary, dst)
	}
}

func TestAGaussianKeepsToItsPoints(t *testing.T) {
	zero, sum := make([]float32, 2*Block+3), make([]float32, 2*Block+3)
	slopes := [4][]float32{slices.Clone(zero), slices.Clone(zero), slices.Clone(zero), slices.Clone(zero)}
	terms := []Gaussian{{Peak: 1, From: Block, To: 2 * Block}, {}}
	AddGaussians(sum, zero, zero, 0, 0, terms)
	ShapeSlopes(&slopes, zero, zero, 0, 0, terms)
	for i, got := range sum {
		if want := float64(1 + 2*(i/Block%2)); math.Abs(float64(got)-want)+math.Abs(float64(slopes[0][i])-want) > 1e-3 {
			t.Fatalf("point %d holds %g and %g, want %g", i, got, slopes[0][i], want)
		}
	}
}

func TestGaussiansAndTheirSlopes(t *testing.T) {
	// gaussian has unit flux and the covariance [[xx, xy], [xy, yy]].
	gaussian := func(x, y, xx, xy, yy float64) float64 {
		det := xx*yy - xy*xy
		return math.Exp(-(yy*x*x-2*xy*x*y+xx*y*y)/det/2) / math.Sqrt(det)
	}
	const xx, xy, yy, det, h = 0.5, 0.1, 0.3, 0.14, 1e-6
	terms := []Gaussian{{Peak: float32(-math.Log2(det) / 2), XX: yy / det, XY: -xy / det, YY: xx / det, Growth: 1}}
	eachLength(func(n int, a, b, _, _ []float32) {
		sum := make([]float32, n)
		slopes := [4][]float32{make([]float32, n), make([]float32, n), make([]float32, n), make([]float32, n)}
		AddGaussians(sum, a, b, 0.5, -1, terms)
		ShapeSlopes(&slopes, a, b, 0.5, -1, terms)
		for i := range n {
			x, y := float64(a[i])-0.5, float64(b[i])+1
			value := gaussian(x, y, xx, xy, yy)
			for k, want := range [...]float64{
				value, (gaussian(x, y, xx+2*h, xy, yy) - value) / h, (gaussian(x, y, xx, xy+h, yy) - value) / h, (gaussian(x, y, xx, xy, yy+2*h) - value) / h,
			} {
				if math.Abs(float64(slopes[k][i])-want) > 2e-4*max(math.Abs(want), 10*value) || math.Abs(float64(sum[i])/value-1) > 1e-4 {
					t.Fatalf("point %d of %d: series %d is %g, want %g; the sum is %g, want %g", i, n, k, slopes[k][i], want, sum[i], value)
				}
			}
		}
	})
}
