//go:build !unix

package git

import "os/exec"

// detach does nothing here, where only the environment keeps git from prompting.
func detach(*exec.Cmd) {}
