package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"nightshift/catalog"
	"nightshift/ingest/fetch"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/reuse"
)

// Budget is the memory that the tiles in progress share. A nil one has no limit.
type Budget struct {
	bytes int64
	free  *semaphore.Weighted
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int64) *Budget { return &Budget{bytes, semaphore.NewWeighted(bytes)} }

// take waits for bytes, or for the whole budget if that is less.
func (b *Budget) take(ctx context.Context, bytes int64) (give func(), err error) {
	if b == nil {
		return func() {}, nil
	}
	bytes = min(bytes, b.bytes)
	if err := b.free.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return func() { b.free.Release(bytes) }, nil
}

// Fetcher gets the files of ledger rows.
type Fetcher struct {
	Store  *fetch.Store
	Budget *Budget
	// DB holds the files that came inside messages. It may be nil if none did.
	DB *catalog.DB
}

// download is one file: in data, or else on disk.
type download struct {
	uri string
	// lazy says that a local file is to be left on disk.
	lazy bool
	file *fetch.File
	data []byte
	disk *os.File
}

// downloads are the files of one row, and its share of the budget.
type downloads struct {
	all  []*download
	give func()
}

var buffers reuse.Pool[byte]

// add returns the download of a URI, which stays empty if that is.
func (d *downloads) add(uri string, lazy bool) *download {
	one := &download{uri: uri, lazy: lazy}
	if uri != "" {
		d.all = append(d.all, one)
	}
	return one
}

// Close frees the files.
func (d *downloads) Close() {
	for _, one := range d.all {
		if one.file != nil {
			one.file.Close()
			buffers.Put(one.data)
		}
	}
	if d.give != nil {
		d.give()
	}
	*d = downloads{}
}

var compressedName = regexp.MustCompile(`(?i)\.(gz|bz2|fz)$`)

// need estimates the memory that work on a file takes: the file, its pixels,
// and the images derived from them.
func (one *download) need() int64 {
	const unstated = 32 << 20
	size := int64(unstated)
	if one.file != nil && one.file.Size >= 0 {
		size = one.file.Size
	}
	if compressedName.MatchString(fetch.Base(one.uri)) {
		return 12 * size
	}
	return 3 * size
}

// each calls work on all the files at once. Of their errors it returns the
// first in order, so that a tile's cause does not depend on timing.
func (d *downloads) each(work func(*download) error) error {
	errs := make([]error, len(d.all))
	var group errgroup.Group
	group.SetLimit(8)
	for i, one := range d.all {
		group.Go(func() error {
			errs[i] = work(one)
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return cmp.Or(errs...)
}

// get opens the files, waits for the memory that they need, and reads them.
func (f Fetcher) get(ctx context.Context, d *downloads) error {
	err := d.each(func(one *download) (err error) {
		if one.uri != catalog.Inline {
			one.file, err = f.Store.Open(ctx, one.uri)
		}
		return err
	})
	if err != nil {
		return err
	}
	var need int64
	for _, one := range d.all {
		need += one.need()
	}
	if d.give, err = f.Budget.take(ctx, need); err != nil {
		return err
	}
	return d.each(func(one *download) (err error) {
		switch {
		case one.file == nil:
		case one.lazy && one.file.Disk() != nil:
			one.disk = one.file.Disk()
		case one.file.Size == 0:
			one.data = []byte{}
		default:
			one.data, err = one.file.ReadAll(buffers.Get(int(max(one.file.Size, 0))))
		}
		return err
	})
}

// TileFiles are the files of one tile, until Close.
type TileFiles struct {
	Frames           []frame.Input
	Catalog, PSField []byte
	CatalogName      string

	downloads
}

// Tile gets the files of the ledger's row id.
func (f Fetcher) Tile(ctx context.Context, id int64, in catalog.Inputs) (_ *TileFiles, err error) {
	t := &TileFiles{CatalogName: fetch.Redact(in.Catalog)}
	defer func() {
		if err != nil {
			t.Close()
		}
	}()
	bands := slices.Sorted(maps.Keys(in.Images))
	for _, band := range bands {
		t.add(in.Images[band], true)
	}
	for _, uri := range in.Files {
		bands = append(bands, "")
		t.add(uri, true)
	}
	if len(t.all) != len(bands) || len(bands) == 0 {
		return nil, errors.New("no image was announced, or one has an empty URI")
	}
	sources, psField := t.add(in.Catalog, false), t.add(in.PSField, false)
	if err := f.get(ctx, &t.downloads); err != nil {
		return nil, err
	}
	t.Catalog, t.PSField = sources.data, psField.data
	for i, band := range bands {
		one := t.all[i]
		input := frame.Input{Name: fetch.Redact(one.uri), Band: band, Data: one.data, File: one.disk}
		if one.uri == catalog.Inline {
			input.Name = "the message of band " + band
			if input.Data, err = persist(ctx, func() ([]byte, error) { return f.DB.Payload(ctx, id, band) }); err != nil {
				return nil, err
			}
		}
		t.Frames = append(t.Frames, input)
	}
	return t, nil
}
