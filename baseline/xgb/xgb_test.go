package xgb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"nightshift/preprocess/table"
	"nightshift/preprocess/testenv"
)

var nan = float32(math.NaN())

// withEachLibrary runs a test on XGBoost 1.7, as Debian 12 has it, and on the latest release.
func withEachLibrary(t *testing.T, test func(t *testing.T, lib *library)) {
	for name, path := range map[string]func(*testing.T) string{
		"1.7":    func(*testing.T) string { return "libxgboost.so.0" },
		"latest": func(t *testing.T) string { return testenv.Tool(t, "xgboost/lib/libxgboost.so") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(LibraryVariable, path(t))
			lib, err := openLibrary()
			if err != nil && os.Getenv("CI") == "" {
				t.Skip(err)
			} else if err != nil {
				t.Fatal(err)
			}
			if isOld := lib.major == 1 && lib.minor == 7; isOld != (name == "1.7") {
				t.Fatalf("%s is version %d.%d", lib.path, lib.major, lib.minor)
			}
			test(t, lib)
		})
	}
}

// made returns rows whose label depends on each feature, and on which are missing.
func made(rows, features int, seed uint64) Data {
	rng := rand.New(rand.NewPCG(seed, 1))
	d := Data{Features: features}
	for range rows {
		y := 0.02 * rng.NormFloat64()
		for f := range features {
			x := rng.NormFloat64()
			if y += 0.1 * math.Sin(float64(f+1)*x); f > 0 && rng.IntN(8) == 0 {
				x, y = math.NaN(), y+0.1*float64(f%3-1)
			}
			d.X = append(d.X, float32(x))
		}
		d.Y = append(d.Y, float32(y))
	}
	return d
}

// onThresholds returns rows whose every value is a threshold of the model, the
// float beside one, or missing.
func onThresholds(m *Model, rows int) []float32 {
	thresholds := make([][]float32, m.features)
	for _, n := range slices.Concat(m.trees...) {
		if n.left != 0 {
			thresholds[n.feature] = append(thresholds[n.feature], n.value)
		}
	}
	rng := rand.New(rand.NewPCG(2, 2))
	var x []float32
	for range rows {
		for _, values := range thresholds {
			v := values[rng.IntN(len(values))]
			x = append(x, []float32{v, v, math.Nextafter32(v, v-1), math.Nextafter32(v, v+1), nan}[rng.IntN(5)])
		}
	}
	return x
}

func check[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestScoringEqualsTheLibrary(t *testing.T) {
	withEachLibrary(t, func(t *testing.T, lib *library) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		d := made(3000, 4, 1)
		for _, c := range []struct {
			loss   Loss
			params Params
			// more are settings for further trees.
			more  map[string]string
			swept bool
		}{
			{MAE, Params{Trees: 103, MaxDepth: 6}, nil, true},
			{MSE, Params{Trees: 30, MaxDepth: 8}, nil, true},
			{MSE, Params{Trees: 1, MaxDepth: 7}, map[string]string{"tree_method": "exact", "gamma": "0.01"}, true},
			{MSE, Params{Trees: 1}, map[string]string{"objective": "reg:absoluteerror"}, true},
			{MSE, Params{Trees: 1, MaxDepth: 14}, map[string]string{"lambda": "0"}, false},
		} {
			booster := check(lib.boost(t.Context(), d, c.params.withDefaults(), Options{Loss: c.loss}))
			matrix := check(lib.matrix(d))
			for name, value := range c.more {
				lib.setParam(booster, name, value)
			}
			for i := range 20 * len(c.more) {
				if err := lib.check(lib.update(booster, int32(1+i), matrix)); err != nil {
					t.Fatal(err)
				}
			}
			m := check(Parse(check(lib.save(booster))))
			if swept := m.sweep != nil; swept != c.swept {
				t.Errorf("%+v: swept is %v", c, swept)
			}
			x := slices.Concat(made(700, 4, 2).X, onThresholds(m, 2000), []float32{nan, nan, nan, nan, 0, -1e30, 1e30, 0})
			rows := check(lib.matrix(Data{X: x, Features: 4, Y: make([]float32, len(x)/4)}))
			want, worst := check(lib.predict(booster, rows)), 0.0
			got := append(check(m.Predict(x[:12])), check(m.Predict(x[12:]))...)
			for i := range want {
				worst = max(worst, math.Abs(float64(got[i]-want[i])))
			}
			if t.Logf("%v %v: the largest difference is %g", c.params.Trees, c.more, worst); !(worst <= 1e-6) {
				t.Fail()
			}
			lib.freeMatrix(matrix)
			lib.freeMatrix(rows)
			lib.freeBooster(booster)
		}
	})
}

// galaxies returns a real sample's magnitudes and colours.
func galaxies(t testing.TB, file string) Data {
	columns := check(table.ReadFile(testenv.Data(t, "galaxies", file))).Columns
	var mags [5][]float64
	for b := range mags {
		mags[b] = check(columns[b].Floats())
	}
	d := Data{Features: 9}
	for i, z := range check(columns[len(columns)-1].Floats()) {
		for b := range mags {
			if d.X = append(d.X, float32(mags[b][i])); b > 0 {
				d.X = append(d.X, float32(mags[b-1][i]-mags[b][i]))
			}
		}
		d.Y = append(d.Y, float32(z))
	}
	return d
}

func TestEachLibraryLearnsRealRedshifts(t *testing.T) {
	train, test := galaxies(t, "main-train.csv"), galaxies(t, "main-test.csv")
	withEachLibrary(t, func(t *testing.T, _ *library) {
		m := check(Train(t.Context(), train, Params{Trees: 300, MaxDepth: 5, LearningRate: 0.05}, Options{}))
		var residuals []float32
		for i, z := range check(m.Predict(test.X)) {
			residuals = append(residuals, max(z-test.Y[i], test.Y[i]-z)/(1+test.Y[i]))
		}
		// The absolute error of XGBoost 1.7.4 itself gives 0.02.
		nmad := 1.4826 * median(residuals)
		if t.Logf("NMAD %.4f", nmad); nmad > 0.016 {
			t.Fail()
		}
	})
}

func TestTuningRepeatsAndStops(t *testing.T) {
	t.Setenv(LibraryVariable, testenv.Tool(t, "xgboost/lib/libxgboost.so"))
	d, search := made(40, 2, 3), Search{Steps: 3, Folds: 2, FoldsUsed: 1}
	best, trials, err := Tune(t.Context(), d, search, Options{Seed: 7, Loss: MSE})
	_, again, _ := Tune(t.Context(), d, search, Options{Seed: 7, Loss: MSE})
	if err != nil || len(trials) != 3 || !slices.Equal(trials, again) {
		t.Fatalf("%v, then %v (%v)", trials, again, err)
	}
	chosen := slices.IndexFunc(trials, func(trial Trial) bool { return trial.Params == best })
	if slices.ContainsFunc(trials, func(trial Trial) bool { return trial.Loss < trials[chosen].Loss }) {
		t.Errorf("chose %v of %v", best, trials)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, _, err := Tune(stopped, d, search, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}
}

func TestTheSearchSpansThePapersRanges(t *testing.T) {
	low, high := paramsAt(make([]float64, searchDimensions)), paramsAt(slices.Repeat([]float64{1 - 1e-9}, searchDimensions))
	if got := low.String() + "; " + high.String(); got != "500 trees of depth 4, rate 0.01, 50% of rows, 50% of columns; "+
		"1750 trees of depth 7, rate 0.2, 100% of rows, 100% of columns" {
		t.Error(got)
	}
}

func TestTPEBeatsRandomSearch(t *testing.T) {
	const seeds, steps = 30, 40
	bowl := func(u []float64) (sum float64) {
		for d, x := range u {
			sum += math.Pow(x-0.15*float64(d+1), 2)
		}
		return sum
	}
	var guided, random float64
	for seed := range uint64(seeds) {
		rng := rand.New(rand.NewPCG(seed, 0))
		best, lucky := math.Inf(1), math.Inf(1)
		_ = minimize(searchDimensions, steps, rng, func(u []float64) (float64, error) {
			best, lucky = min(best, bowl(u)), min(lucky, bowl([]float64{rng.Float64(), rng.Float64(), rng.Float64(), rng.Float64(), rng.Float64()}))
			return bowl(u), nil
		})
		guided, random = guided+best/seeds, random+lucky/seeds
	}
	if guided > 0.7*random {
		t.Errorf("TPE reaches %.3f and random search %.3f", guided, random)
	}
}

func TestFoldsKeepGroupsWhole(t *testing.T) {
	d, search := Data{Features: 1}, Search{}
	for row := range 100 {
		d.X, d.Y, search.Groups = append(d.X, 0), append(d.Y, float32(row%10)), append(search.Groups, row%10)
	}
	held := 0
	for _, f := range check(search.split(d, rand.New(rand.NewPCG(1, 1)))) {
		if held += len(f.held.Y); len(f.held.Y)+len(f.train.Y) != 100 || slices.ContainsFunc(f.held.Y, func(y float32) bool { return slices.Contains(f.train.Y, y) }) {
			t.Errorf("held %v from %v", f.held.Y, f.train.Y)
		}
	}
	if held != 100 {
		t.Errorf("%d rows were held out", held)
	}
}

func TestAMissingLibraryIsNamed(t *testing.T) {
	t.Setenv(LibraryVariable, t.TempDir()+"/libxgboost.so")
	if _, err := Train(t.Context(), made(10, 1, 1), Params{}, Options{}); !errors.Is(err, ErrNoLibrary) {
		t.Error(err)
	}
}

const stump = `{"learner": {"learner_model_param": {"base_score": "[5E-1]", "num_feature": "2", "num_target": "1"},
"objective": {"name": "reg:squarederror"}, "gradient_booster": {"name": "gbtree", "model": {"trees": [{"left_children": [1,-1,-1],
"right_children": [2,-1,-1], "split_indices": [1,0,0], "split_conditions": [3,10,20], "default_left": [1,0,0], "split_type": [0,0,0]}]}}}}`

func TestModelsThatCannotBeScoredAreRefused(t *testing.T) {
	if got := check(check(Parse([]byte(stump))).Predict([]float32{0, 2, 0, 3, 0, nan})); !slices.Equal(got, []float32{10.5, 20.5, 10.5}) {
		t.Errorf("the stump gives %v", got)
	}
	for _, c := range [][3]string{
		{`{"learner"`, "\x00", "JSON"}, {"gbtree", "dart", "dart"}, {"reg:squarederror", "reg:gamma", "reg:gamma"},
		{`"num_target": "1"`, `"num_target": "3"`, "3 outputs"}, {"[5E-1]", "[1,2]", "base_score"}, {"[1,-1,-1]", "[0,-1,-1]", "twice"},
		{"[2,-1,-1]", "[9,-1,-1]", "does not exist"}, {`"num_feature": "2"`, `"num_feature": "1"`, "feature 1 of 1"},
		{"[0,0,0]", "[1,0,0]", "categorical"}, {"[3,10,20]", "[3]", "length"},
	} {
		if _, err := Parse([]byte(strings.Replace(stump, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: %v", c[1], err)
		}
	}
}

// fullModel returns complete trees with random splits, at so many thresholds a feature.
func fullModel(trees, depth, thresholds int) []byte {
	rng := rand.New(rand.NewPCG(5, 5))
	var saved savedModel
	_ = json.Unmarshal([]byte(stump), &saved)
	saved.Learner.Param.Features, saved.Learner.Booster.Model.Trees = "10", nil
	for range trees {
		var s savedTree
		for i := range int32(2<<depth - 1) {
			left := 2*i + 1
			if i >= 1<<depth-1 {
				left = -1
			}
			s.Left, s.Right, s.Feature = append(s.Left, left), append(s.Right, left+1), append(s.Feature, rng.Int32N(10))
			s.Value, s.MissingLeft = append(s.Value, 4*float32(rng.IntN(thresholds))/float32(thresholds)-2), append(s.MissingLeft, int8(rng.IntN(2)))
		}
		saved.Learner.Booster.Model.Trees = append(saved.Learner.Booster.Model.Trees, s)
	}
	return check(json.Marshal(saved))
}

func sweepEqualsWalk(t *testing.T, m *Model, x []float32) {
	t.Helper()
	walker := *m
	walker.sweep = nil
	same := func(a, b float32) bool { return a == b || a != a && b != b }
	if !slices.EqualFunc(check(m.Predict(x)), check(walker.Predict(x)), same) {
		t.Error("the sweep and the walk differ")
	}
}

// These trees fill the byte of a path exactly.
func TestSweepsAtTheirLimits(t *testing.T) {
	for _, thresholds := range []int{1, 2, 1000} {
		t.Run(fmt.Sprint(thresholds), func(t *testing.T) {
			m := check(Parse(fullModel(101, 8, thresholds)))
			sweepEqualsWalk(t, m, onThresholds(m, 1000))
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(stump))
	f.Add(fullModel(2, 2, 5))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := Parse(data); err == nil && m.features < 100 {
			sweepEqualsWalk(t, m, made(40, m.features, 1).X)
		}
	})
}

func BenchmarkPredict(b *testing.B) {
	m, x := check(Parse(fullModel(1000, 6, 255))), made(10_000, 10, 1).X
	for b.Loop() {
		check(m.Predict(x))
	}
}

func BenchmarkParse(b *testing.B) {
	data := fullModel(1000, 6, 255)
	for b.Loop() {
		check(Parse(data))
	}
}
