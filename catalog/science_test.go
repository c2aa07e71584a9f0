package catalog_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"nightshift/catalog"
	"nightshift/preprocess/source"
	"nightshift/preprocess/testenv"
)

// wantNear compares the array that a query returns.
func (s *testSky) wantNear(sql string, want ...float64) {
	s.t.Helper()
	got := s.column[[]float64](sql)[0]
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-5 }) {
		s.t.Errorf("%s\n got %v\nwant %v", sql, got, want)
	}
}

func TestRedshiftProbabilities(t *testing.T) {
	s := newSky(t)
	s.write("a", north("1", 0), north("2", 10, redshift(0.35)),
		north("3", 20, func(o *catalog.Observation) { o.Quantiles = nil }),
		north("4", 30, func(o *catalog.Observation) { o.Quantiles = slices.Repeat([]float32{0.75}, len(levels)) }))
	s.wantNear(`SELECT quantile_levels()`, levels...)
	s.wantNear(`SELECT array_agg(z_probability(z_quantiles, low, high) ORDER BY n) FROM galaxies,
		unnest('{0.15, 0, 0.29, 0.4, 0.25, -Infinity}'::float8[], '{0.2, 0.125, 9, 0.5, 0.15, Infinity}'::float8[]) WITH ORDINALITY r (low, high, n)
		WHERE source_id = 1`, 0.25, 0.125, 0.05, 0, 0, 1)
	s.want(`SELECT z_probability(z_quantiles, 0.7, 0.8) FROM galaxies WHERE source_id > 2 ORDER BY source_id`, "()", "(1)")

	const stack = `SELECT stacked_nz(z_quantiles, 0, 1, 10) FROM galaxies`
	s.wantNear(stack, 0, 0.5, 0.75, 0.5, 0.25, 0, 0, 1, 0, 0)
	s.wantNear(`SELECT stacked_nz(z_quantiles, 0.2, 0.4, 1) FROM galaxies`, 1.25)
	s.refuses(`SELECT stacked_nz(z_quantiles, 1, 0, 10) FROM galaxies`, "z_min < z_max")

	// Parallel workers each sum some rows, or none.
	s.write("south", galaxy("5", 0, -60))
	for _, setting := range []string{"parallel_setup_cost", "min_parallel_table_scan_size"} {
		s.exec(`ALTER DATABASE ` + s.pool.Config().ConnConfig.Database + ` SET ` + setting + ` = 0`)
	}
	s.pool.Reset()
	if plan := strings.Join(s.column[string](`EXPLAIN `+stack), "\n"); !strings.Contains(plan, "Partial Aggregate") {
		t.Errorf("the sum is not parallel:\n%s", plan)
	}
	s.wantNear(stack, 0, 1, 1.25, 0.5, 0.25, 0, 0, 1, 0, 0)
}

func TestAccuracyLeavesOutTrainingMembers(t *testing.T) {
	s := newSky(t)
	var observations []catalog.Observation
	var labels []source.Label
	add := func(z float64, changes ...func(*catalog.Observation)) {
		o := north(strconv.Itoa(len(labels)), 10*float64(len(labels)), changes...)
		observations, labels = append(observations, o), append(labels, source.Label{RA: o.RA, Dec: o.Dec, Z: z})
	}
	for _, dz := range []float64{-0.2, -0.01, 0, 0.02, 0.07} { // every z_phot is 0.2
		add(1.2/(1+dz) - 1)
	}
	add(0.9, func(o *catalog.Observation) { o.InTraining = new(true) })
	add(0.9, flagged(source.Saturated))
	s.write("a", observations...)
	s.label(labels...)
	const accuracy = `SELECT ARRAY[galaxies, bias, nmad, outliers, coverage_68, coverage_95] FROM model_accuracy WHERE model = `
	want := []float64{5, -0.024, 1.4826 * 0.02, 0.2, 0.6, 0.8}
	s.wantNear(accuracy+`'sdss-first'`, want...)

	// A displaced model keeps its row.
	rescored := result(slices.Clone(observations)...)
	rescored.Model = secondModel
	for i := range 5 {
		redshift(labels[i].Z)(&rescored.Observations[i])
	}
	testenv.Must(t, s.store("a", rescored))
	s.wantNear(accuracy+`'sdss-first'`, want...)
	s.wantNear(accuracy+`'sdss-second'`, 5, 0, 0, 0, 1, 1)
}

func TestThePosteriorAsRows(t *testing.T) {
	s := newSky(t)
	s.writeMap()
	s.want(`SELECT omega_m, sigma_8, s8, probability FROM cosmology_posterior ORDER BY 1, 2`,
		"(0.3,0.5,0.5,0.125)", "(0.3,0.75,0.75,0.5)", "(1.2,0.5,1,0.25)", "(1.2,0.75,1.5,0.125)")
	s.want(`SELECT s8, correlation FROM cosmology`, "(0.8,)")
}
