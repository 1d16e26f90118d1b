package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fluxverify/kubectl-fluxverify/internal/change"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
	"github.com/fluxverify/kubectl-fluxverify/internal/expect"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
)

// openClones opens each clone once, for the whole run. The caller must close the workspace.
func (o *Options) openClones(ctx context.Context) (*change.Workspace, error) {
	repos := each(o.repos(), func(r SourceRepo) change.Repo { return change.Repo(r) })
	return change.Open(ctx, repos, remote.Options{Disabled: o.NoFetch, CacheDir: o.CacheDir, AllowHosts: o.AllowHosts, Progress: o.Fetching})
}

// resolveRevisions puts commits in place of the names in the expectations, and the clone that holds the expected one first.
func resolveRevisions(ctx context.Context, clones []change.Clone, want *expect.Expectations) (_ *history, err error) {
	if want.Revision == "" {
		if want.Revision, err = clones[0].Resolve(ctx, "HEAD"); err != nil {
			return nil, err
		}
	}
	revision, err := profile.ParseRevision(want.Revision)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(clones, func(c change.Clone) bool { return c.Has(ctx, revision.Digest()) }); at >= 0 {
		clones[0], clones[at] = clones[at], clones[0]
	} else if err := clones[0].Obtain(ctx, revision.Digest()); err != nil {
		return nil, fmt.Errorf("cannot use the clone %s: %w", clones[0].Root(), err)
	}
	expected, err := clones[0].Resolve(ctx, revision.Digest())
	if want.Change.HasSince() {
		var errSince error
		want.Change.Since, errSince = clones[0].Resolve(ctx, want.Change.Since)
		err = errors.Join(err, errSince)
	}
	return &history{clones[0], expected}, err
}

// history tells the collector which commits contain the expected one.
type history struct {
	clone    change.Clone
	expected string
}

func (h *history) Contains(ctx context.Context, revision string) (contains, known bool) {
	applied, err := profile.ParseRevision(revision)
	if err != nil || !applied.IsCommit() {
		return false, false
	}
	return h.clone.Contains(ctx, applied.Digest(), h.expected)
}
