package healpix

// NestedPixel returns the NESTED pixel that holds a position, on a grid that
// Nests. lon must be finite and lat from -90 to 90.
func (g Grid) NestedPixel(lon, lat float64) int {
	pixel := g.Pixel(lon, lat)
	n, r := g.nside, g.RingOf(pixel)
	i, quarter := pixel-g.Ring(r).First, min(r, n, 4*n-r)
	// This inverts locateNested: the ring gives x + y and the place on it x - y,
	// and in just one base pixel both x and y are in range.
	for face := range 12 {
		corner, eighths := faceCorner(face)
		sum := corner*n - r - 1
		difference := 2*i - eighths*quarter
		difference += (sum - difference) & 1
		if difference > 4*quarter {
			difference -= 8 * quarter
		}
		x, y := (sum+difference)/2, (sum-difference)/2
		if x >= 0 && y >= 0 && x < n && y < n {
			return face*n*n + interleave(x) + 2*interleave(y)
		}
	}
	return -1 // unreachable: the base pixels cover the sphere
}

// interleave moves bit k of v to bit 2k.
func interleave(v int) (spread int) {
	for k := 0; v>>k != 0; k++ {
		spread |= (v >> k & 1) << (2 * k)
	}
	return spread
}
