// Package mixture is the arithmetic of one-dimensional Gaussian mixtures, the
// form in which the networks state a redshift distribution.
package mixture

import "math"

// Component is one Gaussian. Sigma is positive.
type Component struct{ Weight, Mean, Sigma float64 }

// Mixture is a sum of Gaussians whose weights add up to 1.
type Mixture []Component

// The normal distribution is tabulated over ±reach sigma, since a galaxy's
// quantiles take about a thousand values of it. Linear interpolation is good
// to 2e-6.
const (
	reach    = 8
	perSigma = 128
)

var normalTable = func() (table [2*reach*perSigma + 2]struct{ cdf, pdf float64 }) {
	for i := range table {
		t := float64(i)/perSigma - reach
		table[i].cdf = math.Erfc(-t/math.Sqrt2) / 2
		table[i].pdf = math.Exp(-t*t/2) / math.Sqrt(2*math.Pi)
	}
	return table
}()

// normal interpolates the table at a place within it.
func normal(at float64) (cdf, pdf float64) {
	i := int(at)
	a, b, f := normalTable[i], normalTable[i+1], at-float64(i)
	return a.cdf + f*(b.cdf-a.cdf), a.pdf + f*(b.pdf-a.pdf)
}

// At returns the probability below x and the density at x.
func (m Mixture) At(x float64) (cdf, pdf float64) {
	for _, c := range m {
		inverse := 1 / c.Sigma
		at := ((x-c.Mean)*inverse + reach) * perSigma
		if at >= 2*reach*perSigma {
			cdf += c.Weight
		} else if at > 0 {
			below, height := normal(at)
			cdf, pdf = cdf+c.Weight*below, pdf+c.Weight*inverse*height
		}
	}
	return cdf, pdf
}

// Moments returns the mean and the standard deviation.
func (m Mixture) Moments() (mean, sigma float64) {
	for _, c := range m {
		mean += c.Weight * c.Mean
	}
	for _, c := range m {
		sigma += c.Weight * (c.Sigma*c.Sigma + (c.Mean-mean)*(c.Mean-mean))
	}
	return mean, math.Sqrt(sigma)
}

// Quantiles fills dst with the quantiles, at rising levels in (0, 1), of the
// part of the mixture above floor. Each is right to 1e-4 in probability. If
// nothing lies above floor, all are floor.
func (m Mixture) Quantiles(dst, levels []float64, floor float64) {
	top := floor
	for _, c := range m {
		top = max(top, c.Mean+reach*c.Sigma)
	}
	below, _ := m.At(floor)
	mean, sigma := m.Moments()
	low, x := floor, max(floor, mean-2*sigma)
	cdf, pdf := m.At(x)
	for i, level := range levels {
		// Newton's method from the last quantile, bisecting when it leaves the bracket.
		want, high := below+(1-below)*level, top
		for range 60 {
			if math.Abs(cdf-want) <= 5e-5*(1-below) {
				break
			}
			if cdf < want {
				low = x
			} else {
				high = x
			}
			if x += min(max((want-cdf)/pdf, -sigma), sigma); !(x > low && x < high) {
				x = (low + high) / 2
			}
			cdf, pdf = m.At(x)
		}
		dst[i], low = x, x
	}
}

// PeakSteps is the number of mean-shift steps that Peak takes.
const PeakSteps = 6

// Peak climbs from start towards the nearest maximum of the mixture blurred by
// a Gaussian of the given width.
func (m Mixture) Peak(start, blur float64) float64 {
	type term struct{ height, inverse, mean float64 }
	terms := make([]term, 0, 96)
	for _, c := range m {
		inverse := 1 / math.Sqrt(c.Sigma*c.Sigma+blur*blur)
		terms = append(terms, term{c.Weight * inverse * inverse * inverse, inverse * perSigma, c.Mean})
	}
	x := start
	for range PeakSteps {
		var sum, total float64
		for _, t := range terms {
			if at := (x-t.mean)*t.inverse + reach*perSigma; at > 0 && at < 2*reach*perSigma {
				_, pdf := normal(at)
				sum, total = sum+t.height*pdf*t.mean, total+t.height*pdf
			}
		}
		if total > 0 {
			x = sum / total
		}
	}
	return x
}

// Evidence is a further measurement of the quantity. With probability Trust it
// is sound, and multiplies the density by exp(Pull u - Precision u²/2), where
// u = (x - Centre)/Scale. Otherwise it says nothing.
type Evidence struct{ Centre, Scale, Pull, Precision, Trust float64 }

// Update appends to m the components that the evidence gives, and returns the
// posterior mixture. Its distribution function differs from that of m by at
// most e.Trust anywhere, whatever the evidence says.
func (m Mixture) Update(e Evidence) Mixture {
	n, largest := len(m), math.Inf(-1)
	for _, c := range m[:n] {
		mean, variance := (c.Mean-e.Centre)/e.Scale, c.Sigma*c.Sigma/(e.Scale*e.Scale)
		p := 1 + e.Precision*variance
		logWeight := math.Log(c.Weight/math.Sqrt(p)) + (e.Pull*(e.Pull*variance+2*mean)-e.Precision*mean*mean)/(2*p)
		largest = max(largest, logWeight)
		m = append(m, Component{logWeight, e.Centre + e.Scale*(mean+e.Pull*variance)/p, c.Sigma / math.Sqrt(p)})
	}
	total := 0.0
	for i := n; i < 2*n; i++ {
		m[i].Weight = math.Exp(m[i].Weight - largest)
		total += m[i].Weight
	}
	for i := range n {
		m[i].Weight *= 1 - e.Trust
		m[n+i].Weight *= e.Trust / total
	}
	return m
}
