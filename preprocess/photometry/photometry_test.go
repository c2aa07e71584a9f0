package photometry

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"nightshift/preprocess/background"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/detect"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/mixture"
	"nightshift/preprocess/skytest"
	"nightshift/preprocess/source"
	"nightshift/preprocess/testenv"
)

const side = 400

// painted returns a frame with a ring of stars and the objects.
func painted(fwhm float64, seed uint64, objects ...skytest.Object) *frame.Frame {
	f := skytest.Frame(side, side, 0, 0, 0, seed)
	skytest.Paint(f, fwhm, append(skytest.Stars(side/2, side/2, 160), objects...)...)
	return f
}

func sceneOf(frames ...*frame.Frame) *Scene {
	var bands []*Band
	for _, f := range frames {
		bands = append(bands, NewBand(f, background.Estimate(f)))
		bands[len(bands)-1].Registration = cutout.Register(frames[0], f)
	}
	return NewScene(bands, 0, detect.Find([]detect.Layer{{Frame: frames[0], Sky: bands[0].Sky, Flux: 1}}), true)
}

func galaxy(x, y, flux float64, profile mixture.Profile) skytest.Object {
	return skytest.Object{X: x, Y: y, Flux: flux, Profile: profile, Shape: mixture.Ellipse(4, 0.6, 0.4)}
}

func TestModelsAreRecoveredThroughEachBandsPSF(t *testing.T) {
	objects := []skytest.Object{
		galaxy(130.3, 150.6, 300, mixture.Exponential), galaxy(270.8, 150.1, 300, mixture.DeVaucouleurs),
		galaxy(200, 260, 300, mixture.Exponential), galaxy(214, 264, 150, mixture.Exponential), // a blend
	}
	s := sceneOf(painted(3, 1, objects...), painted(4.5, 2, objects...))
	s.Measure()
	for b, want := range []float64{3, 4.5} {
		if psf := s.Bands[b].PSF; psf.Stars != 12 || math.Abs(psf.Mean().FWHM()/want-1) > 0.03 {
			t.Errorf("band %d: %d stars give a FWHM of %.2f, want 12 and %g", b, psf.Stars, psf.Mean().FWHM(), want)
		}
	}
	for i, want := range objects {
		o := s.objectAt(want.X, want.Y)
		petrosian := want.Profile.Convolved(nil, want.Shape, mixture.Seeing(3)).Petrosian()
		if o.Class != Galaxy || o.Profile != want.Profile || !o.Flags.Good() || i < 2 && o.Flags != 0 || i == 3 && o.Flags != source.Blended {
			t.Errorf("galaxy %d is of class %d, profile %v, with flags %v", i, o.Class, o.Profile, o.Flags.Names())
		}
		slack := 1.0
		if i >= 2 {
			slack = 2
		}
		if off := math.Hypot(o.X-want.X, o.Y-want.Y); off > 0.1*slack || math.Abs(o.Shape.Mean()/want.Shape.Mean()-1) > 0.1*slack || math.Abs(o.Petrosian/petrosian-1) > 0.04 {
			t.Errorf("galaxy %d is %.2f pixels off, of shape %.2f, with a Petrosian radius of %.2f, want %.2f", i, off, o.Shape, o.Petrosian, petrosian)
		}
		if a, b := o.Bands[0].Flux, o.Bands[1].Flux; !(math.Abs(a/want.Flux-1) < 0.025*slack && math.Abs(a/b-1) < 0.015*slack) {
			t.Errorf("galaxy %d has fluxes of %.1f and %.1f, want %g", i, a, b, want.Flux)
		}
	}
	for _, star := range skytest.Stars(side/2, side/2, 160) {
		if o := s.objectAt(star.X, star.Y); o.Class != Star {
			t.Errorf("the star at %.0f, %.0f is of class %d", star.X, star.Y, o.Class)
		}
	}
}

func TestStarsCorrectABandsWCS(t *testing.T) {
	moved := skytest.Frame(side, side, 0, 0, 0, 2)
	for _, star := range skytest.Stars(side/2, side/2, 160) {
		star.X, star.Y = star.X+0.6, star.Y+0.002*(star.X-side/2)
		skytest.Paint(moved, 3, star)
	}
	if place := sceneOf(painted(3, 1), moved).Bands[1].Place(300, 200); math.Hypot(place.X-300.6, place.Y-200.2) > 0.03 {
		t.Errorf("300, 200 is placed at %.3f, %.3f, want 300.6, 200.2", place.X, place.Y)
	}
}

func TestBadPixelsAreLeftOutAndFlagged(t *testing.T) {
	const x, y, flux = 200, 200, 60
	spoil := func(f *frame.Frame, left, width, height int, how func(at int)) {
		f.Mask, f.InvVar = make([]uint8, side*side), slices.Repeat([]float32{1}, side*side)
		for k := range width * height {
			at := (y-height/2+k/width)*side + left + k%width
			f.Pixels[at] = 20
			how(at)
		}
	}
	for name, c := range map[string]struct {
		spoil func(f *frame.Frame)
		flags source.Flags
	}{
		"cosmic ray":     {func(f *frame.Frame) { f.Pixels[y*side+x+2], f.Pixels[(y+1)*side+x+3] = 20, 12 }, 0},
		"bad column":     {func(f *frame.Frame) { spoil(f, x+7, 1, 100, func(at int) { f.Mask[at] = frame.MaskBad }) }, 0},
		"no weight":      {func(f *frame.Frame) { spoil(f, x+1, 5, 100, func(at int) { f.InvVar[at] = 0 }) }, source.Masked},
		"no data":        {func(f *frame.Frame) { spoil(f, x+1, 5, 100, func(at int) { f.Pixels[at] = float32(math.NaN()) }) }, source.Masked},
		"saturated core": {func(f *frame.Frame) { spoil(f, x, 2, 2, func(at int) { f.Mask[at] = frame.MaskSaturated }) }, source.Saturated},
	} {
		g := galaxy(x, y, flux, mixture.Exponential)
		second := painted(3, 2, g)
		c.spoil(second)
		s := sceneOf(painted(3, 1, g), second)
		s.Measure()
		o := s.objectAt(x, y)
		if flags := s.PixelFlags(x, y, o.Petrosian); flags != c.flags || !(math.Abs(o.Bands[1].Flux/flux-1) < 0.04) {
			t.Errorf("%s: a flux of %.1f with flags %v, want %d with %v", name, o.Bands[1].Flux, flags.Names(), flux, c.flags.Names())
		}
	}
}

func TestEmptySkyIsMeasuredWhereAsked(t *testing.T) {
	s := sceneOf(painted(3, 1), painted(3, 2))
	o := s.Want(200, 200)
	s.Measure()
	l, want := o.Bands[1], skytest.Noise*math.Sqrt(mixture.Seeing(3).NoiseArea())
	if o.X != 200 || o.Flags.Good() || !(math.Abs(l.Flux) < 3*l.Err && math.Abs(l.Err/want-1) < 0.1) {
		t.Errorf("a flux of %.3f ± %.3f at x = %g with flags %v, want 0 ± %.3f", l.Flux, l.Err, o.X, o.Flags.Names(), want)
	}
}

func TestWithoutStarsNothingIsGood(t *testing.T) {
	f := skytest.Frame(side, side, 0, 0, 0, 1)
	skytest.Paint(f, 5, galaxy(200, 200, 100, mixture.Exponential))
	s := sceneOf(f)
	if s.Measure(); s.objectAt(200, 200).Flags&source.BadFit == 0 {
		t.Error("a galaxy measured with a guessed PSF is not flagged")
	}
}

func TestPSFieldGivesTheSurveysSeeing(t *testing.T) {
	data, err := os.ReadFile(testenv.Data(t, "fields", "000094-1-0012", "psField-000094-1-0012.fit"))
	if err != nil {
		t.Fatal(err)
	}
	file, err := fits.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	summary, err := file.HDUs[6].Table()
	if err != nil {
		t.Fatal(err)
	}
	areas, err := summary.Column("psf_width").Row(0) // the FWHM of a double Gaussian of equal noise area
	if err != nil {
		t.Fatal(err)
	}
	for b, name := range strings.Split("ugriz", "") {
		psf, err := ReadPSField(file, name, 2048, 1489)
		if err != nil {
			t.Fatal(err)
		}
		if got := 0.396 * 0.663 * math.Sqrt(psf.Mean().NoiseArea()); math.Abs(got/areas[b]-1) > 0.05 {
			t.Errorf("band %s has an effective width of %.3f, and the file says %.3f", name, got, areas[b])
		}
	}
	if _, err := ReadPSField(file, "y", 2048, 1489); err == nil {
		t.Error("a psField was read for band y")
	}
}
