package simulate

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"nightshift/preprocess/frame"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/wcs"
)

// FieldOptions controls Field. The zero value gives a tile like an SDSS field.
type FieldOptions struct {
	// Width and Height are in pixels; zero selects 2048 and 1489.
	Width, Height int
	// Galaxies is the number to draw; zero selects one for every 10,000 pixels.
	Galaxies int
	// RA and Dec are the centre, in degrees.
	RA, Dec float64
	// EBV is the E(B-V) that dims everything.
	EBV float64
	// Seed selects the tile. Equal options give equal pixels.
	Seed uint64
	// PlantLink is passed to Galaxy.DrawShape.
	PlantLink bool
	// Pointings gives each band's departure from the nominal pointing. Nil
	// selects shifts of up to 12 pixels in all but the reference band.
	Pointings []Pointing
	// Sky is the level left in the frames, in units of its noise. It is tilted
	// by 2% across the tile. Zero means that the sky is subtracted.
	Sky float64
	// Stars multiplies the usual density of stars; zero selects 1.
	Stars float64
	// ZeroPointShift makes each band's frame fainter by so many magnitudes than
	// its header says, as a fault of calibration would. Nil means no shift.
	ZeroPointShift []float64

	index int // among the tiles of one seed
}

// Pointing shifts a band's frame by X and Y pixels and turns it by Angle degrees.
type Pointing struct{ X, Y, Angle float64 }

// Truth is a galaxy as it was put on a tile.
type Truth struct {
	Galaxy
	// ID differs between the tiles of one seed, and between seeds below 900 million.
	ID      int64
	RA, Dec float64
}

// Limits on a simulated tile.
const (
	minSide     = 64
	maxSide     = 8192
	minSpacing  = 400 // pixels a galaxy
	fieldMargin = 24  // pixels at the edges that hold no galaxy's centre
)

// Field simulates one tile: the galaxies that draw gives, at random places,
// among stars and galaxies too faint to measure, under one night's seeing and
// noise. draw is called once for each galaxy, in the order of the result. A
// galaxy with no Shape gets one from DrawShape. A nil draw gives well detected
// galaxies with smooth spectra and no redshifts.
func Field(p *survey.Profile, draw func(*rand.Rand) Galaxy, opts FieldOptions) (frame.Set, []Truth, error) {
	if err := opts.complete(p); err != nil {
		return frame.Set{}, nil, err
	}
	rng := rand.New(rand.NewPCG(opts.Seed, 0x6669656c64+uint64(opts.index)))
	if draw == nil {
		draw = func(rng *rand.Rand) Galaxy {
			g := brightGalaxies.atDepth(p).draw(p, rng)
			g.Shape = Shape{} // so that it gets a PetroRadius too
			return g
		}
	}
	width, height := float64(opts.Width), float64(opts.Height)
	project := func(at Pointing) (*wcs.WCS, error) {
		return wcs.NewTAN(opts.RA, opts.Dec, (width-1)/2+at.X, (height-1)/2+at.Y, wcs.CD(p.PixelScale, at.Angle))
	}
	nominal, err := project(Pointing{})
	if err != nil {
		return frame.Set{}, nil, err
	}
	place := func(g Galaxy, margin float64) Truth {
		ra, dec := nominal.PixelToSky(margin+(width-1-2*margin)*rng.Float64(), margin+(height-1-2*margin)*rng.Float64())
		return Truth{Galaxy: g, RA: ra, Dec: dec}
	}
	var objects []Truth
	for i := range opts.Galaxies {
		g := draw(rng)
		if len(g.Mag) != len(p.Bands) {
			return frame.Set{}, nil, fmt.Errorf("a galaxy has %d magnitudes, but the survey %s has %d bands", len(g.Mag), p.Name, len(p.Bands))
		}
		if g.Shape == (Shape{}) {
			g = g.DrawShape(p, rng, opts.PlantLink)
		}
		objects = append(objects, place(g, fieldMargin))
		objects[i].ID = int64((opts.Seed%900e6*maxTiles+uint64(opts.index))*1e6) + int64(i) + 1
	}
	for _, kind := range opts.backdrop(p) {
		for range kind.count(p, width*height, rng) {
			objects = append(objects, place(kind.draw(p, rng), 0))
		}
	}

	var set frame.Set
	for b, night := range drawConditions(p, rng) {
		var at Pointing
		if opts.Pointings != nil {
			at = opts.Pointings[b]
		} else if b != p.ReferenceIndex() {
			at = Pointing{X: 8*rng.Float64() - 4, Y: 24*rng.Float64() - 12}
		}
		projection, err := project(at)
		if err != nil {
			return frame.Set{}, nil, err
		}
		c := newCanvas(opts.Width, opts.Height)
		throughput := 1.0
		if opts.ZeroPointShift != nil {
			throughput = math.Pow(10, -0.4*opts.ZeroPointShift[b])
		}
		for _, o := range objects {
			o.Shape.Angle += at.Angle * math.Pi / 180
			x, y := projection.SkyToPixel(o.RA, o.Dec)
			c.paint(o.Shape.convolved(c.terms, p, night.psf), throughput*o.flux(p, b, opts.EBV), x, y, night.noise/300)
		}
		c.expose(night, opts.Sky, rng)
		set.Frames = append(set.Frames, &frame.Frame{
			Width: opts.Width, Height: opts.Height, Pixels: c.pixels, WCS: projection,
			MJD: 60000 + float64(opts.Seed%1000), ZeroPoint: cmp.Or(p.Bands[b].ZeroPoint, 22.5), Gain: night.gain,
		})
	}
	return set, objects[:opts.Galaxies:opts.Galaxies], nil
}

func (o *FieldOptions) complete(p *survey.Profile) error {
	o.Width, o.Height, o.Stars = cmp.Or(o.Width, 2048), cmp.Or(o.Height, 1489), cmp.Or(o.Stars, 1)
	o.Galaxies = cmp.Or(o.Galaxies, max(o.Width*o.Height/10000, 1))
	switch {
	case min(o.Width, o.Height) < minSide || max(o.Width, o.Height) > maxSide:
		return fmt.Errorf("a simulated tile's sides must be %d to %d pixels, not %dx%d", minSide, maxSide, o.Width, o.Height)
	case o.Galaxies < 0 || o.Galaxies > o.Width*o.Height/minSpacing:
		return fmt.Errorf("a tile of %dx%d pixels holds 1 to %d galaxies, not %d", o.Width, o.Height, o.Width*o.Height/minSpacing, o.Galaxies)
	case !(o.EBV >= 0 && o.EBV <= 10):
		return fmt.Errorf("E(B-V) must be 0 to 10, not %g", o.EBV)
	case !(o.Stars > 0 && o.Stars <= 300):
		return fmt.Errorf("the density of stars must be above 0 and at most 300 times the usual, not %g", o.Stars)
	case o.Pointings != nil && len(o.Pointings) != len(p.Bands):
		return fmt.Errorf("%d pointings were given for %d bands", len(o.Pointings), len(p.Bands))
	case o.ZeroPointShift != nil && len(o.ZeroPointShift) != len(p.Bands):
		return fmt.Errorf("%d zero-point shifts were given for %d bands", len(o.ZeroPointShift), len(p.Bands))
	case slices.ContainsFunc(o.ZeroPointShift, func(shift float64) bool { return !(math.Abs(shift) <= 5) }):
		return fmt.Errorf("zero-point shifts must be within 5 magnitudes, not %g", o.ZeroPointShift)
	case !(o.RA >= 0 && o.RA <= 360 && math.Abs(o.Dec) <= 90):
		return fmt.Errorf("the position must have an RA of 0 to 360 degrees and a Dec of -90 to 90, not %g, %g", o.RA, o.Dec)
	}
	return nil
}

// backdrop returns what a tile holds beside its drawn galaxies: stars, and
// galaxies below its depth. Both are as many to a pixel as in SDSS, but a small
// tile gets more stars, so that it still shows its PSF.
func (o *FieldOptions) backdrop(p *survey.Profile) []population {
	points, faint := stars, fieldGalaxies
	points.perSquareDegree *= o.Stars * min(max(1, 1e6/float64(o.Width*o.Height)), 8)
	points.brightest = 14.5
	faint.perSquareDegree, faint.brightest, faint.dimmest = 15000, 23, 23.8
	return []population{points.atDepth(p), faint.atDepth(p)}
}

// atDepth moves a population from SDSS's depth and pixel scale to a survey's.
func (o population) atDepth(p *survey.Profile) population {
	const sdssScale, sdssNoise = 0.396, 0.03
	deeper := 2.5 * math.Log10(sdssNoise/typicalNoise(p, p.Bands[p.ReferenceIndex()]))
	o.perSquareDegree *= sdssScale * sdssScale / (p.PixelScale * p.PixelScale)
	o.brightest, o.dimmest = o.brightest+deeper, o.dimmest+deeper
	return o
}

// Rows returns a draw function for Field that deals the given galaxies, of which
// there must be some, in random order: each once before any comes again.
func Rows(galaxies []Galaxy) func(*rand.Rand) Galaxy {
	var order []int
	return func(rng *rand.Rand) Galaxy {
		if len(order) == 0 {
			order = rng.Perm(len(galaxies))
		}
		g := galaxies[order[0]]
		order = order[1:]
		return g
	}
}

// expose adds noise, and a sky of the given level in units of that noise.
func (c *canvas) expose(night conditions, sky float64, rng *rand.Rand) {
	deviates := c.light[:c.width]
	level := float32(sky * night.noise)
	for y := range c.height {
		for i := range deviates {
			deviates[i] = float32(rng.NormFloat64())
		}
		row := c.pixels[y*c.width:][:c.width]
		lanes.AddNoisy(row, row, deviates, float32(night.noise*night.noise), float32(1/night.gain))
		lanes.SubtractLine(row, row, -level*(1+0.01*float32(y)/float32(c.height)), -0.01*level/float32(c.width))
	}
}

// Place returns a position at high Galactic latitude that depends on the seed,
// so that the tiles of different seeds seldom overlap.
func Place(seed uint64) (ra, dec float64) {
	rng := rand.New(rand.NewPCG(seed, 0x706c616365))
	return math.Round(150 + 70*rng.Float64()), math.Round(500*rng.Float64()) / 10
}
