package survey

// Builtin returns the profiles that need no configuration, by name. Each call
// returns new ones, which the caller may change.
func Builtin() Set {
	profiles := Set{}
	for _, p := range []*Profile{SDSS(), des(), decam(), hsc(), rubin()} {
		profiles[p.Name] = p
	}
	return profiles
}

// SDSS returns the profile of the Sloan Digital Sky Survey's corrected frames.
// Extinction is from Schlafly & Finkbeiner (2011), FormerExtinction from
// Schlegel, Finkbeiner & Davis (1998), and the colour cuts from Menou (2019).
// Gains are those of the survey's data model for each camera column; in u,
// column 2 had 1.595 before run 1100.
func SDSS() *Profile {
	return &Profile{
		Name: "sdss",
		Bands: []Band{
			{Name: "u", ZeroPoint: 22.5, Softening: 1.4e-10, Extinction: 4.239, FormerExtinction: 5.155,
				Gain: []float64{1.62, 1.825, 1.59, 1.6, 1.47, 2.17}},
			{Name: "g", ZeroPoint: 22.5, Softening: 0.9e-10, Extinction: 3.303, FormerExtinction: 3.793,
				Gain: []float64{3.32, 3.855, 3.845, 3.995, 4.05, 4.035}},
			{Name: "r", ZeroPoint: 22.5, Softening: 1.2e-10, Extinction: 2.285, FormerExtinction: 2.751,
				Gain: []float64{4.71, 4.6, 4.72, 4.76, 4.725, 4.895}},
			{Name: "i", ZeroPoint: 22.5, Softening: 1.8e-10, Extinction: 1.698, FormerExtinction: 2.086,
				Gain: []float64{5.165, 6.565, 4.86, 4.885, 4.64, 4.76}},
			{Name: "z", ZeroPoint: 22.5, Softening: 7.4e-10, Extinction: 1.263, FormerExtinction: 1.479,
				Gain: []float64{4.745, 5.155, 4.885, 4.775, 3.48, 4.69}},
		},
		Reference:   "r",
		PixelScale:  0.396,
		Longitude:   -105.82,
		MaxSeeing:   map[string]float64{"r": 2.5},
		MinDepth:    map[string]float64{"r": 21.5},
		Units:       []string{"nanomaggy", "nanomaggies", "nMgy", ""},
		Camera:      Camera{CountKey: "NMGY", DetectorKey: "CAMCOL"},
		FilePattern: `^frame-(?P<band>[ugriz])-(?P<tile>.+?)` + fitsSuffix,
		ColourCuts:  [][2]float64{{-0.911, 5.597}, {0.167, 2.483}, {0.029, 1.369}, {-0.452, 0.790}},
	}
}

// des describes the Dark Energy Survey's coadded tiles.
func des() *Profile {
	return &Profile{
		Name: "des",
		Bands: []Band{
			{Name: "g", Extinction: 3.186}, {Name: "r", Extinction: 2.140}, {Name: "i", Extinction: 1.569},
			{Name: "z", Extinction: 1.196}, {Name: "y", Extinction: 1.048},
		},
		Reference:    "r",
		PixelScale:   0.263,
		Longitude:    -70.81,
		MaxSeeing:    map[string]float64{"r": 1.8},
		MinDepth:     map[string]float64{"r": 22.5},
		ZeroPointKey: "MAGZERO",
		// Bad: defect, amplifier, cosmic ray, edge bleed, crosstalk, edge, streak.
		// Saturated: the pixel itself, and its bleed trail.
		Mask:        Mask{Bad: []string{"0", "3", "4", "7", "8", "9", "10"}, Saturated: []string{"1", "6"}},
		FilePattern: `^(?P<tile>DES\d{4}[+-]\d{4})(_r\d+p\d+)?_(?P<band>[grizyY])(_nobkg)?` + fitsSuffix,
	}
}

// decam describes single DECam exposures from NOIRLab's Community Pipeline,
// whose weights and masks are sibling files.
func decam() *Profile {
	p := des()
	p.Name = "decam"
	p.MaxSeeing["r"], p.MinDepth["r"] = 2.2, 21.5
	p.Camera = Camera{GainKeys: []string{"GAINA", "GAINB"}, SaturationKeys: []string{"SATURATA", "SATURATB", "SATURATE"}}
	p.Planes = map[Plane][]string{Science: {"ooi"}, Weight: {"oow"}, Flags: {"ood"}}
	p.Mask = Mask{Saturated: []string{"3", "4"}, Codes: true} // saturated, and bleed trail
	p.FilePattern = `^(?P<tile>c4d_\d{6}_\d{6})_(?P<plane>oo[iwd])_(?P<band>[grizyY])_.*?` + fitsSuffix
	return p
}

// PipelineMask is the mask of the LSST Science Pipelines, which reduce both HSC
// and Rubin data. Its other flags, such as DETECTED, mark good pixels.
func PipelineMask() Mask { return Mask{Bad: []string{"BAD", "NO_DATA"}, Saturated: []string{"SAT"}} }

// hsc describes the coadded patches of the Hyper Suprime-Cam Subaru Strategic Program.
func hsc() *Profile {
	return &Profile{
		Name: "hsc",
		Bands: []Band{
			{Name: "g", ZeroPoint: 27, Extinction: 3.240},
			{Name: "r", ZeroPoint: 27, Extinction: 2.276, Aliases: []string{"r2"}},
			{Name: "i", ZeroPoint: 27, Extinction: 1.633, Aliases: []string{"i2"}},
			{Name: "z", ZeroPoint: 27, Extinction: 1.263},
			{Name: "y", ZeroPoint: 27, Extinction: 1.075},
		},
		Reference:     "i",
		PixelScale:    0.168,
		Longitude:     -155.48,
		MaxSeeing:     map[string]float64{"i": 1.5},
		MinDepth:      map[string]float64{"i": 23.5},
		ZeroPointKey:  "FLUXMAG0",
		ZeroPointForm: FormFlux,
		Mask:          PipelineMask(),
		FilePattern:   `^calexp-HSC-(?P<band>[GRIZY]|[RI]2)-(?P<tile>\d+-\d+[,_]\d+)` + fitsSuffix,
	}
}

// rubin describes Rubin Observatory's coadded patches, in nanojanskys.
func rubin() *Profile {
	const nanojansky = 31.4
	return &Profile{
		Name: "rubin",
		Bands: []Band{
			{Name: "u", ZeroPoint: nanojansky, Extinction: 4.145}, {Name: "g", ZeroPoint: nanojansky, Extinction: 3.237},
			{Name: "r", ZeroPoint: nanojansky, Extinction: 2.273},
			{Name: "i", ZeroPoint: nanojansky, Extinction: 1.684},
			{Name: "z", ZeroPoint: nanojansky, Extinction: 1.323}, {Name: "y", ZeroPoint: nanojansky, Extinction: 1.088},
		},
		Reference:   "i",
		PixelScale:  0.2,
		Longitude:   -70.75,
		MaxSeeing:   map[string]float64{"i": 1.8},
		MinDepth:    map[string]float64{"i": 22.5},
		Units:       []string{"nJy", "nanojansky"},
		Mask:        PipelineMask(),
		FilePattern: `^deep_?[cC]oadd(_calexp)?_(?P<tile>\d+_\d+)_(?P<band>[ugrizy])(_.*?)?` + fitsSuffix,
	}
}
