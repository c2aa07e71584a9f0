package fetch

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, s *Store, uri string) (string, error) {
	f, err := s.Open(t.Context(), uri)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := f.ReadAll(nil)
	return string(data), err
}

func TestNoPathLeadsOutOfAFolder(t *testing.T) {
	top := t.TempDir()
	for name, content := range map[string]string{"open/file": "public", "open/sub/file": "public", "opener/file": "private", "file": "private"} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(top, name), []byte(content), 0o600))
	}
	must(t, errors.Join(os.Symlink(top, top+"/open/up"), os.Symlink(top+"/open/sub", top+"/open/in"), os.Symlink("open", top+"/alias")))
	store, err := New([]string{top + "/alias"}, S3{})
	must(t, err)
	rapid.Check(t, func(r *rapid.T) {
		steps := rapid.SliceOfN(rapid.SampledFrom([]string{"..", ".", "open", "opener", "sub", "up", "in", "alias"}), 0, 4).Draw(r, "steps")
		path := strings.Join(slices.Concat([]string{top, "open"}, steps, []string{"file"}), "/")
		direct, _ := os.ReadFile(path)
		if got, err := read(t, store, "file://"+path); (string(direct) == "public") != (err == nil) || got == "private" {
			r.Fatalf("%s holds %q, and gave %q, %v", path, direct, got, err)
		}
	})
}

func TestFaultsAreClassified(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(filepath.Base(r.URL.Path))
		w.Header().Set("Content-Length", map[int]string{200: "100", 0: strconv.Itoa(MaxBytes + 1)}[status])
		w.WriteHeader(max(status, 200))
	}))
	defer server.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	mounted := t.TempDir()
	store, err := New([]string{server.URL, closed.URL, mounted, mounted + "-gone"}, S3{})
	must(t, err)
	for uri, want := range map[string]string{
		server.URL + "/404": "permanent", server.URL + "/403": "permanent", server.URL + "/0": "permanent", mounted + "/none": "permanent",
		server.URL + "/500": "interrupted", server.URL + "/200": "interrupted", "ftp://host/file": "permanent",
		server.URL + "/503": "down", server.URL + "/429": "down", closed.URL + "/file": "down", mounted + "-gone/file": "down",
	} {
		_, err := read(t, store, uri)
		got := "permanent"
		switch {
		case err == nil:
			got = "no error"
		case Down(err):
			got = "down"
		case errors.Is(err, ErrInterrupted):
			got = "interrupted"
		}
		if got != want {
			t.Errorf("%s is %s (%v), want %s", uri, got, err, want)
		}
	}
}

func TestListedNamesCanBeRead(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "t 1+2%#?.fits"), []byte("pixels"), 0o600))
	store, err := New([]string{dir}, S3{})
	must(t, err)
	var names []string
	for uri, err := range store.List(t.Context(), dir) {
		must(t, err)
		content, err := read(t, store, uri)
		must(t, err)
		names = append(names, Base(uri)+" "+content)
	}
	if !slices.Equal(names, []string{"t 1+2%#?.fits pixels"}) {
		t.Error(names)
	}
}
