package embedded

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// Servers are a Postgres and a broker that share a folder.
type Servers struct {
	Postgres *Postgres
	Broker   *Broker
	// Env is a shell file that points nightshift and psql at them.
	Env string
}

// Start starts both servers with their files in dir, on the ports that they had
// there before if those are free. say is told of steps that take long.
func Start(ctx context.Context, dir string, say func(string)) (_ *Servers, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	var ports [2]int
	portsPath := filepath.Join(dir, "ports")
	if before, err := os.ReadFile(portsPath); err == nil {
		_, _ = fmt.Sscan(string(before), &ports[0], &ports[1]) // without them any will do
	}
	s := &Servers{Env: filepath.Join(dir, "env")}
	// Postgres goes first, since it refuses a folder that is in use.
	if ports[0], err = freePort(ports[0]); err != nil {
		return nil, err
	}
	if s.Postgres, err = StartPostgres(ctx, filepath.Join(dir, "postgres"), ports[0], say); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	if ports[1], err = freePort(ports[1]); err != nil {
		return nil, err
	}
	if s.Broker, err = StartBroker(filepath.Join(dir, "kafka"), ports[1]); err != nil {
		return nil, err
	}
	if err := os.WriteFile(portsPath, fmt.Appendln(nil, ports[0], ports[1]), 0o600); err != nil {
		return nil, err
	}
	env := fmt.Appendf(nil, "export NIGHTSHIFT_DATABASE='%s'\nexport NIGHTSHIFT_BROKERS='%s'\n", s.Postgres.URL, s.Broker.Address)
	return s, os.WriteFile(s.Env, env, 0o600)
}

// Stop shuts both down and waits for them.
func (s *Servers) Stop() {
	if s.Broker != nil {
		s.Broker.Stop()
	}
	s.Postgres.Stop()
}
