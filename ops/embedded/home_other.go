//go:build !linux

package embedded

import (
	"os/exec"
	"path/filepath"
	"syscall"
)

// home is the folder of a Postgres server, which runs as the current user.
type home struct{ dir string }

func openHome(dir string) (*home, error) { return &home{dir}, nil }

func (*home) Close() error { return nil }

func (*home) give(string) error { return nil }

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

// command prepares a program that a Ctrl-C does not reach before the daemon has drained.
func (*home) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}
