package powerspectrum

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"nightshift/baseline/posterior"
	"nightshift/preprocess/patch"
)

// Doubts are the deviations of what simulations cannot settle about a map.
// They are the same over any area.
type Doubts struct {
	// Amplitude is the fractional error of the signal's C_ℓ as a whole.
	Amplitude float64
	// Blur and Alias are those that grow as ℓ² and as ℓ⁴, at patch.MaxEll.
	Blur, Alias float64
	// Noise is the fractional error of the noise's C_ℓ.
	Noise float64
}

// Likelihood gives the distribution of band powers.
type Likelihood struct {
	// Signal is fitted to simulations that have no noise.
	Signal *posterior.Emulator
	// Fixed, for the likelihood of Fluri et al. (2018), is the covariance of one
	// noisy patch at one cosmology. Without it the covariance follows cosmology
	// and noise, and the likelihood is Gaussian in the log of signal plus noise.
	Fixed *posterior.Normal `json:",omitempty"`
}

// Fit returns the likelihood for samples of Bands.Signal that have no noise.
func Fit(samples []posterior.Sample, r posterior.Range) (*Likelihood, error) {
	signal, err := posterior.Emulate(samples, r, 6, true)
	return &Likelihood{Signal: signal}, err
}

// Fix takes the covariance from noisy samples of one cosmology.
func (l *Likelihood) Fix(samples []posterior.Sample) error {
	n := len(l.Signal.Mean)
	if len(samples) < n+3 {
		return fmt.Errorf("the paper's likelihood needs %d realizations of one cosmology near the fiducial one, and has %d", n+3, len(samples))
	}
	values, patches := mat.NewDense(len(samples), n, nil), 0.0
	for i, s := range samples {
		values.SetRow(i, s.Y)
		patches += s.Weight / float64(len(samples))
	}
	var cov mat.SymDense
	stat.CovarianceMatrix(&cov, values, nil)
	l.Fixed = &posterior.Normal{Cov: mat.DenseCopyOf(&cov).RawMatrix().Data, Simulations: float64(len(samples))}
	floats.Scale(patches, l.Fixed.Cov)
	return nil
}

// Check returns an error unless the Likelihood, read from a file, is whole.
func (l *Likelihood) Check(count int, c posterior.Conditions) error {
	if l == nil || l.Fixed != nil && len(l.Fixed.Cov) != count*count {
		return errors.New("the power spectrum's likelihood is missing or of the wrong size")
	}
	return l.Signal.Check(count, c)
}

// Data returns what a Model for the given noise describes, of measured signals.
func (l *Likelihood) Data(signal, noise []float64) []float64 {
	if l.Fixed != nil {
		return signal
	}
	data := make([]float64, len(signal))
	for b, s := range signal {
		data[b] = math.Log(max(s+noise[b], 0.02*noise[b], 1e-20))
	}
	return data
}

// taperedModes is the share of a patch's modes that stay independent under its taper.
const taperedModes = 0.934

// Deviation returns the fractional scatter of a band's power between patches of a Gaussian field.
func Deviation(band int) float64 { return 1 / math.Sqrt(bands().modes[band+1]*taperedModes) }

// Model returns the distribution of the Data of the mean of so many independent
// patches. noise has a value for each band that is used.
func (l *Likelihood) Model(noise []float64, c posterior.Conditions, patches float64, doubts Doubts) posterior.Model {
	g, n, all := bands(), len(noise), len(l.Signal.Mean)
	return func(p posterior.Point) posterior.Normal {
		signal := l.Signal.At(p, c, patches)
		d := posterior.Normal{Mean: signal.Mean[:n], Cov: make([]float64, n*n)}
		for i, s := range d.Mean {
			for j, t := range d.Mean {
				if d.Cov[i*n+j] = s * t * signal.Cov[i*all+j]; l.Fixed != nil {
					d.Cov[i*n+j] = l.Fixed.Cov[i*all+j] * (1/patches + l.Signal.Floor)
				}
			}
			if l.Fixed == nil {
				d.Cov[i*n+i] += noise[i] * (2*s + noise[i]) * Deviation(i) * Deviation(i) / patches
			}
		}
		var shifts [4][MaxBands]float64
		for b, s := range d.Mean {
			x := g.square[b+1] / (patch.MaxEll * patch.MaxEll)
			shifts[0][b], shifts[1][b], shifts[2][b], shifts[3][b] = s*doubts.Amplitude, s*x*doubts.Blur, s*x*x*doubts.Alias, noise[b]*doubts.Noise
			d.Cov[b*n+b] += shifts[0][b] * shifts[0][b] // so that no band is trusted beyond the whole
		}
		for i := range shifts {
			d.AddNuisance(shifts[i][:n])
		}
		if l.Fixed != nil {
			d.Simulations = l.Fixed.Simulations
			return d
		}
		floats.Add(d.Mean, noise)
		return d.Log()
	}
}
