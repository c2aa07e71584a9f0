package table

import (
	"bytes"
	"io"
	"slices"
	"strconv"

	"nightshift/preprocess/fits"
)

// writeFITS writes a binary table. Arrays are padded with NULL to the longest.
func writeFITS(w io.Writer, s *spool) error {
	columns := make([]fits.Field, len(s.fields))
	for i, f := range s.fields {
		columns[i] = fitsField(f, s.extents[i])
	}
	var cards []fits.Card
	quantiles := slices.IndexFunc(s.fields, func(f Field) bool { return f.Levels != nil })
	if quantiles >= 0 {
		cards = append(cards, fits.Card{Key: "EXTNAME", Value: qpAncillary, Comment: "the catalogue, under the name that qp reads"})
	}
	if slices.ContainsFunc(s.fields, func(f Field) bool { return f.Kind == Time }) {
		cards = append(cards, fits.Card{Key: "TIMESYS", Value: "UTC"})
	}
	out := fits.NewWriter(w)
	t, err := out.BeginTable(s.rows, columns, append(cards, descriptionCards(s.fields)...)...)
	if err != nil {
		return err
	}
	if err := s.replay(func(row []cell) error {
		for i := range row {
			putFITS(t, &columns[i], s.fields[i].Kind, &row[i])
		}
		return t.Err()
	}); err != nil {
		return err
	}
	if err := t.Close(); err != nil || quantiles < 0 {
		return err
	}
	return writeEnsemble(out, s, quantiles)
}

func fitsField(f Field, e extent) fits.Field {
	types := [...]fits.Type{Float64: fits.Float64, Float32: fits.Float32, Int64: fits.Int64, Text: fits.Text, Bool: fits.Bool, Time: fits.Text}
	column := fits.Field{Name: f.Name, Unit: f.Unit, Type: types[f.Kind.element()], Repeat: max(1, f.Width, e.most)}
	column.Nullable = e.hasNull || f.Kind.isArray() && f.Width == 0
	switch {
	case f.Kind == Time:
		column.Repeat = e.asText - len("Z")
	case f.Kind.isTextual():
		column.Repeat = max(e.bytes, e.asText)
	case column.Type == fits.Bool && column.Nullable:
		column.Type = fits.Uint8 // astropy reads an undefined logical as false.
	}
	return column
}

// descriptionCards gives each description as TOPCAT reads it, and as astropy does.
func descriptionCards(fields []Field) (cards []fits.Card) {
	for i, f := range fields {
		if f.Description != "" {
			cards = append(cards, fits.Card{Key: "TCOMM" + strconv.Itoa(i+1), Value: f.Description})
		}
	}
	if cards == nil {
		return nil
	}
	const width = 70 // A backslash in the next place joins the following line.
	for _, line := range slices.Concat([]string{"--BEGIN-ASTROPY-SERIALIZED-COLUMNS--"}, astropyColumns(fields), []string{"meta: {}", "--END-ASTROPY-SERIALIZED-COLUMNS--"}) {
		for ; len(line) > width; line = line[width:] {
			cards = append(cards, fits.Card{Key: "COMMENT", Comment: line[:width] + `\`})
		}
		cards = append(cards, fits.Card{Key: "COMMENT", Comment: line})
	}
	return cards
}

func putFITS(t *fits.TableWriter, column *fits.Field, kind Kind, c *cell) {
	switch {
	case kind.isArray() && !kind.isTextual():
		for i := range c.items {
			putFITS(t, column, kind.element(), &c.items[i])
		}
		for range column.Repeat - len(c.items) {
			t.Null()
		}
	case c.null:
		t.Null()
	case kind.isFloat():
		t.Float(c.float)
	case kind == Text:
		t.Text(c.text)
	case kind.isTextual():
		t.Text(string(bytes.TrimSuffix(appendAsText(nil, kind, c), []byte("Z")))) // A FITS time has no zone.
	case column.Type == fits.Bool:
		t.Bool(c.integer != 0)
	default:
		t.Int(c.integer)
	}
}
