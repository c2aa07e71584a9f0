package table

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"nightshift/preprocess/testenv"
)

var formats = []Format{CSV, ECSV, FITS, Parquet, VOTable}

var sampleFields = []Field{
	{Name: "source_id", Kind: Int64, Description: "The survey's own id."},
	{Name: "count", Kind: Int64},
	{Name: "ra", Unit: "deg", Description: "Right ascension α: 'ICRS' " + strings.Repeat("& so on ", 12) + "<end>"},
	{Name: "z_phot", Kind: Float32},
	{Name: "name", Kind: Text},
	{Name: "good", Kind: Bool},
	{Name: "seen", Kind: Bool},
	{Name: "observed_at", Kind: Time},
	{Name: "z_quantiles", Kind: Vector, Width: 3, Levels: []float64{0.1, 0.5, 0.9}},
	{Name: "tiles", Kind: Int64 | Array},
	{Name: "flags", Kind: Text | Array},
}

var sampleRows = [][]any{
	{
		int64(1237649770260463687), 1, 359.999999, 0.25, "=1+1", true, false, time.Date(2026, 3, 1, 5, 5, 6, 7000, time.FixedZone("", 3600)),
		[]float32{0.1, 0.2, 0.4}, []int64{1237649770260463687, 7}, []string{"edge", `a "b", c`},
	},
	{
		int64(1237649770260463688), int16(-2), math.NaN(), float32(0.5), `NGC 5866, "Spindle" <é&>`, false, nil, time.Unix(0, 0),
		[]any{0.5, float32(0.6), 0.9}, []any{int32(8)}, []string{},
	},
	{nil, math.MaxInt64, math.Inf(1), nil, nil, true, true, nil, nil, nil, nil},
}

type failer interface {
	Helper()
	Fatal(args ...any)
}

func must[T any](t failer, do func() (T, error)) T {
	t.Helper()
	v, err := do()
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func encoded(t failer, format Format, fields []Field, rows [][]any) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, format, fields)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		err = errors.Join(err, w.Write(row...))
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func parsed(t failer, data []byte) *Table {
	t.Helper()
	return must(t, func() (*Table, error) { return Parse(data) })
}

func sameFloats(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) })
}

func TestOtherToolsReadOurTables(t *testing.T) {
	t.Parallel()
	python, dir := testenv.Python(t), t.TempDir()
	for _, format := range formats {
		for name, rows := range map[string][][]any{"full": sampleRows, "empty": nil} {
			if err := os.WriteFile(filepath.Join(dir, name+string(format)), encoded(t, format, sampleFields, rows), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	if out, err := exec.CommandContext(t.Context(), python, "testdata/read_back.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestWrittenTablesReadBack(t *testing.T) {
	fields := []Field{{Name: "id", Kind: Int64}, {Name: "x"}, {Name: "name", Kind: Text}, {Name: "v", Kind: Float64 | Array, Width: 2}}
	number := rapid.OneOf(rapid.Float64(), rapid.Float64Range(-30, 30), rapid.Just(math.NaN()))
	rapid.Check(t, func(t *rapid.T) {
		var rows [][]any
		var ids, names []string
		var xs, vs []float64
		for range rapid.IntRange(1, 8).Draw(t, "rows") {
			id, x, v := rapid.Int64Min(math.MinInt64+1).Draw(t, "id"), number.Draw(t, "x"), []float64{1.5, number.Draw(t, "v")}
			name := rapid.StringMatching(`[=+@x#"][a-c,;|"<&é\n ]{0,6}z`).Draw(t, "name")
			rows = append(rows, []any{id, x, name, v})
			ids, xs, names, vs = append(ids, strconv.FormatInt(id, 10)), append(xs, x), append(names, name), append(vs, v...)
		}
		table := parsed(t, encoded(t, rapid.SampledFrom(formats).Draw(t, "format"), fields, rows))
		if got := table.Names(); !slices.Equal(got, []string{"id", "x", "name", "v"}) {
			t.Fatalf("names %q", got)
		}
		c := table.Columns
		gotIDs, gotXs, gotNames, gotVs := must(t, c[0].Strings), must(t, c[1].Floats), must(t, c[2].Strings), must(t, c[3].Floats)
		if !slices.Equal(gotIDs, ids) || !sameFloats(gotXs, xs) || !slices.Equal(gotNames, names) || !sameFloats(gotVs, vs) {
			t.Fatalf("read %v %v %q %v", gotIDs, gotXs, gotNames, gotVs)
		}
	})
}

func TestFloatsAreShortAndExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200_000 {
		v := math.Copysign(math.Pow(10, 14*rng.Float64()-6), rng.NormFloat64())
		if unit := math.Pow10(rng.IntN(12)); rng.IntN(2) == 0 {
			v = math.Round(v*unit) / unit
		}
		for bits, v := range map[int]float64{32: float64(float32(v)), 64: v} {
			text := string(appendFloat(nil, v, bits))
			back, _ := strconv.ParseFloat(text, bits)
			// A reader such as pandas goes through float64.
			wide, _ := strconv.ParseFloat(text, 64)
			if back != v || float32(wide) != float32(v) || len(text) > max(len(strconv.FormatFloat(v, 'f', -1, bits)), len(strconv.FormatFloat(v, 'e', -1, bits))) {
				t.Fatalf("%v in %d bits is written as %s", v, bits, text)
			}
		}
	}
}

func TestFormulasStayText(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-A1": "'-A1", "@SUM(A1)": "'@SUM(A1)", " =1": `"' =1"`, "\t=1": "\"'\t=1\"",
		"a;=1": `"a;=1"`, "-42": "-42", "J1234+5678": "J1234+5678",
	} {
		if got := string(encoded(t, CSV, []Field{{Name: text, Kind: Text}}, [][]any{{text}})); got != want+"\n"+want+"\n" {
			t.Errorf("%q is written as %q, want %q", text, got, want)
		}
	}
}

func TestWriteRowsKeepsTheOrder(t *testing.T) {
	const n = 10_000
	fields := []Field{{Name: "x"}, {Name: "name", Kind: Text}}
	var rows [][]any
	for i := range n {
		rows = append(rows, []any{float64(i), strings.Repeat("a", i/1000)})
	}
	for _, format := range formats {
		var out bytes.Buffer
		w := must(t, func() (*Writer, error) { return NewWriter(&out, format, fields) })
		err := w.WriteRows(n, func(i int, row *Row) {
			row.Float(rows[i][0].(float64))
			row.Text(rows[i][1].(string))
		})
		if err := errors.Join(err, w.Close()); err != nil || !bytes.Equal(out.Bytes(), encoded(t, format, fields, rows)) {
			t.Errorf("%s differs from the rows written one by one (%v)", format, err)
		}
	}
}

// heapWatcher discards what is written, and notes the most memory in use.
type heapWatcher struct {
	written, next int
	peak          uint64
}

func (h *heapWatcher) Write(b []byte) (int, error) {
	if h.written += len(b); h.written > h.next {
		h.next += 8 << 20
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		h.peak = max(h.peak, stats.HeapAlloc)
	}
	return len(b), nil
}

func TestWritersDoNotKeepRows(t *testing.T) {
	const rows, bytesPerRow = 100_000, 1024
	var noise []byte // which Parquet cannot compress
	for state := uint32(1); len(noise) < rows+bytesPerRow; state = state*1664525 + 1013904223 {
		noise = append(noise, 'a'+byte(state>>24)%26)
	}
	text := string(noise)
	for _, format := range []Format{CSV, FITS, Parquet, VOTable} {
		var out heapWatcher
		w := must(t, func() (*Writer, error) { return NewWriter(&out, format, []Field{{Name: "text", Kind: Text}}) })
		err := w.WriteRows(rows, func(i int, row *Row) { row.Text(text[i*7919%rows:][:bytesPerRow]) })
		if err := errors.Join(err, w.Close()); err != nil {
			t.Fatal(err)
		}
		if limit := uint64(60<<20 + cap(w.chunks)*3<<20); out.peak > limit {
			t.Errorf("%s: %d MiB in use for %d MiB of rows", format, out.peak>>20, out.written>>20)
		}
	}
}

func TestParquetRowGroupsKeepTheOrder(t *testing.T) {
	const n = 30_000
	var out bytes.Buffer
	w := must(t, func() (*Writer, error) {
		return NewWriter(&out, Parquet, []Field{{Name: "x"}, {Name: "text", Kind: Text}})
	})
	padding, want := strings.Repeat("a", 3*segmentBytes/n), make([]float64, n)
	err := w.WriteRows(n, func(i int, row *Row) {
		want[i] = float64(i)
		row.Float(want[i])
		row.Text(padding)
	})
	if err := errors.Join(err, w.Close()); err != nil || len(w.spool.segments) < 3 || !slices.Equal(must(t, parsed(t, out.Bytes()).Columns[0].Floats), want) {
		t.Errorf("the rows differ (%v)", err)
	}
}

func TestBadRowsAreRefused(t *testing.T) {
	w := must(t, func() (*Writer, error) {
		return NewWriter(io.Discard, CSV, []Field{{Name: "id", Kind: Int64}, {Name: "v", Kind: Vector, Width: 2}})
	})
	for _, row := range [][]any{{1}, {1, nil, []float32{1}}, {1.5, nil}, {1, []float32{1}}, {1, 2.0}, {[]int64{1}, nil}, {1, []any{"a", "b"}}} {
		if w.Write(row...) == nil {
			t.Errorf("%v was taken", row)
		}
	}
	if err := w.WriteRows(5000, func(_ int, row *Row) { row.Text("a") }); err == nil {
		t.Error("short rows were taken")
	}
	if err := errors.Join(w.Write(1, nil), w.Close()); err != nil {
		t.Error(err)
	}
	if err := w.Write(1, nil); !errors.Is(err, os.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestAnUnfinishedTableLeavesTheOldFile(t *testing.T) {
	for _, format := range formats {
		dir := t.TempDir()
		path := filepath.Join(dir, "out"+string(format))
		if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
		w := must(t, func() (*Writer, error) { return Create(path, sampleFields) })
		if err := w.Write(sampleRows[0]...); err != nil {
			t.Fatal(err)
		}
		w.Discard()
		files, _ := os.ReadDir(dir)
		if content, _ := os.ReadFile(path); string(content) != "old" || len(files) != 1 {
			t.Errorf("%s: %q is left among %v", format, content, files)
		}
	}
}
