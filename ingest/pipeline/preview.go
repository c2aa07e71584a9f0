package pipeline

import (
	"image"

	"nightshift/catalog"
	"nightshift/models/photoz"
	"nightshift/preprocess/cutout"
	"nightshift/preprocess/preview"
	"nightshift/preprocess/tile"
)

// Preview draws what Inspect is given, with the cutouts as the model takes them.
func (ts TileScorer) Preview(title string, t *tile.Tile, observations []catalog.Observation) image.Image {
	opts := preview.Options{Title: title}
	if ts.Model != nil && ts.Model.model.Info.Arch != photoz.Default {
		opts.Method = cutout.Paper
	}
	for _, o := range observations {
		opts.Redshifts, opts.Flags = append(opts.Redshifts, o.ZPhot), append(opts.Flags, o.AllFlags())
	}
	return preview.Draw(t, ts.Survey, opts)
}
