package lensing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"sync"

	"nightshift/baseline/posterior"
	"nightshift/models/simulate/convergence"
	"nightshift/models/simulate/cosmology"
	"nightshift/preprocess/fits"
)

// Prior is the range of cosmologies that are simulated.
var Prior = posterior.Range{OmegaM: posterior.Interval{0.1, 0.7}, Sigma8: posterior.Interval{0.4, 1.4}, S8: posterior.Interval{0.45, 1.15}}

// ShapeNoise is the paper's deviation of one ellipticity component.
const ShapeNoise = 0.29

// Densities are the paper's noise levels, in galaxies/arcmin². The first is no noise.
var Densities = []float64{math.Inf(1), 100, 30, 15, 8.53}

// Simulation describes simulated maps. The zero value gives one flat lognormal
// map of 400 deg² with no noise, of a cosmology drawn from the Prior.
type Simulation struct {
	// Name and Seed decide the random numbers. Sets that differ in either share none.
	Name string
	Seed uint64
	// Count is the number of maps, and PerCosmology how many in turn share a cosmology. Zero selects 1.
	Count, PerCosmology int
	// The first Fixed maps have the cosmology At.
	Fixed int
	At    posterior.Point
	// Nside, a power of two from 64 to 4096, selects whole skies.
	Nside    int
	Gaussian bool
	// Sources is nil for fluri2018.
	Sources *Sources
	// Noise is added where both are positive.
	GalaxyDensity, ShapeNoise float64
	// Mask may be nil.
	Mask *Mask
}

// Training returns the simulation that an architecture is trained on by default,
// or on count maps. The paper's has 96 cosmologies, and a quarter of its maps
// are of the fiducial one, for the spectrum's covariance.
func Training(arch Arch, count int, seed uint64) Simulation {
	s := Simulation{Name: "training", Seed: seed, Count: cmp.Or(count, 12_000), PerCosmology: 12}
	if arch == Paper {
		s.Count = cmp.Or(count, 76_800)
		s.Fixed, s.At, s.PerCosmology = s.Count/4, posterior.Fiducial, max(s.Count*3/4/95, 24)
	}
	return s
}

// Set returns the maps. Each is made when it is loaded.
func (s Simulation) Set() (*Set, error) {
	if s.Nside != 0 && (s.Nside < 64 || s.Nside > 4096 || s.Nside&(s.Nside-1) != 0) {
		return nil, fmt.Errorf("nside must be a power of two from 64 to 4096, not %d", s.Nside)
	}
	const maxCount = 1_000_000
	if s.Count < 0 || s.Count > maxCount {
		return nil, fmt.Errorf("the number of maps must be from 1 to %d, not %d", maxCount, s.Count)
	}
	set := &Set{Kind: LognormalMaps, Sources: cmp.Or(s.Sources, cosmology.Fluri2018()), Range: Prior}
	if s.Gaussian {
		set.Kind = GaussianMaps
	}
	if err := errors.Join(set.Sources.Validate(), s.setup().Validate()); err != nil {
		return nil, err
	}
	var at posterior.Point
	var field func() (*convergence.Field, error)
	for i := range max(s.Count, 1) {
		sky := Sky{ID: fmt.Sprintf("%s-%d-%d", cmp.Or(s.Name, "simulated"), s.Seed, i)}
		if i == 0 || i >= s.Fixed && (i-s.Fixed)%max(s.PerCosmology, 1) == 0 {
			if at = s.At; i >= s.Fixed {
				at = Prior.Draw(rand.New(rand.NewPCG(sky.draw("cosmology"), 0)))
			}
			at := at
			field = sync.OnceValues(func() (*convergence.Field, error) { return convergence.New(at, set.Sources, s.Nside, s.Gaussian) })
		}
		field, seed := field, sky.draw("field")
		sky.At, sky.Load = at, func(ctx context.Context) (*Map, error) {
			f, err := field()
			if err != nil {
				return nil, err
			}
			return s.draw(ctx, f, set.Sources, seed)
		}
		set.Skies = append(set.Skies, sky)
	}
	return set, nil
}

func (s Simulation) setup() Setup {
	if s.GalaxyDensity == 0 || math.IsInf(s.GalaxyDensity, 1) {
		return Setup{ShapeNoise: new(0.0)}
	}
	return Setup{GalaxyDensity: &s.GalaxyDensity, ShapeNoise: &s.ShapeNoise}
}

func (s Simulation) draw(ctx context.Context, f *convergence.Field, sources *Sources, seed uint64) (m *Map, err error) {
	m = &Map{Setup: s.setup()}
	m.Setup.Sources, m.Setup.PixelWindow = sources, new(f.PixelWindow()/cosmology.Arcmin)
	rng := rand.New(rand.NewPCG(seed, math.MaxUint64))
	if s.Nside == 0 {
		m.flat = f.Flat(rng)
	} else if m.sphere, err = f.Sphere(ctx, s.Nside, seed); err != nil {
		return nil, err
	}
	if deviation := math.Sqrt(m.Setup.noise()) / m.side(); deviation > 0 {
		for row := range m.rows {
			for i := range row {
				row[i] += float32(deviation * rng.NormFloat64())
			}
		}
	}
	if s.Mask != nil {
		err = m.apply(s.Mask)
	}
	return m, err
}

// WriteSky writes one of the set's maps as a FITS file whose header states its set-up and cosmology.
func (s *Set) WriteSky(ctx context.Context, w io.Writer, sky *Sky) error {
	m, err := sky.Load(ctx)
	if err != nil {
		return err
	}
	cards := append(m.Setup.cards(),
		fits.Card{Key: "SIMULATE", Value: string(s.Kind), Comment: "how the map was made"},
		fits.Card{Key: "OMEGA_M", Value: sky.At.OmegaM}, fits.Card{Key: "SIGMA_8", Value: sky.At.Sigma8})
	file := fits.NewWriter(w)
	if m.sphere != nil {
		err = m.sphere.Write(file, "KAPPA", cards...)
	} else {
		scale := fits.Card{Key: "PIXSCALE", Value: m.flat.Scale / cosmology.Arcmin * 60, Comment: "arcsec"}
		err = file.Image([]int{m.flat.Width, m.flat.Height}, m.flat.Pixels, append(cards, scale)...)
	}
	if sources := m.Setup.Sources; err == nil && sources != nil && NamedSources(sources.Name) == nil {
		err = sources.Write(file)
	}
	return err
}

// WriteDemo writes a simulated flat map of 400 deg², in the cosmology
// posterior.Fiducial and with 30 galaxies/arcmin², whose header states its set-up.
func WriteDemo(w io.Writer, seed uint64) error {
	set, err := Simulation{Name: "demo", Seed: seed, Fixed: 1, At: posterior.Fiducial, GalaxyDensity: 30, ShapeNoise: ShapeNoise}.Set()
	if err != nil {
		return err
	}
	return set.WriteSky(context.Background(), w, &set.Skies[0])
}
