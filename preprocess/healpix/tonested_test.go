package healpix

import "testing"

func TestNestedPixelHoldsItsOwnCentre(t *testing.T) {
	for nside, step := range map[int]int{1: 1, 2: 1, 16: 1, 4096: 9973} {
		g, err := NewGrid(nside)
		if err != nil {
			t.Fatal(err)
		}
		for pixel := 0; pixel < g.Pixels(); pixel += step {
			if got := g.NestedPixel(g.Centre(g.FromNested(pixel))); got != pixel {
				t.Fatalf("nside %d: the centre of pixel %d is in %d", nside, pixel, got)
			}
		}
	}
}
