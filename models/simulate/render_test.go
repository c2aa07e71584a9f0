package simulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/mixture"
	"nightshift/preprocess/survey"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func galaxy(r, redshift float64) Galaxy {
	return Galaxy{Mag: []float64{r + 2.2, r + 0.9, r, r - 0.4, r - 0.7}, Redshift: redshift}
}

func TestStampHoldsTheGalaxysFluxAndSDSSNoise(t *testing.T) {
	p, rng := survey.SDSS(), seeded(1)
	g := galaxy(17, 0.1)
	g.Shape = Shape{Profile: mixture.Exponential, Radius: 1.5, AxisRatio: 0.7}
	stamp := make([]float32, cutout.Plane*5)
	var fluxes, noises []float64
	for range 101 {
		RenderStamp(stamp, p, g, rng, StampOptions{EBV: 0.1})
		var flux, square float64
		for y := 18; y < 54; y++ {
			for x := 18; x < 54; x++ {
				flux += float64(stamp[(y*cutout.Side+x)*5+2])
			}
		}
		for x := range cutout.Side {
			square += math.Pow(float64(stamp[x*5+2]), 2)
		}
		fluxes, noises = append(fluxes, flux), append(noises, math.Sqrt(square/cutout.Side))
	}
	slices.Sort(fluxes)
	slices.Sort(noises)
	if mag := p.Bands[2].Magnitude(fluxes[50]); math.Abs(mag-17.2285) > 0.02 {
		t.Errorf("r = %.3f, want 17.229", mag)
	}
	if noises[50] < 0.022 || noises[50] > 0.035 {
		t.Errorf("noise in r = %.4f nanomaggies, want about 0.028", noises[50])
	}
}

func TestRedshiftReachesThePixelsOnlyWhenPlanted(t *testing.T) {
	render := func(redshift float64, plant bool) []float32 {
		stamp := make([]float32, cutout.Plane*5)
		RenderStamp(stamp, survey.SDSS(), galaxy(18, redshift), seeded(2), StampOptions{PlantLink: plant})
		return stamp
	}
	if !slices.Equal(render(0.05, false), render(0.2, false)) {
		t.Error("redshift changed an ordinary stamp")
	}
	if slices.Equal(render(0.05, true), render(0.2, true)) {
		t.Error("redshift did not change a stamp with the link planted")
	}
}

func TestDrawShapeMatchesAKnownPetrosianRadius(t *testing.T) {
	p, rng := survey.SDSS(), seeded(3)
	for _, want := range []float64{1.7, 2.5, 6, 20} {
		for range 20 {
			g := galaxy(19, 0.1)
			g.PetroRadius = want
			shape := g.DrawShape(p, rng, false).Shape
			got := shape.convolved(nil, p, mixture.Seeing(typicalSeeing)).Petrosian() * p.PixelScale
			if !(math.Abs(got/want-1) < 0.06) {
				t.Errorf("%+v has a Petrosian radius of %.2f, want %.2f", shape, got, want)
			}
		}
	}
}

func BenchmarkRenderStamp(b *testing.B) {
	p, rng := survey.SDSS(), seeded(4)
	stamp := make([]float32, cutout.Plane*5)
	for b.Loop() {
		RenderStamp(stamp, p, galaxy(18, 0.1), rng, StampOptions{})
	}
}
