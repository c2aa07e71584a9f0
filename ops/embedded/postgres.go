// Package embedded runs a Kafka broker and a Postgres server that belong to
// this process, for the demo, for trials and for tests. Both listen on
// loopback only.
package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// Postgres is a running server.
type Postgres struct {
	// URL connects as the server's owner, password included.
	URL string

	server *exec.Cmd
	exited chan struct{}
}

// StartPostgres starts the server whose files are in dir, and creates it first
// if there is none. It returns once the server accepts connections. Port 0
// picks a free one. Each of settings is a "name=value" for the server. say is
// told of steps that take long.
func StartPostgres(ctx context.Context, dir string, port int, say func(string), settings ...string) (*Postgres, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	version, err := os.ReadFile(filepath.Join(dir, "data", "PG_VERSION"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	bin, err := postgresBinaries(strings.TrimSpace(string(version)), say)
	if err != nil {
		return nil, err
	}
	home, err := openHome(dir)
	if err != nil {
		return nil, err
	}
	defer home.Close()
	if version == nil {
		if err := initCluster(home, bin, dir); err != nil {
			return nil, err
		}
	}
	password, err := os.ReadFile(filepath.Join(dir, "password"))
	if err != nil {
		return nil, err
	}
	if port == 0 {
		if port, err = FreePort(); err != nil {
			return nil, err
		}
	}
	logPath := filepath.Join(dir, "postgres.log")
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	args := []string{"-D", home.path("data"), "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", ""}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	p := &Postgres{
		URL:    fmt.Sprintf("postgres://nightshift:%s@127.0.0.1:%d/postgres?sslmode=disable", password, port),
		server: home.command(filepath.Join(bin, "postgres"), args...),
		exited: make(chan struct{}),
	}
	p.server.Stdout, p.server.Stderr = log, log
	if err := p.launch(); err != nil {
		return nil, fmt.Errorf("starting Postgres: %w", err)
	}
	if err := p.await(ctx); err != nil {
		p.Stop()
		said, _ := os.ReadFile(logPath)
		return nil, fmt.Errorf("starting Postgres in %s: %w\n%s", dir, err, said)
	}
	return p, nil
}

// initCluster builds the cluster under another name and then renames it, so
// that an interrupted run leaves nothing that looks finished.
func initCluster(home *home, bin, dir string) error {
	passwordFile := filepath.Join(dir, "password")
	err := errors.Join(
		os.RemoveAll(filepath.Join(dir, "new")),
		os.WriteFile(passwordFile, []byte(rand.Text()), 0o600),
		home.give(passwordFile))
	if err != nil {
		return err
	}
	said, err := home.command(filepath.Join(bin, "initdb"), "-D", home.path("new"), "-U", "nightshift",
		"--pwfile", home.path("password"), "--auth", "scram-sha-256", "-E", "UTF8", "--no-locale").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, said)
	}
	return os.Rename(filepath.Join(dir, "new"), filepath.Join(dir, "data"))
}

func (p *Postgres) launch() error {
	started := make(chan error)
	go func() {
		// The kernel signals the server when the thread that started it ends,
		// so that thread has to live as long as the server does.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.exited)
		err := p.server.Start()
		started <- err
		if err == nil {
			_ = p.server.Wait() // the log has the cause
		}
	}()
	return <-started
}

func (p *Postgres) await(ctx context.Context) error {
	for {
		if conn, err := pgx.Connect(ctx, p.URL); err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.exited:
			return errors.New("the server exited")
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Stop shuts the server down and waits for it. It is safe to call twice.
func (p *Postgres) Stop() { p.Signal(syscall.SIGINT) }

// Signal ends the server in the way that the signal asks for, and waits for it.
func (p *Postgres) Signal(s syscall.Signal) {
	_ = p.server.Process.Signal(s) // fails only if it has exited
	<-p.exited
}

// FreePort returns a loopback port on which nothing listens now.
func FreePort() (int, error) { return freePort(0) }

func freePort(preferred int) (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(preferred))
	if err != nil && preferred != 0 {
		return freePort(0)
	}
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
