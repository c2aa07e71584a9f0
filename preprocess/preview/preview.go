// Package preview draws a measured tile, and the stamps that the network sees.
package preview

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"strconv"

	"nightshift/preprocess/cutout"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/tile"
)

// Options says what is known of a tile beyond its measurement.
type Options struct {
	Title string
	// Method is how the network's inputs are dereddened.
	Method cutout.Method
	// Redshifts and Flags are nil, or hold the model's for each source.
	Redshifts []float64
	Flags     []source.Flags
}

const (
	margin = 12
	// A tile is enlarged or binned by a whole factor, to fit these sides.
	leastWidth, mostSide = 960, 2400
)

// picture is one preview in the making.
type picture struct {
	*image.RGBA
	Options
	tile    *tile.Tile
	profile *survey.Profile
}

// Draw returns the tile in colour, y upwards, with its objects marked and its
// sources numbered from 1. Below is a sheet of stamps, each in colour and as
// the channels that the network is given.
func Draw(t *tile.Tile, p *survey.Profile, opts Options) *image.RGBA {
	width, height := t.Size()
	v := viewOf(width, height)
	v.corner = image.Pt(margin, margin+2*lineHeight)
	shown := v.bounds(width, height)
	sheet := sheetOf(len(t.Sources), len(p.Bands), max(shown.Dx(), leastWidth))
	sheet.corner = image.Pt(margin, shown.Max.Y+margin)

	pic := &picture{Options: opts, tile: t, profile: p}
	pic.RGBA = image.NewRGBA(image.Rectangle{Max: shown.Union(sheet.bounds()).Max.Add(image.Pt(margin, margin))})
	draw.Draw(pic, pic.Rect, image.NewUniform(paper), image.Point{}, draw.Src)
	pic.drawLegend()
	pic.drawSky(v, shown)
	pic.drawMarks(v, shown)
	pic.drawSheet(sheet)
	return pic.RGBA
}

func (pic *picture) flags(i int) source.Flags {
	if pic.Flags != nil {
		return pic.Flags[i]
	}
	return pic.tile.Sources[i].Flags
}

// ink returns the colour of a source. The model's flags about its training
// range count for less than faults of the measurement.
func (pic *picture) ink(i int) color.RGBA {
	switch {
	case !(pic.tile.Sources[i].Flags &^ source.NoModel).Good():
		return spoiltInk
	case !pic.flags(i).Good():
		return doubtInk
	}
	return goodInk
}

func (pic *picture) drawLegend() {
	t, counts := pic.tile, map[color.RGBA]int{}
	for i := range t.Sources {
		counts[pic.ink(i)]++
	}
	c, names := newColours(pic.profile, 1), pic.profile.BandNames()
	write(pic, image.Pt(margin, margin), textInk, fmt.Sprintf("%s   RA %.4f, Dec %+.4f   bands %s, %s, %s as red, green, blue",
		pic.Title, t.RA, t.Dec, names[c.bands[0]], names[c.bands[1]], names[c.bands[2]]))
	at := image.Pt(margin, margin+lineHeight)
	for _, entry := range []struct {
		ink   color.RGBA
		count int
		text  string
	}{
		{goodInk, counts[goodInk], "good galaxies"}, {doubtInk, counts[doubtInk], "measured, redshift not good"},
		{spoiltInk, counts[spoiltInk], "badly measured"}, {starInk, len(t.Stars), "stars"}, {faintInk, len(t.Faint), "too faint to tell"},
	} {
		at.X = write(pic, at, entry.ink, fmt.Sprintf("%d %s   ", entry.count, entry.text))
	}
}

// view maps a tile's pixels to the picture's.
type view struct {
	corner       image.Point
	bin, enlarge int // one of them is 1
}

func viewOf(width, height int) view {
	v := view{bin: 1, enlarge: max(min(leastWidth/width, mostSide/height), 1)}
	for v.bin < cutout.Side && (max(width, height)/v.bin > mostSide || cutout.Side%v.bin != 0) {
		v.bin++
	}
	return v
}

func (v view) bounds(width, height int) image.Rectangle {
	return image.Rect(0, 0, width/v.bin*v.enlarge, height/v.bin*v.enlarge).Add(v.corner)
}

// drawSky paves the tile with stamps, which registers the bands.
func (pic *picture) drawSky(v view, shown image.Rectangle) {
	noise := pic.tile.Bands[pic.profile.ReferenceIndex()].Noise
	for _, band := range pic.tile.Bands {
		if !(noise > 0) {
			noise = band.Noise
		}
	}
	bands, side := len(pic.profile.Bands), cutout.Side/v.bin
	c := newColours(pic.profile, noise*float64(v.bin))
	stamp, binned := make([]float32, cutout.Plane*bands), make([]float32, side*side*bands)
	sky := pic.SubImage(shown).(*image.RGBA)
	width, height := pic.tile.Size()
	for y := 0; y < height; y += cutout.Side {
		for x := 0; x < width; x += cutout.Side {
			cutout.Cut(stamp, pic.tile.Views(float64(x)+cutout.Centre, float64(y)+cutout.Centre, 1))
			clear(binned)
			for at := range cutout.Plane {
				sums := binned[(at/cutout.Side/v.bin*side+at%cutout.Side/v.bin)*bands:]
				for b, flux := range stamp[at*bands:][:bands] {
					sums[b] += flux
				}
			}
			for at := range side * side {
				colour := c.of(binned[at*bands:])
				left, bottom := shown.Min.X+(x/v.bin+at%side)*v.enlarge, shown.Max.Y-1-(y/v.bin+at/side)*v.enlarge
				for k := range v.enlarge * v.enlarge {
					sky.SetRGBA(left+k%v.enlarge, bottom-k/v.enlarge, colour)
				}
			}
		}
	}
}

func (pic *picture) drawMarks(v view, shown image.Rectangle) {
	sky, zoom := pic.SubImage(shown).(*image.RGBA), float64(v.enlarge)/float64(v.bin)
	mark := func(x, y, radius float64, ink color.RGBA) image.Point {
		x, y = float64(shown.Min.X)+(x+0.5)*zoom, float64(shown.Max.Y)-(y+0.5)*zoom
		radius = max(radius*zoom, 4)
		circle(sky, x, y, radius, ink)
		return image.Pt(int(x+0.75*radius)+2, int(y-0.75*radius)-lineHeight+3)
	}
	for _, at := range pic.tile.Faint {
		mark(at[0], at[1], 4, faintInk)
	}
	for _, at := range pic.tile.Stars {
		mark(at[0], at[1], 7, starInk)
	}
	for i, s := range pic.tile.Sources {
		radius := 9.0
		if r := 1.5 * s.PetroRadius / pic.profile.PixelScale; r > radius {
			radius = min(r, 300)
		}
		x, y := pic.tile.Pixel(i)
		write(sky, mark(x, y, radius, pic.ink(i)), pic.ink(i), strconv.Itoa(i+1))
	}
}
