package patch

import (
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/mat"

	"nightshift/preprocess/healpix"
	"nightshift/preprocess/lanes"
	"nightshift/preprocess/sky"
)

// sphere cuts gnomonic patches from a HEALPix map.
//
// Interpolating the map would colour its noise by an amount that changes with
// the shape of its pixels, and so with latitude. Each pixel is instead spread
// over the patch by a quadratic spline, whose response is then undone. That
// leaves white noise of the right power at any nside.
type sphere struct {
	*healpix.Map
	level float32
}

// OnSphere returns a HEALPix map's 768 patches. They are centred on the pixels
// of nside 8, and each is turned by its own fixed random angle.
func OnSphere(m *healpix.Map) Source { return &sphere{m, level(m.Rings()+1, m.Values)} }

func (s *sphere) PixelSide() float64 { return math.Sqrt(s.PixelArea()) }

// tangentPixel is a pixel's side in the tangent plane. The projection shrinks
// the sky by 0.75 ρ² at radius ρ, so this makes its mean side on the sky Pixel.
const tangentPixel = Pixel * (1 + 0.75*(Side*Pixel)*(Side*Pixel)/6)

func (s *sphere) Places() []Place {
	grid, _ := healpix.NewGrid(8) // which is in range
	places, rng := make([]Place, grid.Pixels()), rand.New(rand.NewPCG(2018, 768))
	for i := range places {
		lon, lat := grid.Centre(i)
		centre, east, north := sky.Unit(lon, lat), sky.Unit(lon+90, 0), sky.Unit(lon, lat+90)
		sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
		axis := func(a, b, scale float64) sky.Vector { return combine(a*scale, east, b*scale, north) }
		places[i] = Place{
			Index: i, z: centre, x: axis(cos, sin, 1/tangentPixel), y: axis(-sin, cos, 1/tangentPixel),
			centre: centre, across: axis(cos, sin, tangentPixel), up: axis(-sin, cos, tangentPixel),
		}
		places[i].RA, places[i].Dec = s.Frame.ToICRS(lon, lat)
	}
	return places
}

const (
	reach  = 6 // of the filter that undoes the spline
	border = reach + 3
	canvas = Side + 2*border
	// limit is how far from the centre a map's pixel can matter to the patch.
	limit = Side/2 + border - 2
)

// run is the pixels of a ring that may lie in a patch.
type run struct {
	values       []float32
	first, count int
	// sin and cos are those of the first's longitude, and of the step to the next.
	sin, cos, stepSin, stepCos float64
	radius, height             float64
}

// runs yields the part of each ring that lies in the circle around a patch.
func (s *sphere) runs(at *Place) func(func(run) bool) {
	return func(yield func(run) bool) {
		radius := math.Atan(limit * math.Sqrt2 * tangentPixel)
		theta, phi := math.Acos(at.z[2]), math.Atan2(at.z[1], at.z[0])
		north, _ := s.Between(max(theta-radius, 0))
		south, _ := s.Between(min(theta+radius, math.Pi))
		for r := north + 1; r <= south; r++ {
			ring, u := s.Ring(r), run{values: s.Values(r)}
			u.radius, u.height = math.Sincos(s.Colatitude(r))
			half := math.Acos(min(max((math.Cos(radius)-u.height*at.z[2])/(u.radius*math.Sin(theta)), -1), 1))
			step := 2 * math.Pi / float64(ring.Count)
			first := math.Floor((phi-half)/step - ring.Shift)
			u.first, u.count = (int(first)+2*ring.Count)%ring.Count, min(int(2*half/step)+2, ring.Count)
			u.sin, u.cos = math.Sincos((first + ring.Shift) * step)
			u.stepSin, u.stepCos = math.Sincos(step)
			if !yield(u) {
				return
			}
		}
	}
}

// point is a map's pixel on the canvas. z is the cosine of its angle from the centre.
type point struct{ x, y, z, value float32 }

// project appends the run's pixels that matter to the patch.
func (u run) project(at *Place, points []point) []point {
	xc, xs, x0 := at.x[0]*u.radius, at.x[1]*u.radius, at.x[2]*u.height
	yc, ys, y0 := at.y[0]*u.radius, at.y[1]*u.radius, at.y[2]*u.height
	zc, zs, z0 := at.z[0]*u.radius, at.z[1]*u.radius, at.z[2]*u.height
	sin, cos, i, value := u.sin, u.cos, u.first, float32(math.NaN())
	for range u.count {
		x, y, z := xc*cos+xs*sin+x0, yc*cos+ys*sin+y0, zc*cos+zs*sin+z0
		if math.Abs(x) < limit*z && math.Abs(y) < limit*z {
			if u.values != nil {
				value = u.values[i]
			}
			inverse := 1 / z
			points = append(points, point{float32(x*inverse + canvas/2), float32(y*inverse + canvas/2), float32(z), value})
		}
		if i++; i == len(u.values) {
			i = 0
		}
		sin, cos = sin*u.stepCos+cos*u.stepSin, cos*u.stepCos-sin*u.stepSin
	}
	return points
}

// spread adds value to the 3 x 3 pixels around x, y.
func spread(dst []float32, x, y, value float32) {
	i, j := int(x), int(y)
	x, y = x-float32(i), y-float32(j)
	x0, x2, y0, y2 := (1-x)*(1-x)*0.5, x*x*0.5, (1-y)*(1-y)*0.5*value, y*y*0.5*value
	x1, y1 := 1-x0-x2, value-y0-y2
	d := (*[2*canvas + 3]float32)(dst[(j-1)*canvas+i-1:])
	d[0], d[1], d[2] = d[0]+y0*x0, d[1]+y0*x1, d[2]+y0*x2
	d[canvas], d[canvas+1], d[canvas+2] = d[canvas]+y1*x0, d[canvas+1]+y1*x1, d[canvas+2]+y1*x2
	d[2*canvas], d[2*canvas+1], d[2*canvas+2] = d[2*canvas]+y2*x0, d[2*canvas+1]+y2*x1, d[2*canvas+2]+y2*x2
}

func (s *sphere) Cut(at *Place, p *Patch) bool {
	sum, points := p.zeros(0, canvas*canvas), make([]point, 0, 512)
	// A pixel's weight is its area times the root of the projection's Jacobian,
	// z^(-3/2), which keeps the noise even.
	weight, found, missing := float32(s.PixelArea()/(Pixel*tangentPixel)), false, false
	for u := range s.runs(at) {
		if u.values == nil && missing {
			continue
		}
		points = u.project(at, points[:0])
		for _, q := range points {
			if q.value != q.value {
				missing = true
				continue
			}
			found = true
			spread(sum, q.x, q.y, (q.value-s.level)*weight*(2.5-1.5*q.z))
		}
	}
	if p.Whole = !missing; !found {
		return false
	}
	sharpen(p.Pixels, sum, p.zeros(1, canvas*Side))
	if missing {
		sharpen(p.Cover, s.cover(at, p, points), p.zeros(1, canvas*Side))
	}
	return true
}

// cover returns the share of each canvas pixel that has data.
func (s *sphere) cover(at *Place, p *Patch, points []point) []float32 {
	seen, unseen := p.zeros(0, canvas*canvas), p.zeros(2, canvas*canvas)
	// A coarse pixel is spread from several points, so that none of the canvas is missed.
	side := float32(s.PixelSide() / Pixel)
	parts := int(side/1.7) + 1
	offset := func(i int) float32 { return side * ((float32(i)+0.5)/float32(parts) - 0.5) }
	for u := range s.runs(at) {
		points = u.project(at, points[:0])
		for _, q := range points {
			dst := seen
			if q.value != q.value {
				dst = unseen
			}
			for i := range parts {
				for j := range parts {
					if x, y := q.x+offset(i), q.y+offset(j); x >= 1 && y >= 1 && x < canvas-1 && y < canvas-1 {
						spread(dst, x, y, 1)
					}
				}
			}
		}
	}
	for i, v := range seen {
		switch total := v + unseen[i]; {
		case total > 0:
			seen[i] = v / total
		case i > 0:
			seen[i] = seen[i-1]
		}
	}
	return seen
}

// sharpening is the taps that undo the spline's response, sinc³, up to MaxEll.
var sharpening = sync.OnceValue(func() []float32 {
	const samples = 64
	terms, want := mat.NewDense(samples, reach+1, nil), mat.NewVecDense(samples, nil)
	for i := range samples {
		k := (float64(i) + 0.5) / samples * 1.05 * MaxEll * Pixel
		want.SetVec(i, math.Pow(k/2/math.Sin(k/2), 3))
		for j := range reach + 1 {
			terms.Set(i, j, math.Cos(k*float64(j)))
		}
	}
	var fit mat.VecDense
	_ = fit.SolveVec(terms, want) // a fixed system of full rank
	taps := make([]float32, 2*reach+1)
	for j := range reach + 1 {
		taps[reach+j] += float32(fit.AtVec(j) / 2)
		taps[reach-j] += float32(fit.AtVec(j) / 2)
	}
	return taps
})

// sharpen filters a canvas into a patch.
func sharpen(dst, src, half []float32) {
	taps := sharpening()
	lanes.Convolve(half, src[(border-reach)*canvas:], canvas, taps)
	for y := range Side {
		lanes.Convolve(dst[y*Side:][:Side], half[y*canvas+border-reach:], 1, taps)
	}
}
