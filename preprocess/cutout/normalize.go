package cutout

import (
	"math"

	"nightshift/preprocess/lanes"
	"nightshift/preprocess/survey"
)

// Method is a way to take Galactic extinction A out of pixels.
type Method uint8

const (
	// Default multiplies each flux by 10^(0.4 A).
	Default Method = iota
	// Paper subtracts A from each pixel's asinh magnitude, as Menou (2019)
	// does, so that empty sky gains a pedestal that depends on the dust:
	//
	//	f' = 2b sinh(asinh(f/2b) + A ln(10)/2.5)
	//
	// For a band with no softening b it is the same as Default.
	Paper
)

// Normalize turns a stamp into the network's channels, in the same shape: the
// differences of neighbouring bands (u-g, g-r…), then the sum of all bands.
// dst may be the stamp itself. An ebv of NaN leaves the extinction in.
//
// All channels are multiplied by their Gain.
func Normalize(dst, stamp []float32, p *survey.Profile, ebv float64, method Method) {
	dst = dst[:Plane*len(p.Bands)]
	Channels(dst, stamp, p, ebv, method)
	if gain := Gain(dst, Side); gain > 0 {
		lanes.Scale(dst, gain)
	} else {
		clear(dst)
	}
}

// Channels is Normalize without the Gain, for as many pixels as dst holds.
func Channels(dst, stamp []float32, p *survey.Profile, ebv float64, method Method) {
	if math.IsNaN(ebv) {
		ebv = 0
	}
	bands := len(p.Bands)
	stamp = stamp[:len(dst)]
	gains := make([]float32, bands)
	for b, band := range p.Bands {
		gains[b] = float32(math.Pow(10, 0.4*band.Extinction*ebv))
	}
	if method == Paper {
		for b, band := range p.Bands {
			dereddenAsinh(dst[b:], stamp[b:], bands, float64(gains[b]), band.Softening)
			gains[b] = 1
		}
		stamp = dst
	}
	for at := 0; at < len(dst); at += bands {
		in, out := stamp[at:][:len(gains)], dst[at:][:len(gains)]
		last := in[0] * gains[0]
		sum := last
		for b := 1; b < len(gains); b++ {
			flux := in[b] * gains[b]
			out[b-1] = last - flux
			sum += flux
			last = flux
		}
		out[len(out)-1] = sum
	}
}

// Gain returns one over the galaxy's largest pixel in any channel of a square
// about it. That is sought in the central 12x12 pixels, so that a brighter
// neighbour does not set the scale. If no pixel there is positive it is zero.
func Gain(channels []float32, side int) float32 {
	const core = 12
	bands, first := len(channels)/(side*side), (side-core)/2
	var peak float32
	for y := first; y < first+core; y++ {
		peak = max(peak, lanes.Max(channels[(y*side+first)*bands:][:core*bands]))
	}
	if peak > 1e-12 {
		return 1 / peak
	}
	return 0
}

// dereddenAsinh applies the Paper formula to every stride-th value, as
// f' = f cosh a + sqrt(f² + 4b²) sinh a with exp(a) = gain.
func dereddenAsinh(dst, src []float32, stride int, gain, softening float64) {
	cosh, sinh := (gain+1/gain)/2, (gain-1/gain)/2
	if softening == 0 {
		cosh, sinh = gain, 0
	}
	knee := 2 * softening * 1e9 // nanomaggies
	for i := 0; i < len(src); i += stride {
		f := float64(src[i])
		dst[i] = float32(f*cosh + math.Sqrt(f*f+knee*knee)*sinh)
	}
}
