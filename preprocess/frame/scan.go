package frame

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/wcs"
)

// maxLayers bounds the planes taken from one file: five bands of the 189
// detectors of LSSTCam, each with a variance and a mask, are 2,835.
const maxLayers = 4096

// maxInherited bounds the cards of a primary header times the HDUs that inherit them.
const maxInherited = 1 << 20

// layer is one plane of one HDU.
type layer struct {
	input *Input
	hdu   *fits.HDU
	plane int
	kind  survey.Plane
	band  int // -1 for a companion that does not say
	// header is the HDU's cards, then those of the primary HDU.
	header *fits.Header

	// Only science images have these.
	wcs          *wcs.WCS
	calibration  calibration
	noise, flags *layer
}

func (l *layer) width() int  { return l.hdu.Shape[0] }
func (l *layer) height() int { return l.hdu.Shape[1] }

func (l *layer) String() string {
	if l.hdu.Index == 0 {
		return l.input.label()
	}
	return fmt.Sprintf("%s[%d]", l.input.label(), l.hdu.Index)
}

// contents is what one file holds: science images, and their weights and masks.
type contents struct {
	images, companions []*layer
	notes              []string
}

func (in *Input) baseName() string {
	name := cmp.Or(in.Name, in.Path)
	if strings.Contains(name, "://") {
		name, _, _ = strings.Cut(name, "?")
	}
	return path.Base(name)
}

// scan finds the layers of a file from its headers alone.
func scan(p *survey.Profile, in *Input, file *fits.File) (contents, error) {
	var c contents
	if cards := len(file.HDUs[0].Header.Cards()); cards*len(file.HDUs) > maxInherited {
		return c, fmt.Errorf("%d HDUs that each inherit %d cards pass the limit of %d", len(file.HDUs), cards, maxInherited)
	}
	var unplaced error
	for _, l := range classify(p, in, file) {
		if l.kind == survey.Science {
			err := l.place(p, file.HDUs[0])
			if errors.Is(err, wcs.ErrNone) {
				unplaced = cmp.Or(unplaced, fmt.Errorf("HDU %d: %w", l.hdu.Index, err))
				c.notes = append(c.notes, fmt.Sprintf("%s was skipped: %v", l, err))
				continue
			}
			if err != nil {
				return c, fmt.Errorf("HDU %d: %w", l.hdu.Index, err)
			}
		}
		if err := c.add(p, l); err != nil {
			return c, fmt.Errorf("HDU %d: %w", l.hdu.Index, err)
		}
	}
	if len(c.images) == 0 && (unplaced != nil || len(c.companions) == 0) {
		return c, cmp.Or(unplaced, errors.New("the file holds no two-dimensional image"))
	}
	if err := c.settleBands(p, in); err != nil {
		return c, err
	}
	for _, l := range c.images {
		var err error
		if l.calibration, err = calibrate(p, l.band, l.header); err != nil {
			return c, fmt.Errorf("HDU %d: %w", l.hdu.Index, err)
		}
	}
	return c, nil
}

// classify returns a layer for each image HDU of use, with its kind.
func classify(p *survey.Profile, in *Input, file *fits.File) (layers []*layer) {
	fileKind := kindOfFile(p, in, file.HDUs[0].Header)
	for _, hdu := range file.HDUs {
		if hdu.Kind != fits.Image || len(hdu.Shape) < 2 {
			continue
		}
		kind := cmp.Or(p.PlaneOf(hdu.Header.Text("EXTTYPE")), p.PlaneOf(strings.TrimSuffix(hdu.Name(), "COMPRESSED_IMAGE")))
		if fileKind != survey.Science && (kind == "" || kind == survey.Science) {
			kind = fileKind
		}
		layers = append(layers, &layer{input: in, hdu: hdu, kind: kind, band: -1, header: hdu.Header})
	}
	// Where some extensions are called science images, others of unknown name are not.
	named := slices.ContainsFunc(layers, func(l *layer) bool { return l.kind == survey.Science })
	for _, l := range layers {
		if l.kind == "" && (!named || l.hdu.Index == 0) {
			l.kind = survey.Science
		}
		if l.hdu.Index > 0 {
			l.header = inherit(l.hdu.Header, file.HDUs[0].Header)
		}
	}
	return slices.DeleteFunc(layers, func(l *layer) bool { return l.kind == "" || l.kind == survey.Ignored })
}

// kindOfFile tells a sibling file of weights or flags by its name or its primary header.
func kindOfFile(p *survey.Profile, in *Input, primary *fits.Header) survey.Plane {
	name, _ := p.Identify(in.baseName())
	// SExtractor's convention is NAME.weight.fits beside NAME.fits.
	stem, _, _ := strings.Cut(in.baseName(), ".fit")
	suffix := stem[strings.LastIndexAny(stem, "._-")+1:]
	for _, kind := range []survey.Plane{name.Plane, p.PlaneOf(primary.Text("PRODTYPE")), p.PlaneOf(primary.Text("IMTYPE")), p.PlaneOf(suffix)} {
		if kind != "" && kind != survey.Science && kind != survey.Ignored {
			return kind
		}
	}
	return survey.Science
}

func inherit(own, primary *fits.Header) *fits.Header {
	return fits.NewHeader(slices.Concat(own.Cards(), primary.Cards())...)
}

// place reads the layer's WCS and checks its scale.
func (l *layer) place(p *survey.Profile, primary *fits.HDU) (err error) {
	// The WCS of a primary image describes that image alone.
	header := l.header
	if primary.Kind == fits.Image && !l.hdu.Header.Has("CTYPE1") {
		header = l.hdu.Header
	} else if primary.Header.Has("CTYPE1") && l.hdu.Header.Has("CRPIX1") && l.hdu.Header.Has("CTYPE1") {
		header = l.hdu.Header
	}
	if l.wcs, err = wcs.FromHeader(header); err != nil {
		return err
	}
	const tolerance = 0.05
	scale := l.wcs.PixelScale(float64(l.width()-1)/2, float64(l.height()-1)/2)
	if ratio := scale / p.PixelScale; !(ratio > 1-tolerance && ratio < 1+tolerance) {
		return fmt.Errorf(`its pixels are %.4g" wide, and those of survey %s are %g": choose the right survey, or add a profile with this pixel_scale`,
			scale, p.Name, p.PixelScale)
	}
	return nil
}

// add adds a layer for each plane of l's HDU, with the band that its header gives.
func (c *contents) add(p *survey.Profile, l *layer) error {
	bands, err := headerBands(p, l)
	if err != nil {
		return err
	}
	if len(c.images)+len(c.companions)+len(bands) > maxLayers {
		return fmt.Errorf("the file passes the limit of %d image planes", maxLayers)
	}
	for plane, band := range bands {
		one := *l
		one.plane, one.band = plane, band
		if l.kind == survey.Science {
			c.images = append(c.images, &one)
		} else {
			c.companions = append(c.companions, &one)
		}
	}
	return nil
}
