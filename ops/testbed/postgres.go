// Package testbed gives tests and drills real servers, all on loopback.
package testbed

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"nightshift/ops/embedded"
)

// shared holds what the tests of one package share, until Main ends.
var shared struct {
	sync.Mutex
	dir   string
	stops []func()
}

// Main runs a package's tests, and then stops the servers that they shared.
// Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if shared.dir, err = os.MkdirTemp("", "nightshift-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(shared.dir)
	m.Run()
	for _, stop := range shared.stops {
		stop()
	}
}

func atExit(stop func()) {
	shared.Lock()
	defer shared.Unlock()
	shared.stops = append(shared.stops, stop)
}

func sharedDir(name string) string {
	if shared.dir == "" {
		panic("the package's TestMain must call testbed.Main")
	}
	return shared.dir + "/" + name
}

var postgres = sync.OnceValues(func() (*embedded.Postgres, error) {
	server, err := embedded.StartPostgres(context.Background(), sharedDir("postgres"), 0, func(string) {}, "fsync=off", "max_connections=300")
	if err == nil {
		atExit(server.Stop)
	}
	return server, err
})

var databases atomic.Int64

// Database returns the address of a new, empty database, as the server's superuser.
func Database(t testing.TB) string {
	t.Helper()
	server, err := postgres()
	if err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	Exec(t, server.URL, "CREATE DATABASE "+name)
	return strings.Replace(server.URL, "/postgres?", "/"+name+"?", 1)
}

// Exec runs a statement on a connection of its own.
func Exec(t testing.TB, url, sql string, args ...any) {
	t.Helper()
	Column[any](t, url, sql, args...)
}

// Column returns the one column of a query, run on a connection of its own.
func Column[T any](t testing.TB, url, sql string, args ...any) []T {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context()) //nolint:errcheck // the rows are read
	rows, _ := conn.Query(t.Context(), sql, args...)
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return values
}

// Value returns the one value of a query.
func Value[T any](t testing.TB, url, sql string, args ...any) T {
	t.Helper()
	values := Column[T](t, url, sql, args...)
	if len(values) != 1 {
		t.Fatalf("%s: %d rows, want 1", sql, len(values))
	}
	return values[0]
}
