package cli

import (
	"context"
	"encoding/csv"
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"nightshift/ops/embedded"
	"nightshift/ops/testbed"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/healpix"
)

// mapCommand returns the stdout of a command that succeeds.
func mapCommand(t *testing.T, args ...string) string {
	t.Helper()
	var out, notes strings.Builder
	if status := Run(t.Context(), args, nil, &out, &notes); status != 0 {
		t.Fatalf("%v: status %d: %s", args, status, &notes)
	}
	return out.String()
}

// writeCapMask writes a HEALPix mask that keeps the north cap above 30 degrees: a quarter of the sky.
func writeCapMask(t *testing.T, path string) {
	t.Helper()
	mask, err := healpix.NewMap(64)
	if err != nil {
		t.Fatal(err)
	}
	for r := 1; r <= mask.Rings(); r++ {
		ring := mask.Edit(r)
		for i := range ring {
			if ring[i] = 0; mask.Colatitude(r) < math.Pi/3 {
				ring[i] = 1
			}
		}
	}
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := mask.Write(fits.NewWriter(file), "MASK"); err != nil {
		t.Fatal(err)
	}
}

func TestMapsGoFromKafkaToTheCatalog(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	mapCommand(t, "simulate", "map", "--galaxy-density", "30", "--out", in("flat.fits"))
	mapCommand(t, "simulate", "map", "--galaxy-density", "30", "--nside", "256", "--out", in("sky.fits"))
	writeCapMask(t, in("cap.fits"))
	if err := os.WriteFile(in("deep.csv"), []byte("z,n\n1,1\n2,1\n"), 0o644); err != nil {
		t.Fatal(err)
	}

	servers, err := embedded.Start(t.Context(), in("servers"), func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer servers.Stop()
	url := servers.Postgres.URL
	t.Setenv("NIGHTSHIFT_DATABASE", url)
	t.Setenv("NIGHTSHIFT_BROKERS", servers.Broker.Address)
	t.Setenv("NIGHTSHIFT_SOURCES", dir)
	mapCommand(t, "migrate")
	announcements := map[string][]string{
		"flat":     {in("flat.fits")},
		"cap":      {in("sky.fits"), "--mask", in("cap.fits")},
		"deep":     {in("flat.fits"), "--source-nz", in("deep.csv")},
		"mismatch": {in("flat.fits"), "--mask", in("cap.fits")},
	}
	for name, args := range announcements {
		for range 2 {
			mapCommand(t, append([]string{"publish", "--map", name}, args...)...)
		}
	}
	ctx, stop := context.WithCancel(t.Context())
	var daemon sync.WaitGroup
	defer daemon.Wait()
	defer stop()
	daemon.Go(func() {
		defer stop()
		Run(ctx, []string{"serve", "--listen", "off"}, nil, t.Output(), t.Output())
	})
	for testbed.Value[int](t, url, "SELECT count(*) FROM tiles WHERE state IN ('done', 'failed')") < len(announcements) {
		select {
		case <-ctx.Done():
			t.Fatal("the daemon stopped")
		case <-time.After(100 * time.Millisecond):
		}
	}

	for query, want := range map[string][]string{
		`SELECT concat_ws(' ', map, method, good, flags, abs(s8 - 0.778) < 3 * s8_err, round(area_deg2 / 400)) FROM cosmology ORDER BY map, method`: {
			"cap cnn f {too_coarse,lognormal} 0", "cap power_spectrum t {fewer_scales} t 26",
			"deep cnn f {other_sources,lognormal} 0", "deep power_spectrum f {other_sources} 0",
			"flat cnn t {lognormal} t 1", "flat power_spectrum t {} t 1",
		},
		`SELECT concat_ws(' ', map, count(*) BETWEEN 192 AND 230, count(s8), count(*) = count(s8_baseline), min("dec") > 20)
			FROM cosmology_patches GROUP BY map ORDER BY map`: {"cap t 0 t t", "flat f 4 t"},
		`SELECT concat_ws(' ', map, method, abs(sum(probability * p.s8) - c.s8) < 1e-3)
			FROM cosmology_posterior p JOIN cosmology c USING (map, method) GROUP BY map, method, c.s8 ORDER BY 1`: {
			"cap power_spectrum t", "flat cnn t", "flat power_spectrum t",
		},
		`SELECT concat_ws(' ', tile, error LIKE '%both be HEALPix%') FROM tiles WHERE state = 'failed'`: {"mismatch t"},
	} {
		if got := testbed.Column[string](t, url, query); !slices.Equal(got, want) {
			t.Errorf("%s\ngives %q, want %q", query, got, want)
		}
	}

	// score gives the same rows, under the same names, and draws them.
	rows, err := csv.NewReader(strings.NewReader(mapCommand(t, "score", in("flat.fits"), "--preview", in("contours.png")))).ReadAll()
	if err != nil || len(rows) != 3 {
		t.Fatalf("score gave %v: %v", rows, err)
	}
	for _, row := range rows[1:] {
		for i, column := range rows[0] {
			stored := testbed.Value[string](t, url, fmt.Sprintf("SELECT %s::text FROM cosmology WHERE map = 'flat' AND method = $1", column), row[1])
			a, notNumber := strconv.ParseFloat(row[i], 64)
			if b, _ := strconv.ParseFloat(stored, 64); notNumber == nil && !(math.Abs(a/b-1) < 1e-5) || column == "model" && stored != row[i] {
				t.Errorf("%s of %s: score gives %s, and the catalog %s", column, row[1], row[i], stored)
			}
		}
	}
	picture, err := os.Open(in("contours.png"))
	if err != nil {
		t.Fatal(err)
	}
	defer picture.Close()
	if _, err := png.Decode(picture); err != nil {
		t.Error(err)
	}
}

func TestEvaluateLensingReportsOnAFolderOfMaps(t *testing.T) {
	dir := t.TempDir()
	mapCommand(t, "simulate", "map", "--count", "3", "--out", dir)
	tables := mapCommand(t, "evaluate", "lensing", dir, "--galaxy-density", "inf,15", "--out", filepath.Join(dir, "report.html"))
	if !strings.Contains(tables, "no noise") || !strings.Contains(tables, "15/arcmin²") || !strings.Contains(tables, "Measured on lognormal maps") {
		t.Errorf("the tables are:\n%s", tables)
	}
	for name, want := range map[string]string{"report.html": "intrinsic alignments", "report.json": `"realizations": 3`} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !strings.Contains(string(data), want) {
			t.Errorf("%s does not say %s: %v", name, want, err)
		}
	}
}
