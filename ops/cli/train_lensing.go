package cli

import (
	"errors"
	"os"

	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/models/lensing"
	"nightshift/ops/config"
)

// mapFileFlags say what the files of a table of maps may not.
type mapFileFlags struct {
	Ordering    string   `group:"Maps from files" placeholder:"RING|NESTED" help:"Pixel order of HEALPix files that have no ORDERING."`
	PixelScale  *float64 `group:"Maps from files" placeholder:"ARCMIN" help:"Pixel side of flat maps that have no WCS."`
	PixelWindow *float64 `group:"Maps from files" placeholder:"ARCMIN" help:"Side of the pixels that the signal was averaged over; 0 for point samples."`
	Kind        string   `group:"Maps from files" enum:",n-body,lognormal,gaussian" default:"" help:"How they were made, if not by N-body or by simulate map: lognormal or gaussian."`
}

func (f *mapFileFlags) stated(sources *lensing.Sources) lensing.Setup {
	return lensing.Setup{Sources: sources, Ordering: f.Ordering, PixelScale: f.PixelScale, PixelWindow: f.PixelWindow}
}

// read returns the maps that the table at path lists.
func (f *mapFileFlags) read(path string, sources *lensing.Sources) (*lensing.Set, error) {
	set, err := lensing.ReadSet(path, f.stated(sources))
	if err == nil && f.Kind != "" {
		set.Kind = lensing.Kind(f.Kind)
	}
	return set, err
}

// knownMapFlags describe maps of known cosmology, read or simulated.
type knownMapFlags struct {
	mapFileFlags
	surveyFlags
}

// set returns the maps that the table at path lists, or else the simulation's.
func (f *knownMapFlags) set(path string, s lensing.Simulation) (*lensing.Set, *lensing.Mask, error) {
	sources, mask, err := f.open()
	if err != nil {
		return nil, nil, err
	}
	if path == "" {
		if s.Gaussian = f.Gaussian; sources != nil {
			s.Sources = sources
		}
		set, err := s.Set()
		return set, mask, err
	}
	set, err := f.read(path, sources)
	return set, mask, err
}

type trainLensingCmd struct {
	Maps  string `arg:"" optional:"" type:"path" help:"A table of maps with no noise (file, omega_m, sigma_8), or its folder. Without it lognormal maps are simulated."`
	Out   string `short:"o" default:"lensing.bundle" placeholder:"BUNDLE" help:"The bundle to write (${default})."`
	Skies int    `placeholder:"N" help:"Number of maps to simulate: 12000 by default, and 76800 for the paper."`
	Seed  uint64 `default:"1" help:"Fixes every random choice."`

	Arch      lensing.Arch `group:"Network" default:"default" enum:"default,paper" help:"Architecture: ${enum}."`
	Fraction  float64      `group:"Network" default:"1" help:"Share of the training schedule to run."`
	Smoothing float64      `group:"Network" placeholder:"ARCMIN" help:"Deviation of a Gaussian smoothing. The model then takes maps with pixels and smoothing up to this size."`
	From      string       `group:"Network" placeholder:"BUNDLE|starter" help:"Start from this model's weights, if it has the same set-up."`

	GalaxyDensity float64 `group:"Survey" placeholder:"N" help:"Fewest galaxies per arcmin² to cover (5); for the paper, the only number (8.53), or inf for no noise."`
	ShapeNoise    float64 `group:"Survey" default:"0.29" help:"Deviation of one ellipticity component."`
	knownMapFlags
	config.Device
}

var errNoFraction = errors.New("--fraction must be above 0")

func (c *trainLensingCmd) Run(e *env) error {
	if c.Fraction == 0 {
		return errNoFraction
	}
	if c.ShapeNoise == 0 {
		return errors.New("--shape-noise must be above 0: for no noise, give --galaxy-density inf")
	}
	set, mask, err := c.set(c.Maps, lensing.Training(c.Arch, c.Skies, c.Seed))
	if err != nil {
		return err
	}
	be, err := backend.Open(c.Device.Device)
	if err != nil {
		return err
	}
	defer be.Finalize()
	options := lensing.Options{
		Arch: c.Arch, Seed: c.Seed, Fraction: c.Fraction, GalaxyDensity: c.GalaxyDensity, ShapeNoise: c.ShapeNoise, Smoothing: c.Smoothing,
		Mask: mask, Checkpoint: c.Out + ".checkpoint", Progress: e.progress(),
	}
	if c.From != "" {
		if options.Champion, err = openLensing(c.From, be); err != nil {
			return err
		}
		defer options.Champion.Close()
	}
	b, err := lensing.Train(e.ctx, be, set, options)
	if err != nil {
		return resumable(err, options.Checkpoint)
	}
	if err := b.WriteFile(c.Out); err != nil {
		return err
	}
	e.printf("%s", b.Parts[bundle.CardPart])
	e.notef("wrote %s (%s)", c.Out, b.Name())
	return os.RemoveAll(options.Checkpoint)
}
