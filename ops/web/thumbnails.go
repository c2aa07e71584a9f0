package web

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/preprocess/background"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/preview"
	"nightshift/preprocess/survey"
)

const (
	// keptSheets take at most 1 MB each.
	keptSheets = 32
	// queuedSheets may wait or be cut at once. More are refused.
	queuedSheets = 6
	sheetTimeout = 90 * time.Second
	// A failure is remembered for failureLife, so that reloading a page does not hammer a source.
	failureLife = 10 * time.Second
)

// sheetKey names a sheet: the thumbnails of one page, side by side.
type sheetKey struct {
	tile           int64
	revision, page int
	state          string // a tile's rows are written without a new revision
}

type sheet struct {
	png []byte
	err error
	at  time.Time
}

// sheets makes one sheet at a time, and rests after each for as long as it took.
type sheets struct {
	kept        *lru.Cache[sheetKey, sheet]
	queue, turn chan struct{}
}

func newSheets() *sheets {
	kept, _ := lru.New[sheetKey, sheet](keptSheets) // the size is positive
	return &sheets{kept, make(chan struct{}, queuedSheets), make(chan struct{}, 1)}
}

var errBusy = problem{http.StatusTooManyRequests, "Thumbnails are being cut for other visitors, and ingest comes first. Reload in a moment."}

func (s *sheets) known(key sheetKey) (sheet, bool) {
	found, ok := s.kept.Get(key)
	return found, ok && (found.err == nil || time.Since(found.at) < failureLife)
}

func (s *sheets) get(ctx context.Context, key sheetKey, cut func(context.Context) ([]byte, error)) ([]byte, error) {
	if found, ok := s.known(key); ok {
		return found.png, found.err
	}
	select {
	case s.queue <- struct{}{}:
		defer func() { <-s.queue }()
	default:
		return nil, errBusy
	}
	limited, cancel := context.WithTimeout(ctx, sheetTimeout)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
	case <-limited.Done():
		return nil, errBusy
	}
	began := time.Now()
	defer func() { time.AfterFunc(time.Since(began), func() { <-s.turn }) }()
	found, ok := s.known(key)
	if !ok {
		found.png, found.err = cut(limited)
		if found.at = time.Now(); ctx.Err() == nil {
			s.kept.Add(key, found)
		}
	}
	return found.png, found.err
}

func (s *site) thumbnails(w http.ResponseWriter, r *http.Request) {
	g, err := s.read(r, s.gallery)
	if err == nil && (g.Profile == nil || len(g.Galaxies) == 0) {
		err = problem{http.StatusNotFound, "No thumbnails: this is not a tile with galaxies, of a configured survey."}
	}
	var picture []byte
	if err == nil {
		fetcher := s.Fetcher
		fetcher.DB = s.Monitor.Catalog()
		picture, err = s.sheets.get(r.Context(), sheetKey{g.ID, g.Revision, g.Page, g.State}, func(ctx context.Context) ([]byte, error) {
			picture, err := drawSheet(ctx, fetcher, g)
			if err != nil {
				err = problem{http.StatusBadGateway, "No thumbnails, since the tile's files cannot be read again: " + public(err.Error())}
			}
			return picture, err
		})
	}
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "image/png")
	w.Header().Set("Cache-Control", "private, max-age=600") // the page's link names the revision
	_, _ = w.Write(picture)                                 // the visitor has gone
}

// drawSheet reads a tile's images, and returns the thumbnails of a page as PNG.
func drawSheet(ctx context.Context, fetcher pipeline.Fetcher, g gallery) ([]byte, error) {
	files, err := fetcher.Tile(ctx, g.ID, catalog.Inputs{Images: g.Inputs.Images, Files: g.Inputs.Files})
	if err != nil {
		return nil, err
	}
	defer files.Close()
	picture := image.NewRGBA(image.Rect(0, 0, cutout.Side*len(g.Galaxies), cutout.Side))
	for set, err := range frame.Sets(g.Profile, files.Frames) {
		if err != nil {
			return nil, err
		}
		drawDetector(picture, set, g.Profile, g.Galaxies)
		if set.Release(); ctx.Err() != nil {
			return nil, fmt.Errorf("cutting took too long: %w", ctx.Err())
		}
	}
	var out bytes.Buffer
	err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, picture)
	return out.Bytes(), err
}

// drawDetector draws those of the galaxies that lie on one detector.
func drawDetector(picture *image.RGBA, set frame.Set, p *survey.Profile, galaxies []catalog.GalaxyStatus) {
	reference := set.Frames[p.ReferenceIndex()]
	if reference == nil {
		reference = set.Frames[slices.IndexFunc(set.Frames, func(f *frame.Frame) bool { return f != nil })]
	}
	var places []*cutout.Registration
	var skies []*background.Map
	stamp, views := make([]float32, cutout.Plane*len(set.Frames)), make([]cutout.View, len(set.Frames))
	for i, galaxy := range galaxies {
		x, y := reference.WCS.SkyToPixel(galaxy.RA, galaxy.Dec)
		if !cutout.Shift(x, y).Near(reference, 1) {
			continue
		}
		for b, f := range set.Frames {
			if b == len(skies) { // the first galaxy on this detector
				if places, skies = append(places, nil), append(skies, nil); f != nil {
					places[b], skies[b] = cutout.Register(reference, f), background.Estimate(f)
				}
			}
			views[b] = cutout.View{Place: places[b].At(x, y)}
			if v := &views[b]; skies[b] != nil && v.Place.Near(f, cutout.Side) {
				v.Frame = f
				v.Sky, v.SkyX, v.SkyY = skies[b].At(v.Place.X, v.Place.Y)
			}
		}
		cutout.Cut(stamp, views)
		thumbnail := preview.Thumbnail(stamp, p)
		draw.Draw(picture, thumbnail.Rect.Add(image.Pt(i*cutout.Side, 0)), thumbnail, image.Point{}, draw.Src)
	}
}
