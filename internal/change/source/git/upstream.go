package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/once"
)

// The limits of what is asked of a remote.
const (
	listTimeout  = 30 * time.Second
	fetchTimeout = 2 * time.Minute
	maxFetchSize = 2 << 30
	// askAgainAfter is how long the answer to a fetch stands, however often a wait asks.
	askAgainAfter = 10 * time.Second
)

var (
	errNoRemote    = errors.New("the clone has no remote")
	errNotOnRemote = fmt.Errorf("the remote has %w", ErrUnknownRevision)
	errNoAnswer    = errors.New("the remote did not answer in time")
)

// upstream is a repository that a store fetches from.
type upstream struct {
	store *store
	// name is that of the clone's remote, or empty for another repository.
	name string
	// git knows it as origin, so no address is ever an argument.
	git      program
	disabled bool
	partial  bool
	listings once.Map[bool, refs]
	// answers is guarded by the store's fetching.
	answers map[string]answer
}

type answer struct {
	at  time.Time
	err error
}

func newUpstream(s *store, url string, settings config) *upstream {
	git := s.git.withConfig(settings...).withConfig(
		setting{"remote.origin.url", url}, setting{"gc.auto", "0"}, setting{"maintenance.auto", "false"},
		setting{"fetch.unpackLimit", "1"}, setting{"credential.interactive", "false"},
	).withEnv("GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never", "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force")
	git.online = true
	return &upstream{store: s, git: git, answers: map[string]answer{}}
}

// ownUpstream reaches a remote of the clone as git fetch would there.
func (c *Clone) ownUpstream(name string) *upstream {
	settings := c.config.under("http.", "credential.", "url.", "protocol.", "ssh.", "core.sshcommand", "core.gitproxy")
	for _, key := range []string{"proxy", "proxyauthmethod", "uploadpack", "promisor", "partialclonefilter"} {
		for _, value := range c.config.values("remote." + name + "." + key) {
			settings = append(settings, setting{"remote.origin." + key, value})
		}
	}
	u := newUpstream(c.store, c.config.urls(name)[0], settings)
	u.name, u.disabled, u.partial = name, c.guard == nil, slices.Contains(settings, setting{"remote.origin.promisor", "true"})
	u.git.dir = c.root // An address may be a relative path.
	return u
}

// tryUpstreams stops at the first success. Its error is that of the likeliest remote.
func (s *store) tryUpstreams(try func(*upstream) error) error {
	var first error
	for _, u := range s.upstreams {
		err := try(u)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return cmp.Or(first, errNoRemote)
}

// obtain fetches a commit. A shallow store gets none of its history.
func (u *upstream) obtain(ctx context.Context, hash string) error {
	if u.store.find(ctx, hash) != "" {
		return nil
	}
	if isFullHash(hash) {
		var options []string
		if u.name == "" || u.store.isShallow() {
			options = []string{"--depth=1"}
		}
		err := u.fetch(ctx, options, keep(hash))
		if err == nil && u.store.find(ctx, hash) != "" {
			return nil
		} else if err != nil && !isRefusal(err) {
			return err
		}
	}
	// Not every server hands out a commit by its hash, and none does by an abbreviation.
	if err := u.fetchAll(ctx); err != nil {
		return err
	}
	if u.store.find(ctx, hash) == "" {
		return cmp.Or(ctx.Err(), errNotOnRemote)
	}
	return nil
}

// keep is the refspec of a commit. Its ref tells the remote, in later fetches, what need not be sent.
func keep(hash string) string { return hash + ":refs/commits/" + hash }

func (u *upstream) fetchAll(ctx context.Context) error {
	var options []string
	if u.store.isShallow() {
		options = []string{"--unshallow"}
	}
	return u.fetch(ctx, options, "+refs/heads/*:refs/fetched/heads/*", "+refs/tags/*:refs/fetched/tags/*")
}

// fetchObjects gets trees or blobs that a partial clone left out.
func (s *store) fetchObjects(ctx context.Context, ids ...string) error {
	u := s.promisor()
	if u == nil {
		return ErrIncomplete
	}
	if err := u.fetch(ctx, []string{"--filter=blob:none"}, ids...); err != nil {
		return fmt.Errorf("%w, as a partial clone does (%w); clone it without --filter", ErrIncomplete, err)
	}
	return nil
}

// promisor returns the remote that a partial clone came from, or nil.
func (s *store) promisor() *upstream {
	if at := slices.IndexFunc(s.upstreams, func(u *upstream) bool { return u.partial }); at >= 0 {
		return s.upstreams[at]
	}
	return nil
}

func (u *upstream) fetch(ctx context.Context, options []string, refspecs ...string) error {
	if u.disabled {
		return source.ErrFetchDisabled
	}
	if err := u.store.fetching.Acquire(ctx, 1); err != nil {
		return err
	}
	defer u.store.fetching.Release(1)
	git := u.git
	git.stdin = strings.Join(refspecs, "\n") + "\n"
	question := fmt.Sprint(options, git.stdin)
	if last, asked := u.answers[question]; asked && time.Since(last.at) < askAgainAfter {
		return last.err
	}
	if slices.Contains(options, "--filter=blob:none") {
		// The remote would take a commit that we have for all of its files.
		git = git.withConfig(setting{"fetch.negotiationAlgorithm", "noop"})
	}
	limited, stop := u.store.limit(ctx)
	defer stop()
	_, err := git.run(limited, slices.Concat([]string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--stdin"}, options, []string{"origin"})...)
	if ctx.Err() == nil {
		u.answers[question] = answer{time.Now(), err}
	}
	return err
}

// limit returns a context that ends when a fetch has taken too long, or too much of the disk.
func (s *store) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithTimeoutCause(ctx, fetchTimeout, errNoAnswer)
	ctx, abort := context.WithCancelCause(ctx)
	go func() {
		defer abort(nil)
		for tick := time.Tick(250 * time.Millisecond); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				if s.packSize() > maxFetchSize {
					abort(fmt.Errorf("the repository is over the limit of %d MiB", maxFetchSize>>20))
				}
			}
		}
	}()
	return ctx, stop
}

func (s *store) packSize() (size int64) {
	// Git renames files meanwhile, so an error only means that one has gone.
	_ = filepath.Walk(s.path("objects/pack"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// list returns the remote's branches and tags, or all of its refs. The first answer holds for good, so that both sides of a change agree.
func (u *upstream) list(ctx context.Context, all bool) (refs, error) {
	if u.disabled {
		return nil, source.ErrFetchDisabled
	}
	args := []string{"ls-remote", "--heads", "--tags", "origin"}
	if all {
		args = []string{"ls-remote", "origin"}
	}
	return u.listings.Do(ctx, all, func() (refs, error) {
		ctx, stop := context.WithTimeoutCause(ctx, listTimeout, errNoAnswer)
		defer stop()
		out, err := u.git.run(ctx, args...)
		return parseRefs(out), err
	})
}
