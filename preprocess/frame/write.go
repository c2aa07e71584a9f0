package frame

import (
	"cmp"
	"errors"
	"io"
	"math"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/survey"
)

// Write writes a frame as the survey's own file of that band would hold it, so
// that Load gives the frame back. A pixel that is MaskBad is written as NaN.
// The frame's WCS must be a *wcs.WCS.
func Write(w io.Writer, f *Frame, p *survey.Profile, band int, extra ...fits.Card) error {
	projection, ok := f.WCS.(interface{ Cards() []fits.Card })
	if !ok {
		return errors.New("the frame's projection has no header cards")
	}
	b := p.Bands[band]
	zeroPoint := b.ZeroPoint
	cards := append([]fits.Card{{Key: "FILTER", Value: b.Name}}, projection.Cards()...)
	add := func(key string, value any) { cards = append(cards, fits.Card{Key: key, Value: value}) }
	if p.ZeroPointKey != "" {
		zeroPoint = cmp.Or(f.ZeroPoint, b.ZeroPoint, nanomaggyZeroPoint)
		if p.ZeroPointForm == survey.FormFlux {
			add(p.ZeroPointKey, math.Pow(10, 0.4*zeroPoint))
		} else {
			add(p.ZeroPointKey, zeroPoint)
		}
		if p.ZeroPointForm == survey.FormPerSecond {
			add("EXPTIME", 1.0)
		}
	}
	scale := nanomaggies(zeroPoint)
	if len(p.Units) > 0 && zeroPoint == b.ZeroPoint {
		add("BUNIT", p.Units[0])
	}
	if f.MJD > 0 {
		add("MJD-OBS", f.MJD)
	}
	if f.Gain > 0 {
		add(keysOr(p.Camera.GainKeys, usualGainKeys)[0], f.Gain*scale)
	}
	if f.Saturation > 0 {
		add(keysOr(p.Camera.SaturationKeys, usualSaturationKeys)[0], f.Saturation/scale)
	}
	out, shape := fits.NewWriter(w), []int{f.Width, f.Height}
	pixels := scaled(f.Pixels, 1/scale)
	for i, bits := range f.Mask {
		if bits&MaskBad != 0 {
			pixels[i] = float32(math.NaN())
		}
	}
	if err := out.Image(shape, pixels, append(cards, extra...)...); err != nil || f.InvVar == nil {
		return err
	}
	return out.Image(shape, scaled(f.InvVar, scale*scale), fits.Card{Key: "EXTNAME", Value: "INVVAR"})
}

func scaled(values []float32, factor float64) []float32 {
	out := make([]float32, len(values))
	for i, v := range values {
		out[i] = float32(float64(v) * factor)
	}
	return out
}
