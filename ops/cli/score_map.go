package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gomlx/compute"

	"nightshift/ingest/announce"
	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/models/lensing"
	"nightshift/models/lensing/compare"
	"nightshift/preprocess/fits"
	"nightshift/preprocess/table"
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
	return lensing.IsMap(file) || f.stated()
}

// setup returns what the flags state.
func (f *mapFlags) setup() (s lensing.Setup, err error) {
	s = lensing.Setup{
		GalaxyDensity: f.GalaxyDensity, ShapeNoise: f.ShapeNoise, Smoothing: f.Smoothing,
		Ordering: f.Ordering, PixelScale: f.PixelScale, PixelWindow: f.PixelWindow,
	}
	s.Sources, err = optionalSources(f.SourceNZ)
	return s, cmp.Or(err, s.Validate())
}

func optionalSources(nameOrPath string) (*lensing.Sources, error) {
	if nameOrPath == "" {
		return nil, nil
	}
	return lensing.OpenSources(nameOrPath)
}

// openLensing loads the bundle at path, or the built-in one for "" and "starter".
func openLensing(path string, be compute.Backend) (*lensing.Model, error) {
	read := func() (*bundle.Bundle, error) { return bundle.ReadFile(path) }
	if path == "" || path == "starter" {
		read = lensing.Starter
	}
	b, err := read()
	if err != nil {
		return nil, err
	}
	return lensing.Load(b, be)
}

// cosmologyFields are the columns of the catalog's cosmology table.
var cosmologyFields = []table.Field{
	{Name: "map", Kind: table.Text}, {Name: "method", Kind: table.Text},
	{Name: "omega_m"}, {Name: "omega_m_err"}, {Name: "sigma_8"}, {Name: "sigma_8_err"}, {Name: "s8"}, {Name: "s8_err"}, {Name: "correlation"},
	{Name: "area_deg2", Unit: "deg2"}, {Name: "flags", Kind: table.Text | table.Array}, {Name: "good", Kind: table.Bool}, {Name: "model", Kind: table.Text},
}

// scoreMaps writes a row for each map and method.
func scoreMaps(e *env, files []string, flags *mapFlags, modelPath, device, outPath, previewPath string) error {
	stated, err := flags.setup()
	if err != nil {
		return err
	}
	be, err := backend.Open(device)
	if err != nil {
		return err
	}
	defer be.Finalize()
	model, err := openLensing(modelPath, be)
	if err != nil {
		return err
	}
	defer model.Close()
	out, err := e.createTable(outPath, cosmologyFields)
	if err != nil {
		return err
	}
	defer out.Discard()
	var names []string
	var results []*lensing.Result
	for _, file := range files {
		m, err := lensing.Open(file, flags.Mask, stated, flags.defaults)
		if err != nil {
			return err
		}
		result, err := model.Score(e.ctx, m)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		name := announce.NameOf(filepath.ToSlash(file))
		for _, r := range result.Estimates {
			err := out.Write(name, r.Method.String(), r.OmegaM, r.OmegaMErr, r.Sigma8, r.Sigma8Err, r.S8, r.S8Err, r.Correlation,
				r.AreaDeg2, r.Flags.Names(), r.Good(), result.Model)
			if err != nil {
				return err
			}
		}
		explainFlags(e, name, result)
		if len(results) < compare.MaxPreviews {
			names, results = append(names, name), append(results, result)
		}
	}
	if err := out.Close(); err != nil || previewPath == "" {
		return err
	}
	var png bytes.Buffer
	if err := compare.WritePreview(&png, names, results); err != nil {
		return err
	}
	return os.WriteFile(previewPath, png.Bytes(), 0o644)
}

// explainFlags says why an estimate is not good.
func explainFlags(e *env, name string, result *lensing.Result) {
	for _, info := range lensing.FlagTable {
		if (result.Estimates[lensing.Network].Flags|result.Estimates[lensing.Spectrum].Flags)&info.Flag != 0 && info.Spoils {
			e.notef("%s: %s: %s", name, info.Name, info.Meaning)
		}
	}
}
