package doctor

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightshift/catalog"
	"nightshift/ingest/kafka"
	"nightshift/ingest/pipeline"
	"nightshift/models/backend"
	"nightshift/models/bundle"
	"nightshift/ops/config"
	"nightshift/ops/testbed"
	"nightshift/preprocess/survey"
	"nightshift/preprocess/testenv"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// secret is each password and key of these tests. No finding may hold it.
const secret = "hunter2"

var layers = &config.Layers{Surveys: survey.Builtin()}

// expect runs one check on the default settings with some changes. It fails
// unless one of the worst findings has the verdict, and says text.
func expect(t *testing.T, check func(*exam, context.Context), verdict Verdict, text string, change func(*config.All)) {
	t.Helper()
	e := &exam{settings: config.Defaults(), layers: layers}
	change(&e.settings)
	check(e, t.Context())
	order, met := []Verdict{OK, Warning, Fault}, false
	for _, f := range e.findings {
		said := f.Found + "; " + f.Mend
		met = met || f.Verdict == verdict && strings.Contains(said, text)
		if slices.Index(order, f.Verdict) > slices.Index(order, verdict) || (f.Mend == "") != (f.Verdict == OK) || strings.Contains(said, secret) {
			t.Errorf("this is worse than %s, lacks its remedy or holds a secret: %+v", verdict, f)
		}
	}
	if !met {
		t.Errorf("got %+v, want %s with %q", e.findings, verdict, text)
	}
}

func unchanged(*config.All) {}

// prepared returns a catalog as serve leaves it, and its address.
func prepared(t *testing.T) (*catalog.DB, string) {
	address := testbed.Database(t)
	db, err := catalog.Open(t.Context(), address, 0)
	testenv.Must(t, err)
	t.Cleanup(db.Close)
	testenv.Must(t, pipeline.Prepare(t.Context(), db, layers.Surveys))
	return db, address
}

func TestASoundSetUpPassesEveryCheck(t *testing.T) {
	s := config.Defaults()
	_, s.Database.Database = prepared(t)
	s.Brokers, s.Sources.Sources, s.EBV = fakeBroker(t), []string{t.TempDir()}, new(0.03)
	cluster, err := s.Cluster()
	testenv.Must(t, err)
	defer cluster.Close()
	testenv.Must(t, cluster.Publish(t.Context(), cluster.Lane(false), make([]kafka.Message, 3)...))
	var passed []string
	findings := Examine(t.Context(), s, layers)
	for _, f := range findings {
		if f.Verdict == Fault {
			t.Errorf("%+v", f)
		}
		// These two depend on the machine.
		if f.Verdict == OK || f.Check == "training" || f.Check == "device" && !backend.SIMD() {
			passed = append(passed, f.Check)
		}
	}
	if want := "config broker database sources dust model device training"; strings.Join(slices.Compact(passed), " ") != want {
		t.Errorf("%v passed, want %s: %+v", passed, want, findings)
	}
	if !strings.Contains(fmt.Sprint(findings), "3 messages") {
		t.Errorf("the lag is not told: %+v", findings)
	}
}

func TestConfig(t *testing.T) {
	check := (*exam).config
	expect(t, check, Fault, "workers is -1", func(s *config.All) { s.Workers = -1 })
	expect(t, check, Fault, "sdss", func(s *config.All) { s.Survey.Survey = "sds" })
	expect(t, check, Fault, "HOST:PORT", func(s *config.All) { s.Listen = "8642" })
	expect(t, check, Warning, "no login", func(s *config.All) { s.Listen = ":8642" })
	expect(t, check, OK, "no config file", func(s *config.All) { s.Listen = "off" })
}

func TestSources(t *testing.T) {
	// One server is both a web site and an S3 store.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(status int, code string) {
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
		}
		w.Header().Set("Last-Modified", "Tue, 05 Jan 2027 00:00:00 GMT")
		switch strings.Trim(r.URL.Path, "/") {
		case "sky", "unreadable":
			_, _ = fmt.Fprint(w, "<ListBucketResult><Contents><Key>a.fits</Key></Contents></ListBucketResult>")
		case "sky/a.fits":
		case "unlisted", "unreadable/a.fits":
			refuse(http.StatusForbidden, "AccessDenied")
		case "busy":
			refuse(http.StatusServiceUnavailable, "SlowDown")
		default:
			refuse(http.StatusNotFound, "NoSuchBucket")
		}
	}))
	defer server.Close()
	site := strings.Replace(server.URL, "//", "//reader:"+secret+"@", 1)
	for _, test := range []struct {
		source  string
		verdict Verdict
		text    string
	}{
		{t.TempDir(), OK, "can be read"},
		{filepath.Join(t.TempDir(), "unmounted"), Fault, "mount it"},
		{strings.Replace(site, "http", "ftp", 1), Fault, "must be a folder"},
		{site + "/sky", OK, "answers"},
		{site + "/frames", OK, "no index"},
		{site + "/unlisted", Warning, "USER:PASSWORD"},
		{site + "/busy", Fault, "503"},
		{"s3://sky", OK, "listed and read"},
		{"s3://unlisted", Warning, "s3:ListBucket"},
		{"s3://unreadable", Fault, "s3:GetObject"},
		{"s3://misspelt", Fault, "NoSuchBucket"},
	} {
		expect(t, (*exam).sources, test.verdict, test.text, func(s *config.All) {
			s.Sources = config.Sources{Sources: []string{test.source}, S3Endpoint: server.URL, S3Region: "here", S3AccessKey: "a", S3SecretKey: secret}
		})
	}
	expect(t, (*exam).sources, Warning, "sources is not set", unchanged)
}

func TestDust(t *testing.T) {
	check := (*exam).dust
	expect(t, check, Warning, "neither dust nor ebv", unchanged)
	expect(t, check, Fault, "dust fetch", func(s *config.All) { s.Dust.Dust = t.TempDir() })
	expect(t, check, Warning, "no value on 100.0%", func(s *config.All) { s.Dust.Dust = testenv.Data(t, "dust", "SFD_dust_4096_ngp_cutout.fits") })
}

func TestModels(t *testing.T) {
	check := (*exam).models
	expect(t, check, OK, "built in for photoz of sdss", unchanged)

	db, address := prepared(t)
	hollow := bundle.New(bundle.Photoz, "sdss")
	file, err := hollow.Encode()
	testenv.Must(t, err)
	testenv.Must(t, db.ImportModel(t.Context(), pipeline.Describe(hollow, catalog.Imported), file, ""))
	expect(t, check, Warning, "no redshift model", func(s *config.All) { s.Database.Database, s.Survey.Survey = address, "other" })
	testenv.Must(t, db.Promote(t.Context(), hollow.Name(), ""))
	expect(t, check, Fault, hollow.Name(), func(s *config.All) { s.Database.Database = address })
	testbed.Exec(t, address, `UPDATE internal.models SET bundle = substr(bundle, 1, 100)`)
	expect(t, check, Fault, "models rollback", func(s *config.All) { s.Database.Database = address })
}

func TestAnUnusableDevice(t *testing.T) {
	expect(t, (*exam).device, Fault, "set device to cpu", func(s *config.All) { s.Device.Device = "abacus" })
}
