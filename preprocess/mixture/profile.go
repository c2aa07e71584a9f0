package mixture

// Profile is the radial law of an object's light.
type Profile uint8

// The galaxy profiles are those of the SDSS pipeline: exp(-1.68 r/Re), taken
// smoothly to zero between 3 and 4 Re, and exp(-7.67 (r/Re)^¼), softened at
// the centre and taken to zero between 7 and 8 Re.
const (
	Point Profile = iota
	Exponential
	DeVaucouleurs
)

func (p Profile) String() string { return [...]string{"star", "exp", "dev"}[p] }

// shell is a circular Gaussian with its variance in units of Re².
type shell struct{ flux, variance float64 }

// shells holds the "lux" and "luv" fits of Hogg & Lang (2013), scaled to unit flux.
var shells = [...][]shell{
	Point: {{1, 0}},
	Exponential: {
		{0.000199485, 0.00120079}, {0.00261612, 0.00884526}, {0.0189726, 0.0391463},
		{0.100186, 0.139977}, {0.368535, 0.460963}, {0.509491, 1.50160},
	},
	DeVaucouleurs: {
		{0.00201838, 0.000223759}, {0.0113679, 0.00100220}, {0.0324716, 0.00418731}, {0.0719288, 0.0169433},
		{0.134272, 0.0684850}, {0.211363, 0.287207}, {0.271000, 1.33320}, {0.265578, 8.40215},
	},
}

// Convolved appends to dst the profile, with unit flux and the half-light
// ellipse shape, as seen through psf.
//
// Gaussians that the convolution leaves within a third of each other's
// variance are merged, keeping flux and second moments. That halves their
// number and moves the result by at most 2% of its peak.
func (p Profile) Convolved(dst Mixture, shape Cov, psf Mixture) Mixture {
	return p.merged(dst, shape, psf, 1.33)
}

// Rough is Convolved with fewer terms still, for an object too faint to show
// the difference.
func (p Profile) Rough(dst Mixture, shape Cov, psf Mixture) Mixture {
	return p.merged(dst, shape, psf, 2)
}

func (p Profile) merged(dst Mixture, shape Cov, psf Mixture, alike float64) Mixture {
	first := len(dst)
	for _, blur := range psf {
		from := first // the shells grow, so each search goes on from the last
		for _, s := range shells[p] {
			t := Term{s.flux * blur.Flux, blur.Cov.Plus(s.variance, shape), s.variance}
			size := t.Cov.Mean()
			for from < len(dst) && dst[from].Cov.Mean()*alike < size {
				from++
			}
			i := from
			if i < len(dst) && similar(dst[i].Cov, t.Cov, alike) {
				dst[i].absorb(t)
				continue
			}
			for i < len(dst) && dst[i].Cov.Mean() < size {
				i++
			}
			dst = append(dst, t)
			copy(dst[i+1:], dst[i:])
			dst[i] = t
		}
	}
	return dst
}

// similar reports whether a and b are within the factor of each other in
// every direction, that is, factor·a - b and factor·b - a are both positive.
func similar(a, b Cov, factor float64) bool {
	ab, ba := a.Plus(-1/factor, b), b.Plus(-1/factor, a)
	return ab.XX > 0 && ba.XX > 0 && ab.Det() > 0 && ba.Det() > 0
}

func (t *Term) absorb(u Term) {
	t.Flux += u.Flux
	share := u.Flux / t.Flux
	t.Cov = t.Cov.Times(1-share).Plus(share, u.Cov)
	t.Growth += share * (u.Growth - t.Growth)
}
