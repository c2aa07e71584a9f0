//go:build goexperiment.simd

package xgb

import (
	"simd"

	"nightshift/preprocess/lanes"
)

func hasVectors() bool { return !simd.Emulated() }

// findLeaves sets reached[k] to the leaf of each row in trees[k].
func findLeaves(reached []block, trees []sweptTree, columns []block) {
	var zero simd.Int8s
	n := zero.Len()
	for k := range reached {
		for first := 0; first+4*n <= blockRows; first += 4 * n {
			a, b, c, d := zero, zero, zero, zero
			for _, s := range trees[k].splits {
				x := columns[s.column][first:][:4*n]
				limit, from, to := simd.BroadcastInt8s(s.limit), simd.BroadcastInt8s(s.from), simd.BroadcastInt8s(s.to)
				a = to.IfElse(simd.LoadInt8s(x).Greater(limit).And(a.Equal(from)), a)
				b = to.IfElse(simd.LoadInt8s(x[n:]).Greater(limit).And(b.Equal(from)), b)
				c = to.IfElse(simd.LoadInt8s(x[2*n:]).Greater(limit).And(c.Equal(from)), c)
				d = to.IfElse(simd.LoadInt8s(x[3*n:]).Greater(limit).And(d.Equal(from)), d)
			}
			out := reached[k][first:][:4*n]
			a.Store(out)
			b.Store(out[n:])
			c.Store(out[2*n:])
			d.Store(out[3*n:])
		}
	}
	lanes.Settle()
}
