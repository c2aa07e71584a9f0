package source

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"nightshift/preprocess/table"
)

func (f *finder) readIDs() error {
	r := f.choose("id", f.candidates("source_id", "objid", "bestobjid", "object_id", "coadd_object_id", "targetid", "ls_id", "galaxy_id", "id"))
	if !r.found() {
		return nil
	}
	ids, err := r.IDs()
	if rounded, ok := errors.AsType[*table.RoundedError](err); ok {
		f.Chosen = f.Chosen[:len(f.Chosen)-1]
		f.rounded = rounded
		f.notef("%v", rounded)
		return nil
	} else if err != nil {
		return err
	}
	// SDSS writes 0 for a spectrum with no photometric match.
	zeroIsNone := key(r.Name) == "bestobjid"
	for i, id := range ids {
		if id != "-9999" && (!zeroIsNone || id != "0") {
			if !utf8.ValidString(id) || strings.IndexByte(id, 0) >= 0 {
				id = strings.ToValidUTF8(strings.ReplaceAll(id, "\x00", ""), "\uFFFD")
			}
			f.Sources[i].ID = id
			f.HasIDs = f.HasIDs || id != ""
		}
	}
	return nil
}

// positionNames are pairs, so that both angles come from one measurement.
var positionNames = [][2]string{
	{"ra", "dec"}, {"ra_deg", "dec_deg"}, {"raj2000", "dej2000"}, {"raj2000", "decj2000"}, {"ra_icrs", "de_icrs"},
	{"ra_deg", "de_deg"}, {"coord_ra", "coord_dec"}, {"alpha_j2000", "delta_j2000"}, {"alphawin_j2000", "deltawin_j2000"},
	{"target_ra", "target_dec"}, {"plug_ra", "plug_dec"}, {"right_ascension", "declination"}, {"ra", "decl"}, {"ra", "de"}, {"ra_1", "dec_1"},
}

func (f *finder) readPositions() error {
	var ras, decs []ref
	for _, pair := range positionNames {
		ra, dec := f.candidates(pair[0]), f.candidates(pair[1])
		if (len(ra) > 0 || f.mapped["ra"].found()) && (len(dec) > 0 || f.mapped["dec"].found()) {
			ras, decs = append(ras, ra...), append(decs, dec...)
		}
	}
	raColumn, decColumn := f.choose("ra", ras), f.choose("dec", decs)
	if !raColumn.found() || !decColumn.found() {
		return nil
	}
	const degreesPerHour = 15
	ra, err := f.angles(raColumn, degreesPerHour)
	if err != nil {
		return err
	}
	dec, err := f.angles(decColumn, 1)
	if err != nil {
		return err
	}
	off := 0
	for i := range f.Sources {
		if s := &f.Sources[i]; ra[i] >= -180 && ra[i] <= 360 && math.Abs(dec[i]) <= 90 {
			if s.RA, s.Dec = ra[i], dec[i]; s.RA < 0 || s.RA == 360 {
				s.RA = math.Mod(s.RA+360, 360)
			}
		} else {
			off++
		}
	}
	if off > 0 {
		f.notef("%d of %d rows have no position on the sky", off, len(ra))
	}
	f.HasPositions = off < len(ra) || len(ra) == 0
	return nil
}

var sexagesimal = regexp.MustCompile(`^([-+−]?)(\d{1,3})[:hd° ] ?([0-5]?\d)[:m'′ ] ?([0-5]?\d(?:\.\d*)?)[s"″]?$`)

// angles reads degrees. In a sexagesimal angle the first part is worth
// firstPart degrees, unless it is marked as degrees.
func (f *finder) angles(r ref, firstPart float64) ([]float64, error) {
	values, err := f.values(r)
	if err == nil {
		scale := map[string]float64{"rad": 180 / math.Pi, "radian": 180 / math.Pi, "radians": 180 / math.Pi, "h": 15, "hourangle": 15, "hours": 15}
		if scale, ok := scale[strings.ToLower(unitOf(r.Column))]; ok {
			for i := range values {
				values[i] *= scale
			}
		}
		return values, nil
	}
	cells, textErr := r.Strings()
	if textErr != nil || !slices.ContainsFunc(cells, sexagesimal.MatchString) {
		return nil, err
	}
	values = unknowns(len(cells))
	for i, cell := range cells {
		if cell == "" {
			continue
		}
		m := sexagesimal.FindStringSubmatch(cell)
		if m == nil {
			return nil, fmt.Errorf("column %s: row %d: %.40q is not sexagesimal, as other rows are", r.Name, i+1, cell)
		}
		var part [3]float64
		for j := range part {
			part[j], _ = strconv.ParseFloat(m[2+j], 64)
		}
		if values[i] = part[0] + part[1]/60 + part[2]/3600; !strings.ContainsAny(cell, "d°") {
			values[i] *= firstPart
		}
		if m[1] != "" && m[1] != "+" {
			values[i] = -values[i]
		}
	}
	return values, nil
}

func (f *finder) readSizes() error {
	const least, most = 1e-3, 1e4 // arcseconds
	band := f.profile.ReferenceIndex()
	radius, err := f.measured(f.choose("petro_radius", append(f.candidates("petro_radius", "petro_rad"),
		f.bandCandidates(band, "petroRad_*", "petroTheta_*", "petro_radius_*")...)), least, most)
	if err != nil {
		return err
	}
	seeing, err := f.measured(f.choose("seeing", append(f.candidates("seeing"),
		f.bandCandidates(band, "psf_fwhm_*", "psfWidth_*", "psfsize_*", "seeing_*")...)), least, most)
	if err != nil {
		return err
	}
	for i := range f.Sources {
		f.Sources[i].PetroRadius, f.Sources[i].Seeing = radius[i], seeing[i]
	}
	return nil
}
