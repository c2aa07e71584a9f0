package lensing

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Level sums up the trials at one noise level.
type Level struct {
	Density float64
	Trials  []Trial
	Methods [len(Methods)]Tally
	// AreaRatio is the network's 95% contour over the spectrum's: the geometric mean over trials, and its error.
	AreaRatio, AreaRatioErr float64
}

// Tally sums up one method's outcomes. All but Good and Spoiled leave out those that it refused.
type Tally struct {
	// Cover68 and Cover95 are the shares whose region holds the truth.
	Cover68, Cover95 float64
	// Bias and PullWidth are the mean and deviation of (S8 - truth)/error.
	Bias, PullWidth float64
	// Within2 is the share whose S8 is within two errors of the truth, and Misled the share that are good and are not.
	Within2, Misled float64
	// Area95 and S8Err are geometric means.
	Area95, S8Err float64
	LogDensity    float64
	Good          float64
	// Spoiled counts the outcomes that have each flag that spoils one, by its name.
	Spoiled map[string]int
}

// Levels groups trials by their noise, least first.
func Levels(trials []Trial) (levels []Level) {
	for _, t := range trials {
		i := slices.IndexFunc(levels, func(l Level) bool { return l.Density == t.Density })
		if i < 0 {
			i, levels = len(levels), append(levels, Level{Density: t.Density})
		}
		levels[i].Trials = append(levels[i].Trials, t)
	}
	slices.SortFunc(levels, func(a, b Level) int { return int(math.Copysign(1, b.Density-a.Density)) })
	for i := range levels {
		l := &levels[i]
		for _, method := range Methods {
			l.Methods[method] = tally(l.Trials, method)
		}
		logRatios := finite(l.Trials, func(t *Trial) float64 { return math.Log(t.Outcomes[Network].Area95 / t.Outcomes[Spectrum].Area95) })
		mean, deviation := stat.MeanStdDev(logRatios, nil)
		l.AreaRatio, l.AreaRatioErr = math.Exp(mean), math.Exp(mean)*deviation/math.Sqrt(float64(len(logRatios)))
	}
	return levels
}

func finite(trials []Trial, value func(*Trial) float64) (values []float64) {
	for i := range trials {
		if v := value(&trials[i]); !math.IsNaN(v) {
			values = append(values, v)
		}
	}
	return values
}

// Pull returns how many errors a method's S8 lies above the truth.
func (t *Trial) Pull(method Method) float64 {
	return (t.Outcomes[method].S8 - t.Truth.S8()) / t.Outcomes[method].S8Err
}

func tally(all []Trial, method Method) Tally {
	trials := slices.DeleteFunc(slices.Clone(all), func(t Trial) bool { return math.IsNaN(t.Outcomes[method].S8) })
	mean := func(value func(*Outcome) float64) float64 {
		return stat.Mean(finite(trials, func(t *Trial) float64 { return value(&t.Outcomes[method]) }), nil)
	}
	share := func(holds func(t *Trial, o *Outcome) bool) (n float64) {
		for i := range trials {
			if holds(&trials[i], &trials[i].Outcomes[method]) {
				n++
			}
		}
		return n / float64(len(trials))
	}
	out := Tally{
		Cover68:    share(func(_ *Trial, o *Outcome) bool { return o.Credible < 0.68 }),
		Cover95:    share(func(_ *Trial, o *Outcome) bool { return o.Credible < 0.95 }),
		Within2:    share(func(t *Trial, _ *Outcome) bool { return math.Abs(t.Pull(method)) <= 2 }),
		Misled:     share(func(t *Trial, o *Outcome) bool { return o.Good() && math.Abs(t.Pull(method)) > 2 }),
		Area95:     math.Exp(mean(func(o *Outcome) float64 { return math.Log(o.Area95) })),
		S8Err:      math.Exp(mean(func(o *Outcome) float64 { return math.Log(o.S8Err) })),
		LogDensity: mean(func(o *Outcome) float64 { return o.LogDensity }),
	}
	out.Spoiled = map[string]int{}
	for i := range all {
		for _, info := range FlagTable {
			if info.Spoils && all[i].Outcomes[method].Flags&info.Flag != 0 {
				out.Spoiled[info.Name]++
			}
		}
	}
	if len(trials) > 0 {
		out.Good = share(func(_ *Trial, o *Outcome) bool { return o.Good() }) * float64(len(trials)) / float64(len(all))
	}
	out.Bias, out.PullWidth = stat.MeanStdDev(finite(trials, func(t *Trial) float64 { return t.Pull(method) }), nil)
	return out
}
