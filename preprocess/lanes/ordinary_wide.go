//go:build goexperiment.simd

package lanes

import "simd"

func copyOrdinaryWide(count *partial, dst, src []float32, pitch, stride, width, rows int, b *Bounds) {
	sky, top, bright := simd.BroadcastFloat32s(b.Sky), simd.BroadcastFloat32s(b.Largest), simd.BroadcastFloat32s(b.Bright)
	slack, one := simd.BroadcastFloat32s(2*b.Sky-b.Bright), simd.BroadcastFloat32s(1)
	perStraight, perDiagonal := simd.BroadcastFloat32s(2*b.Sharpest), simd.BroadcastFloat32s(2*b.Sharpest*b.Sharpest)
	var ordinary simd.Float32s
	for y := range rows {
		for x, n := 0, sky.Len(); x < width; x += n {
			at := y*stride + x
			up, here, down := src[at:][:n+2], src[at+stride:][:n+2], src[at+2*stride:][:n+2]
			v := simd.LoadFloat32s(here[1:]).Sub(sky)
			v.Store(dst[y*pitch+x:][:n])
			straight, diagonal := v.MulAdd(perStraight, slack), v.MulAdd(perDiagonal, slack)
			sharp := simd.LoadFloat32s(here).Add(simd.LoadFloat32s(here[2:])).Less(straight).
				Or(simd.LoadFloat32s(up[1:]).Add(simd.LoadFloat32s(down[1:])).Less(straight)).
				Or(simd.LoadFloat32s(up).Add(simd.LoadFloat32s(down[2:])).Less(diagonal)).
				Or(simd.LoadFloat32s(up[2:]).Add(simd.LoadFloat32s(down)).Less(diagonal))
			ordinary = ordinary.Add(one.Masked(v.Abs().Less(top)).Sub(one.Masked(sharp.And(v.Greater(bright)))))
		}
	}
	ordinary.Store(count[:])
	Settle()
}
