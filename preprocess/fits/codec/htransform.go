package codec

// roundTo rounds v to a multiple of step, a power of two, with halves away from zero.
func roundTo(v, step int64) int64 {
	if v < 0 && step > 1 {
		v--
	}
	return (v + step/2) & -step
}

// shrink moves v towards zero by d.
func shrink(v, d int64) int64 {
	if v < 0 {
		return v + d
	}
	return v - d
}

// invertTransform turns H-transform coefficients into pixels, coarsest level
// first. With a positive slack, each may first move that far to smooth the image.
func (g grid) invertTransform(slack int64) {
	levels := g.levels()
	if levels == 0 {
		return
	}
	g.values[0] = roundTo(g.values[0], 2<<levels)
	line := make([]int64, max(g.rows, g.columns))
	for k := levels - 1; k >= 0; k-- {
		level := grid{g.values, halved(g.rows, k), halved(g.columns, k), g.stride}
		for i := range level.rows {
			interleave(g.values[i*g.stride:], 1, line[:level.columns])
		}
		for j := range level.columns {
			interleave(g.values[j:], g.stride, line[:level.rows])
		}
		if slack > 0 {
			level.smooth(slack)
		}
		level.expandBlocks(k)
	}
}

// interleave puts the first half of a strided line at its even places and the second at its odd.
func interleave(values []int64, stride int, line []int64) {
	half := (len(line) + 1) / 2
	for i := range line {
		line[i] = values[(i>>1+(i&1)*half)*stride]
	}
	for i, v := range line {
		values[i*stride] = v
	}
}

// expandBlocks turns each 2x2 block of coefficients of level k into four sums of
// the next. The forward transform dropped the low bits that the four share;
// they are restored from the cross term and the gradients.
func (g grid) expandBlocks(k int) {
	unit, shift := int64(1)<<k, 1
	if k == 0 {
		shift = 2
	}
	for i := 0; i < g.rows; i += 2 {
		for j := 0; j < g.columns; j += 2 {
			// At an odd edge the missing coefficients are zero.
			var absent [3]int64
			at := i*g.stride + j
			first, right, below, corner := &g.values[at], &absent[0], &absent[1], &absent[2]
			if j+1 < g.columns {
				right = &g.values[at+1]
			}
			if i+1 < g.rows {
				below = &g.values[at+g.stride]
			}
			if i+1 < g.rows && j+1 < g.columns {
				corner = &g.values[at+g.stride+1]
			}
			cross := roundTo(*corner, unit)
			low := cross & unit
			down, across := shrink(roundTo(*below, 2*unit), low), shrink(roundTo(*right, 2*unit), low)
			high := (cross ^ down ^ across) & (2 * unit)
			sum := *first + low - high
			if low == 0 {
				sum = shrink(*first, high)
			}
			*first, *right = (sum-down-across+cross)>>shift, (sum-down+across-cross)>>shift
			*below, *corner = (sum+down-across-cross)>>shift, (sum+down+across+cross)>>shift
		}
	}
}

// smooth moves each gradient and cross term towards what the neighbouring sums
// suggest, by at most slack, and only as far as keeps the image monotonic.
func (g grid) smooth(slack int64) {
	a := g.values
	nudge := func(at int, want, low, high, weight int64) {
		if low < high {
			a[at] += min(max((min(max(want, low), high)-a[at]*weight)/weight, -slack), slack)
		}
	}
	gradient := func(at, step int) {
		before, after := a[at]-a[at-2*step], a[at+2*step]-a[at]
		nudge(at+step, before+after, 4*min(max(before, after), 0), 4*max(min(before, after), 0), 8)
	}
	for i := 0; i < g.rows; i += 2 {
		for j := 0; j < g.columns; j += 2 {
			at, row := i*g.stride+j, g.stride
			innerRow, innerColumn := i >= 2 && i < g.rows-2, j >= 2 && j < g.columns-2
			if innerRow {
				gradient(at, row)
			}
			if innerColumn {
				gradient(at, 1)
			}
			if !innerRow || !innerColumn {
				continue
			}
			down, across := 2*a[at+row], 2*a[at+1]
			rises := [4]int64{a[at+2*row+2] - a[at], a[at] - a[at+2*row-2], a[at] - a[at-2*row+2], a[at-2*row-2] - a[at]}
			slopes := [4]int64{-down - across, down - across, across - down, down + across}
			want, low, high := int64(0), int64(-1<<58), int64(1<<58)
			for n, rise := range rises {
				want, low, high = want+rise, max(low, min(rise, 0)+slopes[n]), min(high, max(rise, 0)+slopes[n])
			}
			nudge(at+row+1, want, 16*low, 16*high, 64)
		}
	}
}
