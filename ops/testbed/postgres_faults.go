package testbed

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"nightshift/ops/embedded"
	"nightshift/preprocess/testenv"
)

// Postgres is a server of a test's own, which it may crash.
type Postgres struct {
	// URL is that of its superuser.
	URL string

	dir    string
	port   int
	server *embedded.Postgres
}

// NewPostgres starts a server with the default, durable settings.
func NewPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := &Postgres{dir: t.TempDir(), port: Port()}
	testenv.Must(t, p.Start())
	t.Cleanup(func() { p.server.Stop() })
	p.URL = p.server.URL
	return p
}

// Start starts the server after Kill.
func (p *Postgres) Start() error {
	server, err := embedded.StartPostgres(context.Background(), p.dir, p.port, func(string) {})
	if err == nil {
		p.server = server
	}
	return err
}

// Kill ends all the server's processes at once, so that it has to recover from its log.
func (p *Postgres) Kill() { p.server.Signal(syscall.SIGQUIT) }

// UseTLS makes the server offer TLS, and returns an address that demands and verifies it.
func (p *Postgres) UseTLS(t testing.TB) string {
	t.Helper()
	data := filepath.Join(p.dir, "data")
	c, err := NewCertificate(data)
	testenv.Must(t, err)
	info, err := os.Stat(data)
	testenv.Must(t, err)
	for _, path := range []string{c.Cert, c.Key} {
		testenv.Must(t, os.Chown(path, int(info.Sys().(*syscall.Stat_t).Uid), -1))
	}
	Exec(t, p.URL, "ALTER SYSTEM SET ssl = on")
	p.server.Stop()
	testenv.Must(t, p.Start())
	return strings.Replace(p.URL, "sslmode=disable", "sslmode=verify-full&sslrootcert="+url.QueryEscape(c.Cert), 1)
}

// PgBouncer returns the address of a database through a pooler in transaction mode.
func PgBouncer(t testing.TB, database string) string {
	t.Helper()
	program, dir, port := testenv.Tool(t, "pgbouncer/bin/pgbouncer"), t.TempDir(), Port()
	server, err := pgx.ParseConfig(database)
	testenv.Must(t, err)
	args := []string{filepath.Join(dir, "pgbouncer.ini")}
	testenv.Must(t, os.WriteFile(args[0], fmt.Appendf(nil, `[databases]
sky = host=%s port=%d dbname=%s user=%s password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
`, server.Host, server.Port, server.Database, server.User, server.Password, port), 0o600))
	if os.Geteuid() == 0 {
		args = append(args, "-u", "nobody")
	}
	pooled := fmt.Sprintf("postgres://nightshift@%s/sky?sslmode=disable", address(port))
	p := &Process{
		Command: func() *exec.Cmd { return exec.Command(program, args...) }, LogPath: filepath.Join(dir, "output"),
		Ready: func() error {
			conn, err := pgx.Connect(t.Context(), pooled)
			if err != nil {
				return err
			}
			return conn.Close(t.Context())
		},
	}
	testenv.Must(t, p.Start())
	t.Cleanup(p.Kill)
	return pooled
}
