// Package git reads a local clone with the git program, and fetches what the clone lacks.
//
// It never writes to the clone: what Git must write goes to a temporary repository that borrows the
// clone's objects. It runs no hook or monitor, and never prompts. All of it is safe for concurrent use.
package git

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"strings"
	"sync"

	"github.com/fluxverify/kubectl-fluxverify/internal/format/giturl"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// The causes that callers can tell apart with errors.Is.
var (
	ErrNotClone        = errors.New("not a Git clone")
	ErrUnknownRevision = errors.New("no such commit")
	ErrShallow         = errors.New("the clone is shallow")
	ErrIncomplete      = errors.New("the clone lacks files")
	ErrNoScratch       = errors.New("the temporary folder cannot be written")
	ErrConflict        = errors.New("there is a merge conflict")
)

const deepen = "run git fetch --unshallow, or give actions/checkout fetch-depth: 0"

// Guard says which hosts a change may make us contact. A *remote.Client is one.
type Guard interface {
	// Disabled is true if nothing may be contacted, not even the clone's own remotes.
	Disabled() bool
	// Permit returns the addresses at which the host of a URL may be dialled, or none if any will do.
	Permit(ctx context.Context, address string) ([]netip.AddrPort, error)
}

// Clone is a local clone.
type Clone struct {
	root, prefix string
	bare         bool
	index        string
	// git has the clone's refs and settings, and the store's objects.
	git   program
	store *store
	// guard is nil if nothing may be fetched.
	guard  Guard
	config config
	// working is the hash of the working tree.
	working once.Map[struct{}, string]
	foreign once.Map[string, *upstream]
	// foreignStores has a *store as each key.
	foreignStores sync.Map
}

// Open returns the clone that a folder is in. With no guard, nothing is fetched. The caller must close it.
func Open(ctx context.Context, dir string, guard Guard) (*Clone, error) {
	if guard != nil && guard.Disabled() {
		guard = nil
	}
	if err := in(".").require(ctx, 34, "reading a clone"); err != nil {
		return nil, fmt.Errorf("cannot run git: %w", err)
	}
	out, err := in(dir).run(ctx, "rev-parse", "--is-inside-work-tree", "--show-object-format", "--path-format=absolute",
		"--git-dir", "--git-path", "objects", "--git-path", "shallow", "--git-path", "index")
	if exitedWith(err, 128) {
		// Git's words tell a plain folder from a missing one and from another user's.
		return nil, fmt.Errorf("%s is %w: %w", dir, ErrNotClone, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot run git in %s: %w", dir, err)
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 6 {
		return nil, fmt.Errorf("the path of the clone %q has a line break", dir)
	}
	format, objects, shallow := lines[1], lines[3], lines[4]
	c := &Clone{bare: lines[0] != "true", root: lines[2], prefix: ".", index: lines[5], guard: guard}
	if !c.bare {
		if out, err = in(dir).run(ctx, "rev-parse", "--show-toplevel", "--show-prefix"); err != nil {
			return nil, err
		}
		root, prefix, _ := strings.Cut(out, "\n")
		c.root, c.prefix = root, path.Clean(prefix)
	}
	if c.config, err = readConfig(ctx, in(c.root)); err != nil {
		return nil, err
	}
	if c.store, err = newStore(ctx, "", format); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoScratch, err)
	}
	if err := c.store.borrow(objects, shallow); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", ErrNoScratch, err), c.Close())
	}
	c.git = in(c.root).withEnv("GIT_OBJECT_DIRECTORY="+c.store.path("objects"), "GIT_SHALLOW_FILE="+c.store.path("shallow"))
	for _, name := range c.config.remotes() {
		c.store.upstreams = append(c.store.upstreams, c.ownUpstream(name))
	}
	return c, nil
}

// Close removes all that was written. No other call may be under way, and no file can be read afterwards.
func (c *Clone) Close() error {
	for other := range c.foreignStores.Range {
		other.(*store).objects.close() // Its folder is in that of the clone's store.
	}
	return c.store.close()
}

// Root returns the top folder of the working tree, or the folder of a bare clone.
func (c *Clone) Root() string { return c.root }

// Prefix returns where the folder that was opened lies under Root, such as "." or "sub/folder".
func (c *Clone) Prefix() string { return c.prefix }

// Resolve returns the full hash of the commit that a revision such as HEAD~1 names.
func (c *Clone) Resolve(ctx context.Context, revision string) (string, error) {
	commit := c.resolve(ctx, revision)
	if at := strings.IndexAny(revision, "~^"); commit == "" && at > 0 && c.store.isShallow() {
		if tip := c.resolve(ctx, revision[:at]); tip != "" {
			// The error below says what would help.
			_ = c.store.deepen(ctx, tip, func() bool { commit = c.resolve(ctx, revision); return commit != "" })
		}
	}
	switch {
	case commit != "":
		return commit, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case c.store.isShallow():
		return "", fmt.Errorf("%s: %w in %s, and %w; %s", revision, ErrUnknownRevision, c.root, ErrShallow, deepen)
	}
	return "", fmt.Errorf("%s: %w in %s; check the name, or fetch it first", revision, ErrUnknownRevision, c.root)
}

func (c *Clone) resolve(ctx context.Context, revision string) string {
	if isFullHash(revision) {
		return c.store.find(ctx, revision)
	}
	// Two steps, because a suffix would become part of a revision such as :/text.
	hash, _ := c.git.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
	return c.store.find(ctx, hash)
}

// Has reports whether the commit with a hash is in the clone, or was obtained.
func (c *Clone) Has(ctx context.Context, hash string) bool { return c.store.find(ctx, hash) != "" }

// Obtain makes sure of a commit, by fetching it from the clone's own remotes if need be.
func (c *Clone) Obtain(ctx context.Context, hash string) error {
	if !isHash(hash) {
		return fmt.Errorf("%q is not the hash of a commit: %w", hash, ErrUnknownRevision)
	}
	if c.Has(ctx, hash) {
		return nil
	}
	err := c.store.tryUpstreams(func(u *upstream) error { return u.obtain(ctx, hash) })
	switch {
	case err == nil:
		return nil
	case c.store.isShallow():
		return fmt.Errorf("%w, and lacks %s (%w); %s", ErrShallow, hash, err, deepen)
	}
	return fmt.Errorf("the clone lacks %s (%w); fetch it first", hash, err)
}

// SameURL reports whether two addresses name one repository.
func SameURL(a, b string) bool { return giturl.Same(a, b) }

// CanonicalURL is what SameURL compares.
func CanonicalURL(address string) string { return giturl.Canonical(address) }
