package dust

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/healpix"
	"nightshift/preprocess/sky"
)

// Open reads a dust map into memory. path is a HEALPix file; an SFD file, whose
// other hemisphere is read too if it lies beside it; or a folder of SFD_dust_*
// files. Values are interpolated bilinearly.
func Open(path string) (Map, error) {
	m, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("dust map: %w", err)
	}
	return m, nil
}

func open(path string) (Map, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return openFolder(path)
	}
	f, err := fits.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if hdu := healpix.Find(f); hdu != nil {
		m, err := readHEALPix(hdu, filepath.Base(path))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return m, nil
	}
	paths := []string{path}
	other := filepath.Join(filepath.Dir(path), otherHemisphere.Replace(filepath.Base(path)))
	if _, err := os.Stat(other); err == nil && other != filepath.Clean(path) {
		paths = append(paths, other)
	}
	return readSFD(paths)
}

var (
	otherHemisphere = strings.NewReplacer("ngp", "sgp", "sgp", "ngp")
	// The same folder often holds SFD's mask and temperature maps, in the same projection.
	sfdName = regexp.MustCompile(`(?i)^SFD_dust_.*\.fits?(\.gz|\.bz2|\.fz)?$`)
)

func openFolder(dir string) (Map, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, e := range entries {
		if sfdName.MatchString(e.Name()) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	if paths == nil {
		return nil, fmt.Errorf("%s holds no SFD_dust_*.fits: run `nightshift dust fetch %[1]s`, or name a HEALPix file", dir)
	}
	return readSFD(paths)
}

// trusted returns NaN for a value too negative to be noise in a map.
func trusted(ebv float64) float64 {
	if !(ebv > -0.5) || math.IsInf(ebv, 0) {
		return math.NaN()
	}
	return ebv
}

// inMagnitudes is also true where a file does not say.
func inMagnitudes(unit string) bool {
	unit = strings.ToLower(unit)
	return strings.Contains(unit, "mag") || reddeningName.MatchString(unit) || slices.Contains([]string{"", "unknown", "none", "n/a"}, unit)
}

var reddeningName = regexp.MustCompile(`(?i)^(EBV|E\(B-V\)|E_BV|EBV_SFD)$`)

type healpixMap struct {
	values   *healpix.Map
	galactic bool
	source   string
}

func readHEALPix(hdu *fits.HDU, name string) (Map, error) {
	table, err := hdu.Table()
	if err != nil {
		return nil, err
	}
	// Planck's dust model has E(B-V) after other quantities.
	i := slices.IndexFunc(table.Columns, func(c *fits.Column) bool { return reddeningName.MatchString(c.Name) })
	if i < 0 {
		i = slices.IndexFunc(table.Columns, func(c *fits.Column) bool { return !strings.EqualFold(c.Name, "PIXEL") })
	}
	if i < 0 {
		return nil, errors.New("the HEALPix table has no column of values")
	}
	column := table.Columns[i]
	if !inMagnitudes(column.Unit) {
		return nil, fmt.Errorf("column %s is in %s, and so is not E(B-V) in magnitudes", column.Name, column.Unit)
	}
	values, err := healpix.Read(hdu, healpix.ReadOptions{Columns: []string{column.Name}})
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]healpix.Frame{healpix.Galactic, healpix.Equatorial}, values.Frame) {
		return nil, errors.New("the map must be Galactic or equatorial, and say which: set its COORDSYS card to G or C")
	}
	m := &healpixMap{values: values, galactic: values.Frame == healpix.Galactic}
	m.source = fmt.Sprintf("HEALPix map %s (nside %d, COORDSYS %s)", name, values.Nside(), values.Frame)
	return m, nil
}

func (m *healpixMap) EBV(ra, dec float64) float64 {
	if !(math.Abs(dec) <= 90) {
		return math.NaN()
	}
	if m.galactic {
		ra, dec = sky.ToGalactic(ra, dec)
	}
	return trusted(m.values.Interpolate(ra, dec))
}

func (m *healpixMap) String() string { return m.source }
