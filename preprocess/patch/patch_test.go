package patch

import (
	"math"
	"math/rand/v2"
	"testing"

	"nightshift/preprocess/healpix"
	"nightshift/preprocess/sky"
)

// band returns a sky that has data from one latitude to another.
func band(nside int, south, north float64, value func(lon, lat float64) float64) *healpix.Map {
	m, _ := healpix.NewMap(nside)
	for r := 1; r <= m.Rings(); r++ {
		ring := m.Ring(r)
		if _, lat := m.Centre(ring.First); lat >= south && lat <= north {
			for i := range m.Edit(r) {
				m.Values(r)[i] = float32(value((float64(i)+ring.Shift)*360/float64(ring.Count), lat))
			}
		}
	}
	return m
}

// image returns a square whose pixels are so many arcmin.
func image(side int, arcmin float64, value func(x, y float64) float64) *Image {
	m := &Image{Width: side, Height: side, Scale: arcmin / 60 * sky.Degree}
	for i := range side * side {
		m.Pixels = append(m.Pixels, float32(value((float64(i%side)+0.5)*m.Scale, (float64(i/side)+0.5)*m.Scale)))
	}
	return m
}

// power returns the mean C_ℓ of a place's modes from ℓ = 300 up, with the window taken out.
func power(t *testing.T, s Source, at *Place) float64 {
	t.Helper()
	p := New()
	if !s.Cut(at, p) {
		t.Fatalf("patch %d is empty", at.Index)
	}
	return powerOf(p)
}

func powerOf(p *Patch) float64 {
	m, transformer, mean := NewModes(), NewTransformer(), make([]float64, 1)
	transformer.Forward(m, p)
	m.MeanPower(mean, NewRadial(func(ell float64) float64 { return math.Ceil(max(0, 300-ell)) }))
	return mean[0] / transformer.Window(p).Noise
}

func TestAWaveKeepsItsPowerAtAnyResolutionAndLatitude(t *testing.T) {
	// The taper spreads a wave over a few modes, whose powers sum to half its squared amplitude.
	count := 0.0
	for ell := range Multipoles {
		if ell >= 300 {
			count += 2
		}
	}
	// Up to 1.3% of that lies beyond MaxEll, so the wave drawn straight on the patch is the measure.
	check := func(name string, ell float64, s Source, at *Place, wave func(sky.Vector) float64) {
		drawn := New()
		drawn.Whole = true
		for i := range drawn.Pixels {
			x, y := float64(i%Side)+0.5-Side/2, float64(i/Side)+0.5-Side/2
			drawn.Pixels[i] = float32(wave(combine(1, combine(x, at.across, y, at.up), 1, at.centre)))
		}
		got, want := power(t, s, at), powerOf(drawn)
		if whole := got * count / SolidAngle / 0.5; ell < MaxEll/2 && math.Abs(whole-1) > 0.004 {
			t.Errorf("%s: a wave of ℓ = %v keeps %.4f of its power", name, ell, whole)
		}
		if kept, whole := got/want, want*count/SolidAngle/0.5; math.Abs(kept-1) > 0.004 || whole < 0.985 || whole > 1.004 {
			t.Errorf("%s: a wave of ℓ = %v has %.4f of its power on the patch, and keeps %.4f of that", name, ell, whole, kept)
		}
	}
	for _, ell := range []float64{500, 1900} {
		for _, arcmin := range []float64{1.5, Degrees * 60.0 / Side, 3.4} {
			s := OnPlane(image(int(630/arcmin), arcmin, func(x, y float64) float64 { return 7 + math.Cos(ell*(0.6*x+0.8*y)) }))
			check("flat", ell, s, &s.Places()[0], func(v sky.Vector) float64 { return math.Cos(ell * Pixel * (0.6*v[0] + 0.8*v[1])) })
		}
		for _, index := range []int{0, 100, 400} {
			at := OnSphere(band(1, 1, -1, nil)).Places()[index]
			axis := sky.Unit(at.RA+90, 0)
			m := band(1024, at.Dec-8, at.Dec+8, func(lon, lat float64) float64 {
				if math.Abs(math.Remainder(lon-at.RA, 360))*math.Cos(lat*sky.Degree) > 15 {
					return 7
				}
				return 7 + math.Cos(ell*axis.Dot(sky.Unit(lon, lat)))
			})
			check("sphere", ell, OnSphere(m), &at, func(v sky.Vector) float64 { return math.Cos(ell * axis.Dot(v) / math.Sqrt(v.Dot(v))) })
		}
	}
}

func TestNoiseStaysWhiteUnderAMask(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	m := band(1024, 50, 90, func(_, _ float64) float64 {
		if rng.IntN(10) == 0 {
			return math.NaN()
		}
		return rng.NormFloat64()
	})
	s, mean := OnSphere(m), 0.0
	for _, at := range s.Places()[:60] {
		mean += power(t, s, &at) / m.PixelArea() / 60
	}
	if math.Abs(mean-1) > 0.008 {
		t.Errorf("the noise has %.4f of its power", mean)
	}
}

func TestOverlapCountsTheSkyOnce(t *testing.T) {
	overlap := func(s Source) (area, independent float64) {
		var places []Place
		var footprints []*Footprint
		p, transformer := New(), NewTransformer()
		for _, at := range s.Places() {
			if s.Cut(&at, p) {
				places, footprints = append(places, at), append(footprints, &transformer.Window(p).Footprint)
			}
		}
		return Overlap(places, footprints)
	}
	one := func(_, _ float64) float64 { return 1 }
	for name, c := range map[string]struct {
		source            Source
		area, least, most float64
	}{
		"four patches":     {OnPlane(image(200, 6, one)), 400, 3.99, 4.01},
		"nearly one patch": {OnPlane(image(110, 6, one)), 121, 1, 1.21},
		"half a patch":     {OnPlane(image(70, 6, one)), 49, 0.49, 0.55},
		"a polar cap":      {OnSphere(band(256, 65, 90, one)), 1932.5, 15, 19.4},
	} {
		if area, n := overlap(c.source); math.Abs(area/c.area-1) > 0.025 || n < c.least || n > c.most {
			t.Errorf("%s: %.1f deg², as good as %.2f patches", name, area, n)
		}
	}
}

func TestImageIsTheTaperedPatch(t *testing.T) {
	s := OnPlane(image(Side, Degrees*60.0/Side, func(x, y float64) float64 { return math.Sin(360*x) + math.Sin(720*y) }))
	p, m, transformer, back := New(), NewModes(), NewTransformer(), make([]float32, Side*Side)
	s.Cut(&s.Places()[0], p)
	transformer.Forward(m, p)
	transformer.Image(back, m, NewRadial(func(float64) float64 { return 1 }))
	for i, v := range back {
		if math.Abs(float64(v-p.Pixels[i]*taper[i])) > 0.03 {
			t.Fatalf("pixel %d is %v, and comes back as %v", i, p.Pixels[i]*taper[i], v)
		}
	}
}
