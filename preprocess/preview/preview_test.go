package preview

import (
	"image"
	"image/color"
	"math"
	"testing"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/mixture"
	"nightshift/preprocess/skytest"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/tile"
)

// measured returns a tile with a red galaxy at (200, 240), where it fits.
func measured(t *testing.T, width, height int) *tile.Tile {
	var set frame.Set
	for b := range 5 {
		f := skytest.Frame(width, height, 0, 0, 0, uint64(b))
		galaxy := skytest.Object{X: 200, Y: 240, Flux: 5 * math.Pow(3, float64(b)), Profile: mixture.Exponential, Shape: mixture.Round(9)}
		skytest.Paint(f, 3.3, append(skytest.Stars(160, 160, 140), galaxy)...)
		set.Frames = append(set.Frames, f)
	}
	none, _ := dust.Constant(0)
	result, err := tile.Measure(survey.SDSS(), set, tile.Options{Dust: none})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func count(im *image.RGBA, box image.Rectangle, ink color.RGBA) (n int) {
	for k := range box.Dx() * box.Dy() {
		if im.RGBAAt(box.Min.X+k%box.Dx(), box.Min.Y+k/box.Dx()) == ink {
			n++
		}
	}
	return n
}

func isRed(c color.RGBA) bool { return c.R > 150 && c.R > c.G && c.G > c.B }

func TestTheGalaxyIsDrawnMarkedAndOnTheSheet(t *testing.T) {
	for _, c := range []struct {
		width int
		zoom  float64
		flags source.Flags
		ink   color.RGBA
	}{{320, 3, 0, goodInk}, {2500, 0.5, source.TooFaint, doubtInk}} {
		im := Draw(measured(t, c.width, 320), survey.SDSS(), Options{Redshifts: []float64{0.1}, Flags: []source.Flags{c.flags}})
		top := margin + 2*lineHeight
		at := image.Pt(margin+int(200.5*c.zoom), top+int((320-240.5)*c.zoom))
		if marks := count(im, image.Rectangle{at, at}.Inset(int(-20*c.zoom)), c.ink); !isRed(im.RGBAAt(at.X, at.Y)) || marks < 20 {
			t.Errorf("width %d: the galaxy is %v, with %d pixels of its mark about it", c.width, im.RGBAAt(at.X, at.Y), marks)
		}
		y := top + int(320*c.zoom) + margin + headHeight + cutout.Side/2
		colour, difference, sum := im.RGBAAt(margin+36, y), im.RGBAAt(margin+4*panelPitch+36, y), im.RGBAAt(margin+5*panelPitch+36, y)
		if !isRed(colour) || difference.B <= difference.R || sum.R < 240 {
			t.Errorf("width %d: on the sheet the galaxy is %v, its i-z %v and its sum %v", c.width, colour, difference, sum)
		}
	}
}

func TestATinyEmptyTileIsDrawn(t *testing.T) {
	if im := Draw(measured(t, 3, 2), survey.SDSS(), Options{}); im.Rect.Dx() < leastWidth || im.Rect.Dy() > 1000 {
		t.Errorf("the picture is %v", im.Rect)
	}
}

func TestThumbnailDoesNotDependOnTheUnit(t *testing.T) {
	stamp := make([]float32, cutout.Plane*5)
	measured(t, 320, 320).Stamp(0, stamp)
	plain := Thumbnail(stamp, survey.SDSS())
	for i := range stamp {
		stamp[i] /= 1024
	}
	if faint := Thumbnail(stamp, survey.SDSS()); string(faint.Pix) != string(plain.Pix) || !isRed(plain.RGBAAt(36, 36)) || plain.RGBAAt(2, 2).R > 80 {
		t.Errorf("the centre is %v, or %v when faint, and the sky %v", plain.RGBAAt(36, 36), faint.RGBAAt(36, 36), plain.RGBAAt(2, 2))
	}
}
