package xgb

import (
	"math"
	"slices"
)

// A sweep scores a block of rows with no branches, a byte for each row.
//
// Each feature becomes its rank among the model's thresholds, so that a split
// compares bytes. Leaves are numbered from left to right, and every row starts
// at leaf 0. The splits are then taken in pre-order: a row that stands at a
// split's first leaf, and belongs to its right, moves to the first leaf of that
// side. After the last split each row is at the leaf that a walk would reach.
type sweep struct {
	// thresholds holds each feature's, in order.
	thresholds [][]float32
	columns    []column
	trees      []sweptTree
}

const (
	// blockRows is the number of rows in a block: four of the widest vectors.
	blockRows = 256
	// byteRanks is the number of thresholds that one byte can tell apart.
	byteRanks  = 255
	mostLeaves = 256
	// missing is the rank of NaN.
	missing = -1
)

// column is a byte of each row: its rank in one feature, less first, clamped.
type column struct {
	feature, first int32
	missingLeft    bool
}

type sweptTree struct {
	splits []split
	leaves *[mostLeaves]float32
}

// split moves the rows at leaf from, whose column is above limit, to leaf to.
type split struct {
	column          int32
	limit, from, to int8
}

// block is one byte for each row.
type block [blockRows]int8

// newSweep returns nil if there are no vector instructions, or the trees do not fit.
func newSweep(trees []tree, features int) *sweep {
	if !hasVectors() || slices.ContainsFunc(trees, func(t tree) bool { return len(t) >= 2*mostLeaves }) {
		return nil
	}
	s := &sweep{thresholds: make([][]float32, features)}
	seen := map[uint64]bool{}
	for _, t := range trees {
		for _, n := range t {
			if key := uint64(n.feature)<<32 | uint64(math.Float32bits(n.value)); n.left != 0 && !seen[key] {
				seen[key], s.thresholds[n.feature] = true, append(s.thresholds[n.feature], n.value)
			}
		}
	}
	for _, values := range s.thresholds {
		slices.Sort(values)
	}
	columns := map[column]int32{}
	for _, t := range trees {
		swept, leaves := sweptTree{splits: make([]split, 0, len(t)/2), leaves: new([mostLeaves]float32)}, 0
		var visit func(n node)
		visit = func(n node) {
			if n.left == 0 {
				swept.leaves[leaves], leaves = n.value, leaves+1
				return
			}
			index, _ := slices.BinarySearch(s.thresholds[n.feature], n.value)
			below := int32(index)
			c := column{n.feature, below - below%byteRanks, n.missingLeft}
			if _, known := columns[c]; !known {
				columns[c], s.columns = int32(len(s.columns)), append(s.columns, c)
			}
			at := len(swept.splits)
			swept.splits = append(swept.splits, split{column: columns[c], limit: int8(below - c.first + math.MinInt8), from: int8(leaves)})
			visit(t[n.left])
			swept.splits[at].to = int8(leaves)
			visit(t[n.left+1])
		}
		visit(t[0])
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
	columns, ranks := make([]block, len(s.columns)), make([][blockRows]int32, len(s.thresholds))
	const group = 4 // trees for each pass over the sums
	var reached [group]block
	for from := 0; from < len(sums); from += blockRows {
		sums := sums[from:min(from+blockRows, len(sums))]
		s.fill(columns, ranks, rows[from*features:][:len(sums)*features], features)
		trees := s.trees
		for ; len(trees) >= group; trees = trees[group:] {
			findLeaves(reached[:], trees, columns)
			a, b, c, d := trees[0].leaves[:], trees[1].leaves[:], trees[2].leaves[:], trees[3].leaves[:]
			for i := range min(len(sums), blockRows) {
				sums[i] = sums[i] + a[uint8(reached[0][i])] + b[uint8(reached[1][i])] + c[uint8(reached[2][i])] + d[uint8(reached[3][i])]
			}
		}
		findLeaves(reached[:len(trees)], trees, columns)
		for k, t := range trees {
			for i := range sums {
				sums[i] += t.leaves[uint8(reached[k][i])]
			}
		}
	}
}

// fill turns a block of rows into columns.
func (s *sweep) fill(columns []block, ranks [][blockRows]int32, rows []float32, features int) {
	n := len(rows) / features
	var values [blockRows]float32
	for f, thresholds := range s.thresholds {
		if len(thresholds) > 0 {
			for i := range n {
				values[i] = rows[i*features+f]
			}
			rank(ranks[f][:], thresholds, values[:n])
		}
	}
	for k, c := range s.columns {
		for i, r := range ranks[c.feature][:n] {
			if r == missing && !c.missingLeft {
				r = math.MaxInt32
			}
			columns[k][i] = int8(min(max(r-c.first, 0), byteRanks) + math.MinInt8)
		}
	}
}
