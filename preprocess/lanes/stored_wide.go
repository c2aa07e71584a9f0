//go:build goexperiment.simd

package lanes

import "simd"

func fromBigEndianWide(dst []float32, src []byte) (done int) {
	even := simd.BroadcastUint32s(0x00ff00ff)
	for n := even.Len(); done+n <= len(dst); done += n {
		v := simd.LoadUint8s(src[4*done : 4*(done+n)]).ReshapeToUint32s()
		v = v.And(even).ShiftAllLeft(8).Or(v.ShiftAllRight(8).And(even))
		v.ShiftAllLeft(16).Or(v.ShiftAllRight(16)).BitsToFloat32().Store(dst[done : done+n])
	}
	Settle()
	return done
}

func skipWithinWide(values []float32, limit float32) (done int) {
	const stretch = 16 * Block // between looks at the result
	var words [Block / 2]uint64
	bound := simd.BroadcastFloat32s(limit)
	for n := bound.Len(); done+stretch <= len(values); done += stretch {
		var found simd.Int32s
		for at := done; at < done+stretch; at += 2 * n {
			v := values[at : at+2*n]
			found = found.Or(simd.LoadFloat32s(v).Abs().GreaterEqual(bound).Or(simd.LoadFloat32s(values[at+n : at+2*n]).Abs().GreaterEqual(bound)).ToInt32s())
		}
		found.ToBits().ReshapeToUint64s().Store(words[:])
		if words[0]|words[1]|words[2]|words[3]|words[4]|words[5]|words[6]|words[7] != 0 {
			break
		}
	}
	Settle()
	return done
}
