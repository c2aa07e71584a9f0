package lanes

const (
	// Taps is the width of an interpolating kernel.
	Taps = 6
	// Phases is the number of tabulated kernels in one pixel.
	Phases    = 1 << phaseBits
	phaseBits = 9
)

// Kernels holds, for each phase, Taps weights and then zeros.
type Kernels [Phases][8]float32

// fixed is a position in units of 2^-32 pixels.
type fixed struct{ x, y int64 }

func toFixed(x, y float64) fixed { return fixed{int64(x * (1 << 32)), int64(y * (1 << 32))} }

// split returns the index of the pixel that the position lies in, and its phases.
func (f fixed) split(stride int) (at int, phaseX, phaseY int64) {
	return int(f.y>>32)*stride + int(f.x>>32), f.x >> (32 - phaseBits) & (Phases - 1), f.y >> (32 - phaseBits) & (Phases - 1)
}

// Resample interpolates an image of finite values along a line. The square of
// taps for dst[i] starts in the pixel (x + i·dx, y + i·dy), whose fractions
// choose the kernels. src must go on for two values after the last tap.
func Resample(dst, src []float32, stride int, x, y, dx, dy float64, kernels *Kernels) {
	start, step := toFixed(x+0.5/Phases, y+0.5/Phases), toFixed(dx, dy)
	for i := resampleWide(dst, src, stride, start, step, kernels); i < len(dst); i++ {
		at, phaseX, phaseY := fixed{start.x + int64(i)*step.x, start.y + int64(i)*step.y}.split(stride)
		kx := &kernels[phaseX]
		var sum float32
		for k, weight := range kernels[phaseY][:Taps] {
			p := (*[Taps]float32)(src[at+k*stride:])
			sum += weight * (p[0]*kx[0] + p[1]*kx[1] + p[2]*kx[2] + p[3]*kx[3] + p[4]*kx[4] + p[5]*kx[5])
		}
		dst[i] = sum
	}
}
