package survey

// SDSS returns the profile of the Sloan Digital Sky Survey's corrected frames.
// Extinction is from Schlafly & Finkbeiner (2011), FormerExtinction from
// Schlegel, Finkbeiner & Davis (1998), and the colour cuts from Menou (2019).
func SDSS() *Profile {
	return &Profile{
		Name: "sdss",
		Bands: []Band{
			{Name: "u", ZeroPoint: 22.5, Softening: 1.4e-10, Extinction: 4.239, FormerExtinction: 5.155},
			{Name: "g", ZeroPoint: 22.5, Softening: 0.9e-10, Extinction: 3.303, FormerExtinction: 3.793},
			{Name: "r", ZeroPoint: 22.5, Softening: 1.2e-10, Extinction: 2.285, FormerExtinction: 2.751},
			{Name: "i", ZeroPoint: 22.5, Softening: 1.8e-10, Extinction: 1.698, FormerExtinction: 2.086},
			{Name: "z", ZeroPoint: 22.5, Softening: 7.4e-10, Extinction: 1.263, FormerExtinction: 1.479},
		},
		Reference:   "r",
		PixelScale:  0.396,
		FilePattern: `^frame-(?P<band>[ugriz])-(?P<tile>.+?)\.fits?(\.\w+)?$`,
		ColourCuts:  [][2]float64{{-0.911, 5.597}, {0.167, 2.483}, {0.029, 1.369}, {-0.452, 0.790}},
	}
}
