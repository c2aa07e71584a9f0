package frame

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"nightshift/preprocess/sky"
	"nightshift/preprocess/survey"
)

// group is the images of one Set, by band.
type group []*layer

// lead returns the group's image in the reference band, or else its first.
func (g group) lead(p *survey.Profile) *layer { return cmp.Or(g[p.ReferenceIndex()], cmp.Or(g...)) }

// footprint is where an image lies on the sky.
type footprint struct {
	*layer
	centre, corner sky.Vector
	radius         float64 // to a corner, in degrees
}

func newFootprint(l *layer) footprint {
	f := footprint{layer: l}
	f.centre = sky.Unit(l.wcs.PixelToSky(float64(l.width()-1)/2, float64(l.height()-1)/2))
	f.corner = sky.Unit(l.wcs.PixelToSky(-0.5, -0.5))
	f.radius = f.centre.Angle(f.corner)
	return f
}

func (f footprint) holds(ra, dec float64) bool {
	x, y := f.wcs.SkyToPixel(ra, dec)
	return x >= -0.5 && x <= float64(f.width())-0.5 && y >= -0.5 && y <= float64(f.height())-0.5
}

// overlaps reports whether a point of a grid over either image lies on the other.
func (f footprint) overlaps(g footprint) bool {
	const margin = 1.1 // for distortion
	return f.centre.Angle(g.centre) < margin*(f.radius+g.radius) && (f.reaches(g) || g.reaches(f))
}

func (f footprint) reaches(g footprint) bool {
	const steps = 16
	for i := range steps + 1 {
		for j := range steps + 1 {
			if g.holds(f.wcs.PixelToSky(float64(i*(f.width()-1))/steps, float64(j*(f.height()-1))/steps)) {
				return true
			}
		}
	}
	return false
}

// groupImages sorts images into sets by where they lie, since detector names
// do not say which images share a sky once the bands are dithered. The
// reference band starts the sets; each other image joins the nearest that it
// overlaps, or starts its own.
func groupImages(p *survey.Profile, images []*layer) ([]group, error) {
	byBand := make([][]footprint, len(p.Bands))
	for _, l := range images {
		f := newFootprint(l)
		for _, other := range byBand[l.band] {
			// Detectors may overlap, but two images in one place are one detector.
			if other.input != l.input || f.centre.Angle(other.centre)+f.corner.Angle(other.corner) < 2*p.PixelScale*sky.Arcsecond {
				return nil, fmt.Errorf("band %s is given twice: in %s and in %s", p.Bands[l.band].Name, other.layer, l)
			}
		}
		byBand[l.band] = append(byBand[l.band], f)
	}
	reference := p.ReferenceIndex()
	var groups []group
	var seeds []footprint
	for _, band := range slices.Concat(byBand[reference:], byBand[:reference]) {
		joined := join(groups, seeds, band)
		if len(seeds) > 0 && len(band) > 0 && !slices.Contains(joined, true) {
			return nil, fmt.Errorf("%s and %s do not overlap on the sky: their centres are %.3g degrees apart, so they are not bands of one tile",
				seeds[0].layer, band[0].layer, seeds[0].centre.Angle(band[0].centre))
		}
		for i, f := range band {
			if !joined[i] {
				g := make(group, len(p.Bands))
				g[f.band] = f.layer
				groups, seeds = append(groups, g), append(seeds, f)
			}
		}
	}
	return groups, nil
}

// join puts the images of one band into groups, nearest pairs first, and reports which found one.
func join(groups []group, seeds, band []footprint) []bool {
	type pair struct {
		image, group int
		distance     float64
	}
	var pairs []pair
	for i, f := range band {
		for g, seed := range seeds {
			if f.overlaps(seed) {
				pairs = append(pairs, pair{i, g, f.centre.Angle(seed.centre)})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.distance, b.distance) })
	joined := make([]bool, len(band))
	for _, pair := range pairs {
		if l := band[pair.image].layer; !joined[pair.image] && groups[pair.group][l.band] == nil {
			groups[pair.group][l.band], joined[pair.image] = l, true
		}
	}
	return joined
}

// detectorName returns the name that the header of group i gives it if no other
// group has the same, and else its number from 1.
func detectorName(p *survey.Profile, groups []group, i int) string {
	for _, key := range []string{"EXTNAME", "DETPOS", "CCDNAME", "CCDNUM", "DETECTOR", "EXTVER"} {
		names := map[string]bool{"": true}
		for _, g := range groups {
			names[g.lead(p).hdu.Header.Text(key)] = true
		}
		if len(names) > len(groups) {
			return groups[i].lead(p).hdu.Header.Text(key)
		}
	}
	return strconv.Itoa(i + 1)
}
