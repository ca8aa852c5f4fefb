//go:build !linux

package localsolr

import "os/exec"

// TieToParent leaves the process in the terminal's group, where Ctrl-C reaches
// it: only Linux can end it with its parent.
func TieToParent(*exec.Cmd) {}
