package xgb

import (
	"math"
	"slices"
)

// signSteps trains for absolute error on a library before 2.0, whose own
// objective ignores the learning rate. Each tree is fitted by least squares to
// the sign of the residuals, the gradient of the loss, times their mean size,
// which is the Newton step if they follow a Laplace distribution.
type signSteps struct {
	lib             *library
	booster, matrix handle
	labels          []float32
}

func median(values []float32) float32 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// aim gives the matrix the labels that the next tree should be fitted to.
func (s signSteps) aim() error {
	targets, err := s.lib.predict(s.booster, s.matrix)
	if err != nil {
		return err
	}
	size := 0.0
	for i, y := range s.labels {
		size += math.Abs(float64(y-targets[i])) / float64(len(targets))
	}
	for i, y := range s.labels {
		targets[i] += float32(math.Copysign(size, float64(y-targets[i])))
	}
	return s.lib.setLabels(s.matrix, targets)
}
