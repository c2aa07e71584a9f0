package cosmology

import "math"

// transfer is the transfer function of Eisenstein & Hu (1998, ApJ 496, 605),
// with its baryon wiggles. Numbers in brackets are that paper's equations.
type transfer struct {
	baryonShare                             float64
	kEquality, soundHorizon, kSilk          float64
	alphaC, betaC, alphaB, betaB, betaNodes float64
}

func newTransfer(omegaM float64) transfer {
	const theta2 = cmbKelvin / 2.7 * cmbKelvin / 2.7
	pow := math.Pow
	m, b := omegaM*Hubble*Hubble, OmegaB*Hubble*Hubble
	f := b / m
	t := transfer{baryonShare: f, kEquality: 7.46e-2 * m / theta2} // [3]
	zEquality := 2.5e4 * m / (theta2 * theta2)                     // [2]
	zDrag := 1291 * pow(m, 0.251) / (1 + 0.659*pow(m, 0.828)) *
		(1 + 0.313*pow(m, -0.419)*(1+0.607*pow(m, 0.674))*pow(b, 0.238*pow(m, 0.223))) // [4]
	loading := 31.5e3 * b / (theta2 * theta2) // [5]
	rDrag, rEquality := loading/(1+zDrag), loading/zEquality
	t.soundHorizon = 2 / (3 * t.kEquality) * math.Sqrt(6/rEquality) *
		math.Log((math.Sqrt(1+rDrag)+math.Sqrt(rDrag+rEquality))/(1+math.Sqrt(rEquality))) // [6]
	t.kSilk = 1.6 * pow(b, 0.52) * pow(m, 0.73) * (1 + pow(10.4*m, -0.95)) // [7]

	a1, a2 := pow(46.9*m, 0.67)*(1+pow(32.1*m, -0.532)), pow(12*m, 0.424)*(1+pow(45*m, -0.582))
	t.alphaC = pow(a1, -f) * pow(a2, -f*f*f)                                             // [11]
	t.betaC = 1 / (1 + 0.944/(1+pow(458*m, -0.708))*(pow(1-f, pow(0.395*m, -0.0266))-1)) // [12]

	y := zEquality / (1 + zDrag)
	root := math.Sqrt(1 + y)
	g := y * (-6*root + (2+3*y)*math.Log((root+1)/(root-1)))                 // [15]
	t.alphaB = 2.07 * t.kEquality * t.soundHorizon * pow(1+rDrag, -0.75) * g // [14]
	t.betaNodes = 8.41 * pow(m, 0.435)                                       // [23]
	t.betaB = 0.5 + f + (3-2*f)*math.Hypot(17.2*m, 1)                        // [24]
	return t
}

func cube(x float64) float64 { return x * x * x }

// at takes k in 1/Mpc.
func (t transfer) at(k float64) float64 {
	q, ks := k/(13.41*t.kEquality), k*t.soundHorizon // [10]
	tail := 386 / (1 + 69.9*math.Pow(q, 1.08))
	smooth := func(alpha, beta float64) float64 { // [19], [20]
		l := math.Log(math.E + 1.8*beta*q)
		return l / (l + (14.2/alpha+tail)*q*q)
	}
	f := 1 / (1 + cube(ks/5.4)*ks/5.4)                             // [18]
	cold := f*smooth(1, t.betaC) + (1-f)*smooth(t.alphaC, t.betaC) // [17]
	phase := ks / math.Cbrt(1+cube(t.betaNodes/ks))                // [22]
	baryons := (smooth(1, 1)/(1+ks*ks/(5.2*5.2)) +
		t.alphaB/(1+cube(t.betaB/ks))*math.Exp(-math.Pow(k/t.kSilk, 1.4))) * math.Sin(phase) / phase // [21]
	return t.baryonShare*baryons + (1-t.baryonShare)*cold // [16]
}
