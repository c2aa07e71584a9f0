package fits_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"nightshift/preprocess/fits"
	"nightshift/preprocess/testenv"
)

// astropyRead is one HDU as astropy reads it.
type astropyRead struct {
	Path    string
	HDU     int
	Shape   []int
	Pixels  string
	Columns map[string][]string
}

func TestValuesAreAstropys(t *testing.T) {
	others, err := filepath.Glob(testenv.Data(t, "fits", "*.fits*"))
	testenv.Must(t, err)
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), testenv.Python(t), append([]string{"testdata/astropy_reads.py", dir}, others...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var reads []astropyRead
	testenv.Must(t, json.Unmarshal(readFile(t, filepath.Join(dir, "reads.json")), &reads))
	for _, path := range others {
		if !slices.ContainsFunc(reads, func(r astropyRead) bool { return r.Path == path }) {
			t.Errorf("astropy read nothing from %s", path)
		}
	}
	for _, want := range reads {
		t.Run(fmt.Sprintf("%s[%d]", filepath.Base(want.Path), want.HDU), func(t *testing.T) {
			parse := func(path string) (*fits.File, error) { return fits.Parse(readFile(t, path)) }
			for _, open := range []func(string) (*fits.File, error){fits.Open, parse} {
				f, err := open(want.Path)
				testenv.Must(t, err)
				if want.Columns == nil {
					checkImage(t, f.HDUs[want.HDU], want)
				} else {
					checkTable(t, f.HDUs[want.HDU], want)
				}
				testenv.Must(t, f.Close())
			}
		})
	}
}

func checkImage(t *testing.T, hdu *fits.HDU, want astropyRead) {
	if !slices.Equal(hdu.Shape, want.Shape) {
		t.Fatalf("shape %v, want %v", hdu.Shape, want.Shape)
	}
	whole, err := hdu.Pixels(nil)
	testenv.Must(t, err)
	var byPlane []float32
	for i := range hdu.Planes() {
		dirty := slices.Repeat([]float32{-77}, len(whole))
		plane, err := hdu.Plane(i, dirty)
		testenv.Must(t, err)
		byPlane = append(byPlane, plane...)
	}
	// astropy scales in single precision, and we in double.
	tolerance := 0.0
	if hdu.Header.FloatOr("BSCALE", 1) != 1 {
		tolerance = 3e-7
	}
	stored := readFile(t, want.Pixels)
	for i := range whole {
		v := float64(math.Float32frombits(binary.LittleEndian.Uint32(stored[4*i:])))
		if !near(float64(whole[i]), v, tolerance) || !near(float64(byPlane[i]), v, tolerance) {
			t.Fatalf("%s: pixel %d is %v, and by plane %v; want %v", hdu.Header.Text("ZCMPTYPE"), i, whole[i], byPlane[i], v)
		}
	}
}

func checkTable(t *testing.T, hdu *fits.HDU, want astropyRead) {
	table, err := hdu.Table()
	testenv.Must(t, err)
	if len(table.Columns) != len(want.Columns) {
		t.Fatalf("%d columns, want %d", len(table.Columns), len(want.Columns))
	}
	for n, c := range table.Columns {
		cells := want.Columns[c.Name]
		if c.Type == fits.Text {
			got, err := c.Strings()
			if testenv.Must(t, err); !slices.Equal(got, cells) {
				t.Errorf("column %s is %q, want %q", c.Name, got, cells)
			}
			continue
		}
		got, err := numbers(c, table.Rows)
		if testenv.Must(t, err); len(got) != len(cells) {
			t.Fatalf("column %s has %d values, want %d", c.Name, len(got), len(cells))
		}
		// astropy.io.fits leaves a null as it is stored, and makes an ASCII one 0.
		null := hdu.Header.FloatOr("TNULL"+strconv.Itoa(n+1), 0)
		for i, cell := range cells {
			v, err := strconv.ParseFloat(cell, 64)
			if testenv.Must(t, err); !near(got[i], v, 1e-7) && (!math.IsNaN(got[i]) || v != null) {
				t.Fatalf("column %s: value %d is %v, want %v", c.Name, i, got[i], v)
			}
		}
	}
}

// numbers returns the values of any column but text, row by row.
func numbers(c *fits.Column, rows int) (values []float64, err error) {
	switch {
	case c.Variable:
		for i := range rows {
			row, err := c.Row(i)
			if err != nil {
				return nil, err
			}
			values = append(values, row...)
		}
		return values, nil
	case c.IsNumeric():
		return c.Float64s()
	}
	truths, _, err := c.Bools()
	for _, v := range truths {
		values = append(values, map[bool]float64{true: 1}[v])
	}
	return values, err
}

func near(got, want, relative float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= relative*math.Abs(want)
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	return data
}
