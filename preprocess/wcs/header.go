package wcs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/sky"
)

// ErrNone is returned for a header that does not place its image on the sky.
var ErrNone = errors.New("no celestial WCS")

var (
	numericKey = regexp.MustCompile(`^((CRVAL|CRPIX|CDELT|CROTA)[12]|(CD|PC)([12]_[12]|00[12]00[12])|PV[12]_\d+|[AB]_(ORDER|\d_\d)|LONPOLE)$`)
	textKey    = regexp.MustCompile(`^((CTYPE|CUNIT)[12]|RADESYS|RADECSYS|EQUINOX)$`)
	axisType   = regexp.MustCompile(`^(RA--|DEC-|.LON|.LAT|..LN|..LT)-(.+)$`)
)

// FromHeader reads the projection of an image's first two axes. Any that it
// cannot follow exactly is refused by name. FK5 at equinox 2000 is taken as
// ICRS, from which it differs by under 0.04".
func FromHeader(h *fits.Header) (*WCS, error) {
	axes, code, galactic, err := readTypes(h)
	if err != nil {
		return nil, err
	}
	w := &WCS{galactic: galactic}
	if w.cards, err = collectCards(h); err != nil {
		return nil, err
	}
	if err := checkSupported(h, galactic); err != nil {
		return nil, err
	}
	cd := readMatrix(h, axes)
	var centre [2]float64
	for i, n := range axes {
		unit, err := readUnit(h, n)
		if err != nil {
			return nil, err
		}
		centre[i] = unit * h.FloatOr(indexed("CRVAL", n), 0)
		w.cd[i] = [2]float64{unit * cd[n-1][0], unit * cd[n-1][1]}
	}
	var ok bool
	if w.inverse, ok = w.cd.inverse(); !ok {
		return nil, errors.New("the WCS gives pixels no area: its CD, PC or CDELT matrix is singular")
	}
	if !(math.Abs(centre[1]) <= 90) {
		return nil, fmt.Errorf("the WCS is centred on latitude %g, outside -90 to 90", centre[1])
	}
	w.x0, w.y0 = h.FloatOr("CRPIX1", 0)-1, h.FloatOr("CRPIX2", 0)-1
	w.tangent = sky.NewTangent(centre[0], centre[1])

	lonpole := 180.0
	if centre[1] == 90 {
		lonpole = 0
	}
	lonpole = h.FloatOr("LONPOLE", lonpole)
	// Where a header holds both distortions, CTYPE chooses, as in astropy.
	if code == "TPV" || code == "TAN" && hasTPV(h, axes) {
		w.tpv = readTPV(h, axes)
	} else if h.Has("A_ORDER") || h.Has("B_ORDER") {
		if w.sip, err = readSIP(h); err != nil {
			return nil, err
		}
	}
	if !hasTPV(h, axes) && w.tpv == nil {
		if h.FloatOr(pvKey(axes[0], 1), 0) != 0 || h.FloatOr(pvKey(axes[0], 2), 90) != 90 {
			return nil, fmt.Errorf("a reference point off the tangent point (%s, %s) is not supported", pvKey(axes[0], 1), pvKey(axes[0], 2))
		}
		lonpole = h.FloatOr(pvKey(axes[0], 3), lonpole)
	}
	w.turn, w.unturn = rotation(180-lonpole), rotation(lonpole-180)
	return w, nil
}

func indexed(key string, n int) string { return key + strconv.Itoa(n) }

// readTypes returns the FITS numbers of the longitude and latitude axes, and the projection's code.
func readTypes(h *fits.Header) (axes [2]int, code string, galactic bool, err error) {
	first := axisType.FindStringSubmatch(strings.ToUpper(h.Text("CTYPE1")))
	second := axisType.FindStringSubmatch(strings.ToUpper(h.Text("CTYPE2")))
	types := fmt.Sprintf("CTYPE1 = %q, CTYPE2 = %q", h.Text("CTYPE1"), h.Text("CTYPE2"))
	if first == nil || second == nil {
		return axes, "", false, fmt.Errorf("%w (%s)", ErrNone, types)
	}
	code = first[2]
	if code != second[2] || code != "TAN" && code != "TAN-SIP" && code != "TPV" {
		return axes, "", false, fmt.Errorf("projection %s is not supported (%s): resample the image to TAN, TAN-SIP or TPV", code, types)
	}
	switch first[1] + second[1] {
	case "RA--DEC-", "GLONGLAT":
		axes = [2]int{1, 2}
	case "DEC-RA--", "GLATGLON":
		axes = [2]int{2, 1}
	default:
		err = fmt.Errorf("only equatorial and Galactic axes are supported (%s)", types)
	}
	return axes, code, first[1][0] == 'G', err
}

// collectCards returns the cards of the WCS, and refuses a number that is none.
func collectCards(h *fits.Header) (cards []fits.Card, err error) {
	for _, c := range h.Cards() {
		numeric := numericKey.MatchString(c.Key)
		if _, ok := h.Float(c.Key); numeric && !ok {
			return nil, fmt.Errorf("%s is %q, and must be a number", c.Key, h.Text(c.Key))
		}
		if numeric || textKey.MatchString(c.Key) {
			cards = append(cards, c)
		}
	}
	// The standard lets these default to 0, which in a survey image is never meant.
	for _, key := range []string{"CRVAL1", "CRVAL2", "CRPIX1", "CRPIX2"} {
		if !h.Has(key) {
			return nil, fmt.Errorf("the WCS lacks %s", key)
		}
	}
	return cards, nil
}

func checkSupported(h *fits.Header, galactic bool) error {
	for _, key := range []string{"CPDIS1", "CPDIS2", "CQDIS1", "CQDIS2", "D2IMDIS1", "D2IMDIS2", "D2IMFILE"} {
		if v := h.Text(key); v != "" && v != "N/A" {
			return fmt.Errorf("distortion %s = %q is not supported: only SIP and TPV are", key, v)
		}
	}
	system := strings.ToUpper(cmp.Or(h.Text("RADESYS"), h.Text("RADECSYS")))
	if galactic || system == "ICRS" {
		return nil
	}
	if system != "" && system != "FK5" && system != "J2000" {
		return fmt.Errorf("reference system %s is not supported: convert the WCS to ICRS", system)
	}
	equinox := h.Text("EQUINOX")
	if equinox == "" && h.FloatOr("EPOCH", 0) == 1950 {
		equinox = "1950" // EPOCH is the old name, and also often the date of observation
	}
	if year, err := strconv.ParseFloat(strings.TrimLeft(equinox, "JB"), 64); err == nil && year != 2000 {
		return fmt.Errorf("equinox %s is not supported: convert the WCS to ICRS", equinox)
	}
	return nil
}

var degreesIn = map[string]float64{
	"": 1, "deg": 1, "degree": 1, "degrees": 1, "rad": 1 / sky.Degree,
	"arcmin": 60 * sky.Arcsecond, "arcsec": sky.Arcsecond, "mas": sky.Arcsecond / 1000,
}

func readUnit(h *fits.Header, axis int) (float64, error) {
	key := indexed("CUNIT", axis)
	unit, ok := degreesIn[strings.ToLower(h.Text(key))]
	if !ok {
		return 0, fmt.Errorf("%s is %q, which is no angle", key, h.Text(key))
	}
	return unit, nil
}

// readMatrix returns the linear part from PC and CDELT, else CD, else CROTA and CDELT.
func readMatrix(h *fits.Header, axes [2]int) Matrix {
	read := func(name string, m Matrix) (_ Matrix, found bool) {
		for i := range 2 {
			for j := range 2 {
				for _, form := range []string{"%s00%d00%d", "%s%d_%d"} {
					if v, ok := h.Float(fmt.Sprintf(form, name, i+1, j+1)); ok {
						m[i][j], found = v, true
					}
				}
			}
		}
		return m, found
	}
	delta := [2]float64{h.FloatOr("CDELT1", 1), h.FloatOr("CDELT2", 1)}
	if pc, ok := read("PC", Matrix{{1, 0}, {0, 1}}); ok {
		return Matrix{{delta[0] * pc[0][0], delta[0] * pc[0][1]}, {delta[1] * pc[1][0], delta[1] * pc[1][1]}}
	}
	if cd, ok := read("CD", Matrix{}); ok {
		return cd
	}
	angle := h.FloatOr(indexed("CROTA", axes[1]), 0)
	if axes[0] == 2 {
		angle = -angle
	}
	r := rotation(angle)
	return Matrix{{delta[0] * r[0][0], delta[1] * r[0][1]}, {delta[0] * r[1][0], delta[1] * r[1][1]}}
}
