package healpix

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"nightshift/preprocess/testenv"
)

func reference(t *testing.T, name string) [][]float64 {
	t.Helper()
	file, err := os.Open(testenv.Data(t, "reference", name))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil || len(records) < 2 {
		t.Fatalf("%s: %d rows, %v", name, len(records), err)
	}
	var rows [][]float64
	for _, record := range records[1:] {
		row := make([]float64, len(record))
		for i, text := range record {
			if row[i], err = strconv.ParseFloat(text, 64); err != nil {
				t.Fatal(err)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func TestPixelEqualsHealpy(t *testing.T) {
	for _, row := range reference(t, "healpix_ang2pix.csv") {
		g := Grid{int(row[0])}
		if got := g.FromNested(int(row[4])); got != int(row[3]) {
			t.Errorf("%v: FromNested = %d", row, got)
		}
		// On an edge rounding picks the side, so there any pixel that touches the point is right.
		found := g.Pixel(row[1], row[2]) == int(row[3])
		for i := 0; i < 16 && !found && row[5] == 1; i++ {
			dx, dy := math.Sincos(float64(i) * math.Pi / 8)
			found = g.Pixel(row[1]+1e-9*dx, min(max(row[2]+1e-9*dy, -90), 90)) == int(row[3])
		}
		if !found {
			t.Errorf("%v: Pixel = %d", row, g.Pixel(row[1], row[2]))
		}
	}
}

func TestCentreEqualsHealpy(t *testing.T) {
	for _, row := range reference(t, "healpix_pix2ang.csv") {
		g := Grid{int(row[0])}
		lon, lat := g.Centre(int(row[1]))
		if math.Abs(lon-row[3]) > 1e-9 || math.Abs(lat-row[4]) > 1e-9 || g.FromNested(int(row[2])) != int(row[1]) {
			t.Errorf("%v: centre %v %v, from nested %d", row, lon, lat, g.FromNested(int(row[2])))
		}
	}
}

func TestInterpolateEqualsHealpy(t *testing.T) {
	maps := map[int]*Map{}
	for _, row := range reference(t, "healpix_interp.csv") {
		nside := int(row[0])
		if maps[nside] == nil {
			maps[nside], _ = NewMap(nside)
		}
		m := maps[nside]
		for _, pixel := range row[5:9] {
			lon, lat := m.Centre(int(pixel))
			x, y, z := math.Cos(lat*degree)*math.Cos(lon*degree), math.Cos(lat*degree)*math.Sin(lon*degree), math.Sin(lat*degree)
			r := m.RingOf(int(pixel))
			m.Edit(r)[int(pixel)-m.Ring(r).First] = float32(1 + 0.5*x - 0.3*y + 0.2*z + 0.4*x*y + 0.25*z*z)
		}
		if got := m.Interpolate(row[1], row[2]); !(math.Abs(got-row[3]) < 1e-6) {
			t.Errorf("%v: got %v", row[:4], got)
		}
	}
}

func TestCentreLiesInItsPixel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := Grid{rapid.IntRange(1, 1<<24).Draw(t, "nside")}
		pixel := rapid.IntRange(0, g.Pixels()-1).Draw(t, "pixel")
		if got := g.Pixel(g.Centre(pixel)); got != pixel {
			t.Fatalf("got %d", got)
		}
	})
}

func TestNoDataIsNaN(t *testing.T) {
	m, _ := NewMap(4)
	m.Edit(8)[0] = 3
	lon, lat := m.Centre(m.Ring(8).First)
	if got := m.Interpolate(lon, lat); got != 3 {
		t.Errorf("at the one pixel's centre: %v", got)
	}
	for _, at := range [][2]float64{{lon + 1, lat}, {lon, lat + 1}, {0, 90}, {0, 91}, {math.Inf(1), 0}, {0, math.NaN()}} {
		if got := m.Interpolate(at[0], at[1]); !math.IsNaN(got) {
			t.Errorf("at %v: %v", at, got)
		}
	}
}
