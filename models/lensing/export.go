package lensing

import (
	"fmt"

	"nightshift/models/bundle"
	"nightshift/models/network"
	"nightshift/models/onnx"
	"nightshift/preprocess/patch"
)

// ONNX returns the network's learned layers as an ONNX model. Its output,
// summary, is not a posterior: the likelihoods are not exported.
//
// For Paper the input is patch [n, 256, 256, 1], smoothed and times 100, and
// the output is Ωm, σ8, their log variances and atanh of their correlation. For
// Default the input is features [n, f], as the fixed layers give them, and the
// output is the three summaries that are joined to the band powers.
func (m *Model) ONNX() ([]byte, error) {
	var g onnx.Graph
	var input onnx.Value
	outputs := network.Summaries
	if m.Arch == Paper {
		input, outputs = g.Input("patch", patch.Side, patch.Side, 1), 5
	} else {
		input = m.Scaler.export(g.Input("features", features))
	}
	out, err := m.net().Export(&g, m.bundle.Parts[weightsPart], input)
	if err != nil {
		return nil, fmt.Errorf("exporting %s: %w", m.name, err)
	}
	g.Output("summary", out, outputs)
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
