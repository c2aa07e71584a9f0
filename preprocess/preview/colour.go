package preview

import (
	"image"
	"image/color"
	"math"

	"nightshift/preprocess/background"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/survey"
)

// Thumbnail returns a stamp (see package cutout) in colour, with y upwards. Its
// contrast follows the stamp's own noise, so it suits any survey's depth.
func Thumbnail(stamp []float32, p *survey.Profile) *image.RGBA {
	bands := len(p.Bands)
	// Differences two pixels apart see little of the galaxy, or of the resampling.
	var steps []float64
	for i := p.ReferenceIndex() + 2*bands; i < len(stamp); i += bands {
		if step := math.Abs(float64(stamp[i] - stamp[i-2*bands])); step > 0 {
			steps = append(steps, step)
		}
	}
	noise := 1.0
	if steps != nil {
		const medianStep = 0.954 // between unit normal deviates
		noise = background.Quantile(steps, 0.5) / medianStep
	}
	c := newColours(p, noise)
	return square(func(at int) color.RGBA { return c.of(stamp[at*bands:]) })
}

// square draws the pixels of a stamp, given by index, with y upwards.
func square(colour func(at int) color.RGBA) *image.RGBA {
	im := image.NewRGBA(image.Rect(0, 0, cutout.Side, cutout.Side))
	for at := range cutout.Plane {
		im.SetRGBA(at%cutout.Side, cutout.Side-1-at/cutout.Side, colour(at))
	}
	return im
}

// colours maps the three bands about the reference to red, green and blue.
type colours struct {
	bands [3]int
	noise float64
}

func newColours(p *survey.Profile, noise float64) colours {
	last := len(p.Bands) - 1
	green := max(min(p.ReferenceIndex(), last-1), min(1, last))
	return colours{[3]int{min(green+1, last), green, max(green-1, 0)}, noise}
}

// of returns the colour of one pixel's fluxes. As in Lupton et al. (2004) only
// the intensity is stretched, by asinh, so hue does not depend on brightness.
// Near the noise, where hue means nothing, it fades to grey.
func (c colours) of(fluxes []float32) color.RGBA {
	var rgb [3]float64
	var mean float64
	for i, weight := range [3]float64{0.75, 1, 1.6} { // a Sun-like star is white
		rgb[i] = weight * float64(fluxes[c.bands[i]]) / c.noise
		mean += rgb[i] / 3
	}
	intensity := max(0.07+0.19*math.Asinh(mean/2.5), 0)
	top := 1.0
	for i, v := range rgb {
		rgb[i] = intensity * (1 + (v-mean)*max(mean, 0)/(mean*mean+16))
		top = max(top, rgb[i])
	}
	return color.RGBA{level(rgb[0] / top), level(rgb[1] / top), level(rgb[2] / top), 255}
}

// signed returns the colour of a network input: warm above zero, cool below.
func signed(v float32) color.RGBA {
	s := math.Asinh(math.Abs(float64(v))*6) / math.Asinh(6)
	strong, half, weak := level(s), level(0.75*s), level(0.45*s*s)
	if v < 0 {
		return color.RGBA{weak, half, strong, 255}
	}
	return color.RGBA{strong, half, weak, 255}
}

// level turns 0 to 1 into a byte. NaN is black.
func level(v float64) uint8 {
	if !(v > 0) {
		return 0
	}
	return uint8(255*min(v, 1) + 0.5)
}
