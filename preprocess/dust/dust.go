// Package dust gives the Milky Way's reddening, E(B-V), at a position.
package dust

import (
	"fmt"
	"math"
)

// Map gives reddening on the scale of Schlegel, Finkbeiner & Davis (1998),
// which the surveys' extinction coefficients multiply. It is safe for
// concurrent use.
type Map interface {
	// EBV returns E(B-V) in magnitudes at an ICRS position, or NaN if unknown.
	EBV(ra, dec float64) float64
	// String says where the values come from.
	String() string
}

type constant float64

// Constant returns the map with one value everywhere.
func Constant(ebv float64) (Map, error) {
	if !(ebv >= 0) || math.IsInf(ebv, 0) {
		return nil, fmt.Errorf("E(B-V) is %g, and must be a finite number of magnitudes, 0 or more", ebv)
	}
	return constant(ebv), nil
}

func (c constant) EBV(_, _ float64) float64 { return float64(c) }

func (c constant) String() string { return fmt.Sprintf("constant E(B-V) = %g", float64(c)) }
