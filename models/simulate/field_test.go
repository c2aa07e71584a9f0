package simulate

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightshift/preprocess/background"
	"nightshift/preprocess/dust"
	"nightshift/preprocess/frame"
	"nightshift/preprocess/sky"
	"nightshift/preprocess/source"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/table"
	"nightshift/preprocess/tile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEverySurveyReadsBackItsSimulatedFiles(t *testing.T) {
	for name, p := range survey.Builtin() {
		t.Run(name, func(t *testing.T) {
			opts := FileOptions{Tiles: 2, Width: 96, Height: 80, Galaxies: 3, Seed: 7, RA: 359.999, Dec: -20}
			tiles := must(WriteFields(t.Context(), t.TempDir(), p, nil, opts))
			if tiles[0].Tile == tiles[1].Tile || tiles[0].Galaxies[0].ID == tiles[1].Galaxies[0].ID {
				t.Errorf("two tiles share a name or an id: %+v", tiles)
			}
			var inputs []frame.Input
			for b, path := range tiles[0].Frames {
				if tile, band, _ := p.ParseFileName(filepath.Base(path)); tile != tiles[0].Tile || band != p.Bands[b].Name {
					t.Errorf("%s is read as tile %q, band %q", path, tile, band)
				}
				inputs = append(inputs, frame.Input{Name: path, Data: must(os.ReadFile(path))})
			}
			want, _, _ := Field(p, nil, opts.FieldOptions)
			for b, f := range must(frame.Load(p, inputs))[0].Frames {
				if !slices.EqualFunc(f.Pixels, want.Frames[b].Pixels, func(a, b float32) bool { return math.Abs(float64(a/b-1)) < 1e-5 }) {
					t.Errorf("band %d changed on its way through the file", b)
				}
			}
		})
	}
}

func TestTruthServesAsCatalogueAndLabels(t *testing.T) {
	p := survey.SDSS()
	rows := []Galaxy{galaxy(17, 0.1), galaxy(18, 0.2), galaxy(19, 0.3)}
	for _, format := range []table.Format{table.CSV, table.FITS, table.Parquet} {
		opts := FileOptions{Format: format, Width: 200, Height: 200, Galaxies: 3, EBV: 0.1, Seed: 899_999_999}
		tile := must(WriteFields(t.Context(), t.TempDir(), p, Rows(rows), opts))[0]
		c := must(source.FromTable(must(table.ReadFile(tile.Truth)), p, source.Options{}))
		if err := c.Deredden(nil); err != nil {
			t.Fatal(err)
		}
		if labelled, _ := c.Labelled(); len(labelled) != 3 || !c.HasIDs {
			t.Fatalf("%s: %d labelled rows, ids: %v", format, len(labelled), c.HasIDs)
		}
		sum := 0.0
		for i, s := range c.Sources {
			g := tile.Galaxies[i]
			if sum += c.Redshift[i]; g.ID <= 0 || s.RA != g.RA || !(math.Abs(s.Mag[2]-g.Mag[2])+math.Abs(s.EBV-0.1)+math.Abs(s.PetroRadius-g.PetroRadius) < 1e-4) {
				t.Errorf("%s: read %+v, want %+v", format, s, g)
			}
		}
		if math.Abs(sum-0.6) > 1e-6 {
			t.Errorf("%s: the rows were not dealt once each: redshifts %v", format, c.Redshift)
		}
	}
}

func TestZeroPointShiftDimsOneBand(t *testing.T) {
	flux := func(shift []float64) (sums []float64) {
		set, _, _ := Field(survey.SDSS(), Rows([]Galaxy{galaxy(13, 0.1)}), FieldOptions{Width: 128, Height: 128, ZeroPointShift: shift})
		for _, f := range set.Frames {
			sum := 0.0
			for _, v := range f.Pixels {
				sum += float64(v)
			}
			sums = append(sums, sum)
		}
		return sums
	}
	shift := []float64{0, 0.05, 0, 0, 0}
	plain, shifted := flux(nil), flux(shift)
	for b, want := range shift {
		if got := 2.5 * math.Log10(plain[b]/shifted[b]); !(math.Abs(got-want) < 0.001) {
			t.Errorf("band %d is %.4f mag fainter, want %g", b, got, want)
		}
	}
}

func TestFieldRefusesWhatItCannotDraw(t *testing.T) {
	for want, opts := range map[string]FieldOptions{
		"sides":      {Width: 1e6},
		"galaxies":   {Width: 100, Height: 100, Galaxies: 1000},
		"E(B-V)":     {EBV: math.NaN()},
		"Dec":        {Dec: 91},
		"zero-point": {ZeroPointShift: []float64{1}},
	} {
		if _, _, err := Field(survey.SDSS(), nil, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error about %s", opts, err, want)
		}
	}
}

func TestMeasuringAFieldGivesItsTruth(t *testing.T) {
	sixBands := survey.Builtin()["rubin"]
	for name, c := range map[string]struct {
		p    *survey.Profile
		opts FieldOptions
	}{
		"dusty, at the pole":      {survey.SDSS(), FieldOptions{EBV: 0.1, Dec: 89.99}},
		"turned, across RA 0":     {survey.SDSS(), FieldOptions{Pointings: []Pointing{{3, 12, 5}, {-3, -12, -40}, {Angle: 20}, {3, 12, 90}, {12, 3, 1}}}},
		"crowded":                 {survey.SDSS(), FieldOptions{Stars: 5}},
		"six bands, with the sky": {sixBands, FieldOptions{Sky: 30}},
	} {
		c.opts.Width, c.opts.Height, c.opts.Galaxies = 900, 900, 60
		set, truth, err := Field(c.p, nil, c.opts)
		if err != nil {
			t.Fatal(err)
		}
		found := must(tile.Measure(c.p, set, tile.Options{Dust: must(dust.Constant(c.opts.EBV))})).Sources
		index := sky.NewIndex(2 * c.p.PixelScale * sky.Arcsecond)
		for _, s := range found {
			index.Add(s.RA, s.Dec)
		}
		ref := c.p.ReferenceIndex()
		var mags, pulls []float64
		for _, g := range truth {
			if k, _, ok := index.Nearest(g.RA, g.Dec); ok && found[k].Flags.Good() {
				d := found[k].Mag[ref] - g.Mag[ref]
				pull := (found[k].Mag[ref-1] - g.Mag[ref-1] - d) / math.Hypot(found[k].MagErr[ref-1], found[k].MagErr[ref])
				mags, pulls = append(mags, d), append(pulls, math.Abs(pull))
			}
		}
		if len(mags) < 42 {
			t.Fatalf("%s: %d of 60 galaxies are found and good", name, len(mags))
		}
		if bias, width := background.Quantile(mags, 0.5), background.Quantile(pulls, 0.68); !(math.Abs(bias) < 0.06 && width < 1.5) {
			t.Errorf("%s: magnitudes are off by %.3f, and the pulls of colours have a width of %.2f", name, bias, width)
		}
	}
}
