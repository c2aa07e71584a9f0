package cli

import (
	"iter"
	"slices"
	"strings"

	"nightshift/catalog"
	"nightshift/ingest/pipeline"
	"nightshift/models/photoz"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
)

// scoredRows are the galaxies of a tile, or the rows of a table.
type scoredRows struct {
	// tile is empty for a table.
	tile         string
	mjd          float64
	observations []catalog.Observation
	// redshifts are a table's spectroscopic ones, or nil.
	redshifts []float64
}

// scoredColumn is a column of score's output. It is named as in the view galaxies.
type scoredColumn struct {
	table.Field
	fill func(row *table.Row, part *scoredRows, i int)
}

// createTable starts a table at path, or CSV on stdout if that is empty.
func (e *env) createTable(path string, fields []table.Field) (*table.Writer, error) {
	if path == "" {
		return table.NewWriter(e.stdout, table.CSV, fields)
	}
	return table.Create(path, fields)
}

// scoredShape says which of the optional columns the rows need.
type scoredShape struct{ tiles, redshifts, textIDs bool }

// writeScored writes the parts as they come, until one fails.
func writeScored(e *env, path string, columns []scoredColumn, parts iter.Seq2[scoredRows, error]) error {
	fields := make([]table.Field, len(columns))
	for i, c := range columns {
		fields[i] = c.Field
	}
	w, err := e.createTable(path, fields)
	if err != nil {
		return err
	}
	defer w.Discard()
	for part, err := range parts {
		if err == nil {
			err = w.WriteRows(len(part.observations), func(i int, row *table.Row) {
				for c := range columns {
					columns[c].fill(row, &part, i)
				}
			})
		}
		if err != nil {
			return err
		}
	}
	return w.Close()
}

// writeTiles writes the galaxies of tiles.
func writeTiles(e *env, path string, p *survey.Profile, model *pipeline.Redshifts, parts ...scoredRows) error {
	shape := scoredShape{tiles: true}
	for _, part := range parts {
		shape.textIDs = shape.textIDs || slices.ContainsFunc(part.observations, func(o catalog.Observation) bool { return isTextID(o.ID) })
	}
	return writeScored(e, path, scoredColumns(p, model, shape), func(yield func(scoredRows, error) bool) {
		for _, part := range parts {
			if !yield(part, nil) {
				return
			}
		}
	})
}

func scoredColumns(p *survey.Profile, model *pipeline.Redshifts, shape scoredShape) (columns []scoredColumn) {
	add := func(name, unit string, kind table.Kind, fill func(*table.Row, *scoredRows, int)) {
		columns = append(columns, scoredColumn{table.Field{Name: name, Unit: unit, Kind: kind}, fill})
	}
	number := func(name, unit string, kind table.Kind, value func(*catalog.Observation) float64) {
		add(name, unit, kind, func(row *table.Row, part *scoredRows, i int) { row.Float(value(&part.observations[i])) })
	}
	other := func(name string, kind table.Kind, value func(*catalog.Observation) any) {
		add(name, "", kind, func(row *table.Row, part *scoredRows, i int) { row.Value(value(&part.observations[i])) })
	}

	if shape.textIDs {
		other("source_id", table.Text, func(o *catalog.Observation) any { return o.ID })
	} else {
		add("source_id", "", table.Int64, func(row *table.Row, part *scoredRows, i int) {
			if id, ok := exactInteger(part.observations[i].ID); ok {
				row.Int(id)
			} else {
				row.Value(nil)
			}
		})
	}
	add("survey", "", table.Text, func(row *table.Row, _ *scoredRows, _ int) { row.Text(p.Name) })
	number("ra", "deg", table.Float64, func(o *catalog.Observation) float64 { return o.RA })
	number("dec", "deg", table.Float64, func(o *catalog.Observation) float64 { return o.Dec })
	if shape.tiles {
		add("tile", "", table.Text, func(row *table.Row, part *scoredRows, _ int) { row.Text(part.tile) })
		add("mjd", "d", table.Float64, func(row *table.Row, part *scoredRows, _ int) { row.Float(part.mjd) })
	}
	for b, band := range p.BandNames() {
		number("mag_"+strings.ToLower(band), "mag", table.Float32, func(o *catalog.Observation) float64 { return o.Mag[b] })
	}
	for b, band := range p.BandNames() {
		number("mag_err_"+strings.ToLower(band), "mag", table.Float32, func(o *catalog.Observation) float64 { return o.MagErr[b] })
	}
	number("petro_radius", "arcsec", table.Float32, func(o *catalog.Observation) float64 { return o.PetroRadius })
	number("ebv", "mag", table.Float32, func(o *catalog.Observation) float64 { return o.EBV })
	if model == nil || !model.BaselineOnly {
		number("z_phot", "", table.Float32, func(o *catalog.Observation) float64 { return o.ZPhot })
		number("z_err", "", table.Float32, func(o *catalog.Observation) float64 { return o.ZErr })
		columns = append(columns, scoredColumn{
			table.Field{Name: "z_quantiles", Kind: table.Vector, Width: len(photoz.QuantileLevels), Levels: photoz.QuantileLevels},
			func(row *table.Row, part *scoredRows, i int) { row.Vector(part.observations[i].Quantiles) },
		})
	}
	number("z_baseline", "", table.Float32, func(o *catalog.Observation) float64 { return o.ZBaseline })
	if shape.redshifts {
		add("z_spec", "", table.Float32, func(row *table.Row, part *scoredRows, i int) { row.Float(part.redshifts[i]) })
	}
	other("in_training", table.Bool, func(o *catalog.Observation) any {
		if o.InTraining == nil {
			return nil
		}
		return *o.InTraining
	})
	other("flags", table.Text|table.Array, func(o *catalog.Observation) any { return o.AllFlags().Names() })
	other("good", table.Bool, func(o *catalog.Observation) any { return o.AllFlags().Good() })
	var name string
	if model != nil {
		name = model.Name
	}
	add("model", "", table.Text, func(row *table.Row, _ *scoredRows, _ int) { row.Text(name) })
	return columns
}

// exactInteger returns an identifier as an int64, if that spells it exactly.
func exactInteger(id string) (int64, bool) {
	digits, negative := strings.CutPrefix(id, "-")
	if id != "0" && (digits == "" || digits[0] == '0' || len(digits) > 19) { // as in 007 and -0
		return 0, false
	}
	var n int64 // strconv takes four times as long
	for _, c := range []byte(digits) {
		if c-'0' > 9 {
			return 0, false
		}
		n = 10*n + int64(c-'0')
	}
	if negative {
		return -n, n > 0
	}
	return n, n >= 0
}

func isTextID(id string) bool {
	_, isInteger := exactInteger(id)
	return id != "" && !isInteger
}
