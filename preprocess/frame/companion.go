package frame

import (
	"fmt"
	"slices"

	"nightshift/preprocess/survey"
)

// attach gives each image its weights and its mask.
func attach(images, companions []*layer) error {
	for _, c := range companions {
		owners := c.owners(images, companions)
		if len(owners) == 0 {
			return fmt.Errorf("%s is a %s plane, and no image of the tile goes with it", c, c.kind)
		}
		for _, image := range owners {
			if image.width() != c.width() || image.height() != c.height() {
				return fmt.Errorf("%s is a %s plane of %d x %d pixels, and its image %s has %d x %d",
					c, c.kind, c.width(), c.height(), image, image.width(), image.height())
			}
			slot := &image.noise
			if c.kind == survey.Flags {
				slot = &image.flags
			}
			if *slot == nil {
				*slot = c
			}
		}
	}
	return nil
}

func keep(layers []*layer, wanted func(*layer) bool) (kept []*layer) {
	for _, l := range layers {
		if wanted(l) {
			kept = append(kept, l)
		}
	}
	return kept
}

// owners returns the image that the companion c describes, or all planes of a cube.
func (c *layer) owners(images, companions []*layer) []*layer {
	if own := keep(images, func(l *layer) bool { return l.input == c.input }); own != nil {
		images = own
	}
	images = keep(images, func(l *layer) bool { return c.band < 0 || l.band == c.band })
	if len(images) == 0 || images[0].hdu == images[len(images)-1].hdu {
		return images
	}
	// A sibling file repeats the names of the detectors.
	sameFile := images[0].input == c.input
	if named := keep(images, func(l *layer) bool { return l.hdu.Name() == c.hdu.Name() }); !sameFile && len(named) == 1 {
		return named
	}
	if version := c.hdu.Header.Text("EXTVER"); version != "" {
		if same := keep(images, func(l *layer) bool { return l.hdu.Header.Text("EXTVER") == version }); len(same) == 1 {
			return same
		}
	}
	peers := keep(companions, func(l *layer) bool { return l.input == c.input && l.kind == c.kind && l.band == c.band })
	if len(peers) == len(images) {
		return images[slices.Index(peers, c):][:1]
	}
	before := keep(images, func(l *layer) bool { return sameFile && l.hdu.Index < c.hdu.Index })
	return keep(before, func(l *layer) bool { return l.hdu == before[len(before)-1].hdu })
}
