package frame

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/survey"
)

var filterKeys = []string{"FILTER", "BAND", "FILTNAME", "FILTER1", "FILTER2"}

func filterBand(p *survey.Profile, h *fits.Header) int {
	for _, key := range filterKeys {
		if band := p.BandOf(h.Text(key)); band >= 0 {
			return band
		}
	}
	return -1
}

// headerBands returns the band of each plane of l's HDU; -1 for a single plane that does not say.
func headerBands(p *survey.Profile, l *layer) ([]int, error) {
	if l.hdu.Planes() > 1 {
		return cubeBands(p, l.header, l.hdu.Planes())
	}
	band := filterBand(p, l.hdu.Header)
	if band < 0 {
		band = p.BandOf(l.hdu.Name())
	}
	if band < 0 && l.kind == survey.Science {
		band = filterBand(p, l.header)
	}
	return []int{band}, nil
}

// cubeBands returns the bands that the header lists, or else the survey's own in their order.
func cubeBands(p *survey.Profile, h *fits.Header, planes int) ([]int, error) {
	names := listedBands(h, planes)
	if names == nil {
		names = p.BandNames()
	}
	if len(names) != planes {
		return nil, fmt.Errorf("a cube of %d planes is not the %d bands of survey %s: name its planes in cards BAND1, BAND2 and so on", planes, len(p.Bands), p.Name)
	}
	bands := make([]int, planes)
	for i, name := range names {
		if bands[i] = p.BandOf(name); bands[i] < 0 {
			return nil, fmt.Errorf("plane %d of the cube: %w", i+1, unknownBand(p, name))
		}
	}
	return bands, nil
}

// listedBands reads a name for each plane from numbered cards, counted from 0
// or 1, or from one card such as BANDS = 'grz' or 'g,r,z'.
func listedBands(h *fits.Header, planes int) []string {
	if planes > survey.MaxBands {
		return nil
	}
	for _, key := range []string{"BAND", "FILTER", "FILT"} {
		var names []string
		for n := range planes + 1 {
			if name := h.Text(key + strconv.Itoa(n)); name != "" {
				names = append(names, name)
			}
		}
		if len(names) == planes {
			return names
		}
	}
	for _, key := range []string{"BANDS", "FILTERS", "BAND", "FILTER"} {
		names := strings.FieldsFunc(h.Text(key), func(r rune) bool { return r == ',' || r == ' ' })
		if len(names) == 1 {
			names = strings.Split(names[0], "")
		}
		if len(names) == planes {
			return names
		}
	}
	return nil
}

func unknownBand(p *survey.Profile, name string) error {
	return fmt.Errorf("survey %s has no band %q, only %s", p.Name, name, strings.Join(p.BandNames(), ", "))
}

// settleBands reconciles the headers with the band that the caller or the file's name gives.
func (c *contents) settleBands(p *survey.Profile, in *Input) error {
	name, _ := p.Identify(in.baseName())
	given := cmp.Or(in.Band, name.Band)
	band := p.BandOf(given)
	if given != "" && band < 0 {
		return unknownBand(p, given)
	}
	layers := c.images
	if len(layers) == 0 {
		layers = c.companions
	}
	if slices.ContainsFunc(layers, func(l *layer) bool { return l.band != layers[0].band }) {
		return c.pickBand(p, in, band)
	}
	stated := layers[0].band
	if stated < 0 {
		stated = filterBand(p, layers[0].header)
	}
	switch {
	case band >= 0 && stated >= 0 && band != stated:
		return fmt.Errorf("the file is given as band %s, and its header says %s", p.Bands[band].Name, p.Bands[stated].Name)
	case stated >= 0:
		band = stated
	case band < 0 && !layers[0].header.Has("FILTER"):
		band = p.BandOf(in.baseName())
	}
	if band < 0 {
		return untoldBand(p, layers[0])
	}
	for _, l := range layers {
		l.band = band
	}
	return nil
}

// pickBand keeps, of a file of several bands, the one that the caller asks for, or all.
func (c *contents) pickBand(p *survey.Profile, in *Input, band int) error {
	if i := slices.IndexFunc(c.images, func(l *layer) bool { return l.band < 0 }); i >= 0 {
		return fmt.Errorf("HDU %d: %w", c.images[i].hdu.Index, untoldBand(p, c.images[i]))
	}
	if in.Band == "" {
		return nil
	}
	// Companions that name no band are matched by position, before any image is dropped.
	if len(c.images) > 0 {
		if err := attach(c.images, c.companions); err != nil {
			return err
		}
		c.companions = nil
	}
	other := func(l *layer) bool { return l.band != band }
	c.images, c.companions = slices.DeleteFunc(c.images, other), slices.DeleteFunc(c.companions, other)
	if len(c.images)+len(c.companions) == 0 {
		return fmt.Errorf("the file is given as band %s, and holds only others", in.Band)
	}
	return nil
}

func untoldBand(p *survey.Profile, l *layer) error {
	if filter := l.header.Text("FILTER"); filter != "" {
		return fmt.Errorf("FILTER: %w; choose the right survey, or list the name among a band's aliases", unknownBand(p, filter))
	}
	return fmt.Errorf("cannot tell the band: there is no FILTER card, and the name does not fit the file_pattern of survey %s", p.Name)
}
