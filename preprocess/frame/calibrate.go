package frame

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/survey"
)

// nanomaggyZeroPoint is the AB magnitude of one nanomaggy.
const nanomaggyZeroPoint = 22.5

// nanomaggies returns the flux of a value of 1 at a zero point.
func nanomaggies(zeroPoint float64) float64 { return math.Pow(10, 0.4*(nanomaggyZeroPoint-zeroPoint)) }

// calibration holds the fields of a Frame that come from the header.
type calibration struct{ zeroPoint, gain, saturation, mjd float64 }

var (
	usualGainKeys       = []string{"GAIN"}
	usualSaturationKeys = []string{"SATURATE", "SATLEVEL"}
)

func keysOr(keys, usual []string) []string {
	if len(keys) == 0 {
		return usual
	}
	return keys
}

func calibrate(p *survey.Profile, band int, h *fits.Header) (calibration, error) {
	b := p.Bands[band]
	zeroPoint, err := readZeroPoint(p, b, h)
	if err != nil {
		return calibration{}, err
	}
	c := calibration{zeroPoint: zeroPoint, mjd: readMJD(h)}
	gains := positives(h, keysOr(p.Camera.GainKeys, usualGainKeys))
	levels := positives(h, keysOr(p.Camera.SaturationKeys, usualSaturationKeys))
	count := nanomaggies(zeroPoint)
	// The profile's values are in counts, so they need the size of a count.
	if size := h.FloatOr(p.Camera.CountKey, 0); size > 0 || p.Camera.CountKey == "" {
		if size > 0 {
			count *= size
		}
		detector := h.IntOr(p.Camera.DetectorKey, 0)
		if gains == nil {
			gains = ofDetector(b.Gain, detector)
		}
		if levels == nil {
			levels = ofDetector(b.Saturation, detector)
		}
	}
	for _, gain := range gains {
		c.gain += gain / float64(len(gains)) / count
	}
	if levels != nil {
		c.saturation = slices.Min(levels) * count
	}
	return c, nil
}

func positives(h *fits.Header, keys []string) (values []float64) {
	for _, key := range keys {
		if v := h.FloatOr(key, 0); v > 0 {
			values = append(values, v)
		}
	}
	return values
}

// ofDetector returns the value for a detector, numbered from 1, or nil.
func ofDetector(values []float64, detector int64) []float64 {
	switch {
	case len(values) == 1:
		return values
	case detector >= 1 && detector <= int64(len(values)):
		return values[detector-1:][:1]
	}
	return nil
}

func readZeroPoint(p *survey.Profile, b survey.Band, h *fits.Header) (float64, error) {
	if !h.Has(p.ZeroPointKey) {
		if b.ZeroPoint == 0 {
			return 0, fmt.Errorf("the header lacks %s, where survey %s has its zero point: add the card, or give band %s a zero_point", p.ZeroPointKey, p.Name, b.Name)
		}
		if unit := h.Text("BUNIT"); !p.AcceptsUnit(unit) {
			return 0, fmt.Errorf("BUNIT is %q, and the zero points of survey %s hold for %q: use a profile with this file's zero point", unit, p.Name, p.Units[0])
		}
		return b.ZeroPoint, nil
	}
	zeroPoint := h.FloatOr(p.ZeroPointKey, math.NaN())
	switch p.ZeroPointForm {
	case survey.FormFlux:
		zeroPoint = 2.5 * math.Log10(zeroPoint)
	case survey.FormPerSecond:
		seconds := h.FloatOr("EXPTIME", 0)
		if !(seconds > 0) {
			return 0, fmt.Errorf("the zero point in %s is for one second, and needs a positive EXPTIME", p.ZeroPointKey)
		}
		zeroPoint += 2.5 * math.Log10(seconds)
	}
	if !survey.PlausibleZeroPoint(zeroPoint) {
		return 0, fmt.Errorf("%s is %q, which is no zero point: the image is not calibrated", p.ZeroPointKey, h.Text(p.ZeroPointKey))
	}
	return zeroPoint, nil
}

const (
	secondsPerDay = 86400
	unixEpochMJD  = 40587
)

// readMJD returns the time of observation, in the header's own time scale, or NaN.
func readMJD(h *fits.Header) float64 {
	const latest = 100_000 // the year 2132; a larger number is a Julian date
	for _, key := range []string{"MJD-OBS", "MJD_OBS", "MJD-BEG", "MJD-AVG", "MJD"} {
		if mjd := h.FloatOr(key, 0); mjd > 0 && mjd < latest {
			return mjd
		}
	}
	// SDSS counts seconds from MJD 0.
	if mjd := h.FloatOr("TAI", 0) / secondsPerDay; mjd > unixEpochMJD && mjd < latest {
		return mjd
	}
	date := strings.TrimSuffix(h.Text("DATE-OBS"), "Z")
	for _, text := range []string{date, date + "T" + h.Text("TIME-OBS"), date + "T00:00:00"} {
		if t, err := time.Parse("2006-01-02T15:04:05", text); err == nil {
			return unixEpochMJD + float64(t.UnixMilli())/1000/secondsPerDay
		}
	}
	return math.NaN()
}
