package convergence

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"

	"nightshift/preprocess/fft"
	"nightshift/preprocess/healpix"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/parallel"
	"nightshift/preprocess/vec"
)

// synthesis sums spherical harmonics on a HEALPix grid: over ℓ by recurrence,
// for a northern ring and its southern twin at once, and then over m by FFT.
type synthesis struct {
	*Field
	sky *healpix.Map
	// cos, sin and logSin are those of each northern ring's colatitude.
	cos, sin, logSin []float64
	// phases[b] holds, for a block of rings, rows m and 2·maxEll+1-m of the
	// transform whose real part is the northern rings and imaginary part the southern.
	phases []vec.Complex
	strips sync.Pool
}

// Sphere draws a whole sky with no noise. nside must be a power of two, from 8.
func (f *Field) Sphere(ctx context.Context, nside int, seed uint64) (*healpix.Map, error) {
	m, err := healpix.NewMap(nside)
	if err != nil {
		return nil, err
	}
	s := &synthesis{Field: f, sky: m}
	s.strips.New = func() any { return fft.NewStrip(fft.Size(max(8*nside, 5*f.maxEll))) }
	for r := 1; r <= 2*nside; r++ {
		sin, cos := math.Sincos(m.Colatitude(r))
		s.cos, s.sin, s.logSin = append(s.cos, cos), append(s.sin, sin), append(s.logSin, math.Log(sin))
		clear(m.Edit(r))
		clear(m.Edit(4*nside - r))
		if r%vec.Block == 0 {
			s.phases = append(s.phases, vec.NewComplex((2*f.maxEll+2)*vec.Block))
		}
	}
	for i, slab := range f.slabs {
		amplitudes, variance := make([]float64, f.maxEll+2), 0.0
		for l := 2; l <= f.maxEll; l++ {
			amplitudes[l] = f.amplitude(slab, float64(l))
			variance += float64(2*l+1) / (4 * math.Pi) * amplitudes[l] * amplitudes[l]
		}
		err := parallel.For(ctx, f.maxEll+1, func(m int) error {
			s.sumOverEll(m, amplitudes, rand.New(rand.NewPCG(seed, uint64(i<<16+m)*0x9e3779b97f4a7c15)))
			return nil
		})
		if err == nil {
			err = parallel.For(ctx, len(s.phases), func(b int) error { s.sumOverM(b, slab, variance); return nil })
		}
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

// sumOverEll draws the a_ℓm of one m, and sets their phases on every ring.
func (s *synthesis) sumOverEll(m int, amplitudes []float64, rng *rand.Rand) {
	// λ_ℓm = α_ℓ p_ℓ, with α chosen so that p has the recurrence of vec.Recur.
	n, mm := (s.maxEll-m+2)&^1, float64(m)
	work := make([]float64, 3*n)
	step, re, im := work[:n], work[n:2*n], work[2*n:]
	alpha, before, epsilon := 1.0, 0.0, 0.0
	for k := range n {
		l := mm + float64(k) + 1
		next, above := 1.0, math.Sqrt((l*l-mm*mm)/(4*l*l-1))
		if k > 0 {
			next = -before * epsilon / above
		}
		step[k] = alpha / (above * next)
		if re[k] = alpha * amplitudes[m+k] * rng.NormFloat64(); m > 0 {
			re[k], im[k] = re[k]/math.Sqrt2, alpha*amplitudes[m+k]*rng.NormFloat64()/math.Sqrt2
		}
		alpha, before, epsilon = next, alpha, above
	}
	// λ_mm falls as sin^m, below the least float64 on rings that still matter, so it is lifted.
	const lift = 620
	high, _ := math.Lgamma(mm + 1.5)
	low, _ := math.Lgamma(mm + 1)
	logNorm, drop := (high-low-math.Log(2*math.Pi*math.SqrtPi))/2+lift, math.Exp(-lift)
	const w = vec.Block
	var start [w]float64
	var sums [4 * w]float64
	for b, phases := range s.phases {
		if mm > float64(s.maxEll)*s.sin[b*w+w-1]+30 {
			continue // the harmonics have died out this near the pole
		}
		for i := range start {
			if start[i] = 0; logNorm+mm*s.logSin[b*w+i] > -500 {
				start[i] = math.Exp(logNorm + mm*s.logSin[b*w+i])
			}
		}
		vec.Recur(sums[:], s.cos[b*w:][:w], start[:], step, re, im)
		for i := range w {
			northRe, northIm := drop*(sums[i]+sums[2*w+i]), drop*(sums[w+i]+sums[3*w+i])
			southRe, southIm := drop*(sums[i]-sums[2*w+i]), drop*(sums[w+i]-sums[3*w+i])
			here, mirror := m*w+i, (2*s.maxEll+1-m)*w+i
			phases.Re[here], phases.Im[here] = float32(northRe-southIm), float32(northIm+southRe)
			phases.Re[mirror], phases.Im[mirror] = float32(northRe+southIm), float32(southRe-northIm)
		}
	}
}

// sumOverM adds a slab to a block of rings. The transform samples each ring
// finely: it lands on the pixels of the equatorial belt, and is interpolated to those of the caps.
func (s *synthesis) sumOverM(block int, slab slab, variance float64) {
	const w = vec.Block
	strip := s.strips.Get().(*fft.Strip)
	defer s.strips.Put(strip)
	n, phases := len(strip.Data.Re)/w, s.phases[block]
	strip.Data.Clear()
	for _, part := range [][2][]float32{{strip.Data.Re, phases.Re}, {strip.Data.Im, phases.Im}} {
		copy(part[0], part[1][:(s.maxEll+1)*w])
		copy(part[0][(n-s.maxEll)*w:], part[1][(s.maxEll+1)*w:][:s.maxEll*w])
	}
	strip.Inverse()
	longest := lanes.Padded(s.sky.Ring(block*w + w).Count)
	g, sum := vec.NewComplex(longest), make([]float32, longest)
	for lane := range w {
		r := block*w + lane + 1
		ring := s.sky.Ring(r)
		for j := range ring.Count {
			x := (float64(j) + ring.Shift) * float64(n) / float64(ring.Count)
			g.Re[j], g.Im[j] = sample(strip.Data, lane, n, x)
		}
		for half, field := range [][]float32{g.Re, g.Im} {
			if half == 0 || r < 2*s.sky.Nside() {
				clear(sum)
				s.add(sum, field, slab, variance)
				lanes.AddScaled(s.sky.Edit(r+half*(4*s.sky.Nside()-2*r)), sum, 1)
			}
		}
	}
}

// sample interpolates a lane of a periodic strip of n rows, by a polynomial through six of them.
func sample(c vec.Complex, lane, n int, x float64) (re, im float32) {
	row := int(x)
	t := float32(x - float64(row))
	if t == 0 {
		return c.Re[row*vec.Block+lane], c.Im[row*vec.Block+lane]
	}
	low, middle, high := (t+2)*(t+1), t*(t-1), (t-2)*(t-3)
	weights := [6]float32{
		-(t + 1) * middle * high / 120, (t + 2) * middle * high / 24, -low * (t - 1) * high / 12,
		low * t * high / 12, -low * middle * (t - 3) / 24, low * middle * (t - 2) / 120,
	}
	for k, weight := range weights {
		at := row + k - 2
		if at < 0 || at >= n {
			at = (at + n) % n
		}
		re, im = re+weight*c.Re[at*vec.Block+lane], im+weight*c.Im[at*vec.Block+lane]
	}
	return re, im
}
