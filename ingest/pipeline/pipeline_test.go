package pipeline

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"nightshift/catalog"
	"nightshift/ingest/fetch"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

func TestTilesWaitForTheMemoryBudget(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "frame.fits")
	store, err := fetch.New([]string{dir}, fetch.S3{})
	if err := errors.Join(err, os.WriteFile(path, make([]byte, 1000), 0o600)); err != nil {
		t.Fatal(err)
	}
	// Room for two tiles of one file, but not for one of three.
	fetcher := Fetcher{Store: store, Budget: NewBudget(7000)}
	get := func(ctx context.Context, files ...string) (*TileFiles, error) {
		return fetcher.Tile(ctx, 0, catalog.Inputs{Files: files})
	}
	waits := func(files ...string) bool {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := get(ctx, files...)
		return errors.Is(err, context.DeadlineExceeded)
	}
	first, err1 := get(t.Context(), path)
	second, err2 := get(t.Context(), path)
	if err1 != nil || err2 != nil || !waits(path) {
		t.Fatalf("want two tiles in and the third waiting: %v, %v", err1, err2)
	}
	if first.Close(); !waits(path, path, path) {
		t.Fatal("a tile beyond the budget ran beside another")
	}
	second.Close()
	if _, err := get(t.Context(), path, path, path); err != nil {
		t.Fatalf("a tile beyond the budget could not run alone: %v", err)
	}
}

func TestModelSeesItsOwnExtinctionCoefficients(t *testing.T) {
	now, then := survey.SDSS(), survey.SDSS()
	for i, b := range then.Bands {
		then.Bands[i].Extinction = b.FormerExtinction
	}
	s := source.New(5)
	s.Mag[2] = 20
	s.Deredden(now, 0.1)
	got := rescaleExtinction([]source.Source{s}, now, then)[0].Mag[2]
	if math.Abs(got-(20-0.2751)) > 1e-9 || math.Abs(s.Mag[2]-(20-0.2285)) > 1e-9 {
		t.Errorf("the model sees r = %v, and the catalog %v", got, s.Mag[2])
	}
}
