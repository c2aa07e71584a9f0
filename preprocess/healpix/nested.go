package healpix

// The southern corner of each of the 12 base pixels: its ring in units of
// nside, and its longitude in eighths of a turn.
func faceCorner(face int) (ring, eighths int) {
	row := face / 4
	return row + 2, 2*(face%4) + 1 - row%2
}

// evenBits packs bits 0, 2, 4… of v into the low half.
func evenBits(v uint64) int {
	v &= 0x5555555555555555
	v = (v | v>>1) & 0x3333333333333333
	v = (v | v>>2) & 0x0f0f0f0f0f0f0f0f
	v = (v | v>>4) & 0x00ff00ff00ff00ff
	v = (v | v>>8) & 0x0000ffff0000ffff
	return int((v | v>>16) & 0xffffffff)
}

// Nests reports whether the grid has NESTED numbers: whether nside is a power of two.
func (g Grid) Nests() bool { return g.nside&(g.nside-1) == 0 }

// FromNested returns the RING number of a NESTED pixel.
func (g Grid) FromNested(pixel int) int {
	r, i := g.locateNested(pixel)
	return g.Ring(r).First + i
}

// locateNested returns the ring of a NESTED pixel and its place on that ring.
func (g Grid) locateNested(pixel int) (r, i int) {
	n := g.nside
	inFace := uint64(pixel & (n*n - 1))
	x, y := evenBits(inFace), evenBits(inFace>>1)
	corner, eighths := faceCorner(pixel / (n * n))
	r = corner*n - x - y - 1
	quarter := min(r, n, 4*n-r)
	// In half pixels, the longitude is odd on shifted rings and even on the others.
	i = (eighths*quarter + x - y) >> 1
	if i < 0 {
		i += 4 * quarter
	}
	return r, i
}
