package testbed

import "syscall"

// endWithParent keeps a test that times out from leaving servers behind.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
