// Package testenv gives tests the data and programs that live outside the
// repository, and skips by name where one is absent.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for !exists(filepath.Join(dir, "go.mod")) {
		if dir == filepath.Dir(dir) {
			t.Fatal("no go.mod above the working folder")
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Data returns the path of a file in the real data folder, ../shared/data. It
// skips the test if that folder is absent.
func Data(t testing.TB, elem ...string) string {
	t.Helper()
	dir := filepath.Join(Root(t), "..", "shared", "data")
	if !exists(dir) {
		t.Skip("needs the real data in ../shared/data")
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// Tool returns the path of something that .ci/tools installs, such as
// "python/bin/python". If it is absent the test is skipped, or fails under CI.
func Tool(t testing.TB, name string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(cache, "nightshift-tools", name)
	if !exists(path) {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("needs %s, which `make tools` installs", name)
	}
	return path
}

// Python returns an interpreter that has the packages of .ci/requirements.txt.
func Python(t testing.TB) string {
	t.Helper()
	return Tool(t, "python/bin/python")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
