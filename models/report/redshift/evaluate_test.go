package redshift

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
)

// sample has an honest network of scatter 0.02, a baseline of 0.03 with a bias
// that grows with magnitude, and every tenth galaxy flagged.
func sample(n int) Input {
	rng := rand.New(rand.NewPCG(1, 1))
	in := Input{Sample: "made", Model: "test", Profile: survey.SDSS(), Levels: []float64{0.01, 0.025, 0.16, 0.3, 0.5, 0.7, 0.84, 0.975, 0.99}}
	for i := range n {
		estimate, r := 0.2+0.3*rng.Float64(), 17+2*rng.Float64()
		truth := distuv.Normal{Mu: estimate, Sigma: 0.02 * (1 + estimate), Src: rng}
		z, flags := truth.Rand(), source.Blended
		var q []float32
		for _, level := range in.Levels {
			q = append(q, float32(truth.Quantile(level)))
		}
		if i%10 == 0 {
			flags = source.TooFaint
		}
		in.ZSpec, in.ZPhot, in.ZBaseline = append(in.ZSpec, z), append(in.ZPhot, estimate), append(in.ZBaseline, z+(1+z)*(0.03*rng.NormFloat64()+0.02*(r-18)))
		in.Mag, in.Quantiles, in.Flags = append(in.Mag, []float64{r + 3, r + 1 + z, r, r - z, r - 1}), append(in.Quantiles, q), append(in.Flags, flags)
	}
	return in
}

func written(t *testing.T, in Input) (e *Evaluation, text, html string) {
	t.Helper()
	e, err := Evaluate(in)
	if err != nil {
		t.Fatal(err)
	}
	var asJSON, asHTML bytes.Buffer
	if err := errors.Join(e.WriteJSON(&asJSON), e.WriteHTML(&asHTML)); err != nil || !json.Valid(asJSON.Bytes()) {
		t.Fatalf("%v\n%s", err, &asJSON)
	}
	return e, asJSON.String(), asHTML.String()
}

func TestEvaluationFindsWhatWasPlanted(t *testing.T) {
	in := sample(3001)
	in.ZPhot[0], in.Quantiles[0] = math.NaN(), nil
	e, text, html := written(t, in)
	byR, width := e.Trends[byMagnitude].Bins, e.NZ.Edges[1]
	for name, c := range map[string][3]float64{
		"galaxies":        {float64(e.Galaxies), 3000, 0},
		"unscored":        {float64(e.Unscored), 1, 0},
		"NMAD":            {e.Network.Value.NMAD, 0.02, 3 * e.Network.Error.NMAD},
		"difference":      {e.Difference.Value.NMAD, 0.02 - math.Hypot(0.03, 0.02/math.Sqrt(3)), 3 * e.Difference.Error.NMAD},
		"coverage":        {e.Distributions.Of68.Value, 0.68, 3 * e.Distributions.Of68.Error},
		"faint coverage":  {e.Distributions.Quartiles[3].Of95.Value, 0.95, 0.025},
		"good":            {e.Good.Share.Value, 2700.0 / 3001, 1e-12},
		"flagged":         {float64(e.Good.Flagged["too_faint"]), 301, 0},
		"baseline's tilt": {byR[len(byR)-1].XGBoost.Median - byR[0].XGBoost.Median, 0.037, 0.01},
		"stacked n(z)":    {width * floats.Sum(e.NZ.Stacked), 1, 0.002},
	} {
		if !(math.Abs(c[0]-c[1]) <= c[2]) {
			t.Errorf("%s is %v, want %v ± %v", name, c[0], c[1], c[2])
		}
	}
	if _, again, _ := written(t, in); again != text || !strings.Contains(text, `"coverage_68"`) {
		t.Error("the JSON does not repeat")
	}
	if figures := strings.Count(html, "<svg"); figures != 15 || !strings.Contains(html, "<td>network</td>") {
		t.Errorf("the page has %d figures", figures)
	}
}

func TestThinSamples(t *testing.T) {
	for name, change := range map[string]func(*Input){
		"one galaxy":    func(in *Input) { *in = sample(1) },
		"points alone":  func(in *Input) { in.ZBaseline, in.Quantiles, in.Flags = nil, nil, nil },
		"none is good":  func(in *Input) { in.Flags[1] = source.Edge },
		"a band absent": func(in *Input) { in.Mag[0][2], in.Mag[1][2] = math.NaN(), math.NaN() },
	} {
		t.Run(name, func(t *testing.T) {
			in := sample(2)
			change(&in)
			if e, _, html := written(t, in); strings.Contains(e.String(), "NaN") || strings.Contains(html, ">NaN") || strings.Contains(html, ",NaN") {
				t.Errorf("NaN is shown:\n%s", e)
			}
		})
	}
	short := sample(2)
	short.ZPhot = short.ZPhot[1:]
	for _, in := range []Input{sample(0), short} {
		if _, err := Evaluate(in); err == nil {
			t.Errorf("%+v was evaluated", in)
		}
	}
}
