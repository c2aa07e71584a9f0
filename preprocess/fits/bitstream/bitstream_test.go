package bitstream

import (
	"testing"

	"pgregory.net/rapid"
)

func TestReadGivesEachBitAndThenZeros(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := Reader{Src: rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(t, "bytes")}
		at := 0
		for _, n := range rapid.SliceOf(rapid.UintRange(0, 32)).Draw(t, "lengths") {
			var want uint32
			for range n {
				if want <<= 1; at/8 < len(r.Src) {
					want |= uint32(r.Src[at/8] >> (7 - at%8) & 1)
				}
				at++
			}
			if got := r.Read(n); got != want || r.Overrun() != (at > 8*len(r.Src)) {
				t.Fatalf("before bit %d: got %b, want %b; overrun is %v", at, got, want, r.Overrun())
			}
		}
	})
}
