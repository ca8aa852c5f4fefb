package localsolr

import (
	"os/exec"
	"syscall"
)

// TieToParent makes a process end with this one, even if this one is killed.
// Ctrl-C then reaches only the parent, which stops things in order.
func TieToParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
