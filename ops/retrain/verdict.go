package retrain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"nightshift/baseline/metrics"
)

// Verdict is the evidence on a challenger.
type Verdict struct {
	// Summary says, in words, how the two models did on the holdout.
	Summary string   `json:"summary,omitempty"`
	Checks  []Check  `json:"checks,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// Check is one condition for promotion.
type Check struct {
	Name    string `json:"check"`
	Measure string `json:"measure"`
	// Rows counts the galaxies or realizations that it was measured on.
	Rows int `json:"rows"`
	// It is passed if Value is at most Limit, and so never if either is NaN.
	Value  Number `json:"value"`
	Limit  Number `json:"limit"`
	Passed bool   `json:"passed"`
}

// Number is null in JSON unless it is finite.
type Number float64

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(n - n)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

func (v *Verdict) check(name, measure string, rows int, value, limit float64) {
	v.Checks = append(v.Checks, Check{name, measure, rows, Number(value), Number(limit), value <= limit})
}

func (v *Verdict) passed() bool {
	return !slices.ContainsFunc(v.Checks, func(c Check) bool { return !c.Passed })
}

// decide reports whether the challenger has won, and why or why not.
func (v *Verdict) decide() (won bool, reason string) {
	var failed []string
	for _, c := range v.Checks {
		if !c.Passed {
			failed = append(failed, fmt.Sprintf("%q (%s is %.3g, limit %.3g)", c.Name, c.Measure, c.Value, c.Limit))
		}
	}
	if failed == nil {
		return true, fmt.Sprintf("it passed all %d checks; %s", len(v.Checks), v.Summary)
	}
	reason = "it failed " + failed[0]
	if len(failed) > 1 {
		reason += fmt.Sprintf(" and %d more checks", len(failed)-1)
	}
	return false, reason + "; " + v.Summary
}

// markdown is the part of a challenger's card that tells how it was judged.
func (v *Verdict) markdown(champion string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n## Gate\n\nAgainst %s: %s.\n\n", cmp.Or(champion, "no champion"), v.Summary)
	for _, note := range v.Notes {
		fmt.Fprintf(&text, "%s\n\n", note)
	}
	text.WriteString("| Check | Measure | Rows | Value | At most | Result |\n|---|---|---|---|---|---|\n")
	for _, c := range v.Checks {
		fmt.Fprintf(&text, "| %s | %s | %d | %.3g | %.3g | %s |\n", c.Name, c.Measure, c.Rows, c.Value, c.Limit,
			map[bool]string{true: "passed", false: "FAILED"}[c.Passed])
	}
	return text.String()
}

// pair is a loss of each model on one row. Rows of one group are not independent.
type pair struct {
	old, new float64
	group    int
}

// change returns the challenger's mean loss less the champion's, and the error
// of that by a paired bootstrap of the groups. Few groups can agree by chance,
// so the error is never less than that of independent rows.
func change(pairs []pair) (mean, standardError float64) {
	type total struct{ sum, rows float64 }
	var groups []total
	index, differences := map[int]int{}, make([]float64, len(pairs))
	for i, p := range pairs {
		g, ok := index[p.group]
		if !ok {
			g, index[p.group], groups = len(groups), len(groups), append(groups, total{})
		}
		differences[i] = p.new - p.old
		groups[g] = total{groups[g].sum + differences[i], groups[g].rows + 1}
	}
	rng, means := rand.New(rand.NewPCG(1, 1)), make([]float64, metrics.Resamples)
	for i := range means {
		var t total
		for range groups {
			g := groups[rng.IntN(len(groups))]
			t = total{t.sum + g.sum, t.rows + g.rows}
		}
		means[i] = t.sum / t.rows
	}
	mean, standardError = metrics.MeanError(differences)
	return mean, max(standardError, stat.StdDev(means, nil))
}

// The chances that noise alone lets an equal model pass as better, or fails it as worse in any of the slices.
const (
	falsePromotion = 0.01
	falseRejection = 0.05
)

// sigmas returns how many errors a normal deviate exceeds with that chance.
func sigmas(chance float64) float64 { return -distuv.UnitNormal.Quantile(chance) }

// difference is the challenger's loss less the champion's on some rows, with its error.
type difference struct {
	name, measure string
	rows          int
	value, error  float64
}

func (v *Verdict) better(d difference) {
	v.check("better "+d.name, d.measure, d.rows, d.value, -sigmas(falsePromotion)*d.error-math.SmallestNonzeroFloat32)
}

// noWorse shares the chance of a false rejection among the slices (Bonferroni).
func (v *Verdict) noWorse(parts []difference) {
	for _, d := range parts {
		v.check("no worse "+d.name, d.measure, d.rows, d.value, sigmas(falseRejection/float64(len(parts)))*d.error)
	}
}

// calibrated checks the 68% and 95% regions. A row's level is the probability of
// the smallest region that holds its truth; independent counts those rows.
// Regions that may be cautious fail only by holding too few.
func (v *Verdict) calibrated(name string, levels []float64, independent int, cautious bool) {
	for _, region := range []struct{ nominal, slack float64 }{{0.68, 0.04}, {0.95, 0.02}} {
		inside := 0.0
		for _, level := range levels {
			if level <= region.nominal {
				inside++
			}
		}
		noise := math.Sqrt(region.nominal * (1 - region.nominal) / float64(independent))
		shortfall := region.nominal - inside/float64(len(levels))
		if !cautious {
			shortfall = math.Abs(shortfall)
		}
		v.check(name, fmt.Sprintf("error in the coverage of the %.0f%% region", 100*region.nominal), len(levels), shortfall, region.slack+2.5*noise)
	}
}

func only[T any](rows []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(rows), func(row T) bool { return !keep(row) })
}

func mean[T any](rows []T, value func(T) float64) (sum float64) {
	for _, row := range rows {
		sum += value(row)
	}
	return sum / float64(len(rows))
}
