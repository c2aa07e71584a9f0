package realsky

import (
	"math"
	"math/rand/v2"
	"testing"

	"nightshift/preprocess/frame"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/skytest"
	"nightshift/preprocess/source"
	"nightshift/preprocess/tile"
)

func TestTheDiscOfNGC5866HoldsNoGoodGalaxy(t *testing.T) {
	// Its 25 mag/arcsec² isophote is about 4.7' by 1.9', at a position angle of 128°.
	const ra, dec, major, minor = 226.6229, 55.7633, 4.7 / 120, 1.9 / 120
	sin, cos := math.Sincos(128 * sky.Degree)
	plane, shreds := sky.NewTangent(ra, dec), 0
	for _, s := range load(t, ngc5866).Sources {
		if east, north := plane.Project(s.RA, s.Dec); math.Hypot((east*sin+north*cos)/major, (east*cos-north*sin)/minor) < 1 {
			if shreds++; s.Flags.Good() {
				t.Errorf("a good galaxy on the disc: %+v", s)
			}
		}
	}
	within(t, "flagged rows on the disc", float64(shreds), 1, 40)
}

func TestTheSpikesOfABrightStarHoldNoGoodGalaxy(t *testing.T) {
	const starX, starY, length, halfWidth = 1817.8, 1268.5, 190, 5 // r = 10.4, with spikes along the diagonals
	f, peaks := load(t, stripe82), 0
	onSpike := func(x, y float64) bool {
		dx, dy := math.Abs(x-starX), math.Abs(y-starY)
		return math.Hypot(dx, dy) < length && math.Abs(dx-dy) < halfWidth*math.Sqrt2
	}
	for _, at := range f.detections() {
		if onSpike(at[0], at[1]) {
			peaks++
		}
	}
	within(t, "peaks on the spikes", float64(peaks), 1, 100)
	for k, s := range f.Sources {
		if onSpike(f.Pixel(k)) && s.Flags.Good() {
			t.Errorf("a good galaxy on a spike: %+v", s)
		}
	}
}

func TestTrailsAndCosmicRaysMakeNoGoodGalaxies(t *testing.T) {
	for name, spoil := range map[string]func(frames []*frame.Frame){
		"trails": func(frames []*frame.Frame) {
			for k, sigmas := range []float64{1, 2, 3, 8, 30, 300} {
				f := frames[[]int{r, g, r, i, r, r}[k]]
				skytest.Trail(f, 300*float64(k+1), 700, 0.4+0.45*float64(k), sigmas*skytest.Noise)
			}
		},
		"cosmic rays": func(frames []*frame.Frame) {
			rng := rand.New(rand.NewPCG(1, 2))
			for range 1500 {
				f, x, y := frames[rng.IntN(5)], 20+2000*rng.Float64(), 20+1440*rng.Float64()
				sin, cos := math.Sincos(math.Pi * rng.Float64())
				charge := skytest.Noise * 10 * math.Pow(100, rng.Float64())
				for step := range 1 + rng.IntN(12) {
					f.Pixels[int(y+float64(step)*sin)*f.Width+int(x+float64(step)*cos)] += float32(charge * (0.5 + rng.Float64()))
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := load(t, stripe82)
			known := sky.NewIndex(1.5 * sky.Arcsecond)
			for _, at := range f.detections() {
				known.Add(f.Frames[r].WCS.PixelToSky(at[0], at[1]))
			}
			set := f.cloned()
			spoil(set.Frames)
			var good []source.Source
			for _, s := range must(tile.Measure(sdss, set, tile.Options{Dust: noDust})).Sources {
				if _, _, ok := known.Nearest(s.RA, s.Dec); s.Flags.Good() && !ok {
					t.Errorf("a new good galaxy: %+v", s)
				} else if s.Flags.Good() {
					good = append(good, s)
				}
			}
			before, changed := indexOf(f.Sources), 0
			for _, s := range good {
				k, _, ok := before.Nearest(s.RA, s.Dec)
				for b := 0; ok && b < 4; b++ {
					if math.Abs(colour(s.Mag, b)-colour(f.Sources[k].Mag, b)) > 0.03+3*math.Hypot(s.MagErr[b], s.MagErr[b+1]) {
						changed++
						break
					}
				}
			}
			within(t, "good galaxies left", float64(len(good)), 170, 400)
			within(t, "share of those with a changed colour", share(changed, len(good)), 0, 0.01)
		})
	}
}
