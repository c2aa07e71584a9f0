package doctor

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"nightshift/ingest/fetch"
	"nightshift/preprocess/healpix"
)

func (e *exam) sources(ctx context.Context) {
	store, err := e.settings.Store()
	if e.failed(err, "each of sources must be a folder, s3://bucket/prefix or https://host/prefix") {
		return
	}
	if len(store.Sources()) == 0 {
		e.warn("sources is not set, so any announced path or URL will fail", "set sources to the folders, buckets and URL prefixes that hold the files")
	}
	for _, source := range store.Sources() {
		ctx, cancel := context.WithTimeout(ctx, patience)
		switch {
		case fetch.Local(source):
			if !e.failed(readable(fetch.Path(source)), "create or mount it, and let the daemon's user read it") {
				e.ok("%s can be read", source)
			}
		case strings.HasPrefix(strings.ToLower(source), "s3:"):
			e.bucket(ctx, store, source)
		default:
			e.site(ctx, store, source)
		}
		cancel()
	}
}

// readable fails unless a file can be read, or a folder entered.
func readable(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path += "/." // which takes the right to search it
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

func (e *exam) bucket(ctx context.Context, store *fetch.Store, source string) {
	const mend = "check the bucket's name, s3_endpoint, s3_region and the keys; the daemon needs s3:GetObject, and this check and backfills s3:ListBucket"
	for uri, err := range store.List(ctx, source) {
		if err != nil && strings.HasSuffix(err.Error(), "AccessDenied") { // to list: reading may still be allowed
			e.warn(err.Error(), mend)
			return
		}
		if e.failed(err, mend) {
			return
		}
		file, err := store.Open(ctx, uri)
		if !e.failed(err, mend) {
			file.Close()
			e.ok("%s can be listed and read", source)
		}
		return
	}
	if !e.failed(ctx.Err(), mend) {
		e.ok("%s can be listed, and is empty", source)
	}
}

// site asks for the prefix itself, which a sound server need not list.
func (e *exam) site(ctx context.Context, store *fetch.Store, source string) {
	file, err := store.Open(ctx, source)
	switch {
	case err == nil:
		file.Close()
		e.ok("%s answers", fetch.Redact(source))
	case fetch.Down(err), errors.Is(err, fetch.ErrInterrupted):
		e.failed(err, "check the address, the network, HTTPS_PROXY and the server's certificate")
	case strings.HasSuffix(err.Error(), "404 Not Found"):
		e.ok("%s answers, with no index of its files", fetch.Redact(source))
	default:
		e.warn(err.Error(), "this is harmless if the URLs are signed or the index is closed; otherwise give the source as https://USER:PASSWORD@host/prefix")
	}
}

func (e *exam) dust(context.Context) {
	const mend = "run nightshift dust fetch, and set dust to its folder; or set ebv to one value for the whole sky"
	dust, err := e.settings.DustMap()
	if e.failed(err, mend) {
		return
	}
	if dust == nil {
		e.warn("neither dust nor ebv is set, so a tile will fail unless its catalogue has extinction columns", mend)
		return
	}
	grid, _ := healpix.NewGrid(16) // a valid resolution
	unknown := 0
	for pixel := range grid.Pixels() {
		if math.IsNaN(dust.EBV(grid.Centre(pixel))) {
			unknown++
		}
	}
	if unknown > 0 {
		e.warn(fmt.Sprintf("%s has no value on %.1f%% of the sky, where galaxies get the flag no_dust", dust, 100*float64(unknown)/float64(grid.Pixels())), mend)
		return
	}
	e.ok("%s covers the whole sky", dust)
}
