package tile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/mixture"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/skytest"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
	"nightshift/preprocess/wcs"
)

const side = 320

var (
	sdss   = survey.SDSS()
	noDust = must(dust.Constant(0))
	// galaxies have these fluxes in r, and bandFlux times as much in each band.
	galaxies = []skytest.Object{{X: 120.2, Y: 140.7, Flux: 200}, {X: 200.5, Y: 170.5, Flux: 100}}
	bandFlux = []float64{0.3, 0.6, 1, 1.3, 1.5}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type pointing struct{ dx, dy, angle float64 }

// observe paints the galaxies and a ring of stars, at their pixels in r.
func observe(pointings [5]pointing, more ...skytest.Object) (set frame.Set) {
	nominal := skytest.Frame(side, side, 0, 0, 0, 0)
	for b, at := range pointings {
		f := skytest.Frame(side, side, at.dx, at.dy, at.angle, uint64(b))
		axes := cutout.Register(nominal, f).At(0, 0)
		for i, o := range slices.Concat(skytest.Stars(side/2, side/2, 115), galaxies, more) {
			if i >= 12 {
				o.Profile, o.Shape = mixture.Exponential, mixture.Ellipse(4, 0.4, math.Atan2(axes.YX, axes.XX))
			}
			o.X, o.Y = f.WCS.SkyToPixel(nominal.WCS.PixelToSky(o.X, o.Y))
			o.Flux *= bandFlux[b]
			skytest.Paint(f, 3.6-0.2*float64(b), o)
		}
		set.Frames = append(set.Frames, f)
	}
	return set
}

func position(o skytest.Object) (ra, dec float64) {
	return skytest.Frame(side, side, 0, 0, 0, 0).WCS.PixelToSky(o.X, o.Y)
}

// checkRows fails unless the tile holds the galaxies, and their stamps are centred.
func checkRows(t *testing.T, tile *Tile) {
	t.Helper()
	if len(tile.Sources) != len(galaxies) {
		t.Fatalf("found %+v", tile.Sources)
	}
	stamp := make([]float32, cutout.Plane*5)
	for i, s := range tile.Sources {
		ra, dec := position(galaxies[i])
		if off := sky.Separation(ra, dec, s.RA, s.Dec) / sky.Arcsecond; off > 0.03 || s.Flags != 0 {
			t.Errorf(`galaxy %d is %.3f" off, with flags %v`, i, off, s.Flags.Names())
		}
		tile.Stamp(i, stamp)
		for b, band := range sdss.Bands {
			if want := band.Magnitude(galaxies[i].Flux * bandFlux[b]); !(math.Abs(s.Mag[b]-want) < 0.015+3*s.MagErr[b]) {
				t.Errorf("galaxy %d has %s = %.3f ± %.3f, want %.3f", i, band.Name, s.Mag[b], s.MagErr[b], want)
			}
			var flux, x, y float64
			for at := range 12 * 12 {
				v := float64(stamp[((30+at/12)*cutout.Side+30+at%12)*5+b])
				flux, x, y = flux+v, x+v*(float64(at%12)-5.5), y+v*(float64(at/12)-5.5)
			}
			if off := math.Hypot(x, y) / flux; !(off < 0.15) {
				t.Errorf("galaxy %d lies %.2f pixels from its stamp's centre in %s", i, off, band.Name)
			}
		}
	}
}

func TestBandsMayLieAnyWay(t *testing.T) {
	for name, pointings := range map[string][5]pointing{
		"aligned":   {},
		"displaced": {{3, 12, 0}, {-3, -12, 0}, {}, {3.4, 11.5, 0}, {-12, 3, 0}},
		"turned":    {{3, 12, 0.3}, {-3, -12, 45}, {2, 2, -20}, {3.4, 11.5, 180}, {-12, 3, 100}},
	} {
		t.Run(name, func(t *testing.T) { checkRows(t, must(Measure(sdss, observe(pointings), Options{Dust: noDust}))) })
	}
}

func TestReferencePixelAtACentreOrACorner(t *testing.T) {
	set := observe([5]pointing{})
	var tiles []*Tile
	for _, at := range []float64{100, 99.5} {
		var inputs []frame.Input
		for b, f := range set.Frames {
			moved := *f
			ra, dec := f.WCS.PixelToSky(at, at)
			moved.WCS = must(wcs.NewTAN(ra, dec, at, at, wcs.CD(0.396, 0)))
			var file bytes.Buffer
			if err := frame.Write(&file, &moved, sdss, b); err != nil {
				t.Fatal(err)
			}
			inputs = append(inputs, frame.Input{Data: file.Bytes()})
		}
		tiles = append(tiles, must(Measure(sdss, must(frame.Load(sdss, inputs))[0], Options{Dust: noDust})))
		checkRows(t, tiles[len(tiles)-1])
	}
	for i, a := range tiles[0].Sources {
		if b := tiles[1].Sources[i]; sky.Separation(a.RA, a.Dec, b.RA, b.Dec) > 0.001*sky.Arcsecond || math.Abs(a.Mag[0]-b.Mag[0]) > 1e-4 {
			t.Errorf("got %+v and %+v", a, b)
		}
	}
}

type unseen struct{ dust.Map }

func (unseen) EBV(_, _ float64) float64 { return math.NaN() }

func TestExtinction(t *testing.T) {
	set := observe([5]pointing{})
	first := func(m dust.Map) source.Source { return must(Measure(sdss, set, Options{Dust: m})).Sources[0] }
	if s := first(must(dust.Constant(0.1))); math.Abs(first(noDust).Mag[2]-s.Mag[2]-0.2285) > 1e-9 || s.EBV != 0.1 {
		t.Errorf("an E(B-V) of 0.1 is recorded as %g and gives A_r = %g", s.EBV, first(noDust).Mag[2]-s.Mag[2])
	}
	if s := first(unseen{noDust}); s.Flags != source.NoDust || !math.IsNaN(s.Mag[2]) {
		t.Errorf("where the map is blank, r = %g with flags %v", s.Mag[2], s.Flags.Names())
	}
	if _, err := Measure(sdss, set, Options{}); !errors.Is(err, ErrNoDust) {
		t.Errorf("with no dust map: %v", err)
	}
}

func TestACatalogueGivesTheRows(t *testing.T) {
	set, ids := observe([5]pointing{}), []string{"1237649770260463687", "1237649770260463688"}
	measure := func(header, cells string) *Tile {
		text := "objID,ra,dec" + header + "\n1,10,10" + cells + "\n2,NaN,10" + cells + "\n"
		for i, id := range ids {
			ra, dec := position(galaxies[i])
			text += fmt.Sprintf("%s,%.8f,%.8f%s\n", id, ra, dec, cells)
		}
		catalog := must(source.FromTable(must(table.Parse([]byte(text))), sdss, source.Options{}))
		tile := must(Measure(sdss, set, Options{Catalog: catalog, Dust: noDust}))
		if len(tile.Sources) != 2 || tile.Sources[0].ID != ids[0] || tile.Sources[1].ID != ids[1] || tile.OffTile != 1 {
			t.Fatalf("%d rows lie off the tile, and these on it: %+v", tile.OffTile, tile.Sources)
		}
		if !slices.Contains(tile.Notes, "1 of the catalogue's 4 galaxies have no position, and are left out") {
			t.Errorf("the notes are %q", tile.Notes)
		}
		return tile
	}
	checkRows(t, measure("", ""))
	if s := measure(",u,g,r,i,z", ",21,20,19,18.5,18").Sources[1]; s.Mag[2] != 19 || s.Flags != 0 || math.Abs(s.Seeing/0.396-3.2) > 0.1 {
		t.Errorf("the catalogue's row became %+v", s)
	}
}

func TestWhatIsNotObservedIsFlagged(t *testing.T) {
	flags := func(tile *Tile, o skytest.Object) source.Flags {
		for i, s := range tile.Sources {
			if x, y := tile.Pixel(i); math.Hypot(x-o.X, y-o.Y) < 1 {
				return s.Flags
			}
		}
		t.Fatalf("no galaxy at %+v", o)
		return 0
	}
	atEdge := skytest.Object{X: 30, Y: 310, Flux: 50}
	set := observe([5]pointing{}, atEdge)
	for at := range set.Frames[3].Pixels { // padded with zeros, as a mosaic is
		if at%side > 200 {
			set.Frames[3].Pixels[at] = 0
		}
	}
	tile := must(Measure(sdss, set, Options{Dust: noDust}))
	if a, b, c := flags(tile, galaxies[0]), flags(tile, galaxies[1]), flags(tile, atEdge); a != 0 || b != source.Masked || c != source.Edge {
		t.Errorf("flags %v, %v and %v, want none, masked and edge", a.Names(), b.Names(), c.Names())
	}
	set.Frames[2] = nil
	tile = must(Measure(sdss, set, Options{Dust: noDust}))
	if flags(tile, galaxies[0]) != source.MissingBand || !math.IsNaN(tile.Sources[0].Mag[2]) || !strings.Contains(strings.Join(tile.Notes, "\n"), "band r is missing") {
		t.Errorf("without r: %+v, notes %q", tile.Sources[0], tile.Notes)
	}
}

func TestAnotherPixelScaleIsRefused(t *testing.T) {
	p := survey.SDSS()
	p.PixelScale = 0.05
	if _, err := Measure(p, observe([5]pointing{}), Options{Dust: noDust}); err == nil || !strings.Contains(err.Error(), `0.396" wide`) {
		t.Errorf("got %v", err)
	}
}

func TestAnyPixelsGiveFiniteOrFlaggedRows(t *testing.T) {
	whole := observe([5]pointing{})
	stamp := make([]float32, cutout.Plane*5)
	rapid.Check(t, func(t *rapid.T) {
		var set frame.Set
		for _, original := range whole.Frames {
			f := *original
			f.Width, f.Height = side-rapid.IntRange(0, side-1).Draw(t, "trim"), side-rapid.IntRange(0, side-1).Draw(t, "crop")
			f.Pixels = nil
			for y := range f.Height {
				f.Pixels = append(f.Pixels, original.Pixels[y*side:][:f.Width]...)
			}
			for range rapid.IntRange(0, 3).Draw(t, "blots") {
				value := rapid.SampledFrom([]float64{0, 1, -50, 70, 1e14, -1e14, 3e38, math.NaN(), math.Inf(1)}).Draw(t, "value")
				x, y, size := rapid.IntRange(100, 220).Draw(t, "x"), rapid.IntRange(120, 190).Draw(t, "y"), rapid.IntRange(1, 200).Draw(t, "size")
				for k := range size * size {
					f.Pixels[(y+k/size)%f.Height*f.Width+(x+k%size)%f.Width] = float32(value)
				}
			}
			set.Frames = append(set.Frames, &f)
		}
		tile := must(Measure(sdss, set, Options{Dust: noDust}))
		for i, s := range tile.Sources {
			sum := s.RA + s.Dec + s.PetroRadius + s.Seeing
			for b := range s.Mag {
				sum += s.Mag[b] + s.MagErr[b]
			}
			if tile.Stamp(i, stamp); s.Flags.Good() && sum-sum != 0 || slices.ContainsFunc(stamp, func(v float32) bool { return v-v != 0 }) {
				t.Fatalf("not finite, in its row or its stamp: %+v", s)
			}
		}
	})
}
