package catalog

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Selection chooses galaxies. The zero value is all of the live catalog.
type Selection struct {
	// Release names a frozen catalog to read in place of the live one.
	Release string
	// Survey keeps one survey's galaxies, with the columns of its own view.
	Survey string
	// At most one region is set. Polygon holds RA and Dec of each vertex in turn.
	Cone    *Cone
	Box     *Box
	Polygon []float64
	// Columns and Where are SQL, as after SELECT and WHERE.
	Columns, Where string
}

// SQL returns the query that makes the selection.
func (s Selection) SQL() string {
	schema := "public"
	if s.Release != "" {
		schema = "release_" + s.Release
	}
	in := func(name string) string { return pgx.Identifier{schema, name}.Sanitize() }

	var region string
	switch {
	case s.Cone != nil:
		region = fmt.Sprintf("%s(%s)", in("cone"), literals(s.Cone.RA, s.Cone.Dec, s.Cone.Radius))
	case s.Box != nil:
		region = fmt.Sprintf("%s(%s)", in("sky_box"), literals(s.Box.RAMin, s.Box.RAMax, s.Box.DecMin, s.Box.DecMax))
	case s.Polygon != nil:
		var axes [2][]float64
		for i, x := range s.Polygon {
			axes[i%2] = append(axes[i%2], x)
		}
		region = fmt.Sprintf("%s(ARRAY[%s], ARRAY[%s])", in("sky_polygon"), literals(axes[0]...), literals(axes[1]...))
	}
	from := cmp.Or(region, in("galaxies"))
	if s.Survey != "" {
		if from = in(surveyView(s.Survey)); region != "" {
			from = fmt.Sprintf("(SELECT s.* FROM %s JOIN %s s USING (object_id))", region, from)
		}
	}
	// The line breaks end any comment in the user's parts.
	return fmt.Sprintf("SELECT %s\nFROM %s galaxies WHERE %s\n", cmp.Or(s.Columns, "*"), from, cmp.Or(s.Where, "true"))
}

// literals spells numbers exactly, and NaN so that the search refuses it.
func literals(xs ...float64) string {
	spelt := make([]string, len(xs))
	for i, x := range xs {
		spelt[i] = "'" + strconv.FormatFloat(x, 'g', -1, 64) + "'::float8"
	}
	return strings.Join(spelt, ", ")
}
