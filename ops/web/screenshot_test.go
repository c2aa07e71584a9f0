package web_test

import (
	"bytes"
	"flag"
	"image"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"nightshift/preprocess/testenv"
)

var screenshot = flag.String("screenshot", "", "write the manual's picture of the status page to this file")

// TestScreenshot shows the first page above a row of a real field's galaxies.
func TestScreenshot(t *testing.T) {
	if *screenshot == "" {
		t.Skip("make screenshot runs this")
	}
	fields, dir := testenv.Data(t, "fields"), t.TempDir()
	n := startNight(t, fields, dir)
	n.announce(t, simulatedMap(t, dir, "simulated-map"))
	names := []string{"000094-1-0012", "006122-1-0013"}
	for _, name := range names {
		frames, err := filepath.Glob(filepath.Join(fields, name, "frame-*"))
		testenv.Must(t, err)
		n.announce(t, tileOf(name, frames...))
	}
	n.await(t, "/", `id="scored">3<`)
	n.await(t, "/thumbnails"+n.id(t, names[1]), "PNG")

	b := newBrowser(t)
	picture, height := image.NewRGBA(image.Rect(0, 0, 1280, 3000)), 0
	add := func(path, from, to string) {
		b.do(t, chromedp.EmulateViewport(1280, 1500), chromedp.Navigate(n.url+path))
		span := b.eval[[]int](t, `[document.querySelector("`+from+`").getBoundingClientRect().top,
			document.querySelector("`+to+`").getBoundingClientRect().bottom + 11].map(Math.round)`)
		shot, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		testenv.Must(t, err)
		page, err := png.Decode(bytes.NewReader(shot))
		testenv.Must(t, err)
		draw.Draw(picture, image.Rect(0, height, 1280, height+span[1]-span[0]), page, image.Pt(0, span[0]), draw.Src)
		height += span[1] - span[0]
	}
	add("/", "header", "#history")
	add("/tile"+n.id(t, names[1]), ".panels + .title", ".cards li")
	var file bytes.Buffer
	testenv.Must(t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&file, picture.SubImage(image.Rect(0, 0, 1280, height))))
	testenv.Must(t, os.WriteFile(*screenshot, file.Bytes(), 0o644))
}
