package background

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"nightshift/preprocess/frame"
	"nightshift/preprocess/skytest"
)

const noise = skytest.Noise

func TestATiltedSkyIsFollowedPastObjectsAndHoles(t *testing.T) {
	sky := func(x, y float64) float64 { return 50 + 0.002*noise*x - 0.001*noise*y }
	f := skytest.Frame(700, 500, 0, 0, 0, 1)
	skytest.Paint(f, 3.3, skytest.Stars(350, 250, 200)...)
	f.Mask = make([]uint8, len(f.Pixels))
	for i := range f.Pixels {
		x, y := i%f.Width, i/f.Width
		f.Pixels[i] += float32(sky(float64(x), float64(y)))
		if x/70 == 3 && y/70 == 3 {
			f.Pixels[i] = float32(math.NaN())
		} else if x%9 == 0 {
			f.Pixels[i], f.Mask[i] = f.Pixels[i]+noise, frame.MaskBad
		}
	}
	m := Estimate(f)
	for _, at := range [][2]float64{{0, 0}, {699, 499}, {350, 250}, {245, 245}, {550, 250}} {
		if level, _, _ := m.At(at[0], at[1]); math.Abs(level-sky(at[0], at[1])) > 0.08*noise {
			t.Errorf("the sky at %v is off by %.3f of the noise", at, (level-sky(at[0], at[1]))/noise)
		}
	}
	if math.Abs(m.Noise/noise-1) > 0.02 {
		t.Errorf("noise = %g, want %g", m.Noise, noise)
	}
}

func TestObjectsLeftOutAddNoLight(t *testing.T) {
	f := skytest.Frame(512, 512, 0, 0, 0, 2)
	var discs []Disc
	for k := range 64 {
		discs = append(discs, Disc{X: float64(32 + k%8*64), Y: float64(32 + k/8*64), Radius: 20})
	}
	for i := range f.Pixels {
		if math.Hypot(float64(i%64-32), float64(i/512%64-32)) < 14 {
			f.Pixels[i] += noise
		}
	}
	m := Estimate(f)
	if with, without := m.Level/noise, m.Without(f, discs).Level/noise; with < 0.1 || math.Abs(without) > 0.015 {
		t.Errorf("the level is %.3f of the noise with the objects, and %.3f without", with, without)
	}
}

func TestCorrelatedNoiseAndWeightsAreMeasured(t *testing.T) {
	f := skytest.Frame(1024, 512, 0, 0, 0, 3)
	f.InvVar = slices.Repeat([]float32{5 / (noise * noise)}, len(f.Pixels))
	if m := Estimate(f); m.Correlation > 1.03 || math.Abs(m.WeightScale-0.2) > 0.005 {
		t.Errorf("white noise has a correlation of %g and a weight scale of %g, want 1 and 0.2", m.Correlation, m.WeightScale)
	}
	for i := range len(f.Pixels) - 1 {
		f.Pixels[i] += f.Pixels[i+1]
	}
	if got, want := Estimate(f).Correlation, math.Sqrt(14.0/8); math.Abs(got-want) > 0.06 {
		t.Errorf("correlation = %g, want %g", got, want)
	}
}

func TestBlankFramesHaveNoBackground(t *testing.T) {
	for _, value := range []float64{0, 7, math.NaN(), math.Inf(1)} {
		if m := Estimate(&frame.Frame{Width: 90, Height: 70, Pixels: slices.Repeat([]float32{float32(value)}, 90*70)}); m != nil {
			t.Errorf("a frame of %g has the background %g ± %g", value, m.Level, m.Noise)
		}
	}
}

func TestQuantilesAgreeWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(-3, 3), 9, 60).Draw(t, "values")
		if got, want := median((*[9]float64)(values)), slices.Sorted(slices.Values(values[:9]))[4]; got != want {
			t.Fatalf("the median of nine is %g, want %g", got, want)
		}
		sorted, k := slices.Sorted(slices.Values(values)), rapid.IntRange(0, len(values)-1).Draw(t, "rank")
		if got := Quantile(values, float64(k)/float64(len(values)-1)); got != sorted[k] {
			t.Fatalf("got %g, want %g", got, sorted[k])
		}
	})
}
