package preview

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"
	"strings"

	"nightshift/preprocess/cutout"
)

const (
	// maxStamps bounds a sheet. Of more sources it shows an even sample.
	maxStamps  = 64
	panelPitch = cutout.Side + 2
	cellHeight = cutout.Side + lineHeight + 6
	headHeight = 2 * lineHeight
)

// sheet is a grid of cells: one source each, in colour and by channel.
type sheet struct {
	corner                     image.Point
	stamps, columns, cellWidth int
}

func sheetOf(sources, bands, width int) sheet {
	s := sheet{stamps: min(sources, maxStamps), cellWidth: max(bands+1, 4)*panelPitch + margin}
	s.columns = max(width/s.cellWidth, 1)
	s.cellWidth = max(s.cellWidth, width/s.columns)
	return s
}

func (s sheet) bounds() image.Rectangle {
	return image.Rect(0, 0, s.columns*s.cellWidth, headHeight+(s.stamps+s.columns-1)/s.columns*cellHeight).Add(s.corner)
}

func (pic *picture) drawSheet(s sheet) {
	sources, names := pic.tile.Sources, pic.profile.BandNames()
	write(pic, s.corner, textInk, fmt.Sprintf("%d of %d cutouts, in colour and as the network's channels (warm is positive, cool negative)", s.stamps, len(sources)))
	heads := []string{"colour"}
	for b := range names[1:] {
		heads = append(heads, names[b]+"-"+names[b+1])
	}
	heads = append(heads, "sum")
	stamp := make([]float32, cutout.Plane*len(names))
	for k := range s.stamps {
		i := k * len(sources) / s.stamps
		corner := s.corner.Add(image.Pt(k%s.columns*s.cellWidth, headHeight+k/s.columns*cellHeight))
		pic.tile.Stamp(i, stamp)
		panels := []*image.RGBA{Thumbnail(stamp, pic.profile)}
		cutout.Normalize(stamp, stamp, pic.profile, sources[i].EBV, pic.Method)
		for channel := range names {
			panels = append(panels, square(func(at int) color.RGBA { return signed(stamp[at*len(names)+channel]) }))
		}
		for j, panel := range panels {
			at := corner.Add(image.Pt(j*panelPitch, 0))
			draw.Draw(pic, panel.Rect.Add(at), panel, image.Point{}, draw.Src)
			if k < s.columns {
				write(pic, at.Sub(image.Pt(0, lineHeight)), textInk, heads[j])
			}
		}
		line := image.Rect(0, cutout.Side+2, s.cellWidth-margin, cellHeight).Add(corner)
		write(pic.SubImage(line).(*image.RGBA), line.Min, pic.ink(i), pic.caption(i))
	}
}

func (pic *picture) caption(i int) string {
	text := fmt.Sprint(i + 1)
	if mag := pic.tile.Sources[i].Mag[pic.profile.ReferenceIndex()]; !math.IsNaN(mag) {
		text += fmt.Sprintf("  %s %.2f", pic.profile.Reference, mag)
	}
	if pic.Redshifts != nil && !math.IsNaN(pic.Redshifts[i]) {
		text += fmt.Sprintf("  z_phot %.3f", pic.Redshifts[i])
	}
	return text + "  " + strings.Join(pic.flags(i).Names(), " ")
}
