package reuse

import "testing"

func TestSlicesComeBackOnlyWhereTheyFit(t *testing.T) {
	var p Pool[byte]
	reused := 0
	for range 100 { // a sync.Pool may drop any one
		p.Put(make([]byte, 1000))
		if p.Spare(10) != nil {
			t.Fatal("a small request took a large slice")
		}
		if s := p.Spare(900); len(s) == 900 && cap(s) == 1000 {
			reused++
		}
		p.Put(make([]byte, 1000))
		if s := p.Get(1001); len(s) != 1001 {
			t.Fatalf("got %d bytes", len(s))
		}
	}
	if reused == 0 {
		t.Error("no slice was reused")
	}
}
