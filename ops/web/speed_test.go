package web_test

import (
	_ "embed"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"nightshift/ops/testbed"
)

//go:embed testdata/grow.sql
var grow string

// BenchmarkPages times each page twice over: the first visit to a daemon that has
// just started and so has nothing cached (first-ms), and later ones (ns/op).
func BenchmarkPages(b *testing.B) {
	dir := b.TempDir()
	frames := simulatedFrames(b, dir)
	for _, tiles := range []int{1, 500_000} {
		n := startNight(b, dir)
		n.announce(b, tileOf("first", frames...), simulatedMap(b, dir, "map"))
		n.stop()
		for statement := range strings.SplitSeq(strings.ReplaceAll(grow, ":tiles", fmt.Sprint(tiles)), ";") {
			testbed.Exec(b, n.database, statement)
		}
		b.Logf("%d ledger rows, %d galaxies", testbed.Value[int](b, n.database, `SELECT count(*) FROM tiles`),
			testbed.Value[int](b, n.database, `SELECT count(*) FROM internal.observations`))
		n.start(b)
		tile := n.id(b, "first")
		for _, path := range []string{"", "tiles", "tiles?show=failed", "tiles?show=pending", "tiles?name=tile-1", "tile" + tile, "thumbnails" + tile, "models", "metrics"} {
			b.Run(fmt.Sprintf("%d/%s", tiles, "/"+path), func(b *testing.B) {
				visit := func() {
					if status, body := n.get(b, "/"+path); status != http.StatusOK {
						b.Fatal(status, body)
					}
				}
				began := time.Now()
				visit()
				first := time.Since(began)
				for b.Loop() {
					visit()
				}
				b.ReportMetric(first.Seconds()*1000, "first-ms")
			})
		}
		n.stop()
	}
}
