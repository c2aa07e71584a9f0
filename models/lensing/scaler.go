package lensing

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"
)

// scaler standardizes the default's features. Each one's mean and log deviation
// are cubics in the first feature, the noise level: noise changes them far more
// than cosmology does.
type scaler []struct{ Mean, LogDeviation [4]float64 }

func cubic(c *[4]float64, x float64) float64 { return c[0] + x*(c[1]+x*(c[2]+x*c[3])) }

// fitScaler fits the cubics to the moments in eight groups of inputs, of rising noise.
func fitScaler(inputs [][]float32) scaler {
	const groups = 8
	n := len(inputs[0])
	var count [groups]float64
	sums, squares := mat.NewDense(groups, n, nil), mat.NewDense(groups, n, nil)
	for _, input := range inputs {
		g := min(int((input[0]+1)/2*groups), groups-1)
		count[g]++
		sum, square := sums.RawRowView(g), squares.RawRowView(g)
		for k, v := range input {
			sum[k], square[k] = sum[k]+float64(v), square[k]+float64(v)*float64(v)
		}
	}
	// The last rows hold the higher terms at zero where groups are empty.
	terms, moments := mat.NewDense(groups+4, 4, nil), mat.NewDense(groups+4, 2*n, nil)
	for i := range 4 {
		terms.Set(groups+i, i, 1e-3*float64(i))
	}
	for g, count := range count {
		if count == 0 {
			continue
		}
		x := sums.At(g, 0) / count
		terms.SetRow(g, []float64{1, x, x * x, x * x * x})
		for k := range n {
			mean := sums.At(g, k) / count
			moments.Set(g, k, mean)
			moments.Set(g, n+k, math.Log(max(squares.At(g, k)/count-mean*mean, 0)+1e-5)/2)
		}
	}
	var coefs mat.Dense
	_ = coefs.Solve(terms, moments) // those rows give it full rank
	s := make(scaler, n)
	for k := 1; k < n; k++ {
		mat.Col(s[k].Mean[:], k, &coefs)
		mat.Col(s[k].LogDeviation[:], n+k, &coefs)
	}
	s[0].LogDeviation[0] = math.Log(0.3) // the noise level is stretched, as much depends on it
	return s
}

// apply standardizes an input. An empty scaler leaves it alone.
func (s scaler) apply(input []float32) {
	x := float64(input[0])
	for k := range s {
		input[k] = float32((float64(input[k]) - cubic(&s[k].Mean, x)) * math.Exp(-cubic(&s[k].LogDeviation, x)))
	}
}

func (s scaler) check(features int) error {
	if len(s) != features {
		return errors.New("the network's scaler is missing or of the wrong size")
	}
	return nil
}
