package table

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"nightshift/preprocess/testenv"
)

var (
	nan    = math.NaN()
	twoIDs = []string{"1237649770260463687", "1237649770260463688"}
)

func column(t *testing.T, table *Table, name string) *Column {
	t.Helper()
	c := table.Column(name)
	if c == nil {
		t.Fatalf("no column %s among %q", name, table.Names())
	}
	return c
}

func TestTablesOfOtherTools(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), testenv.Python(t), "testdata/write_others.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	if len(files) != 13 {
		t.Fatal(files)
	}
	for _, path := range files {
		t.Run(filepath.Base(path), func(t *testing.T) {
			table := must(t, func() (*Table, error) { return ReadFile(path) })
			for name, want := range map[string][]string{
				"OBJID": append(twoIDs, "5"), "specobjid": {"18446744073709551615", "9223372036854775808", "0"}, "class": {"GALAXY", "a, b", "QSO"},
			} {
				if got := must(t, column(t, table, name).IDs); !slices.Equal(got, want) {
					t.Errorf("%s is %q", name, got)
				}
			}
			for name, want := range map[string][]float64{"ra": {10.5, nan, 359.25}, "n": {-3, 4, nan}, "mag": {1.5, 2.5, 3.5, nan, 5.5, 6.5}} {
				if got := must(t, column(t, table, name).Floats); !sameFloats(got, want) {
					t.Errorf("%s is %v", name, got)
				}
			}
			if name := filepath.Base(path); !strings.HasPrefix(name, "pandas") && !strings.HasPrefix(name, "arrow") && table.Column("ra").Unit != "deg" {
				t.Errorf("ra is in %q", table.Column("ra").Unit)
			}
		})
	}
}

const cleanCSV = "objid,ra,r\n1237649770260463687,183.5,17.25\n1237649770260463688,-0.125,\n"

var textForms = map[string]string{
	"clean":                cleanCSV,
	"SkyServer":            "#Table1\nobjID,RA,r\n1237649770260463687,183.5,17.25\n1237649770260463688,-0.125,null\n\n",
	"Excel":                "\ufeffobjid,ra,r,,\r\n\"=\"\"1237649770260463687\"\"\",183.5,17.25,,\r\n'1237649770260463688,-0.125,#N/A,,\r\n,,,,\r\n",
	"old Mac":              strings.ReplaceAll(cleanCSV, "\n", "\r"),
	"German":               "objid;ra;r\n1237649770260463687;183,5;17,250\n1237649770260463688;-0,125;\n",
	"title and units":      "My galaxies, 2026\n\nobjid\tra\tr\n\tdeg\tmag\n1237649770260463687\t183.5\t17.25\n1237649770260463688\t−0.125\tNaN",
	"TOPCAT ASCII":         "# objid               ra     r\n  1237649770260463687 183.5  17.25\n  1237649770260463688 -0.125 \"\"\n",
	"psql":                 "        objid        |   ra   |   r\n---------------------+--------+-------\n 1237649770260463687 |  183.5 | 17.25\n 1237649770260463688 | -0.125 |\n(2 rows)\n",
	"SExtractor":           "#   1 OBJID  Number\n#   2 RA  Position [deg]\n#   3 R  Magnitude\n1237649770260463687 1.835D+02 17.25\n1237649770260463688 -0.125 nan\n",
	"two files joined":     "objid,ra,r\n1237649770260463687,183.5,17.25\nobjid,ra,r\n1237649770260463688,-0.125,\n",
	"bars in text":         "objid,ra,r,flags\n1237649770260463687,183.5,17.25,edge|blended\n1237649770260463688,-0.125,,edge|masked\n",
	"pasted, with a total": "```csv\nobjid,ra,r\n,degree of arc,AB\n1237649770260463687.0,183.5,17.25\n1237649770260463688.0,-0.125,\nTotal,,17.25\n```\n",
	"quoted":               "\"objid\", \"ra\", \"r\"\n\"1237649770260463687\", \"183.5\", \"17.25\"\n\"1237649770260463688\", \"-0.125\", \"\"\n",
	"ECSV":                 "# %ECSV 1.0\n# ---\n# datatype:\n# - {name: objid, datatype: int64}\n# - {name: ra, unit: deg, datatype: float64}\n# - {name: r, datatype: float64}\nobjid ra r\n1237649770260463687 183.5 17.25\n1237649770260463688 -0.125 \"\"\n",
	"VOTable": `<?xml version="1.0" encoding="ISO-8859-1"?><VOTABLE><RESOURCE><TABLE><FIELD ID="objid" datatype="long"/><FIELD name="ra" datatype="double"/>
<FIELD name="r" datatype="float"><VALUES null="-1"/></FIELD><DATA><TABLEDATA><TR><TD>1237649770260463687</TD><TD>183.5</TD><TD>17.25</TD></TR>
<TR><TD>1237649770260463688</TD><TD>-0.125</TD><TD>-1</TD></TR></TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>`,
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	forms := map[string]string{"UTF-16": must(t, func() (string, error) {
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanCSV)
	})}
	maps.Copy(forms, textForms)
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			table := parsed(t, []byte(text))
			ids, ra, r := must(t, column(t, table, "objid").IDs), must(t, column(t, table, "ra").Floats), must(t, column(t, table, "r").Floats)
			if !slices.Equal(ids, twoIDs) || !sameFloats(ra, []float64{183.5, -0.125}) || !sameFloats(r, []float64{17.25, nan}) {
				t.Errorf("read %q %v %v", ids, ra, r)
			}
		})
	}
}

// readAll decodes every column as numbers, and returns the first error.
func readAll(data []byte) error {
	table, err := Parse(data)
	if err != nil {
		return err
	}
	for _, c := range table.Columns {
		if _, err := c.Floats(); err != nil {
			return err
		}
	}
	return nil
}

func TestRefusalsNameTheirCause(t *testing.T) {
	whole := func(format Format) string { return string(encoded(t, format, sampleFields, sampleRows)) }
	for text, want := range map[string]string{
		"":                                 "empty",
		"1,2\n3,4\n":                       "no header",
		"a,b\n1,2\n3,4\n5\n":               "line 4 has 1 values",
		"a,b\n1,2\n3,4\n5,6,7\n":           "line 4 has 3 values",
		"a,b\n1,2\n3,x\n":                  `column b: line 3: "x" is not a number`,
		"a,b\n1,2\n3,\"4\n":                "never closes",
		"a;b\n1,234;2\n":                   "thousands separator",
		"#a b\n1 2 3\n4 5 6\n":             "2 names, but the rows have 3",
		"<html><body>Error 500":            "HTML",
		"\xd0\xcf\x11\xe0\xa1\xb1":         "save it as CSV",
		"\x1f\x8b\x08\x00\x00\x00\x00":     "truncated",
		whole(Parquet)[:900]:               "cut short",
		whole(VOTable)[:1500]:              "unexpected EOF",
		strings.Repeat("a,", MaxColumns+1): "limit of 10000 columns",
		`<VOTABLE><INFO name="QUERY_STATUS" value="ERROR">no such table</INFO></VOTABLE>`:               "no such table",
		`<VOTABLE><FIELD name="a" datatype="int"/><BINARY><STREAM href="rows.bin"/></BINARY></VOTABLE>`: "another file",
	} {
		if err := readAll([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestRoundedIDsAreNoIDs(t *testing.T) {
	for cells, want := range map[string][]string{
		"42.0\n1.5e+02\nJ1.2+3":                      {"42", "150", "J1.2+3"},
		"1237649770260463687\n1237649770260460000":   {"1237649770260463687", "1237649770260460000"},
		"1237649770260460000\n1237649770260470000":   nil,
		"1.23764870457714E+018\n1237649770260463687": nil,
		"1.2376497702604636e+18":                     nil,
		"1237649770260463600.0":                      nil,
		"1237649770260463616.0":                      nil,
	} {
		table := parsed(t, []byte("n,id\n1,"+strings.ReplaceAll(cells, "\n", "\n1,")))
		got, err := table.Column("id").IDs()
		if _, rounded := errors.AsType[*RoundedError](err); !slices.Equal(got, want) || rounded != (want == nil) {
			t.Errorf("%q: got %q, %v", cells, got, err)
		}
	}
	for _, format := range []Format{FITS, Parquet} {
		if ids, err := parsed(t, encoded(t, format, []Field{{Name: "id"}}, [][]any{{1237649770260463687.0}})).Columns[0].IDs(); err == nil {
			t.Errorf("%s: a float gives the id %q", format, ids)
		}
	}
}

func TestShortDecimalsRoundAsStrconvDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?\d{0,10}\.?\d{0,10}`).Draw(t, "text")
		want, err := strconv.ParseFloat(text, 64)
		if got, ok := shortDecimal([]byte(text)); ok && (err != nil || got != want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestLongColumnsAreReadInOrder(t *testing.T) {
	text, want := []byte("a,b\n"), make([]float64, 100_000)
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range want {
		want[i] = float64(rng.IntN(1e6)) / 100
		text = append(strconv.AppendFloat(text, want[i], 'f', -1, 64), ",1\n"...)
	}
	column := parsed(t, text).Columns[0]
	for range 2 {
		got := must(t, column.Floats)
		if !slices.Equal(got, want) {
			t.Error("the values differ")
		}
		clear(got)
	}
	if err := readAll(append(text, "x,1\n"...)); err == nil || !strings.Contains(err.Error(), "line 100002") {
		t.Error(err)
	}
}

func allocatedMiB(do func()) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	do()
	metrics.Read(sample)
	return (sample[0].Value.Uint64() - before) >> 20
}

func TestLimitsAllocateLittle(t *testing.T) {
	frame := must(t, func() (*zstd.Encoder, error) { return zstd.NewWriter(nil) }).EncodeAll(make([]byte, 16<<20), nil)
	fitsFile := encoded(t, FITS, []Field{{Name: "a", Kind: Bool}}, nil)
	fitsFile = bytes.Replace(fitsFile, []byte("NAXIS2  =                    0"), []byte("NAXIS2  =             31000000"), 1)
	sparse := func(start []byte, size int64) string {
		path := filepath.Join(t.TempDir(), "table")
		if err := errors.Join(os.WriteFile(path, start, 0o600), os.Truncate(path, max(size, int64(len(start))))); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for path, want := range map[string]string{
		sparse([]byte(cleanCSV), 3<<30):                           "limit of 2 GiB",
		sparse(bytes.Repeat(frame, 129), 0):                       "limit of 2 GiB",
		sparse(fitsFile, 3<<30):                                   "limit of 30000000 rows",
		sparse([]byte("a\n"+strings.Repeat("1\n", MaxRows+1)), 0): "limit of 30000000 rows",
	} {
		var err error
		if used := allocatedMiB(func() { _, err = ReadFile(path) }); err == nil || !strings.Contains(err.Error(), want) || used > 150 {
			t.Errorf("got %v after %d MiB, want %q", err, used, want)
		}
	}
}

func TestFITSBeyondTheByteLimitIsReadFromDisk(t *testing.T) {
	path := filepath.Join(t.TempDir(), "specObj.fits")
	if err := errors.Join(os.WriteFile(path, encoded(t, FITS, sampleFields, sampleRows), 0o600), os.Truncate(path, 3<<30)); err != nil {
		t.Fatal(err)
	}
	table := must(t, func() (*Table, error) { return ReadFile(path) })
	if ids := must(t, table.Columns[0].IDs); !slices.Equal(ids, append(twoIDs, "")) {
		t.Error(ids)
	}
}

func TestARowThatBeginsWithASpreadsheetErrorIsNoComment(t *testing.T) {
	read, err := Parse([]byte("u,g\n#DIV/0!,1\n# a note\n2,3\n#VALUE!,4\n"))
	if err != nil || read.Rows != 3 {
		t.Fatalf("got %+v, %v", read, err)
	}
	_, err = read.Column("u").Floats()
	testenv.WantError(t, err, `line 2: "#DIV/0!" is not a number`)
}
