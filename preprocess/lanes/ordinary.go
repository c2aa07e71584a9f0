package lanes

// Bounds say what an ordinary pixel is, once Sky is taken from it.
type Bounds struct {
	Sky float32
	// Largest bounds its size.
	Largest float32
	// If it is above Bright, its two neighbours in a row or a column hold at
	// least 2·Sharpest times as much, less Bright, and on a diagonal 2·Sharpest².
	Bright, Sharpest float32
}

// CopyOrdinary copies rows of an image, less the sky, to dst, and reports
// whether all their pixels are ordinary. Rows are pitch apart in dst and stride
// apart in src, which starts one row and one column before the first. The width
// must be a multiple of Block. Without SIMD it does nothing and reports false,
// since the caller's own path for odd pixels is then as quick.
func CopyOrdinary(dst, src []float32, pitch, stride, width, rows int, b Bounds) bool {
	b.Largest = min(b.Largest, largest)
	var count partial
	copyOrdinaryWide(&count, dst, src, pitch, stride, width, rows, &b)
	return count.total() == float64(width*rows)
}
