//go:build unix

package git

import (
	"os/exec"
	"syscall"
)

// detach leaves git with no terminal to prompt on, and has its transport end with it.
func detach(git *exec.Cmd) {
	git.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	git.Cancel = func() error { return syscall.Kill(-git.Process.Pid, syscall.SIGTERM) }
}
