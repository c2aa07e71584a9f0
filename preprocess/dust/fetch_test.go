package dust

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"nightshift/preprocess/testenv"
)

var (
	content  = bytes.Repeat([]byte("dust"), 600_000)
	download = Download{"map.fits", fmt.Sprintf("%x", sha256.Sum256(content)), 2}
)

func TestFetchKeepsARightFileAndReplacesAWrongOne(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/maps/map.fits" {
			_, _ = w.Write(content)
		}
	}))
	defer server.Close()
	dir := filepath.Join(t.TempDir(), "new")
	path := filepath.Join(dir, "map.fits")
	fetch := func(wantFetched bool, wantRequests int32) {
		t.Helper()
		var told []int
		fetched, err := download.Fetch(t.Context(), server.URL+"/maps", dir, func(mib int) { told = append(told, mib) })
		testenv.Must(t, err)
		got, err := os.ReadFile(path)
		if testenv.Must(t, err); fetched != wantFetched || requests.Load() != wantRequests || !bytes.Equal(got, content) || fetched && !slices.Equal(told, []int{0, 1, 2}) {
			t.Errorf("fetched is %v after %d requests, with %d bytes and progress %v", fetched, requests.Load(), len(got), told)
		}
	}
	fetch(true, 1)
	fetch(false, 1)
	testenv.Must(t, os.Truncate(path, 100))
	fetch(true, 2)
}

func TestFailedFetchLeavesNothing(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	for _, c := range []struct {
		want  string
		serve http.HandlerFunc
	}{
		{"404", http.NotFound},
		{"SHA-256", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bytes.ToUpper(content)) }},
		{"longer", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bytes.Repeat(content, 2)) }},
		{"unexpected EOF", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "2400000")
			_, _ = w.Write(content[:1000])
		}},
		{"canceled", func(_ http.ResponseWriter, r *http.Request) {
			interrupt()
			<-r.Context().Done()
		}},
	} {
		server, dir := httptest.NewServer(c.serve), t.TempDir()
		_, err := download.Fetch(ctx, server.URL, dir, func(int) {})
		server.Close()
		testenv.WantError(t, err, c.want)
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%s: left %v", c.want, left)
		}
	}
}
