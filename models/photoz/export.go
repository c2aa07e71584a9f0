package photoz

import (
	"fmt"
	"math"
	"slices"

	"nightshift/baseline/metrics"
	"nightshift/models/bundle"
	"nightshift/models/onnx"
	"nightshift/models/photoz/mixture"
	"nightshift/preprocess/cutout"
)

// ONNX returns the network as an ONNX model, which gives the z_phot, z_err and
// z_quantiles of Predict, to within rounding. It has no flags and no baseline.
//
// Its inputs, in which NaN means unknown, are mag [n, bands], dereddened, and
// those of these that the model uses: errors [n, bands], size, extinction and
// seeing, each [n, 1], and image [n, 72, 72, bands], a stamp after
// cutout.Normalize or zeros for none.
func (m *Model) ONNX() ([]byte, error) {
	var g onnx.Graph
	best, quantiles, err := m.net.export(&g, m.bundle)
	if err != nil {
		return nil, err
	}
	redshift := func(y onnx.Value) onnx.Value { return y.Op("Relu").Op("Exp").Sub(1.0) }
	z := redshift(quantiles)
	g.Output("z_phot", redshift(best))
	g.Output("z_err", column(z, high68).Sub(column(z, low68)).Div(2.0))
	g.Output("z_quantiles", z, len(QuantileLevels))
	return g.Encode(m.Name(), fmt.Sprintf("%s\nThe levels of z_quantiles are %v.\n", m.bundle.Parts[bundle.CardPart], QuantileLevels))
}

func column(v onnx.Value, i int) onnx.Value { return v.Columns(i, i+1) }

// unknownIn returns whether each value is not finite.
func unknownIn(v onnx.Value) onnx.Value { return v.Sub(v).Op("IsNaN") }

// unscored returns NaN for a row with no magnitude, and else 0.
func unscored(mag onnx.Value) onnx.Value {
	known := unknownIn(mag).Op("Not").Float().Sum()
	return known.Div(known).Sub(1.0)
}

// exportColours returns the colours of neighbouring bands.
func exportColours(mag onnx.Value, bands int) onnx.Value {
	return mag.Columns(0, bands-1).Sub(mag.Columns(1, bands))
}

func (n *paper) export(g *onnx.Graph, b *bundle.Bundle) (best, quantiles onnx.Value, err error) {
	bands := len(n.Mean) / 2
	mag := g.Input("mag", bands)
	size := column(mag, 0) // any number: with no Sigma it is not used
	if n.Sigma[2*bands-1] > 0 {
		size = g.Input(string(Size), 1)
	}
	scalars := onnx.Join(mag, exportColours(mag, bands), size).Sub(n.Mean).Div(n.Sigma)
	inputs := []onnx.Value{unknownIn(scalars).Op("Where", 0.0, scalars)}
	if n.Images {
		inputs = append(inputs, g.Input("image", cutout.Side, cutout.Side, bands))
	}
	z, err := n.net(false).Export(g, b.Parts[paperPart], inputs...)
	if err != nil {
		return best, quantiles, err
	}
	best = z.Op("Relu").Add(1.0).Op("Log").Add(unscored(mag))
	return best, best.Add(n.Residuals), nil
}

func (n *ensemble) export(g *onnx.Graph, b *bundle.Bundle) (best, quantiles onnx.Value, err error) {
	bands, c := len(n.Encoder.MeanMag), n.Shape.Components
	mag := g.Input("mag", bands)
	features := n.Encoder.export(g, mag)
	out, err := n.scalarNet().Export(g, b.Parts[scalarPart], features)
	if err != nil {
		return best, quantiles, err
	}
	part := func(i int) onnx.Value { return out.Rows(-1, 3*c).Columns(i*c, (i+1)*c).Rows(-1) }
	m := mixture.Graph{
		Weight: part(0).Op("Exp").Div(float64(n.Shape.Members)), Mean: part(1).Mul(n.Scale).Add(n.Centre), Sigma: part(2).Op("Exp").Mul(n.Scale),
	}
	if n.images != nil {
		image := g.Input("image", cutout.Side, cutout.Side, bands)
		mean, sigma := m.Moments()
		told := onnx.Join(features, mean.Sub(n.Centre).Div(n.Scale), sigma.Div(n.Scale).Op("Log"))
		if out, err = n.imageNet().Export(g, b.Parts[imagePart], exportViews(image), told); err != nil {
			return best, quantiles, err
		}
		trust := column(out, 2).Mul(n.ImageTrust).Mul(image.Rows(-1).Op("Abs").Sum().Op("Sign")).Mul(unknownIn(mag.Sum()).Op("Not").Float())
		if n.Region != nil {
			axes := len(n.Encoder.Centre)
			trust = trust.Mul(n.Region.export(onnx.Join(features.Columns(0, bands), features.Columns(axes, axes+bands)), m))
		}
		m = m.Update(mean, sigma, column(out, 0), column(out, 1), trust)
	}
	quantiles = m.Quantiles(n.levels(), math.Log1p(2*MaxRedshift)).Add(unscored(mag))
	y, low, high := column(quantiles, median), column(quantiles, low68), column(quantiles, high68)
	width := high.Sub(low).Div(2.0)
	safe := func(y onnx.Value) onnx.Value {
		return m.CDF(y.Add(metrics.OutlierLimit)).Sub(m.CDF(y.Sub(metrics.OutlierLimit)))
	}
	peak := m.Peak(y, width.Mul(peakBlur))
	best = safe(y).Sub(safe(peak)).Op("Less", mostRisk).Op("Where", peak, y).Add(width.Mul(n.Lean))
	return best.Op("Max", low).Op("Min", high).Add(unscored(mag)), quantiles, nil
}

// export is holds, as 0 or 1.
func (r *region) export(features onnx.Value, prior mixture.Graph) onnx.Value {
	outside := features.Op("Less", r.Low).Op("Or", features.Op("Greater", r.High)).Float().Sum()
	cdf := prior.CDF(outside.Mul(0.0).Add([]float64{0, r.Near, r.Far}))
	beyond := column(cdf, 1).Sub(column(cdf, 0)).Sub(column(cdf, 2)).Add(1.0)
	return outside.Op("Less", 0.5).Op("And", beyond.Op("LessOrEqual", mostOutside)).Float()
}

// exportViews is stamps.views, from normalized channels.
func exportViews(image onnx.Value) onnx.Value {
	centre := image.Op("Slice", []int{viewMargin, viewMargin}, []int{viewMargin + viewSide, viewMargin + viewSide}, []int{1, 2})
	binned := image.Rows(viewSide, binning, cutout.Side, -1).Op("ReduceSum", []int{2}).Rows(viewSide, viewSide, binning, -1).
		Op("ReduceSum", []int{3}).Rows(viewSide, viewSide, -1)
	views := onnx.Join(centre, binned.Mul(binnedGain))
	return views.Mul(2.0).Div(views.Op("Abs").Add(0.5))
}

func exportSquash(x onnx.Value) onnx.Value {
	return x.Div(x.Mul(x).Div(float64(squashLimit * squashLimit)).Add(1.0).Op("Sqrt"))
}

// export is encode, without a generator. It adds the optional inputs to the graph.
func (e *encoder) export(g *onnx.Graph, mag onnx.Value) onnx.Value {
	bands, absent := len(e.MeanMag), unknownIn(mag)
	var values, white []onnx.Value
	put := func(x onnx.Value) (chi2 onnx.Value) {
		axis := len(white)
		mean, row := unscored(mag).Add(e.Joint.Mean[axis]), e.Joint.Factor[axis]
		if axis > 0 {
			mean = mean.Add(onnx.Join(white...).Mul(row[:axis]).Sum())
		}
		value := unknownIn(x).Op("Where", mean, exportSquash(x.Sub(e.Centre[axis]).Div(e.Scale[axis])))
		w := value.Sub(mean).Div(row[axis])
		values, white = append(values, value), append(white, w)
		return w.Mul(w)
	}
	filled := e.exportFilled(mag)
	put(column(filled, e.profile.ReferenceIndex()))
	for b := range bands - 1 {
		put(column(exportColours(filled, bands), b))
	}
	marks := []onnx.Value{absent.Float()}
	for i, in := range e.Inputs {
		x, count := e.exportValues(g, in, mag)
		unknown, first := unknownIn(x), len(white)
		if in == Errors {
			unknown = unknown.Op("And", absent.Op("Not"))
		}
		chi2 := put(column(x, 0))
		for k := 1; k < count; k++ {
			chi2 = chi2.Add(put(column(x, k)))
		}
		hidden := unknown.Float().Sum().Op("Greater", 0.0).Op("Or", chi2.Op("Greater", e.Limits[i]))
		values, white, marks = values[:first], white[:first], append(marks, hidden.Float())
		for k := range count {
			put(hidden.Op("Where", math.NaN(), column(x, k)))
		}
	}
	return onnx.Join(slices.Concat(values, []onnx.Value{exportSquash(onnx.Join(white...))}, marks)...)
}

// exportFilled is fillBands.
func (e *encoder) exportFilled(mag onnx.Value) onnx.Value {
	filled := make([]onnx.Value, len(e.MeanMag))
	for b := range filled {
		filled[b] = column(mag, b)
		for step := 1; step < len(filled); step++ {
			for _, near := range [2]int{b + step, b - step} {
				if near >= 0 && near < len(filled) {
					filled[b] = unknownIn(filled[b]).Op("Where", column(mag, near).Add(e.MeanMag[b]-e.MeanMag[near]), filled[b])
				}
			}
		}
	}
	return onnx.Join(filled...)
}

// exportValues adds an input to the graph, and returns its values and their number.
func (e *encoder) exportValues(g *onnx.Graph, in Input, mag onnx.Value) (onnx.Value, int) {
	switch in {
	case Errors:
		// Up to its unit, the slope of flux by magnitude is hypot(f, 2b) = exp(-m/p) + b² exp(m/p).
		const pogson = 2.5 / math.Ln10
		var floors []float64
		for _, band := range e.profile.Bands {
			soft := band.Softening * 1e9
			floors = append(floors, soft*soft)
		}
		flux := mag.Sub(22.5).Div(-pogson).Op("Exp")
		slope := flux.Add(flux.Op("Reciprocal").Mul(floors)).Div(pogson)
		return g.Input(string(in), len(floors)).Mul(slope).Op("Log"), len(floors)
	case Extinction:
		return g.Input(string(in), 1).Add(leastEBV).Op("Log"), 1
	}
	return g.Input(string(in), 1).Op("Log"), 1
}
