package cli

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightshift/preprocess/dust"
	"nightshift/preprocess/testenv"
)

func TestDustFetch(t *testing.T) {
	pieces := testenv.Data(t, "dust")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, filepath.Join(pieces, strings.Replace(r.URL.Path, ".fits", "_strip.fits", 1)))
	}))
	defer server.Close()
	dir := t.TempDir()
	fetch := func() (status int, stdout, stderr string) {
		var out, notes strings.Builder
		return Main([]string{"dust", "fetch", dir, "--url", server.URL}, nil, &out, &notes), out.String(), notes.String()
	}
	if status, _, stderr := fetch(); status == 0 || !strings.Contains(stderr, "SHA-256") {
		t.Fatalf("files that are not the published ones gave status %d: %s", status, stderr)
	}

	published := slices.Clone(dust.SFDFiles)
	defer func() { dust.SFDFiles = published }()
	for i, file := range published {
		data, err := os.ReadFile(filepath.Join(pieces, strings.Replace(file.Name, ".fits", "_strip.fits", 1)))
		if err != nil {
			t.Fatal(err)
		}
		dust.SFDFiles[i].SHA256 = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	status, stdout, stderr := fetch()
	m, err := dust.Open(strings.TrimSpace(stdout))
	if status != 0 || err != nil {
		t.Fatalf("status %d, error %v: %s", status, err, stderr)
	}
	if ebv := m.EBV(85.18114653, 30.10225407); !(ebv > 1.785 && ebv < 1.786) {
		t.Errorf("the fetched maps give %v", ebv)
	}
}
