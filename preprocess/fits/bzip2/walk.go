package bzip2

// The Burrows-Wheeler transform is undone by walking from a row to that of the
// byte before it: first[byte] + the number of equal bytes in earlier rows. Each
// step is a cache miss that depends on the last. So the walk is cut at every
// row that lies a multiple of spacing from the origin, several lanes walk the
// pieces side by side, and the pieces are then put in order.
const (
	lanes   = 16
	spacing = 1024
	// parked is a row past any block, which an idle lane walks in place.
	parked = rowCapacity - 2
	// A lane takes a step for each byte of a block, at worst. The excess keeps
	// the lanes' writes in different sets of the cache.
	trailLength = 900_000 + 192
)

// piece is a stretch of text in a lane's trail, and the piece before it in the text.
type piece struct{ lane, start, end, before int32 }

type walker struct {
	// trails holds what each lane has passed, written from the end backwards.
	trails [lanes][trailLength]byte
	pieces [rowCapacity / spacing]piece
	first  [256]uint32
	at     [lanes]uint32 // each lane's row
	text   [rowCapacity]byte
}

// invert returns the text whose rotation origin is.
func (w *walker) invert(c *column, origin uint32) []byte {
	var sum uint32
	for b, entry := range c.next {
		w.first[b] = sum
		sum += entry >> 8
	}
	phase := origin % spacing
	count := int32((uint32(c.length) - phase + spacing - 1) / spacing)
	// first[0] is 0, so a row with byte 0 and rank n leads to row n.
	park := uint32(parked) ^ (^phase & 1)
	c.rows[park] = park << 8

	var walking [lanes]int32 // each lane's piece
	started, finished, step := int32(0), int32(0), int32(trailLength)
	start := func(lane int) {
		if w.at[lane] = park; started < count {
			w.pieces[started] = piece{lane: int32(lane), end: step}
			walking[lane], w.at[lane] = started, uint32(started)*spacing+phase
			started++
		}
	}
	for lane := range lanes {
		start(lane)
	}
	for finished < count {
		step = w.advance(c, step, phase)
		for lane, row := range w.at {
			if row%spacing == phase {
				p := &w.pieces[walking[lane]]
				p.start, p.before = step, int32(row/spacing)
				finished++
				start(lane)
			}
		}
	}
	// A text that repeats itself closes the loop early, and goes round again.
	text := w.text[:c.length]
	for p, left := &w.pieces[origin/spacing], len(text); left > 0; p = &w.pieces[p.before] {
		trail := w.trails[p.lane][p.start:p.end]
		n := min(left, len(trail))
		left -= copy(text[left-n:left], trail[len(trail)-n:])
	}
	return text
}

// advance steps all lanes until one reaches the start of a piece, and returns the new place in the trails.
func (w *walker) advance(c *column, step int32, phase uint32) int32 {
	for arrived := uint32(0); int32(arrived) >= 0; {
		step--
		for lane := range lanes {
			entry := c.rows[w.at[lane]&(rowCapacity-1)]
			w.trails[lane][step] = byte(entry)
			row := w.first[byte(entry)] + entry>>8
			w.at[lane] = row
			arrived |= (row^phase)%spacing - 1
		}
	}
	return step
}
