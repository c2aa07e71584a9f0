package source

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

// finder gives the columns of a table their roles, and reads them into a catalog.
type finder struct {
	*Catalog
	table *table.Table
	opts  Options
	byKey map[string][]*table.Column
	// mapped holds the user's choices; a nil column turns a role off.
	mapped map[string]ref
	used   map[*table.Column]bool
	floats map[*table.Column][]float64
	// unknown is all NaN, and stands for every column that is absent.
	unknown []float64
	// rounded is set if the table's ids have lost digits.
	rounded *table.RoundedError
}

// ref is a column, or one element of a vector column. The zero ref is none.
type ref struct {
	*table.Column
	element int
}

func (r ref) found() bool { return r.Column != nil }

func (r ref) String() string {
	if r.Width > 1 {
		return fmt.Sprintf("%s[%d]", r.Name, r.element)
	}
	return r.Name
}

var (
	plainRoles = []string{
		"id", "ra", "dec", "redshift", "redshift_err", "redshift_warning", "redshift_quality",
		"primary", "class", "ebv", "petro_radius", "seeing",
	}
	bandRoles = []string{"mag", "mag_err", "flux", "flux_err", "extinction"}
	// A table's alias before a name, as in p.ra, and a unit after it, as in ra (deg).
	tableAlias = regexp.MustCompile(`^[a-zA-Z]+\.([a-zA-Z])`)
	unitSuffix = regexp.MustCompile(`\s*[(\[]([a-zA-Z]{3,})[)\]]$`)
)

// key reduces a name to its letters and digits in lower case, so that
// modelMag_r, MODELMAG_R and "Model Mag r" are one name.
func key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func unitOf(c *table.Column) string {
	if m := unitSuffix.FindStringSubmatch(c.Name); m != nil && c.Unit == "" {
		return m[1]
	}
	return strings.TrimSpace(c.Unit)
}

// newFinder starts a catalog whose sources have room for so many magnitudes.
func newFinder(t *table.Table, p *survey.Profile, bands int, opts Options) (*finder, error) {
	c := &Catalog{
		Sources: newSources(t.Rows, bands), Reasons: make([]Reason, t.Rows),
		profile: p, columns: t.Names(), Notes: slices.Clone(t.Notes),
	}
	f := &finder{
		Catalog: c, table: t, opts: opts, unknown: unknowns(t.Rows), byKey: map[string][]*table.Column{},
		mapped: map[string]ref{}, used: map[*table.Column]bool{}, floats: map[*table.Column][]float64{},
	}
	for _, column := range t.Columns {
		k := key(unitSuffix.ReplaceAllString(tableAlias.ReplaceAllString(column.Name, "$1"), ""))
		f.byKey[k] = append(f.byKey[k], column)
	}
	// In sorted order mag comes before mag_r, so the narrower role wins.
	for _, role := range slices.Sorted(maps.Keys(opts.Columns)) {
		if err := f.mapRole(strings.ToLower(role), opts.Columns[role]); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *finder) bandRole(role string, band int) string {
	return role + "_" + strings.ToLower(f.profile.Bands[band].Name)
}

func (f *finder) mapRole(role, name string) error {
	known := false
	for b, band := range f.profile.Bands {
		for _, stem := range bandRoles {
			if role != stem && role != f.bandRole(stem, b) {
				continue
			}
			known = true
			if err := f.mapColumn(f.bandRole(stem, b), strings.ReplaceAll(name, "*", band.Name), b); err != nil {
				return err
			}
			if r := f.mapped[f.bandRole(stem, b)]; role == stem && name != "none" && !strings.Contains(name, "*") && r.Width != len(f.profile.Bands) {
				return fmt.Errorf("the role %s needs a vector column, or a pattern with * for the band, such as %s_*", role, name)
			}
		}
	}
	switch {
	case known:
		return nil
	case slices.Contains(plainRoles, role):
		return f.mapColumn(role, name, f.profile.ReferenceIndex())
	}
	return fmt.Errorf("no column has the role %q: the roles are %s, and %s with a band of %s",
		role, strings.Join(plainRoles, ", "), strings.Join(bandRoles, "_BAND, ")+"_BAND", strings.Join(f.profile.BandNames(), ", "))
}

func (f *finder) mapColumn(role, name string, band int) error {
	column := f.table.Column(name)
	switch {
	case column == nil && name == "none":
		f.mapped[role] = ref{}
		return nil
	case column == nil:
		return f.Missing(fmt.Sprintf("column %q for the role %s", name, role))
	case column.Width == 1:
		band = 0
	case column.Width != len(f.profile.Bands):
		return fmt.Errorf("column %s has %d values a row, so it cannot be %s of a survey with %d bands", name, column.Width, role, len(f.profile.Bands))
	}
	f.mapped[role], f.used[column] = ref{column, band}, true
	return nil
}

// candidates returns the free scalar columns of these names, best name first.
func (f *finder) candidates(names ...string) []ref {
	var refs []ref
	for _, name := range names {
		for _, column := range f.byKey[key(name)] {
			if column.Width == 1 && !f.used[column] {
				refs = append(refs, ref{column, 0})
			}
		}
	}
	return refs
}

// bandCandidates is candidates for a pattern in which * is the band. A vector
// column that is named without the band, with a value for each, also fits.
func (f *finder) bandCandidates(band int, patterns ...string) []ref {
	var refs []ref
	for _, pattern := range patterns {
		refs = append(refs, f.candidates(strings.ReplaceAll(pattern, "*", f.profile.Bands[band].Name))...)
		for _, column := range f.byKey[key(pattern)] {
			if column.Width == len(f.profile.Bands) && column.Width > 1 {
				refs = append(refs, ref{column, band})
			}
		}
	}
	return refs
}

// choose gives a role to the user's column for it, or else to the first candidate.
func (f *finder) choose(role string, candidates []ref) ref {
	r, isMapped := f.mapped[role]
	if !isMapped && len(candidates) > 0 {
		r = candidates[0]
		if len(candidates) > 1 && candidates[1] != r && key(candidates[1].Name) == key(r.Name) {
			f.notef("more than one column is named %s; the first is used", r.Name)
		}
	}
	if r.found() {
		f.used[r.Column] = true
		f.Chosen = append(f.Chosen, Choice{role, r.String()})
	}
	return r
}

// values returns a number for each row, all NaN for the zero ref. The caller
// may change them only after choosing a column that is found.
func (f *finder) values(r ref) ([]float64, error) {
	if !r.found() {
		return f.unknown, nil
	}
	all, cached := f.floats[r.Column]
	if !cached {
		var err error
		if all, err = r.Floats(); err != nil {
			return nil, err
		}
		f.floats[r.Column] = all
	}
	if r.Width == 1 {
		return all, nil
	}
	values := make([]float64, f.table.Rows)
	for i := range values {
		values[i] = all[i*r.Width+r.element]
	}
	return values, nil
}

// texts returns each row's cell, or nothing for the zero ref.
func (f *finder) texts(r ref) ([]string, error) {
	if !r.found() {
		return nil, nil
	}
	return r.Strings()
}

// measured is values, with NaN for each sentinel and all outside [low, high].
func (f *finder) measured(r ref, low, high float64) ([]float64, error) {
	values, err := f.values(r)
	if !r.found() {
		return values, nil
	}
	if r.Width == 1 {
		delete(f.floats, r.Column)
	}
	for i, v := range values {
		if !(v >= low && v <= high) || isSentinel(v) {
			values[i] = math.NaN()
		}
	}
	return values, err
}

// isSentinel knows the numbers that catalogues write for "not measured".
func isSentinel(v float64) bool {
	if v = math.Abs(v); v < 99 {
		return false
	}
	return slices.Contains([]float32{99, 99.9, 99.99, 99.999, 999, 9999, 99999, 9.999e9}, float32(v))
}

func unknowns(n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = math.NaN()
	}
	return values
}

// mostly reports whether most of a column's measured values are magnitudes, and
// whether most are redshifts. That tells the two meanings of z apart.
func (f *finder) mostly(r ref) (magnitudes, redshifts bool) {
	values, _ := f.values(r)
	balance := 0
	for _, v := range values {
		switch {
		case v > maxRedshift && v < faintest:
			balance++
		case v > 0 && v <= maxRedshift:
			balance--
		}
	}
	return balance > 0, balance < 0
}
