package realsky

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/source"
	"nightshift/preprocess/tile"
)

var rounds = flag.Int("rounds", 8, "times to fill each field with injected galaxies")

// The injected galaxies share nothing with the models that measure them: each
// is an exact profile, convolved pixel by pixel with the field's real stars.

const (
	side     = cutout.Side
	starSide = 38 // holds the 7.43" aperture of the SDSS calibration
	starEdge = (side - starSide) / 2
)

// star is the image of one in each band, split at 5 pixels from its centre.
type star struct {
	x, y        float64
	core, wings [5][starSide * starSide]float32
	coreFlux    [5]float64
}

// brightStars returns the unsaturated stars above r = 18 that have no
// neighbour, and no other light that swells their wings.
func (f field) brightStars() (stars []star) {
	all := f.detections()
	stamp := make([]float32, cutout.Plane*5)
	width, height := f.Size()
	for _, at := range f.Stars {
		s := star{x: at[0], y: at[1]}
		if min(s.x, s.y, float64(width)-s.x, float64(height)-s.y) < side/2 ||
			slices.ContainsFunc(all, func(o [2]float64) bool { return o != at && math.Hypot(o[0]-s.x, o[1]-s.y) < 24 }) {
			continue
		}
		cutout.Cut(stamp, f.Views(s.x, s.y, 1))
		var flux float64
		for k := range starSide * starSide {
			x, y := starEdge+k%starSide, starEdge+k/starSide
			distance := math.Hypot(float64(x)-cutout.Centre, float64(y)-cutout.Centre)
			for b, v := range stamp[(y*side+x)*5:][:5] {
				if distance < 5 {
					s.core[b][k], s.coreFlux[b] = v, s.coreFlux[b]+float64(v)
				} else if distance < 18.75 {
					s.wings[b][k] = v
				}
			}
			flux += float64(s.core[r][k] + s.wings[r][k])
		}
		if mag := sdss.Bands[r].Magnitude(flux); mag > 15 && mag < 18 && s.coreFlux[r] > 0.89*flux {
			stars = append(stars, s)
		}
	}
	return stars
}

// psfAt returns a band's PSF at a pixel: the core of the stars about it, and
// the wings of all. The wings of one star are mostly noise, up to a tenth of its
// flux in u, so they are averaged with the least variance.
func psfAt(stars []star, b int, x, y float64) []float32 {
	const reach = 400
	core, wings := make([]float32, starSide*starSide), make([]float32, starSide*starSide)
	var coreFlux, wingsPer float64
	for k := range stars {
		s := &stars[k]
		weight := math.Exp(-math.Pow(math.Hypot(s.x-x, s.y-y)/reach, 2) / 2)
		lanes.AddScaled(core, s.core[b][:], float32(weight))
		lanes.AddScaled(wings, s.wings[b][:], float32(s.coreFlux[b]))
		coreFlux, wingsPer = coreFlux+weight*s.coreFlux[b], wingsPer+s.coreFlux[b]*s.coreFlux[b]
	}
	lanes.AddScaled(core, wings, float32(coreFlux/wingsPer))
	return core
}

const shapeSide = side - starSide + 1

// drawShape returns an exponential or a de Vaucouleurs galaxy, cut off as SDSS does.
func drawShape(rng *rand.Rand) (pixels [shapeSide * shapeSide]float32) {
	radius, ratio := 1.5+2.5*rng.Float64(), 0.35+0.65*rng.Float64()
	sin, cos := math.Sincos(math.Pi * rng.Float64())
	law := func(x float64) float64 { return math.Exp(-1.678*x) * min(max(4-x, 0), 1) }
	if rng.IntN(2) == 0 {
		radius *= 0.75
		law = func(x float64) float64 {
			return math.Exp(-7.669*math.Sqrt(math.Sqrt(math.Hypot(x, 0.02)))) * min(max(8-x, 0), 1)
		}
	}
	for k := range pixels {
		x0, y0, parts := float64(k%shapeSide-shapeSide/2), float64(k/shapeSide-shapeSide/2), 1
		if math.Hypot(x0, y0) < 3 {
			parts = 8
		}
		for p := range parts * parts {
			x, y := x0+(float64(p%parts)+0.5)/float64(parts)-0.5, y0+(float64(p/parts)+0.5)/float64(parts)-0.5
			pixels[k] += float32(law(math.Hypot(x*cos+y*sin, (y*cos-x*sin)/ratio)/radius) / float64(parts*parts))
		}
	}
	return pixels
}

// paint adds a shape, as psf blurs it, to a frame at (x, y), with its photon noise.
func paint(f *frame.Frame, x, y, flux float64, shape, psf []float32, rng *rand.Rand) {
	blurred := &frame.Frame{Width: side, Height: side, Pixels: make([]float32, side*side)}
	// Rows of the padded PSF run on into each other, so each term is one long sum.
	padded := make([]float32, (starSide-1)*side+starSide)
	for row := range starSide {
		copy(padded[row*side:], psf[row*starSide:][:starSide])
	}
	for k, v := range shape {
		if v > 0 {
			lanes.AddScaled(blurred.Pixels[k/shapeSide*side+k%shapeSide:][:len(padded)], padded, v)
		}
	}
	var total float64
	for _, v := range blurred.Pixels {
		total += float64(v)
	}
	left, top := int(x)-side/2+1, int(y)-side/2+1
	moved := make([]float32, cutout.Plane)
	cutout.Cut(moved, []cutout.View{{Frame: blurred, Place: cutout.Shift(float64(left+side-1)-x, float64(top+side-1)-y)}})
	for k, v := range moved {
		light := float64(v) * flux / total
		f.Pixels[(top+k/side)*f.Width+left+k%side] += float32(light + rng.NormFloat64()*math.Sqrt(max(light, 0)/f.Gain))
	}
}

// inject puts galaxies of r = 18 to 20.5 on a jittered grid.
func (f field) inject(stars []star, rng *rand.Rand) (frame.Set, []source.Source) {
	const spacing, margin = 100, 56
	set := f.cloned()
	var truth []source.Source
	width, height := f.Size()
	for top := margin; top+spacing/2+margin < height; top += spacing {
		for left := margin; left+spacing/2+margin < width; left += spacing {
			x, y := float64(left)+spacing/2*rng.Float64(), float64(top)+spacing/2*rng.Float64()
			mag, red := 18+2.5*rng.Float64(), rng.Float64()
			s := source.Source{Mag: []float64{mag + 1.4 + 1.1*red, mag + 0.4 + 0.7*red, mag, mag - 0.25 - 0.25*red, mag - 0.4 - 0.5*red}}
			s.RA, s.Dec = f.Frames[r].WCS.PixelToSky(x, y)
			shape := drawShape(rng)
			for b, view := range f.Views(x, y, 1) {
				paint(set.Frames[b], view.Place.X, view.Place.Y, sdss.Bands[b].Flux(s.Mag[b]), shape[:], psfAt(stars, b, x, y), rng)
			}
			truth = append(truth, s)
		}
	}
	return set, truth
}

func TestInjectedGalaxiesComeBack(t *testing.T) {
	for _, name := range []string{stripe82, ngc5866} {
		t.Run(name, func(t *testing.T) {
			f, rng := load(t, name), rand.New(rand.NewPCG(1, 2))
			stars := f.brightStars()
			var offsets, pulls [4][]float64
			var mags, magPulls []float64
			injected := 0
			for range *rounds {
				set, truth := f.inject(stars, rng)
				found := must(tile.Measure(sdss, set, tile.Options{Dust: noDust})).Sources
				index := indexOf(found)
				for _, want := range truth {
					k, _, ok := index.Nearest(want.RA, want.Dec)
					if injected++; !ok || !found[k].Flags.Good() {
						continue
					}
					got := found[k]
					mags, magPulls = append(mags, got.Mag[r]-want.Mag[r]), append(magPulls, (got.Mag[r]-want.Mag[r])/got.MagErr[r])
					for b := range offsets {
						d := colour(got.Mag, b) - colour(want.Mag, b)
						offsets[b], pulls[b] = append(offsets[b], d), append(pulls[b], d/math.Hypot(got.MagErr[b], got.MagErr[b+1]))
					}
				}
			}
			t.Logf("%d galaxies, blurred by %d stars", injected, len(stars))
			within(t, "share found and good", share(len(mags), injected), 0.8, 1)
			for b := range offsets {
				limit := 0.01
				if b == u { // so noisy that the median's own error is half of that
					standardError := 1.253 * nmad(offsets[b]) / math.Sqrt(float64(len(mags)))
					t.Logf("the u-g bias is known to %.4f", standardError)
					limit += 2 * standardError
				}
				within(t, colourName(b)+" median bias", median(offsets[b]), -limit, limit)
				within(t, colourName(b)+" width of pulls", nmad(pulls[b]), 0.8, 1.25)
			}
			within(t, "r median bias", median(mags), -0.03, 0.03)
			within(t, "r NMAD", nmad(mags), 0, 0.06)
			t.Logf("r width of pulls %.2f: as in SDSS, the errors leave out that of the shape, which cancels in colours", nmad(magPulls))
		})
	}
}
