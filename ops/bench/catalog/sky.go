package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"nightshift/catalog"
	"nightshift/models/photoz"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// The sky is a grid of cells, in stripes that cross RA 0 and are added from the
// south. A tile shows one cell and the rim of its neighbours, as an SDSS field does.
const (
	cellWidth, cellHeight = 0.151, 0.208 // degrees
	rim                   = 0.007
	cellsInStripe         = 250
	west, south           = -20.0, -21.0

	meanTile = 426 // observations
	model    = "sdss-0123456789ab"
)

var sdss = survey.SDSS()

type position struct{ ra, dec float64 }

// cellGalaxies returns the same galaxies for a cell each time: half of them in
// the field, and half in clusters of 5 to 300 with a steep core.
func cellGalaxies(stripe, column int) []position {
	random := rand.New(rand.NewPCG(uint64(stripe), uint64(column)))
	anywhere := func() position {
		return position{west + (float64(column)+random.Float64())*cellWidth, south + (float64(stripe)+random.Float64())*cellHeight}
	}
	var galaxies []position
	for range 172 {
		galaxies = append(galaxies, anywhere())
	}
	for range 4 + random.IntN(11) {
		centre := anywhere()
		members := min(5/math.Pow(1-random.Float64(), 0.9), 300)
		for range int(members) {
			r := 6 * math.Sqrt(members) * sky.Arcsecond * min(random.ExpFloat64(), 4)
			sin, cos := math.Sincos(2 * math.Pi * random.Float64())
			galaxies = append(galaxies, position{centre.ra + r*cos, centre.dec + r*sin})
		}
	}
	return galaxies
}

func tileName(n int) string { return fmt.Sprintf("%06d-%d-%04d", n/cellsInStripe, 1, n%cellsInStripe) }

// observe returns the nth tile. Within a stripe, tiles come out of order.
func observe(n int) *catalog.TileResult {
	stripe, column := n/cellsInStripe, n*63%cellsInStripe
	ra, dec := west+(float64(column)+0.5)*cellWidth, south+(float64(stripe)+0.5)*cellHeight
	random := rand.New(rand.NewPCG(uint64(n), math.MaxUint64))
	bands := []float64{1.5, 1.4, 1.3, 1.2, 1.3}
	r := &catalog.TileResult{
		Survey: sdss, Model: model, MJD: 54000 + float64(n)/2400, RA: math.Mod(ra+360, 360), Dec: dec, Area: 0.0366, Dust: "SFD",
		Seeing: bands, Sky: bands, ZeroPoint: bands, Depth: bands, Observations: make([]catalog.Observation, 0, 2*meanTile),
	}
	for neighbour := range 9 {
		for _, g := range cellGalaxies(stripe+neighbour/3-1, column+neighbour%3-1) {
			inside := min(cellWidth/2+rim-math.Abs(g.ra-ra), cellHeight/2+rim-math.Abs(g.dec-dec))
			if inside < 0 {
				continue
			}
			o := measure(g, random)
			o.ID = strconv.Itoa(1237<<48 | stripe<<32 | column<<16 | len(r.Observations))
			if inside < 4*sky.Arcsecond {
				o.Flags |= source.Edge
			}
			r.Observations = append(r.Observations, o)
		}
	}
	return r
}

// measure fills every column that a real observation has.
func measure(g position, random *rand.Rand) catalog.Observation {
	o := catalog.Observation{
		Source: source.New(len(sdss.Bands)), ZPhot: random.Float64(), ZErr: 0.05 * random.Float64(), ZBaseline: random.Float64(),
		Quantiles: make([]float32, len(photoz.QuantileLevels)), InTraining: new(false),
	}
	o.RA, o.Dec = math.Mod(g.ra+360+0.1*sky.Arcsecond*random.NormFloat64(), 360), g.dec+0.1*sky.Arcsecond*random.NormFloat64()
	o.PetroRadius, o.EBV, o.Seeing = 1+3*random.Float64(), 0.1*random.Float64(), 1.3
	for b := range o.Mag {
		o.Mag[b], o.MagErr[b] = 18+4*random.Float64(), 0.2*random.Float64()
	}
	for i, level := range photoz.QuantileLevels {
		o.Quantiles[i] = float32(o.ZPhot + o.ZErr*level)
	}
	if random.IntN(3) == 0 {
		o.Flags = source.Blended
	}
	if random.IntN(3) == 0 {
		o.ModelFlags = source.TooFaint
	}
	return o
}
