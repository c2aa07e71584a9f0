package embedded

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// home is the folder of a Postgres server and the account that runs it.
//
// Postgres refuses to run as root, so under root it runs as nobody. That
// account may be unable to reach the folder by name (under /root, say), so it
// inherits the open folder and names it through /proc.
type home struct {
	*os.File
	account *syscall.Credential // nil unless this process is root
}

func openHome(dir string) (*home, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	h := &home{File: folder}
	if os.Geteuid() != 0 {
		return h, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		h.Close()
		return nil, fmt.Errorf("finding an account other than root for Postgres: %w", err)
	}
	uid, _ := strconv.ParseUint(nobody.Uid, 10, 32) // decimal on Linux
	gid, _ := strconv.ParseUint(nobody.Gid, 10, 32)
	h.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	if err := h.give(dir); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// give hands a file to the server's account.
func (h *home) give(path string) error {
	if h.account == nil {
		return nil
	}
	return os.Lchown(path, int(h.account.Uid), int(h.account.Gid))
}

// path is the name by which the server knows a file in the folder.
func (h *home) path(name string) string { return filepath.Join("/proc/self/fd/3", name) }

// command prepares a program that stops when this process dies, and that a
// Ctrl-C does not reach before the daemon has drained.
func (h *home) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = "/"
	cmd.ExtraFiles = []*os.File{h.File}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: h.account, Setpgid: true, Pdeathsig: syscall.SIGINT}
	return cmd
}
