// Package redshift evaluates photometric redshifts against spectroscopic ones,
// and writes the result as JSON and as an HTML report.
package redshift

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"nightshift/baseline/metrics"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// Input is a labelled sample with its estimates. Slices have one element for
// each galaxy, and those that are optional may be nil.
type Input struct {
	// Sample and Model name what is evaluated.
	Sample, Model string
	// Notices limit what the figures mean, such as that the pixels are simulated.
	Notices []string
	// Notes say how the sample was read, such as the rows left out.
	Notes []string

	Profile *survey.Profile
	// Mag holds each galaxy's dereddened magnitudes, in the profile's band order.
	Mag [][]float64
	// ZSpec is the truth, ZPhot the network's estimate and ZBaseline XGBoost's (optional).
	ZSpec, ZPhot, ZBaseline []float64
	// Quantiles holds each galaxy's distribution at Levels (optional).
	Quantiles [][]float32
	Levels    []float64
	// Flags holds each galaxy's flags, those of its estimate included (optional).
	Flags []source.Flags
	// Seed seeds the bootstrap.
	Seed uint64
}

// Measured is a value with its standard error.
type Measured struct {
	Value float64 `json:"value"`
	Error float64 `json:"error"`
}

func measured(value, err float64) Measured { return Measured{value, err} }

// Evaluation is the result. Its figures are for the galaxies that have every
// estimate, good or not, but for those under Good.
type Evaluation struct {
	Sample  string   `json:"sample"`
	Model   string   `json:"model"`
	Notices []string `json:"notices"`
	Notes   []string `json:"notes"`
	// Galaxies were measured; Unscored lacked a redshift or an estimate.
	Galaxies int `json:"galaxies"`
	Unscored int `json:"unscored"`

	Comparison
	Distributions *Distributions `json:"distributions,omitzero"`
	Good          *Good          `json:"good,omitzero"`
	// Trends give the residuals by redshift, magnitude and each colour.
	Trends []Trend `json:"trends"`
	NZ     NZ      `json:"n_of_z"`

	rows Input // the galaxies that were measured
}

// Comparison sets the network beside XGBoost on the same galaxies.
type Comparison struct {
	Network metrics.Estimate  `json:"network"`
	XGBoost *metrics.Estimate `json:"xgboost,omitzero"`
	// Difference is network less XGBoost, as metrics.Paired gives it.
	Difference *metrics.Estimate `json:"network_minus_xgboost,omitzero"`
}

// Good describes the galaxies that no flag spoils.
type Good struct {
	Galaxies int `json:"galaxies"`
	// Share is of all the galaxies given, the unscored among them.
	Share Measured `json:"share"`
	// Flagged counts the galaxies given that have each flag.
	Flagged map[string]int `json:"flagged"`
	Comparison
}

// Evaluate measures the estimates.
func Evaluate(in Input) (*Evaluation, error) {
	if err := in.check(); err != nil {
		return nil, err
	}
	rows := in.where(in.isScored)
	if len(rows.ZSpec) == 0 {
		return nil, fmt.Errorf("none of the %d galaxies has both a spectroscopic redshift and an estimate", len(in.ZSpec))
	}
	rng := rand.New(rand.NewPCG(in.Seed, 0))
	e := &Evaluation{
		Sample: in.Sample, Model: in.Model, Notices: in.Notices, Notes: in.Notes, rows: rows,
		Galaxies: len(rows.ZSpec), Unscored: len(in.ZSpec) - len(rows.ZSpec),
		Comparison: rows.compare(rng), Trends: rows.trends(), NZ: rows.stack(),
	}
	if in.Quantiles != nil {
		e.Distributions = rows.calibration(rng)
	}
	if in.Flags != nil {
		good := rows.where(func(i int) bool { return rows.Flags[i].Good() })
		e.Good = &Good{Galaxies: len(good.ZSpec), Flagged: map[string]int{}, Comparison: good.compare(rng)}
		e.Good.Share = share(len(good.ZSpec), len(in.ZSpec))
		for _, flags := range in.Flags {
			for _, name := range flags.Names() {
				e.Good.Flagged[name]++
			}
		}
	}
	return e, nil
}

// share returns a proportion with its binomial error.
func share(count, of int) Measured {
	p := float64(count) / float64(of)
	return Measured{p, math.Sqrt(p * (1 - p) / float64(of))}
}

func (in *Input) check() error {
	n := len(in.ZSpec)
	if len(in.ZPhot) != n || len(in.Mag) != n || in.ZBaseline != nil && len(in.ZBaseline) != n ||
		in.Quantiles != nil && len(in.Quantiles) != n || in.Flags != nil && len(in.Flags) != n {
		return fmt.Errorf("an evaluation needs one estimate, set of magnitudes, distribution and set of flags for each of its %d redshifts", n)
	}
	if in.Profile == nil || in.Profile.ReferenceIndex() < 0 ||
		slices.ContainsFunc(in.Mag, func(m []float64) bool { return len(m) != len(in.Profile.Bands) }) {
		return errors.New("an evaluation needs the survey's profile, and a magnitude for each of its bands")
	}
	if in.Quantiles != nil {
		return metrics.Levels(in.Levels).Check()
	}
	return nil
}

func (in *Input) isScored(i int) bool {
	sum := in.ZSpec[i] + in.ZPhot[i]
	if in.ZBaseline != nil {
		sum += in.ZBaseline[i]
	}
	if in.Quantiles != nil {
		sum += metrics.Levels(in.Levels).CDF(in.Quantiles[i], in.ZSpec[i])
	}
	return in.ZSpec[i] > -1 && math.Abs(sum) < math.MaxFloat64
}

// where returns the galaxies that pass a test.
func (in *Input) where(keep func(i int) bool) Input {
	var rows []int
	for i := range in.ZSpec {
		if keep(i) {
			rows = append(rows, i)
		}
	}
	out := *in
	out.Mag, out.Quantiles, out.Flags = pick(in.Mag, rows), pick(in.Quantiles, rows), pick(in.Flags, rows)
	out.ZSpec, out.ZPhot, out.ZBaseline = pick(in.ZSpec, rows), pick(in.ZPhot, rows), pick(in.ZBaseline, rows)
	return out
}

func pick[T any](values []T, rows []int) []T {
	if values == nil {
		return nil
	}
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = values[row]
	}
	return picked
}

// residuals returns nil for a model that has no estimates.
func (in *Input) residuals(estimates []float64) []float64 {
	dz, _ := metrics.Residuals(estimates, in.ZSpec) // check has compared the lengths.
	return dz
}

func (in *Input) compare(rng *rand.Rand) Comparison {
	network := in.residuals(in.ZPhot)
	c := Comparison{Network: metrics.Bootstrap(network, rng)}
	if in.ZBaseline != nil {
		baseline := in.residuals(in.ZBaseline)
		difference, _ := metrics.Paired(network, baseline, rng)
		c.XGBoost, c.Difference = new(metrics.Bootstrap(baseline, rng)), &difference
	}
	return c
}

// WriteJSON writes the evaluation, with null for a figure that is not defined.
func (e *Evaluation) WriteJSON(w io.Writer) error {
	nulls := json.MarshalToFunc(func(out *jsontext.Encoder, v float64) error {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return out.WriteToken(jsontext.Null)
		}
		return out.WriteToken(jsontext.Float(v))
	})
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)), e,
		json.WithMarshalers(nulls), json.Deterministic(true))
}
