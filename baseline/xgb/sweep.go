package xgb

import (
	"encoding/binary"
	"math"
	"slices"
)

// A sweep scores a block of rows with no branches, a bit for each row.
//
// Each threshold of the model first gets the set of the rows that pass it. A
// split then divides a set by a few operations on words, and adds those that
// turn right to the set of its depth. A row's bits in these sets spell its
// path, which is the index of its leaf.
type sweep struct {
	// thresholds holds each feature's, in order.
	thresholds [][]float32
	// first is the index of each feature's first test, and ends with their number.
	// A threshold has two tests: missing values turn left, and then right.
	first []int
	trees []sweptTree
}

const (
	blockRows = 512
	// deepest is the longest path that a byte holds.
	deepest = 8
	// missing is the rank of NaN.
	missing = -1
)

// rowSet holds the rows 8k+j of each 64 in bit 8j+k of their word, which is
// the order that paths undoes.
type rowSet [blockRows / 64]uint64

func (s *rowSet) add(row int) { s[row/64] |= 1 << (row%8*8 + row%64/8) }

type sweptTree struct {
	// splits are in pre-order, the left side first.
	splits []split
	leaves *[1 << deepest]float32
}

// split divides the rows in a slot. Those that fail its test stay there, and
// the rest move to the slot depth+1. A last one has only leaves below it.
type split struct {
	test        int32
	slot, depth uint8
	last        bool
}

// newSweep returns nil if a tree is too deep.
func newSweep(trees []tree, features int) *sweep {
	s := &sweep{thresholds: make([][]float32, features), first: make([]int, features+1)}
	seen := map[uint64]bool{}
	for _, t := range trees {
		for _, n := range t {
			if key := uint64(n.feature)<<32 | uint64(math.Float32bits(n.value)); n.left != 0 && !seen[key] {
				seen[key], s.thresholds[n.feature] = true, append(s.thresholds[n.feature], n.value)
			}
		}
	}
	for f, values := range s.thresholds {
		slices.Sort(values)
		s.first[f+1] = s.first[f] + 2*len(values)
	}
	for _, t := range trees {
		swept := sweptTree{splits: make([]split, 0, len(t)/2), leaves: new([1 << deepest]float32)}
		var visit func(n node, path, slot, depth uint8) bool
		visit = func(n node, path, slot, depth uint8) bool {
			if n.left == 0 {
				swept.leaves[path] = n.value
				return true
			}
			index, _ := slices.BinarySearch(s.thresholds[n.feature], n.value)
			left, right := t[n.left], t[n.left+1]
			test := int32(s.first[n.feature]+2*index) + oneIf(!n.missingLeft)
			swept.splits = append(swept.splits, split{test, slot, depth, left.left == 0 && right.left == 0})
			return depth < deepest && visit(left, path, slot, depth+1) && visit(right, path|1<<depth, depth+1, depth+1)
		}
		if !visit(t[0], 0, 0, 0) {
			return nil
		}
		s.trees = append(s.trees, swept)
	}
	return s
}

// rank sets each of ranks to the number of thresholds up to that value, or to
// missing. The binary searches advance together, so that none waits for another.
func rank(ranks []int32, thresholds, values []float32) {
	ranks = ranks[:len(values)]
	clear(ranks)
	for n := len(thresholds); n > 1; n -= n / 2 {
		half := int32(n / 2)
		for i, x := range values {
			ranks[i] += half & -oneIf(thresholds[ranks[i]+half] <= x)
		}
	}
	for i, x := range values {
		if ranks[i] += oneIf(thresholds[ranks[i]] <= x); x != x {
			ranks[i] = missing
		}
	}
}

// oneIf compiles to no branch.
func oneIf(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

// add adds every tree's leaf to each row's sum.
func (s *sweep) add(sums, rows []float32, features int) {
	passed := make([]rowSet, s.first[features])
	const group = 4 // trees for each pass over the sums
	var reached [group][blockRows]uint8
	for from := 0; from < len(sums); from += blockRows {
		sums := sums[from:min(from+blockRows, len(sums))]
		s.test(passed, rows[from*features:][:len(sums)*features], features)
		for trees := range slices.Chunk(s.trees, group) {
			for k := range trees {
				trees[k].paths(&reached[k], passed)
			}
			if len(trees) == group {
				a, b, c, d := trees[0].leaves[:], trees[1].leaves[:], trees[2].leaves[:], trees[3].leaves[:]
				for i := range min(len(sums), blockRows) {
					sums[i] = sums[i] + a[reached[0][i]] + b[reached[1][i]] + c[reached[2][i]] + d[reached[3][i]]
				}
				continue
			}
			for k, t := range trees {
				for i := range sums {
					sums[i] += t.leaves[reached[k][i]]
				}
			}
		}
	}
}

// test finds which of a block's rows pass each test.
func (s *sweep) test(passed []rowSet, rows []float32, features int) {
	n := len(rows) / features
	var values [blockRows]float32
	var ranks [blockRows]int32
	clear(passed)
	for f, thresholds := range s.thresholds {
		if len(thresholds) == 0 {
			continue
		}
		for i := range n {
			values[i] = rows[i*features+f]
		}
		rank(ranks[:], thresholds, values[:n])
		tests := passed[s.first[f]:s.first[f+1]]
		var absent, above rowSet
		for i, r := range ranks[:n] {
			if r > 0 {
				tests[2*r-2].add(i)
			} else if r == missing {
				absent.add(i)
			}
		}
		// A row that passes a threshold passes all lower ones.
		for k := len(tests) - 2; k >= 0; k -= 2 {
			left, right := &tests[k], &tests[k+1]
			for w := range above {
				above[w] |= left[w]
				left[w], right[w] = above[w], above[w]|absent[w]
			}
		}
	}
}

// paths sets dst to each row's path through the tree.
func (t *sweptTree) paths(dst *[blockRows]uint8, passed []rowSet) {
	var slots [deepest + 1]rowSet
	var turns [deepest]rowSet
	for w := range slots[0] {
		slots[0][w] = math.MaxUint64
	}
	for _, s := range t.splits {
		here, pass, turned, right := &slots[s.slot], &passed[s.test], &turns[s.depth], &slots[s.depth+1]
		// The compiler does not unroll loops.
		if s.last {
			turned[0] |= here[0] & pass[0]
			turned[1] |= here[1] & pass[1]
			turned[2] |= here[2] & pass[2]
			turned[3] |= here[3] & pass[3]
			turned[4] |= here[4] & pass[4]
			turned[5] |= here[5] & pass[5]
			turned[6] |= here[6] & pass[6]
			turned[7] |= here[7] & pass[7]
			continue
		}
		divide := func(w int) {
			moved := here[w] & pass[w]
			here[w], right[w], turned[w] = here[w]^moved, moved, turned[w]|moved
		}
		divide(0)
		divide(1)
		divide(2)
		divide(3)
		divide(4)
		divide(5)
		divide(6)
		divide(7)
	}
	// Swapping bits between the words of eight sets gathers each row's into a byte.
	for w := range turns[0] {
		a, b := swap(turns[0][w], turns[1][w], 1, 0x55)
		c, d := swap(turns[2][w], turns[3][w], 1, 0x55)
		e, f := swap(turns[4][w], turns[5][w], 1, 0x55)
		g, h := swap(turns[6][w], turns[7][w], 1, 0x55)
		a, c = swap(a, c, 2, 0x33)
		b, d = swap(b, d, 2, 0x33)
		e, g = swap(e, g, 2, 0x33)
		f, h = swap(f, h, 2, 0x33)
		out := (*[64]uint8)(dst[64*w:])
		put := func(k int, low, high uint64) {
			low, high = swap(low, high, 4, 0x0f)
			binary.LittleEndian.PutUint64(out[8*k:], low)
			binary.LittleEndian.PutUint64(out[8*k+32:], high)
		}
		put(0, a, e)
		put(1, b, f)
		put(2, c, g)
		put(3, d, h)
	}
}

// swap exchanges, in each byte, the bits of b under the mask for those of a
// that lie so far above them.
func swap(a, b uint64, shift uint, mask uint64) (_, _ uint64) {
	differ := (a>>shift ^ b) & (mask * 0x0101010101010101)
	return a ^ differ<<shift, b ^ differ
}
