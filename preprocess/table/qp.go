package table

import (
	"cmp"
	"slices"

	"nightshift/preprocess/fits"
)

// qp, the format of Rubin's RAIL, keeps an ensemble of distributions in three
// tables: META says how they are given, DATA gives them, and ANCIL holds any
// other columns. A FITS catalogue with the first two added is thus a qp file.
const qpAncillary = "ANCIL"

// qpMissing is where a row with no distribution is put, since qp refuses a file
// that holds NaN. It is far from any redshift, so it adds nothing to an n(z).
const qpMissing = -99

func writeEnsemble(out *fits.Writer, s *spool, column int) error {
	const parameterization = "quant"
	levels := s.fields[column].Levels
	meta, err := out.BeginTable(1, []fits.Field{
		{Name: "pdf_name", Type: fits.Text, Repeat: len(parameterization)},
		{Name: "pdf_version", Type: fits.Int64},
		{Name: "quants", Type: fits.Float64, Repeat: len(levels)},
	}, fits.Card{Key: "EXTNAME", Value: "META"})
	if err != nil {
		return err
	}
	meta.Text(parameterization)
	meta.Int(0)
	for _, level := range levels {
		meta.Float(level)
	}
	if err := meta.Close(); err != nil {
		return err
	}
	data, err := out.BeginTable(s.rows, []fits.Field{{Name: "locs", Type: fits.Float32, Repeat: len(levels)}},
		fits.Card{Key: "EXTNAME", Value: "DATA"}, fits.Card{Key: "COMMENT", Comment: "A row with no distribution is centred on -99."})
	if err != nil {
		return err
	}
	if err := s.replay(func(row []cell) error {
		q := row[column].items
		valid := len(q) > 0 && !slices.ContainsFunc(q, func(c cell) bool { return c.null }) &&
			slices.IsSortedFunc(q, func(a, b cell) int { return cmp.Compare(a.float, b.float) })
		for i, level := range levels {
			if valid {
				data.Float(q[i].float)
			} else {
				data.Float(qpMissing + level - 0.5)
			}
		}
		return data.Err()
	}); err != nil {
		return err
	}
	return data.Close()
}
