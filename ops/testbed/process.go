package testbed

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"nightshift/ingest/retry"
)

// Patience is how long a test waits for anything, on however busy a machine.
const Patience = 4 * time.Minute

// Process is a program that can be killed and started again.
type Process struct {
	// Command makes the command of each start, and LogPath collects their output.
	Command func() *exec.Cmd
	LogPath string
	// Ready, if set, fails until the program serves.
	Ready func() error

	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs the program, and returns once it is ready.
func (p *Process) Start() error {
	log, err := os.OpenFile(p.LogPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited, started := p.Command(), make(chan struct{}), make(chan error)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, endWithParent()
	go func() {
		runtime.LockOSThread() // it is this thread's end that ends the child
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // ProcessState has the status
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	if p.cmd, p.exited = cmd, exited; p.Ready == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err := retry.While(ctx, func(error) bool { return p.Running() }, p.Ready); err != nil {
		p.Kill()
		return fmt.Errorf("%s did not start: %w\n%s", cmd.Path, err, p.Log())
	}
	return nil
}

// PID returns the id of the latest start.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Running reports whether the program has not exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal sends a signal, unless the program has exited.
func (p *Process) Signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// Wait returns the exit status, once there is one.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Log returns all that the program has written, in all its runs.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.LogPath) // empty if there is none
	return string(text)
}

// Port returns a free loopback port below the range that outgoing connections
// draw from, so that it is still free when a server comes back.
func Port() int {
	for {
		port := 10_000 + rand.IntN(22_000)
		if listener, err := net.Listen("tcp", address(port)); err == nil && listener.Close() == nil {
			return port
		}
	}
}

// Address is Port with its host.
func Address() string { return address(Port()) }

func address(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// Await waits until done reports true, and fails the test after Patience.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	for wait := 10 * time.Millisecond; !done(); wait = min(wait*5/4, 500*time.Millisecond) {
		if !retry.Pause(ctx, wait) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
