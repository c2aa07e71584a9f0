package cosmology

import (
	"gonum.org/v1/gonum/floats"
)

// Slab is the lensing by the matter between two redshifts.
type Slab struct {
	// Depth is minus the convergence that the slab would give if it were empty.
	Depth float64
	// Power is its share of C_ℓ at each multipole asked for.
	Power []float64
}

// Slabs divides the matter in front of the sources into slabs, whose far sides
// lie at the given multiples of the sources' mean redshift; one more slab
// reaches the farthest source. By the Limber approximation,
//
//	C_ℓ = (ℓ(ℓ+1)/(ℓ+½)²)² ∫ dχ (q/χ)² P((ℓ+½)/χ, z)
//	q   = 1.5 Ωm (H0/c)² (1+z) χ ∫ dz' n(z') (1 - χ/χ').
func (u *Universe) Slabs(sources *Sources, sides, ells []float64) []Slab {
	const steps = 12 // midpoints in each slab
	z, share := sources.shares()
	far, mean := z[len(z)-1], floats.Dot(z, share)
	behind := make([]float64, len(z))
	for i := range z {
		behind[i] = u.distance(z[i])
	}
	slabs, near := make([]Slab, len(sides)+1), 0.0
	for s := range slabs {
		side := far
		if s < len(sides) {
			side = min(sides[s]*mean, far)
		}
		slab, dz := Slab{Power: make([]float64, len(ells))}, (side-near)/steps
		for step := range steps {
			lens := near + (float64(step)+0.5)*dz
			chi, dchi, efficiency := u.distance(lens), dz*hubbleDistance/u.expansion(lens), 0.0
			for i := range z {
				efficiency += share[i] * max(0, 1-chi/behind[i])
			}
			q := 1.5 * u.OmegaM * (1 + lens) * chi * efficiency / (hubbleDistance * hubbleDistance)
			slab.Depth += q * dchi
			power := u.matterPower(lens)
			for i, l := range ells {
				amplitude := q / chi * l * (l + 1) / ((l + 0.5) * (l + 0.5))
				slab.Power[i] += amplitude * amplitude * power((l+0.5)/chi) * dchi
			}
		}
		slabs[s], near = slab, side
	}
	return slabs
}

// SlabSides are sides for Slabs that are closest together nearby, where the
// matter is least Gaussian and the lensing kernel changes fastest.
var SlabSides = []float64{0.15, 0.3, 0.5, 0.72, 0.98}

// Convergence returns C_ℓ of the convergence at the given multipoles.
func (u *Universe) Convergence(sources *Sources, ells []float64) []float64 {
	total := make([]float64, len(ells))
	for _, slab := range u.Slabs(sources, SlabSides, ells) {
		floats.Add(total, slab.Power)
	}
	return total
}
