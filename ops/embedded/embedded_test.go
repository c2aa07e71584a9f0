package embedded

import (
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestPostgresKeepsItsDataAndWantsItsPassword(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	if err := os.Chmod(dir+"/..", 0o700); err != nil {
		t.Fatal(err)
	}
	run := func(sql string) (answer int) {
		server, err := StartPostgres(ctx, dir, 0, func(s string) { t.Log(s) })
		if err != nil {
			t.Fatal(err)
		}
		defer server.Stop()
		if _, err := pgx.Connect(ctx, strings.Replace(server.URL, "@", "x@", 1)); err == nil {
			t.Error("a wrong password was accepted")
		}
		conn, err := pgx.Connect(ctx, server.URL)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(ctx)
		if _, err := conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS kept (n int)"); err != nil {
			t.Fatal(err)
		}
		if err := conn.QueryRow(ctx, sql).Scan(&answer); err != nil {
			t.Fatal(err)
		}
		return answer
	}
	run("INSERT INTO kept VALUES (42) RETURNING n")
	if got := run("SELECT n FROM kept"); got != 42 {
		t.Errorf("after a restart the row holds %d", got)
	}
}

func TestAClusterOfAnotherVersionIsRefused(t *testing.T) {
	if _, err := postgresBinaries("9.6", nil); err == nil || !strings.Contains(err.Error(), "Postgres 9.6") {
		t.Errorf("got %v", err)
	}
}
