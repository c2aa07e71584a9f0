package cli

import (
	"errors"

	"nightshift/models/lensing"
	"nightshift/preprocess/fits"
)

// mapFlags state a convergence map's set-up, over what its header says.
type mapFlags struct {
	GalaxyDensity *float64 `group:"Convergence maps" placeholder:"N" help:"Source galaxies per arcmin² (header: NGAL)."`
	ShapeNoise    *float64 `group:"Convergence maps" placeholder:"SIGMA" help:"Deviation of one ellipticity component; 0 for a map with no noise (header: SIGMA_E)."`
	SourceNZ      string   `group:"Convergence maps" name:"source-nz" placeholder:"NAME|FILE" help:"Source redshifts: fluri2018, or a table of z and n (header: SOURCENZ)."`
	Mask          string   `group:"Convergence maps" type:"existingfile" placeholder:"FILE" help:"A map that is 1 where there is data and 0 elsewhere."`
	Smoothing     *float64 `group:"Convergence maps" placeholder:"ARCMIN" help:"Deviation of a Gaussian that the map was smoothed with (header: SMOOTH)."`
	Ordering      string   `group:"Convergence maps" placeholder:"RING|NESTED" help:"Pixel order of a HEALPix file that has no ORDERING."`
	PixelScale    *float64 `group:"Convergence maps" placeholder:"ARCMIN" help:"Pixel side of a flat map that has no WCS."`
	PixelWindow   *float64 `group:"Convergence maps" placeholder:"ARCMIN" help:"Side of the pixels that the signal was averaged over; 0 for point samples (header: PIXWIN)."`

	// defaults is the config's set-up, for what neither flags nor header state.
	defaults lensing.Setup
}

// isMap reports whether a file is a convergence map: a HEALPix table, or an
// image for which the header or the flags state a lensing set-up.
func (f *mapFlags) isMap(path string) bool {
	file, err := fits.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return lensing.IsMap(file) || f.GalaxyDensity != nil || f.ShapeNoise != nil || f.SourceNZ != "" || f.PixelScale != nil || f.Ordering != ""
}

// scoreMaps writes a row for each map and method.
func scoreMaps(_ *env, _ []string, _ *mapFlags, _, _, _, _ string) error {
	return errors.New("this build holds no lensing model")
}
