package codec

import (
	"math/bits"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// Package fits compares all three decoders with astropy.

// encodeRice codes 32-bit values one bit at a time, with the given k for each block.
func encodeRice(values []int32, blockSize int, k func(largest uint32) int) []byte {
	var out []byte
	count := 0
	put := func(v uint32, n int) {
		for n--; n >= 0; n, count = n-1, count+1 {
			if count%8 == 0 {
				out = append(out, 0)
			}
			out[count/8] |= byte(v>>n&1) << (7 - count%8)
		}
	}
	last := values[0]
	put(uint32(last), 32)
	for block := range slices.Chunk(values, blockSize) {
		var folded []uint32
		for _, v := range block {
			d := v - last
			folded, last = append(folded, uint32(d<<1^d>>31)), v
		}
		low := k(slices.Max(folded))
		put(uint32(low+1), 5)
		for _, d := range folded {
			put(1, int(d>>low)+1)
			put(d, low)
		}
	}
	return out
}

func TestRiceRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		span := int32(1) << rapid.IntRange(0, 24).Draw(t, "bits")
		values := rapid.SliceOfN(rapid.Int32Range(-span, span), 40, 200).Draw(t, "values")
		blockSize := rapid.SampledFrom([]int{1, 13, 16, 32}).Draw(t, "block")
		src := encodeRice(values, blockSize, func(largest uint32) int {
			return min(24, max(0, bits.Len32(largest)-rapid.IntRange(0, 8).Draw(t, "unary")))
		})
		got := make([]int32, len(values))
		if err := Rice(got, src, 4, blockSize); err != nil || !slices.Equal(got, values) {
			t.Fatalf("got %v, %v", got, err)
		}
		if Rice(got, src[:len(src)-1], 4, blockSize) == nil {
			t.Fatal("a tile that lacks its last byte was read")
		}
	})
}

// A decoder that accepts a tile must set every pixel, whatever dst held.
func FuzzTile(f *testing.F) {
	f.Add(uint8(2), uint8(39), encodeRice(slices.Repeat([]int32{1, 5, -3, 90}, 10), 32, func(uint32) int { return 3 }))
	f.Add(uint8(3), uint8(9), []byte{0, 0, 0, 7, 0xff, 0x9c, 0, 11, 0, 0, 0, 0, 0, 0, 0x20, 4, 0x40, 3, 0x10, 1, 0, 2})
	f.Add(uint8(5), uint8(34), append([]byte{0xdd, 0x99, 0, 0, 0, 5, 0, 0, 0, 7, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 1, 0, 1, 1, 1, 0xf3, 0x50}, make([]byte, 30)...))
	f.Fuzz(func(t *testing.T, method, size uint8, src []byte) {
		decode := func(dst []int32) error {
			switch method %= 6; method {
			case 3:
				return PLIO(dst, src)
			case 4, 5:
				return HCompress(dst, src, method == 5)
			}
			return Rice(dst, src, 1<<method, 32)
		}
		clean, dirty := make([]int32, int(size)+1), slices.Repeat([]int32{77}, int(size)+1)
		if decode(clean) == nil && (decode(dirty) != nil || !slices.Equal(clean, dirty)) {
			t.Fatalf("got %v, and then %v", clean, dirty)
		}
	})
}
