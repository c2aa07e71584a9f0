package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
)

// resolve returns the settings that a file, an environment and flags give.
func resolve(t *testing.T, file string, environ []string, flags ...string) (All, *Layers, error) {
	path := filepath.Join(t.TempDir(), "nightshift.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	var all All
	layers, err := Load("", append(environ, "NIGHTSHIFT_CONFIG="+path))
	if err == nil {
		_, err = kong.Must(&all, kong.Resolvers(kong.ResolverFunc(layers.Resolve))).Parse(flags)
	}
	return all, layers, err
}

func TestFlagsOverruleVariablesOverruleTheFile(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte("0123\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	file := "\uFEFFtopic: file\r\nGroup: file\r\nworkers: 3\r\nband-timeout: 2h\r\nkafka_tls: yes\r\nlisten: off\r\ndust: /sfd\r\nmemory:\r\n" +
		"brokers:\r\n  - a:1\r\n  - b:2\r\ns3_secret_key: 0x10\r\nkafka_password_file: " + secret
	s, _, err := resolve(t, file, []string{"NIGHTSHIFT_TOPIC=env", "NIGHTSHIFT_GROUP=env", "NIGHTSHIFT_EBV=0", "NIGHTSHIFT_SOURCES=/a,/b",
		"NIGHTSHIFT_KAFKA_PORT=tcp://svc", "NIGHTSHIFT_SERVICE_HOST=svc"}, "--topic=flag")
	if err != nil {
		t.Fatal(err)
	}
	if s.Topic != "flag" || s.Group != "env" || s.Workers != 3 || s.BandTimeout != 2*time.Hour || !s.KafkaTLS || s.Listen != "off" ||
		s.KafkaPassword != "0123" || s.S3SecretKey != "0x10" || s.DrainTimeout != Defaults().DrainTimeout || s.DrainTimeout == 0 ||
		!slices.Equal(s.Brokers, []string{"a:1", "b:2"}) || !slices.Equal(s.Sources.Sources, []string{"/a", "/b"}) {
		t.Errorf("%+v", s)
	}
	if s.Dust.Dust != "" || s.EBV == nil || *s.EBV != 0 {
		t.Errorf("a stated E(B-V) of 0 did not replace the file's map: %+v", s.Dust)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"topic: a\nbrokerz: b", "", "line 2: brokerz is not a setting: did you mean brokers?"},
		{"", "NIGHTSHIFT_DATABSE=x", "did you mean NIGHTSHIFT_DATABASE?"},
		{"topic:\n  name: a", "", "not further settings"},
		{"workers: many", "", "workers"},
		{"device: tpu", "", "cpu"},
		{"topic: a\ntopic: b", "", "already defined"},
		{"database_file: /none", "", "no such file"},
		{"surveys:\n  - name: sdss\n    pixel_scal: 1", "", "did you mean pixel_scale?"},
		{"surveys:\n  - name: new", "", "bands"},
	} {
		if _, _, err := resolve(t, c[0], []string{c[1]}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q %s gave %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestProfileChangesOnlyWhatItGives(t *testing.T) {
	_, layers, err := resolve(t, "survey: DES\nsurveys:\n  - name: DES\n    pixel_scale: 0.5", nil)
	if err != nil {
		t.Fatal(err)
	}
	if p, err := layers.Survey(""); err != nil || p.PixelScale != 0.5 || len(p.Bands) != 5 {
		t.Errorf("%+v, %v", p, err)
	}
}

func TestTheManualAndTheExampleNameEverySetting(t *testing.T) {
	for _, path := range []string{"../../docs/configuration.md", "../deploy/nightshift.yaml"} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, flag := range Flags() {
			if !strings.Contains(string(text), keyOf(flag.Name)) {
				t.Errorf("%s does not mention %s", path, keyOf(flag.Name))
			}
		}
	}
}
