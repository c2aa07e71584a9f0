package photoz

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"nightshift/baseline/metrics"
	"nightshift/models/photoz/density"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// Input names something that the default network can use beside magnitudes.
type Input string

// The optional inputs.
const (
	Errors     Input = "errors"
	Size       Input = "size"
	Extinction Input = "extinction"
	Seeing     Input = "seeing"
)

var allInputs = []Input{Errors, Size, Extinction, Seeing}

const (
	// neededShare is the share of training rows that must have an input for it
	// to be used. Were it rarer, having it would tell the network which
	// catalogue a row came from, and so its redshift.
	neededShare = 0.9
	// dropShare is how often training hides each input, and the bands, so that
	// the network also learns to do without.
	dropShare = 0.1
	// leastEBV is added to E(B-V), so that zero has a logarithm.
	leastEBV = 0.01
	// squashLimit bounds the features.
	squashLimit = 8
)

// values appends the input's numbers, on a scale where they are roughly
// normal. Those that are unknown are not finite.
func (e *encoder) values(dst []float64, in Input, s *source.Source) []float64 {
	switch in {
	case Errors:
		for b, err := range s.MagErr {
			dst = append(dst, math.Log(err/e.errorPerFlux(b, s.Mag[b])))
		}
	case Size:
		dst = append(dst, math.Log(s.PetroRadius))
	case Extinction:
		dst = append(dst, math.Log(s.EBV+leastEBV))
	case Seeing:
		dst = append(dst, math.Log(s.Seeing))
	}
	return dst
}

// set is the inverse of values.
func (e *encoder) set(in Input, s *source.Source, values []float64) {
	switch in {
	case Errors:
		for b, v := range values {
			s.MagErr[b] = math.Exp(v) * e.errorPerFlux(b, s.Mag[b])
		}
	case Size:
		s.PetroRadius = math.Exp(values[0])
	case Extinction:
		s.EBV = math.Exp(values[0]) - leastEBV
	case Seeing:
		s.Seeing = math.Exp(values[0])
	}
}

// errorPerFlux is the error that one nanomaggy makes in a magnitude. Errors are
// given to the network as fluxes, because those of the sky tell a galaxy's area.
func (e *encoder) errorPerFlux(b int, mag float64) float64 {
	band := e.profile.Bands[b]
	return band.MagnitudeError(band.Flux(mag), 1)
}

func finite(x float64) bool { return !math.IsNaN(x - x) }

func allFinite(x []float64) bool {
	return !slices.ContainsFunc(x, func(v float64) bool { return !finite(v) })
}

// colours appends the reference magnitude, then the colours of neighbouring bands.
func colours(dst, mag []float64, reference int) []float64 {
	dst = append(dst, mag[reference])
	for b := 1; b < len(mag); b++ {
		dst = append(dst, mag[b-1]-mag[b])
	}
	return dst
}

// encoder turns a source into the default network's features.
//
// Its axes are the reference magnitude, the colours and the optional inputs.
// Each gives two features: its standardized value, and its residual after a
// linear fit on the axes before it. The residuals spread out the thin sheet on
// which galaxies lie; of magnitude errors they leave what tells of size. Then
// comes a mark for each band and input that is missing.
type encoder struct {
	profile *survey.Profile
	// MeanMag fills in a missing band, from the nearest one that is known.
	MeanMag []float64        `json:"mean_mag"`
	Inputs  []Input          `json:"inputs"`
	Centre  []float64        `json:"centre"`
	Scale   []float64        `json:"scale"`
	Joint   density.Gaussian `json:"joint"`
	// Limits holds, for each input, the chi-squared of its residuals that 99.8%
	// of the training rows stay below. Beyond that the input counts as missing:
	// errors or sizes from another pipeline must not be read as a redshift.
	Limits []float64 `json:"limits"`
}

// fitEncoder fits an encoder to sources that have every band. It uses each
// input that is not ignored, is common enough, and varies.
func fitEncoder(sources []*source.Source, p *survey.Profile, ignore []Input) *encoder {
	e := &encoder{profile: p, MeanMag: make([]float64, len(sources[0].Mag))}
	for _, s := range sources {
		for b, m := range s.Mag {
			e.MeanMag[b] += m / float64(len(sources))
		}
	}
	for _, in := range allInputs {
		var known []float64
		for _, s := range sources {
			if v := e.values(nil, in, s); allFinite(v) {
				known = append(known, v[0])
			}
		}
		if !slices.Contains(ignore, in) && float64(len(known)) >= neededShare*float64(len(sources)) && stat.StdDev(known, nil) > 0.01 {
			e.Inputs = append(e.Inputs, in)
		}
	}
	var rows [][]float64
	for _, s := range sources {
		row := colours(nil, s.Mag, p.ReferenceIndex())
		for _, in := range e.Inputs {
			row = e.values(row, in, s)
		}
		if allFinite(row) {
			rows = append(rows, row)
		}
	}
	column := make([]float64, len(rows))
	for axis := range rows[0] {
		for i, row := range rows {
			column[i] = row[axis]
		}
		slices.Sort(column)
		e.Centre = append(e.Centre, (metrics.Quantile(column, 0.9)+metrics.Quantile(column, 0.1))/2)
		e.Scale = append(e.Scale, max((metrics.Quantile(column, 0.9)-metrics.Quantile(column, 0.1))/2.56, 0.01))
		for _, row := range rows {
			row[axis] = e.standard(axis, row[axis])
		}
	}
	e.Joint = density.FitGaussian(rows, nil, 0.02)
	e.fitLimits(rows, sources[0])
	return e
}

// fitLimits sets Limits from standardized rows, which it whitens in place.
func (e *encoder) fitLimits(rows [][]float64, example *source.Source) {
	for _, row := range rows {
		for axis := range row {
			mean, sigma := e.Joint.Expect(row[:axis])
			row[axis] = (row[axis] - mean) / sigma
		}
	}
	first := len(e.MeanMag)
	for _, in := range e.Inputs {
		chi2, end := make([]float64, len(rows)), first+len(e.values(nil, in, example))
		for i, row := range rows {
			for _, w := range row[first:end] {
				chi2[i] += w * w
			}
		}
		slices.Sort(chi2)
		e.Limits, first = append(e.Limits, metrics.Quantile(chi2, 0.998)), end
	}
}

// squash is x near zero and levels off at ±squashLimit, so that wild values stay mild.
func squash(x float64) float64 { return x / math.Sqrt(1+x*x/(squashLimit*squashLimit)) }

// unsquash is the inverse of squash, up to ten times its limit.
func unsquash(y float64) float64 { return y / math.Sqrt(max(1-y*y/(squashLimit*squashLimit), 0.01)) }

func (e *encoder) standard(axis int, x float64) float64 {
	return squash((x - e.Centre[axis]) / e.Scale[axis])
}

// width is the number of features.
func (e *encoder) width() int { return 2*len(e.Centre) + len(e.MeanMag) + len(e.Inputs) }

// photometric appends those of a source's features that the magnitudes alone give.
func (e *encoder) photometric(dst, features []float32) []float32 {
	axes, bands := len(e.Centre), len(e.MeanMag)
	return append(append(dst, features[:bands]...), features[axes:axes+bands]...)
}

// open gives a decoded encoder its profile, and reports whether its parts agree in size.
func (e *encoder) open(p *survey.Profile) bool {
	e.profile = p
	bands := len(p.Bands)
	s := source.New(bands)
	axes := make([]float64, bands)
	for _, in := range e.Inputs {
		axes = e.values(axes, in, &s)
	}
	return len(e.MeanMag) == bands && len(e.Limits) == len(e.Inputs) &&
		len(e.Centre) == len(axes) && len(e.Scale) == len(axes) && e.Joint.Valid(len(axes))
}

// encode writes the features of a source. With a generator it hides bands and
// inputs at random, and returns the row's weight in training: a row that
// lacks an input counts only as much as the others do when theirs is hidden,
// so the rows seen without it are a fair sample of all.
func (e *encoder) encode(dst []float32, s *source.Source, rng *rand.Rand) (weight float32) {
	axes, bands := len(e.Centre), len(e.MeanMag)
	marks := dst[2*axes:]
	clear(marks)
	var buffers [3][24]float64
	mag := append(buffers[0][:0], s.Mag...)
	if rng != nil && bands > 1 && rng.Float64() < dropShare {
		for more := true; more; more = rng.Float64() < 0.4 {
			mag[rng.IntN(bands)] = math.NaN()
		}
	}
	e.fillBands(mag, marks)

	// put appends an axis; an unknown value is given its expected one.
	white := buffers[1][:0]
	put := func(x float64) (chi2 float64) {
		axis := len(white)
		mean, sigma := e.Joint.Expect(white)
		value := mean
		if finite(x) {
			value = e.standard(axis, x)
		}
		w := (value - mean) / sigma
		white, dst[axis], dst[axes+axis] = append(white, w), float32(value), float32(squash(w))
		return w * w
	}
	for _, x := range colours(buffers[2][:0], mag, e.profile.ReferenceIndex()) {
		put(x)
	}
	weight = 1
	for i, in := range e.Inputs {
		values, first := e.values(buffers[2][:0], in, s), len(white)
		known, chi2 := true, 0.0
		for b, x := range values {
			if in == Errors && marks[b] != 0 {
				x = math.NaN()
			} else if !finite(x) {
				known = false
			}
			chi2 += put(x)
		}
		if !known {
			weight *= dropShare
		}
		if !known || chi2 > e.Limits[i] || rng != nil && rng.Float64() < dropShare {
			white, marks[bands+i] = white[:first], 1
			for range values {
				put(math.NaN())
			}
		}
	}
	return weight
}

// fillBands marks the missing magnitudes, and gives each the mean colour
// against the nearest known band.
func (e *encoder) fillBands(mag []float64, marks []float32) {
	for b, m := range mag {
		if !finite(m) {
			marks[b] = 1
		}
	}
	for b := range mag {
		if marks[b] == 0 {
			continue
		}
		mag[b] = e.MeanMag[b]
		for step := len(mag) - 1; step > 0; step-- {
			for _, near := range [2]int{b - step, b + step} {
				if near >= 0 && near < len(mag) && marks[near] == 0 {
					mag[b] = mag[near] + e.MeanMag[b] - e.MeanMag[near]
				}
			}
		}
	}
}
