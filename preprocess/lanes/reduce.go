package lanes

import "math"

// partial holds a result for each lane. The wide loops leave these to be
// combined after they have settled.
type partial [Block]float32

func (p *partial) total() float64 {
	return float64((p[0] + p[1] + (p[2] + p[3])) + (p[4] + p[5] + (p[6] + p[7])) +
		((p[8] + p[9] + (p[10] + p[11])) + (p[12] + p[13] + (p[14] + p[15]))))
}

// Max returns the largest of the values, which must not be NaN, or -Inf if
// there are none.
func Max(values []float32) float32 {
	top := float32(math.Inf(-1))
	tops := partial{top, top, top, top, top, top, top, top, top, top, top, top, top, top, top, top}
	for _, part := range [...][]float32{values[maxWide(&tops, values):], tops[:]} {
		for _, v := range part {
			if v > top {
				top = v
			}
		}
	}
	return top
}

// Clipped returns the number, sum and sum of squares of the differences from
// centre that are smaller than limit. NaN is never counted.
func Clipped(values []float32, centre, limit float32) (n, sum, squares float64) {
	var wide [3]partial
	for _, v := range values[clippedWide(&wide, values, centre, limit):] {
		if d := v - centre; d > -limit && d < limit {
			n, sum, squares = n+1, sum+float64(d), squares+float64(d*d)
		}
	}
	return n + wide[0].total(), sum + wide[1].total(), squares + wide[2].total()
}

// Dot returns the sum of a[i]·b[i]·c[i].
func Dot(a, b, c []float32) (sum float64) {
	var wide partial
	for i := dotWide(&wide, a, b, c); i < len(a); i++ {
		sum += float64(a[i] * b[i] * c[i])
	}
	return sum + wide.total()
}

// Match returns the weighted sums of the model's products with itself and with
// the data. Their ratio is the amplitude that fits best.
func Match(model, weight, data []float32) (norm, sum float64) {
	var wide [2]partial
	for i := matchWide(&wide, model, weight, data); i < len(model); i++ {
		w := model[i] * weight[i]
		norm, sum = norm+float64(w*model[i]), sum+float64(w*data[i])
	}
	return norm + wide[0].total(), sum + wide[1].total()
}

// Moments returns the sums of a[i]·b[i]·c[i] times 1, x, y, x², xy and y².
func Moments(a, b, c, x, y []float32) (sums [6]float64) {
	var wide [6]partial
	for i := momentsWide(&wide, a, b, c, x, y); i < len(a); i++ {
		for k, power := range [...]float32{1, x[i], y[i], x[i] * x[i], x[i] * y[i], y[i] * y[i]} {
			sums[k] += float64(a[i] * b[i] * c[i] * power)
		}
	}
	for k := range sums {
		sums[k] += wide[k].total()
	}
	return sums
}

// Products returns the weighted sums of the products of four series with each
// other, and with data, over the length of data.
func Products(series *[4][]float32, data, weight []float32) (mutual [4][4]float64, withData [4]float64) {
	var wide [14]partial // for each series, with data and then with itself and those after it
	done, next := productsWide(&wide, series, data, weight), wide[:]
	sum := func(u, v []float32) float64 {
		total := next[0].total()
		for i := done; i < len(data); i++ {
			total += float64(u[i] * weight[i] * v[i])
		}
		next = next[1:]
		return total
	}
	for j, u := range series {
		withData[j] = sum(u, data)
		for k := j; k < len(series); k++ {
			mutual[j][k] = sum(u, series[k])
			mutual[k][j] = mutual[j][k]
		}
	}
	return mutual, withData
}
