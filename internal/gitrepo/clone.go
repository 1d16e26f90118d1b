// Package gitrepo reads a local clone with the git program. It never fetches,
// never writes to the clone, and runs none of its hooks, filters or monitors.
package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

// Clone is a local clone, and the commit that is expected.
type Clone struct{ folder, expected string }

// Open checks that a folder is a clone which holds the commit of a Flux revision.
func Open(ctx context.Context, folder, revision string) (*Clone, error) {
	wanted, err := profile.ParseRevision(revision)
	if err != nil {
		return nil, err
	}
	c := &Clone{folder: folder}
	if _, err := c.git(ctx, "rev-parse", "--git-dir"); err != nil {
		return nil, fmt.Errorf("cannot use the clone %s: %w", folder, err)
	}
	if c.expected, err = c.git(ctx, "rev-parse", "--verify", wanted.Digest()+"^{commit}"); err != nil {
		return nil, fmt.Errorf("the clone %s has no commit %s; fetch it first", folder, wanted.Digest())
	}
	return c, nil
}

// Contains reports whether the commit of a Flux revision has the expected one
// among its ancestors. known is false if the clone cannot tell.
func (c *Clone) Contains(ctx context.Context, revision string) (contains, known bool) {
	applied, err := profile.ParseRevision(revision)
	if err != nil {
		return false, false
	}
	_, err = c.git(ctx, "merge-base", "--is-ancestor", c.expected, applied.Digest())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		// A shallow clone may lack the commits in between.
		shallow, _ := c.git(ctx, "rev-parse", "--is-shallow-repository")
		return false, shallow == "false"
	}
	return err == nil, err == nil
}

func (c *Clone) git(ctx context.Context, args ...string) (string, error) {
	return run(ctx, c.folder, args...)
}
