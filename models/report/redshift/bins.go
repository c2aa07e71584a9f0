package redshift

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"nightshift/baseline/metrics"
)

// Bin is a range of some quantity, from its least value to its greatest.
type Bin struct {
	Low      float64 `json:"low"`
	Median   float64 `json:"median"`
	High     float64 `json:"high"`
	Galaxies int     `json:"galaxies"`

	rows []int
}

// equalBins cuts the finite values into at most n bins of equal count.
func equalBins(values []float64, n int) []Bin {
	var order []int
	for i, v := range values {
		if math.Abs(v) <= math.MaxFloat64 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	bins := make([]Bin, min(n, len(order)))
	for i := range bins {
		rows := order[i*len(order)/len(bins) : (i+1)*len(order)/len(bins)]
		sorted := pick(values, rows)
		bins[i] = Bin{sorted[0], metrics.Quantile(sorted, 0.5), sorted[len(rows)-1], len(rows), rows}
	}
	return bins
}

// Trend is how residuals change with one quantity.
type Trend struct {
	By   string     `json:"by"`
	Bins []TrendBin `json:"bins"`
}

// TrendBin holds the residuals of one bin of a Trend.
type TrendBin struct {
	Bin
	Network   Spread    `json:"network"`
	XGBoost   *Spread   `json:"xgboost,omitzero"`
	GoodShare *Measured `json:"good_share,omitzero"`
}

// Spread is the 16th, 50th and 84th percentile of dz.
type Spread struct {
	P16    float64 `json:"p16"`
	Median float64 `json:"median"`
	P84    float64 `json:"p84"`
}

func spreadOf(dz []float64) Spread {
	slices.Sort(dz)
	return Spread{metrics.Quantile(dz, 0.16), metrics.Quantile(dz, 0.5), metrics.Quantile(dz, 0.84)}
}

func (in *Input) magnitudes(band int) []float64 {
	values := make([]float64, len(in.Mag))
	for i, mag := range in.Mag {
		values[i] = mag[band]
	}
	return values
}

// The first trends, which are followed by one for each colour.
const (
	bySpectroscopic = iota
	byPhotometric
	byMagnitude
	byFirstColour
)

func (in *Input) trends() []Trend {
	network, baseline := in.residuals(in.ZPhot), in.residuals(in.ZBaseline)
	trend := func(by string, values []float64) Trend {
		const leastPerBin, mostBins = 50, 15
		t := Trend{By: by}
		for _, bin := range equalBins(values, min(mostBins, max(1, len(values)/leastPerBin))) {
			b := TrendBin{Bin: bin, Network: spreadOf(pick(network, bin.rows))}
			if baseline != nil {
				b.XGBoost = new(spreadOf(pick(baseline, bin.rows)))
			}
			if in.Flags != nil {
				good := 0
				for _, row := range bin.rows {
					if in.Flags[row].Good() {
						good++
					}
				}
				b.GoodShare = new(share(good, bin.Galaxies))
			}
			t.Bins = append(t.Bins, b)
		}
		return t
	}
	p := in.Profile
	trends := []Trend{trend("z_spec", in.ZSpec), trend("z_phot", in.ZPhot), trend(p.Reference, in.magnitudes(p.ReferenceIndex()))}
	for b := range len(p.Bands) - 1 {
		colours := in.magnitudes(b)
		floats.Sub(colours, in.magnitudes(b+1))
		trends = append(trends, trend(p.Bands[b].Name+"-"+p.Bands[b+1].Name, colours))
	}
	return trends
}

// Distributions say how honest the network's distributions are.
type Distributions struct {
	Coverage
	CRPS Measured `json:"crps"`
	// PITDistance is the Kolmogorov-Smirnov distance of the PIT from uniform.
	PITDistance Measured `json:"pit_ks_distance"`
	// PIT is the density of PIT values in equal bins from 0 to 1.
	PIT []float64 `json:"pit_histogram"`
	// Quartiles are those of the reference magnitude, brightest first.
	Quartiles []Quartile `json:"magnitude_quartiles"`

	pit []float64
}

// Coverage is the share of true redshifts inside the central intervals.
type Coverage struct {
	Of68 Measured `json:"coverage_68"`
	Of95 Measured `json:"coverage_95"`
}

// Quartile is the coverage in a quarter of the sample.
type Quartile struct {
	Bin
	Coverage
}

func coverageOf(pit []float64) Coverage {
	return Coverage{measured(metrics.Coverage(pit, 0.68)), measured(metrics.Coverage(pit, 0.95))}
}

func (in *Input) calibration(rng *rand.Rand) *Distributions {
	const pitBins = 20
	levels, n := metrics.Levels(in.Levels), len(in.ZSpec)
	d := &Distributions{PIT: make([]float64, pitBins), pit: make([]float64, n)}
	scores := make([]float64, n)
	for i, z := range in.ZSpec {
		d.pit[i], scores[i] = levels.CDF(in.Quantiles[i], z), levels.CRPS(in.Quantiles[i], z)
		d.PIT[min(pitBins-1, int(pitBins*d.pit[i]))] += pitBins / float64(n)
	}
	d.Coverage, d.CRPS, d.PITDistance = coverageOf(d.pit), measured(metrics.MeanError(scores)), measured(metrics.Uniformity(d.pit, rng))
	for _, bin := range equalBins(in.magnitudes(in.Profile.ReferenceIndex()), 4) {
		d.Quartiles = append(d.Quartiles, Quartile{bin, coverageOf(pick(d.pit, bin.rows))})
	}
	return d
}

// NZ holds redshift distributions of the sample, as densities between Edges.
// Each integrates to the share of the sample that lies within the edges.
type NZ struct {
	Edges         []float64 `json:"edges"`
	Spectroscopic []float64 `json:"spectroscopic"`
	Network       []float64 `json:"network"`
	// Stacked is the mean of the network's distributions.
	Stacked []float64 `json:"stacked,omitzero"`
	XGBoost []float64 `json:"xgboost,omitzero"`
}

func (in *Input) stack() NZ {
	// A few distant quasars must not squeeze the sample into one bin.
	const bins, shown, headroom, leastRange = 40, 0.995, 1.15, 0.01
	top := max(leastRange, headroom*metrics.Quantile(slices.Sorted(slices.Values(in.ZSpec)), shown))
	edges := floats.Span(make([]float64, bins+1), 0, top)
	weight := bins / top / float64(len(in.ZSpec))
	histogram := func(redshifts []float64) []float64 {
		if redshifts == nil {
			return nil
		}
		density := make([]float64, bins)
		for _, z := range redshifts {
			if above := sort.SearchFloat64s(edges, z); above > 0 && above <= bins {
				density[above-1] += weight
			}
		}
		return density
	}
	nz := NZ{Edges: edges, Spectroscopic: histogram(in.ZSpec), Network: histogram(in.ZPhot), XGBoost: histogram(in.ZBaseline)}
	if in.Quantiles != nil {
		nz.Stacked = make([]float64, bins)
		levels := metrics.Levels(in.Levels)
		for _, q := range in.Quantiles {
			below := levels.CDF(q, 0)
			for i, edge := range edges[1:] {
				next := levels.CDF(q, edge)
				nz.Stacked[i], below = nz.Stacked[i]+weight*(next-below), next
			}
		}
	}
	return nz
}
