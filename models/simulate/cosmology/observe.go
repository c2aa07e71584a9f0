package cosmology

import "math"

// Arcmin is in radians.
const Arcmin = math.Pi / 180 / 60

// NoisePower returns the C_ℓ of shape noise, σe²/n, for n in galaxies/arcmin².
func NoisePower(shapeNoise, galaxyDensity float64) float64 {
	return shapeNoise * shapeNoise / galaxyDensity * Arcmin * Arcmin
}

// Blur returns the b for which averaging over square pixels of the given side,
// in radians, multiplies C_ℓ by exp(-b ℓ²). That holds to 0.4% up to ℓ = 2/side.
func Blur(side float64) float64 { return side * side / 12 }

// HEALPixWindow returns the side of the square that blurs as much as HEALPix
// pixels of area side², which are not square.
func HEALPixWindow(side float64) float64 { return 1.033 * side }
