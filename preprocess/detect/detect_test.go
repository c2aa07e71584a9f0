package detect

import (
	"math"
	"slices"
	"testing"

	"nightshift/preprocess/background"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/mixture"
	"nightshift/preprocess/skytest"
)

func find(frames ...*frame.Frame) []Peak {
	var layers []Layer
	for _, f := range frames {
		layers = append(layers, Layer{Frame: f, Sky: background.Estimate(f), Place: cutout.Register(frames[0], f), Flux: 1})
	}
	return Find(layers)
}

func peakAt(peaks []Peak, x, y float64) *Peak {
	if i := slices.IndexFunc(peaks, func(p Peak) bool { return math.Hypot(p.X-x, p.Y-y) < 1 }); i >= 0 {
		return &peaks[i]
	}
	return nil
}

func TestNoiseHoldsNoPeaks(t *testing.T) {
	if peaks := find(skytest.Frame(600, 500, 0, 0, 0, 1), skytest.Frame(600, 500, 3, 12, 20, 2)); len(peaks) > 1 {
		t.Errorf("found %d peaks in noise", len(peaks))
	}
}

func TestBandsAddUpHoweverTheyLie(t *testing.T) {
	frames := []*frame.Frame{skytest.Frame(300, 300, 0, 0, 0, 1), skytest.Frame(300, 300, 3, 12, 0, 2), skytest.Frame(300, 300, -5, 2, 70, 3), skytest.Frame(300, 300, 1, 1, 0, 4)}
	frames[3].Mask = make([]uint8, 300*300)
	for _, f := range frames {
		star := skytest.Object{Flux: 20}
		star.X, star.Y = f.WCS.SkyToPixel(frames[0].WCS.PixelToSky(120.3, 170.6))
		skytest.Paint(f, 3.3, star)
	}
	one, all := peakAt(find(frames[0]), 120.3, 170.6), peakAt(find(frames...), 120.3, 170.6)
	if one == nil || all == nil || math.Abs(all.Height/one.Height-2) > 0.1 {
		t.Errorf("one band gives %+v, and four %+v: want twice the height", one, all)
	}
}

func TestAPairIsSplitAndAGalaxyIsNot(t *testing.T) {
	f := skytest.Frame(300, 300, 0, 0, 0, 5)
	skytest.Paint(f, 3.3, skytest.Object{X: 60, Y: 60, Flux: 30}, skytest.Object{X: 68, Y: 60, Flux: 15},
		skytest.Object{X: 200, Y: 200, Flux: 600, Profile: mixture.Exponential, Shape: mixture.Ellipse(10, 0.2, 1)})
	peaks := find(f)
	higher, lower, galaxy := peakAt(peaks, 60, 60), peakAt(peaks, 68, 60), peakAt(peaks, 200, 200)
	if len(peaks) != 3 || higher == nil || lower == nil || galaxy == nil {
		t.Fatalf("found %+v", peaks)
	}
	if higher.Pass != 0 || lower.Pass == 0 || lower.IslandLight != higher.Light || galaxy.Streak || math.Abs(galaxy.Extent.Angle()-1) > 0.05 {
		t.Errorf("found %+v", peaks)
	}
}

func TestEveryPeakOnATrailIsAStreak(t *testing.T) {
	for k, peak := range []float64{1.5, 4, 100} {
		f := skytest.Frame(600, 400, 0, 0, 0, 6)
		skytest.Trail(f, 300, 200, 0.7*float64(k), peak*skytest.Noise)
		skytest.Paint(f, 3.3, skytest.Object{X: 450, Y: 60, Flux: 10})
		peaks := find(f)
		clean := slices.DeleteFunc(slices.Clone(peaks), func(p Peak) bool { return p.Streak })
		if len(peaks) < 2 || len(clean) != 1 || peakAt(clean, 450, 60) == nil {
			t.Errorf("a trail of %g sigma: of %d peaks these are no streaks: %+v", peak, len(peaks), clean)
		}
	}
}
