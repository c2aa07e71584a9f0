package survey

import (
	"math"
	"time"
)

// The flags of a tile that is outside its survey's limits.
const (
	BadSeeing = "bad_seeing"
	Shallow   = "shallow"
)

// TileFlags returns the names of the limits that a tile is outside, from each
// band's seeing in arcseconds and depth in magnitudes. A value that is NaN or
// absent passes: what could not be measured is flagged on the objects.
func (p *Profile) TileFlags(seeing, depth []float64) []string {
	var blurred, shallow bool
	for i, b := range p.Bands {
		widest, brightest := p.MaxSeeing[b.Name], p.MinDepth[b.Name]
		blurred = blurred || widest > 0 && i < len(seeing) && seeing[i] > widest
		shallow = shallow || brightest > 0 && i < len(depth) && depth[i] < brightest
	}
	flags := []string{}
	if blurred {
		flags = append(flags, BadSeeing)
	}
	if shallow {
		flags = append(flags, Shallow)
	}
	return flags
}

// Night returns, as midnight UTC, the date at the telescope of the evening on
// which the night of an MJD began. Nights change at local mean noon. ok is false
// for an MJD that is NaN, or outside the years 1858 to 4596.
func (p *Profile) Night(mjd float64) (date time.Time, ok bool) {
	if !(mjd >= 0 && mjd < 1e6) {
		return time.Time{}, false
	}
	day := int(math.Floor(mjd + p.Longitude/360 - 0.5))
	return time.Date(1858, time.November, 17+day, 0, 0, 0, 0, time.UTC), true
}
