package simulate

import (
	"math"
	"math/rand/v2"

	"nightshift/preprocess/mixture"
	"nightshift/preprocess/survey"
)

// typicalSeeing is a FWHM in pixels. Surveys sample their seeing much alike:
// this is 1.3" for SDSS, 0.87" for DECam and 0.66" for Rubin.
const typicalSeeing = 3.3

// conditions describes one band's exposure.
type conditions struct {
	psf   mixture.Mixture
	noise float64 // of the sky in one pixel, in nanomaggies
	gain  float64 // electrons in a nanomaggy
}

// drawConditions returns one night's conditions in each band.
func drawConditions(p *survey.Profile, rng *rand.Rand) []conditions {
	seeing := typicalSeeing * math.Exp(0.13*rng.NormFloat64())
	sky := math.Exp(0.12 * rng.NormFloat64())
	bands := make([]conditions, len(p.Bands))
	for b, band := range p.Bands {
		// Seeing is some 20% worse in the bluest band than in the reddest.
		fwhm := seeing * math.Exp(-0.2*reddening(p, b)+0.05*rng.NormFloat64())
		psf := mixture.Seeing(fwhm)
		ratio, angle := 1-0.12*rng.Float64(), math.Pi*rng.Float64()
		for i := range psf {
			psf[i].Cov = mixture.Ellipse(math.Sqrt(psf[i].Cov.XX/ratio), ratio, angle)
		}
		noise := sky * math.Exp(0.08*rng.NormFloat64()) * typicalNoise(p, band)
		const skyElectrons = 700
		bands[b] = conditions{psf, noise, math.Sqrt(skyElectrons) / noise}
	}
	return bands
}

// typicalNoise takes a band's depth from its softening, which by design is the
// error of a faint star's flux, about four times the noise of a pixel. Other
// bands get the surface-brightness limit of SDSS r.
func typicalNoise(p *survey.Profile, band survey.Band) float64 {
	if band.Softening > 0 {
		return band.Softening * 1e9 / 4
	}
	return 0.19 * p.PixelScale * p.PixelScale
}

// reddening places a band relative to the reference one, on a scale where the
// bluest and reddest are 1 apart.
func reddening(p *survey.Profile, band int) float64 {
	return float64(band-p.ReferenceIndex()) / float64(max(len(p.Bands)-1, 1))
}

// population is a kind of object whose counts grow as 10^(slope·magnitude).
type population struct {
	perSquareDegree    float64
	brightest, dimmest float64
	slope              float64
	stars              bool
}

// Counts at high Galactic latitude, down to what SDSS can just see.
var (
	stars         = population{perSquareDegree: 4500, brightest: 13, dimmest: 23, slope: 0.16, stars: true}
	fieldGalaxies = population{perSquareDegree: 20000, brightest: 15, dimmest: 23.3, slope: 0.38}
	// brightGalaxies are those that it measures well.
	brightGalaxies = population{brightest: 16, dimmest: 20.5, slope: 0.3}
)

// count returns a Poisson number of objects for an area in pixels.
func (o population) count(p *survey.Profile, pixels float64, rng *rand.Rand) int {
	mean := o.perSquareDegree * pixels * p.PixelScale * p.PixelScale / (3600 * 3600)
	n := 0
	for t := rng.ExpFloat64(); t < mean; t += rng.ExpFloat64() {
		n++
	}
	return n
}

// draw returns one object, with a smooth spectrum and no redshift.
func (o population) draw(p *survey.Profile, rng *rand.Rand) Galaxy {
	floor := math.Pow(10, o.slope*(o.brightest-o.dimmest))
	mag := o.dimmest + math.Log10(floor+(1-floor)*rng.Float64())/o.slope
	g := Galaxy{Mag: make([]float64, len(p.Bands)), Redshift: math.NaN(), PetroRadius: math.NaN()}
	red := 1 + 3*rng.Float64()
	for b := range g.Mag {
		t := reddening(p, b)
		g.Mag[b] = mag - red*t*(1-1.1*t) + 0.2*t*rng.NormFloat64()
	}
	if !o.stars {
		g.Shape = drawShape(mag, rng)
	}
	return g
}
