package cli

import (
	"errors"
	"strings"

	"nightshift/baseline/posterior"
	"nightshift/models/lensing"
)

type simulateMapCmd struct {
	Out   string `short:"o" default:"kappa.fits" placeholder:"FILE|DIR" help:"A .fits file (${default}), or a folder for the maps and a table of their cosmologies."`
	Count int    `default:"1" help:"Number of maps."`
	Seed  uint64 `default:"1" help:"Fixes every random number."`
	Nside int    `placeholder:"N" help:"Make whole HEALPix skies, in place of flat maps of 20 x 20 degrees."`

	OmegaM *float64 `group:"Cosmology" name:"omega-m" and:"cosmology" placeholder:"X" help:"Ωm. One map has 0.276 by default; several are drawn from the prior."`
	Sigma8 *float64 `group:"Cosmology" name:"sigma-8" aliases:"sigma8" and:"cosmology" placeholder:"X" help:"σ8; 0.811 likewise."`

	GalaxyDensity float64 `group:"Survey" placeholder:"N" help:"Source galaxies per arcmin². Without it there is no noise, as training needs."`
	ShapeNoise    float64 `group:"Survey" default:"0.29" help:"Deviation of one ellipticity component."`
	surveyFlags
}

// surveyFlags say what is simulated, or trained for.
type surveyFlags struct {
	SourceNZ string `group:"Survey" name:"source-nz" placeholder:"NAME|FILE" help:"Source redshifts: fluri2018, which simulations have by default, or a table of z and n."`
	Mask     string `group:"Survey" type:"existingfile" placeholder:"FILE" help:"The survey's mask: a map that is 1 where there is data."`
	Gaussian bool   `group:"Survey" help:"Simulate Gaussian fields, in place of lognormal ones."`
}

func (f *surveyFlags) open() (*lensing.Sources, *lensing.Mask, error) {
	sources, err := optionalSources(f.SourceNZ)
	if err != nil || f.Mask == "" {
		return sources, nil, err
	}
	mask, err := lensing.OpenMask(f.Mask)
	return sources, mask, err
}

func (c *simulateMapCmd) Run(e *env) (err error) {
	s := lensing.Simulation{
		Seed: c.Seed, Count: c.Count, Nside: c.Nside, Gaussian: c.Gaussian, At: posterior.Fiducial,
		GalaxyDensity: c.GalaxyDensity, ShapeNoise: c.ShapeNoise,
	}
	oneFile := strings.HasSuffix(strings.ToLower(c.Out), ".fits")
	switch {
	case c.Count < 1:
		return errors.New("--count must be at least 1")
	case oneFile && c.Count > 1:
		return errors.New("several maps need a folder: give one with --out")
	case c.OmegaM != nil:
		s.Fixed, s.At = c.Count, posterior.Point{OmegaM: *c.OmegaM, Sigma8: *c.Sigma8}
	case c.Count == 1:
		s.Fixed = 1
	}
	if s.Sources, s.Mask, err = c.open(); err != nil {
		return err
	}
	set, err := s.Set()
	if err != nil {
		return err
	}
	if oneFile {
		err = set.WriteFile(e.ctx, c.Out, &set.Skies[0])
	} else {
		err = set.WriteFolder(e.ctx, c.Out, e.progress())
	}
	if err == nil {
		e.notef("wrote %s", c.Out)
	}
	return err
}
