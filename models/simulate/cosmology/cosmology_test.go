package cosmology

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"nightshift/baseline/posterior"
	"nightshift/preprocess/table"
	"nightshift/preprocess/testenv"
)

// eachReference calls check for each row of a reference table, with the named columns.
func eachReference(t *testing.T, file string, names []string, check func(u *Universe, row []float64)) {
	t.Helper()
	ref, err := table.ReadFile(testenv.Data(t, "reference", file))
	if err != nil {
		t.Fatal(err)
	}
	rows := make([][]float64, ref.Rows)
	for _, name := range append([]string{"omega_m", "sigma_8"}, names...) {
		values, err := ref.Column(name).Floats()
		if err != nil {
			t.Fatal(err)
		}
		for i, v := range values {
			rows[i] = append(rows[i], v)
		}
	}
	universes := map[posterior.Point]*Universe{}
	for _, row := range rows {
		p := posterior.Point{OmegaM: row[0], Sigma8: row[1]}
		if universes[p] == nil {
			if universes[p], err = New(p); err != nil {
				t.Fatal(err)
			}
		}
		check(universes[p], row[2:])
	}
	if len(universes) != 7 {
		t.Errorf("%d cosmologies, want 7", len(universes))
	}
}

func TestBackgroundEqualsCCL(t *testing.T) {
	eachReference(t, "background.csv", []string{"z", "chi_mpc", "growth"}, func(u *Universe, row []float64) {
		if chi, d := u.distance(row[0]), u.growth(row[0]); !(math.Abs(chi-row[1]) <= 1e-5*row[1] && math.Abs(d/row[2]-1) < 1e-4) {
			t.Errorf("%v %v: distance %v, growth %v", u.Point, row, chi, d)
		}
	})
}

func TestConvergenceEqualsCCL(t *testing.T) {
	worst := map[posterior.Point]float64{}
	eachReference(t, "convergence_cl.csv", []string{"ell", "cl_halofit"}, func(u *Universe, row []float64) {
		if row[0] >= 50 && row[0] <= 3000 {
			worst[u.Point] = max(worst[u.Point], math.Abs(u.Convergence(Fluri2018(), row[:1])[0]/row[1]-1))
		}
	})
	for p, miss := range worst {
		t.Logf("%v: largest difference %.3f%%", p, 100*miss)
		if !(miss < 0.002) {
			t.Error("that is over 0.2%")
		}
	}
}

func TestSourcesAreComparedByTheirLensing(t *testing.T) {
	smail := func(scale float64) *Sources {
		var text strings.Builder
		text.WriteString("z,n\n")
		for i := 20; i <= 300; i++ {
			z := float64(i) / 200
			fmt.Fprintf(&text, "%g,%g\n", z, 77*z*z*math.Exp(-z/scale))
		}
		s, err := ParseSources([]byte(text.String()))
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	if miss := Fluri2018().mismatch(smail(0.24)); !(miss < 1e-3) {
		t.Errorf("the same n(z), sampled and scaled otherwise, differs by %g", miss)
	}
	if miss := Fluri2018().mismatch(smail(0.25)); !(miss > 0.03) {
		t.Errorf("a deeper n(z) differs by only %g", miss)
	}
	for _, bad := range []string{"z,n\n1,1\n0.5,1\n", "z,n\n0.5,-1\n", "z,n\n0.5,0\n1,0\n", "z\n1\n", "z,n\n0.5,\n", "z,n\n0,1\n"} {
		if _, err := ParseSources([]byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
