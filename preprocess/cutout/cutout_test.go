package cutout

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"nightshift/preprocess/frame"
	"nightshift/preprocess/skytest"
	"nightshift/preprocess/survey"
)

// centroid returns the flux and centre of one band of a stamp.
func centroid(stamp []float32, band int) (flux, x, y float64) {
	for at := range Plane {
		v := float64(stamp[at*len(stamp)/Plane+band])
		flux, x, y = flux+v, x+v*float64(at%Side), y+v*float64(at/Side)
	}
	return flux, x / flux, y / flux
}

func TestEveryBandIsCentredWithItsFlux(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := skytest.Frame(140, 140, 0, 0, 0, 1)
		x, y := rapid.Float64Range(65, 75).Draw(t, "x"), rapid.Float64Range(65, 75).Draw(t, "y")
		var views []View
		for b := range rapid.IntRange(1, 6).Draw(t, "bands") {
			f := first
			if b > 0 {
				f = skytest.Frame(140, 140, 3.3, -11.7, rapid.SampledFrom([]float64{0, 0.05, 33, 180}).Draw(t, "angle"), 1)
			}
			clear(f.Pixels)
			star := skytest.Object{Flux: 1000 * float64(b+1)}
			star.X, star.Y = f.WCS.SkyToPixel(first.WCS.PixelToSky(x, y))
			skytest.Paint(f, 3.3, star)
			views = append(views, View{Frame: f, Place: Register(first, f).At(x, y)})
		}
		stamp := make([]float32, Plane*len(views))
		Cut(stamp, views)
		for b := range views {
			if flux, cx, cy := centroid(stamp, b); math.Abs(flux/float64(b+1)-1000) > 2 || math.Hypot(cx-Centre, cy-Centre) > 0.03 {
				t.Fatalf("band %d has a flux of %g at %.3f, %.3f", b, flux, cx, cy)
			}
		}
	})
}

func TestAtAnEdgeTheObjectStaysCentredAndTheRestIsZero(t *testing.T) {
	f := &frame.Frame{Width: 100, Height: 100, Pixels: slices.Repeat([]float32{5}, 100*100), Mask: make([]uint8, 100*100)}
	skytest.Paint(f, 2.5, skytest.Object{X: 9.5, Y: 89.5, Flux: 1000})
	f.Pixels[60*100+30], f.Pixels[60*100+31], f.Mask[60*100+31] = float32(math.NaN()), 1e6, frame.MaskBad
	stamp := slices.Repeat([]float32{1}, 2*Plane)
	Cut(stamp, []View{{}, {Frame: f, Place: Shift(9.5, 89.5), Sky: 5}})
	if flux, x, y := centroid(stamp, 1); !(math.Abs(flux-1000) < 10 && math.Hypot(x-Centre, y-Centre) < 0.1) {
		t.Errorf("a flux of %g at %.2f, %.2f", flux, x, y)
	}
	for at := range Plane {
		if offFrame := at%Side < 26 || at/Side > 45; stamp[2*at] != 0 || offFrame && math.Abs(float64(stamp[2*at+1])) > 1e-12 {
			t.Fatalf("pixel %d, %d holds %v", at%Side, at/Side, stamp[2*at:2*at+2])
		}
	}
}

func TestNormalizeFollowsThePaper(t *testing.T) {
	const ebv, centre = 0.1, 5 * (36*Side + 36)
	p, fluxes := survey.SDSS(), []float32{1, 2, 4, 5, 7}
	for method, deredden := range map[Method]func(b survey.Band, f float64) float64{
		Default: func(b survey.Band, f float64) float64 { return f * math.Pow(10, 0.4*b.Extinction*ebv) },
		Paper:   func(b survey.Band, f float64) float64 { return b.Flux(b.Magnitude(f) - b.Extinction*ebv) },
	} {
		stamp := make([]float32, Plane*5)
		copy(stamp[centre:], fluxes)
		stamp[0] = 1000 // a brighter neighbour must not set the scale
		Normalize(stamp, stamp, p, ebv, method)
		var clean [5]float64
		var sum, pedestal float64
		for b, f := range fluxes {
			clean[b] = deredden(p.Bands[b], float64(f))
			sum, pedestal = sum+clean[b], pedestal+deredden(p.Bands[b], 0)
		}
		for at, want := range map[int]float64{centre: clean[0] - clean[1], centre + 3: clean[3] - clean[4], centre + 4: sum, 9: pedestal} {
			if math.Abs(float64(stamp[at])-want/sum) > 1e-6 {
				t.Errorf("method %d: value %d is %g, want %g", method, at, stamp[at], want/sum)
			}
		}
	}
}
