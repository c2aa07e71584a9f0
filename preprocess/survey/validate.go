package survey

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxBands is the most bands that a profile may have.
const MaxBands = 64

// Names become parts of the names of views and columns.
var (
	surveyName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)
	bandName   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_]{0,23}$`)
)

// faults collects all that is wrong with a profile, so that one run shows it.
type faults []string

func (f *faults) unless(ok bool, format string, args ...any) {
	if !ok {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

// Validate reports each setting that is missing or out of range, by its name
// in the configuration file.
func (p *Profile) Validate() error {
	if p == nil {
		return errors.New("the survey profile is empty")
	}
	var f faults
	f.unless(surveyName.MatchString(p.Name), "name must be up to 40 lower-case letters, digits, _ and -, starting with a letter")
	f.unless(len(p.Bands) >= 1 && len(p.Bands) <= MaxBands, "bands must list 1 to %d bands, not %d", MaxBands, len(p.Bands))
	for i := range p.Bands {
		p.checkBand(&f, i)
	}
	f.unless(p.ReferenceIndex() >= 0, "reference is %q, and must be one of the bands (%s)", p.Reference, strings.Join(p.BandNames(), ", "))
	f.unless(p.PixelScale >= 0.001 && p.PixelScale <= 60, "pixel_scale is %g, and must be from 0.001 to 60 arcseconds", p.PixelScale)
	f.unless(math.Abs(p.Longitude) <= 180, "longitude is %g, and must be from -180 to 180 degrees east", p.Longitude)
	f.unless(slices.Contains([]ZeroPointForm{"", FormMagnitude, FormPerSecond, FormFlux}, p.ZeroPointForm),
		"zero_point_form is %q, and must be %s, %s or %s", p.ZeroPointForm, FormMagnitude, FormPerSecond, FormFlux)
	f.unless(p.ZeroPointForm == "" || p.ZeroPointKey != "", "zero_point_form needs zero_point_key")
	f.unless(len(p.ColourCuts) == 0 || len(p.ColourCuts) == len(p.Bands)-1,
		"colour_cuts has %d pairs, and must have none or one for each of the %d colours", len(p.ColourCuts), len(p.Bands)-1)
	for i, cut := range p.ColourCuts {
		f.unless(cut[0] < cut[1], "colour_cuts[%d] is %v, and must be [low, high]", i, cut)
	}
	p.checkLimits(&f, "max_seeing", p.MaxSeeing, 600)
	p.checkLimits(&f, "min_depth", p.MinDepth, 40)
	for _, plane := range slices.Sorted(maps.Keys(p.Planes)) {
		f.unless(slices.Contains(planes, plane), "planes has %q, and may have only %v", plane, planes)
	}
	for _, flag := range slices.Concat(p.Mask.Bad, p.Mask.Saturated) {
		n, err := strconv.Atoi(flag)
		f.unless(p.Mask.Codes || err != nil || n >= 0 && n < 32, "mask has bit %s: give bit numbers from 0 to 31, not their values", flag)
		f.unless(!p.Mask.Codes || err == nil, "mask has %q, and with codes must have numbers", flag)
	}
	if re, err := p.pattern(); err != nil {
		f.unless(false, "file_pattern: %v", err)
	} else {
		f.unless(re.SubexpIndex("tile") >= 0, "file_pattern needs a group (?P<tile>...)")
		for _, group := range re.SubexpNames() {
			f.unless(slices.Contains([]string{"", "tile", "band", "plane"}, group), "file_pattern has a group %q, and may name only tile, band and plane", group)
		}
	}
	if f != nil {
		return fmt.Errorf("survey %q: %s", p.Name, strings.Join(f, "; "))
	}
	return nil
}

func (p *Profile) checkLimits(f *faults, key string, limits map[string]float64, most float64) {
	for _, band := range slices.Sorted(maps.Keys(limits)) {
		f.unless(slices.Contains(p.BandNames(), band), "%s has band %q, and may have only %s", key, band, strings.Join(p.BandNames(), ", "))
		f.unless(limits[band] >= 0 && limits[band] <= most, "%s is %g in band %s, and must be from 0 to %g", key, limits[band], band, most)
	}
}

func (p *Profile) checkBand(f *faults, i int) {
	b := p.Bands[i]
	check := func(ok bool, format string, args ...any) {
		f.unless(ok, "band %q: %s", b.Name, fmt.Sprintf(format, args...))
	}
	check(bandName.MatchString(b.Name), "name must be up to 24 letters, digits and _")
	check(p.BandIndex(b.Name) == i, "is listed twice (letter case does not count)")
	for _, alias := range b.Aliases {
		check(p.BandOf(alias) == i, "alias %q also names another band", alias)
	}
	check(b.ZeroPoint != 0 || p.ZeroPointKey != "", "needs a zero_point, or the survey a zero_point_key")
	check(b.ZeroPoint == 0 || PlausibleZeroPoint(b.ZeroPoint), "zero_point is %g, and must be a magnitude from %d to %d", b.ZeroPoint, leastZeroPoint, greatestZeroPoint)
	check(b.Extinction > 0 && b.Extinction < 20, "extinction is %g, and must be A/E(B-V), above 0 and below 20", b.Extinction)
	check(b.FormerExtinction >= 0 && b.FormerExtinction < 20, "former_extinction is %g, and must be from 0 to 20", b.FormerExtinction)
	check(b.Softening >= 0 && b.Softening < 1e-5, "softening is %g, and must be in maggies, from 0 to 1e-5", b.Softening)
	for _, v := range slices.Concat(b.Gain, b.Saturation) {
		check(v > 0 && !math.IsInf(v, 0), "gain and saturation must be positive, not %g", v)
	}
	check(max(len(b.Gain), len(b.Saturation)) <= 1 || p.Camera.DetectorKey != "", "several values of gain or saturation need camera.detector_key")
}

// The range of zero points: a value of 1 is a kilojansky at 1.4.
const leastZeroPoint, greatestZeroPoint = 1, 50

// PlausibleZeroPoint is false for the 0, 99 and -9999 that stand for a failed calibration.
func PlausibleZeroPoint(magnitude float64) bool {
	return magnitude >= leastZeroPoint && magnitude <= greatestZeroPoint
}
