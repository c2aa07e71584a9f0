package lensing

import (
	"fmt"

	"nightshift/models/bundle"
	"nightshift/models/onnx"
	"nightshift/preprocess/patch"
)

// ONNX returns the network's learned layers as an ONNX model. Its output,
// summary [n, 5], is two parameters, their log variances and atanh of their
// correlation. They are a summary, not a posterior: the likelihood is not exported.
//
// For Paper the input is patch [n, 256, 256, 1], smoothed and times 100, and
// the parameters are Ωm and σ8. For Default it is features [n, f], the output
// of the fixed layers before standardizing, and the parameters are ln Ωm and
// ln S8, scaled so that the Prior spans -1 to 1.
func (m *Model) ONNX() ([]byte, error) {
	var g onnx.Graph
	var input onnx.Value
	if m.Arch == Paper {
		input = g.Input("patch", patch.Side, patch.Side, 1)
	} else {
		input = m.Scaler.export(g.Input("features", m.features())).Rows(1, -1)
	}
	out, err := m.net(1).Export(&g, m.bundle.Parts[weightsPart], input)
	if err != nil {
		return nil, fmt.Errorf("exporting %s: %w", m.name, err)
	}
	g.Output("summary", out, 5)
	return g.Encode(m.name, string(m.bundle.Parts[bundle.CardPart]))
}

// export is apply in ONNX.
func (s scaler) export(features onnx.Value) onnx.Value {
	level := features.Columns(0, 1)
	mean, logDeviation := level.Mul(0.0), level.Mul(0.0)
	for power := 3; power >= 0; power-- {
		var means, logDeviations []float64
		for _, feature := range s {
			means, logDeviations = append(means, feature.Mean[power]), append(logDeviations, feature.LogDeviation[power])
		}
		mean, logDeviation = mean.Mul(level).Add(means), logDeviation.Mul(level).Add(logDeviations)
	}
	return features.Sub(mean).Div(logDeviation.Op("Exp"))
}
