package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/git"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/state"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// checkout is a clone's files before and after the change.
type checkout struct {
	Clone
	// source is the one that it stands for, or nil if the cluster lacks that. addresses are where that fetches from today.
	source    *state.FluxObject
	addresses []state.Address
	// base is the commit of before. Both are unset if that is not known.
	base, head    string
	before, after *source.Tree
	used          atomic.Bool
}

type checkouts []*checkout

// of returns the checkout that stands for a source, or nil. A name comes before a likeness.
// Once the change has pointed a source elsewhere, no working tree stands for it.
func (all checkouts) of(ref model.Ref, o *state.FluxObject, after bool) *checkout {
	named := func(c *checkout) bool {
		isIt := c.Source == ref.Namespace+"/"+ref.Name || (c.Source == "" && c.source.Ref == ref)
		return isIt && (!after || len(c.addresses) == 0 || o.Ref != ref || c.fetchesLike(o))
	}
	at := slices.IndexFunc(all, named)
	if at < 0 {
		at = slices.IndexFunc(all, func(c *checkout) bool { return c.Source == "" && o.Address().URL != "" && c.fetchesLike(o) })
	}
	if at < 0 {
		return nil
	}
	all[at].used.Store(true)
	return all[at]
}

func (c *checkout) fetchesLike(o *state.FluxObject) bool {
	theirs := o.Address()
	return slices.ContainsFunc(c.addresses, func(own state.Address) bool {
		return own.Git == theirs.Git && own.OCI == theirs.OCI && (own.URL == theirs.URL || git.SameURL(own.URL, theirs.URL))
	})
}

// noteAddresses adds those that Git gives the sources, which may be spelt otherwise than the cluster's.
func (all checkouts) noteAddresses(from *state.State) {
	for _, c := range all {
		for ref, o := range from.Flux {
			if !state.IsApplier(ref) && slices.ContainsFunc(model.SyncKinds, ref.Is) && all.of(ref, o, false) == c && !c.fetchesLike(o) {
				c.addresses = append(c.addresses, o.Address())
			}
		}
	}
}

func (all checkouts) checkUsed() error {
	for _, c := range all {
		if !c.used.Load() && c.source == nil {
			return fmt.Errorf("neither the cluster nor the change has a source named %s", c.Source)
		}
	}
	return nil
}

// files returns View.Files for one side of the change.
func (c *comparison) files(after bool) func(context.Context, model.Ref, *state.FluxObject, []string) (state.Files, error) {
	return func(ctx context.Context, ref model.Ref, o *state.FluxObject, revisions []string) (state.Files, error) {
		if artifacts, has := c.Artifacts[ref]; has {
			// Both sides have one revision, or each chart that is versioned by it would count as changed.
			files := state.Files{Tree: artifacts.Before, Revision: revisionOf(""), Packed: true}
			if after {
				files.Tree = artifacts.After
			}
			return files, nil
		}
		out := c.checkouts.of(ref, o, after)
		if out == nil {
			return state.Files{}, nil
		}
		tree, err := out.before, error(nil)
		if commits := commitsOf(revisions); after {
			tree = out.after
		} else if len(commits) > 0 && tree != nil {
			if err = out.Obtain(ctx, commits[0]); err == nil {
				tree, err = out.Tree(ctx, commits[0])
			}
		}
		if err == nil && tree != nil && out.Source != "" && !ref.Is(model.KindGitRepository) {
			// Such an artifact is made of a folder, which may be new.
			if tree, err = tree.Sub(out.Prefix()); errors.Is(err, fs.ErrNotExist) {
				tree, err = source.NewTree(), nil
			}
		}
		return state.Files{Tree: tree, Revision: revisionOf(out.base)}, err
	}
}

func revisionOf(commit string) string {
	return "main@sha1:" + cmp.Or(commit, "0000000000000000000000000000000000000000")
}

// commitsOf leaves out the revisions that are digests of artifacts.
func commitsOf(revisions []string) (commits []string) {
	for _, revision := range revisions {
		if parsed, err := profile.ParseRevision(revision); err == nil && parsed.IsCommit() {
			commits = append(commits, parsed.Digest())
		}
	}
	return commits
}

func (c *comparison) checkOutAll(ctx context.Context, clones []Clone) error {
	for _, clone := range clones {
		if err := c.checkOut(ctx, clone); err != nil {
			return err
		}
	}
	return nil
}

// checkOut finds both sides of the change in a clone.
func (c *comparison) checkOut(ctx context.Context, clone Clone) (err error) {
	out := &checkout{Clone: clone, source: c.sourceOf(ctx, clone), head: "HEAD"}
	if clone.Source == "" && out.source == nil {
		return errors.New("the cluster has no root sync with a source for the clone to stand for; name the root with --sync, or the source with --repo NAMESPACE/NAME=DIR")
	} else if out.source != nil {
		out.addresses = []state.Address{out.source.Address()}
	}
	c.checkouts = append(c.checkouts, out)
	if c.Mode == Merged {
		err = c.checkOutMerged(ctx, out)
	} else {
		err = c.checkOutWorkingTree(ctx, out)
	}
	if err != nil || out.base == "" {
		return err
	}
	c.summary.Base = cmp.Or(c.summary.Base, out.base)
	out.before, err = out.Tree(ctx, out.base)
	return inconclusiveIf(err)
}

func inconclusiveIf(err error) error {
	if err == nil {
		return nil
	}
	return unverifiable{err}
}

// checkOutWorkingTree merges it onto what its source has fetched, as only that shows what the merge will hold.
func (c *comparison) checkOutWorkingTree(ctx context.Context, out *checkout) (err error) {
	commits := commitsOf(c.fetched(out))
	if c.Mode == NoCluster && len(c.checkouts) == 1 {
		commits = []string{c.Since}
	} else if c.Mode == NoCluster {
		base, err := out.DefaultBranch(ctx)
		if commits = []string{base}; err != nil {
			return unverifiable{err}
		}
	}
	if len(commits) == 0 || !out.Has(ctx, commits[0]) {
		if err := c.checkIdentity(ctx, out); err != nil {
			return err
		}
	}
	if len(commits) > 0 {
		if out.base, err = commits[0], out.Obtain(ctx, commits[0]); err != nil {
			return unverifiable{fmt.Errorf("the commit that the cluster is at: %w", err)}
		}
	}
	out.after, err = out.Merged(ctx, out.base)
	return inconclusiveIf(err)
}

func (c *comparison) checkOutMerged(ctx context.Context, out *checkout) (err error) {
	held := func(revisions ...string) string {
		commits := commitsOf(revisions)
		if at := slices.IndexFunc(commits, func(commit string) bool { return out.Has(ctx, commit) }); at >= 0 {
			return commits[at]
		}
		return ""
	}
	earlier, current := c.earlier(out), held(c.fetched(out)...)
	if out.base, out.head = held(earlier...), c.Head; !out.Has(ctx, c.Head) {
		// The commits are another clone's.
		out.base, out.head = cmp.Or(out.base, current), cmp.Or(current, "HEAD")
	}
	if current == "" {
		if err := c.checkIdentity(ctx, out); err != nil {
			return err
		}
	}
	if commits := commitsOf(earlier); out.base == "" && len(commits) > 0 {
		if err := out.Obtain(ctx, commits[0]); err != nil {
			c.skip("what was there before, so everything counts as changed: %v", err)
		} else {
			out.base = commits[0]
		}
	}
	if out.head, err = out.Resolve(ctx, out.head); err == nil {
		out.after, err = out.Tree(ctx, out.head)
	}
	return inconclusiveIf(err)
}

// sourceOf takes a bare clone for the root's source, unless it is plainly that of another, such as a tenant's.
func (c *comparison) sourceOf(ctx context.Context, clone Clone) *state.FluxObject {
	live := c.builder.Live
	sources := slices.DeleteFunc(state.Sorted(live), func(o *state.FluxObject) bool {
		return o.Is(model.KindKustomization) || !slices.ContainsFunc(model.SyncKinds, o.Is) || (clone.Source != "" && o.Namespace+"/"+o.Name != clone.Source)
	})
	if clone.Source != "" {
		return cmp.Or(sources...)
	}
	var ofRoot *state.FluxObject
	if root := live[c.Root]; root != nil && live[root.Source] != nil {
		if ofRoot = live[root.Source]; c.Mode == NoCluster {
			return ofRoot
		}
		sources = slices.Insert(sources, 0, ofRoot)
	}
	remotes, _ := clone.RemoteURLs(ctx) // checkIdentity reports that.
	for _, o := range sources {
		if hasRemote(remotes, o) || slices.ContainsFunc(commitsOf([]string{o.Revision, o.OriginRevision}), func(commit string) bool { return clone.Has(ctx, commit) }) {
			return o
		}
	}
	return ofRoot
}

func hasRemote(remotes []string, source *state.FluxObject) bool {
	return slices.ContainsFunc(remotes, func(remote string) bool { return git.SameURL(remote, source.Address().URL) })
}

// fetched returns the names of what a clone's source is at, the best first.
func (c *comparison) fetched(out *checkout) []string {
	if out.source == nil {
		return nil
	}
	revisions := []string{out.source.OriginRevision, out.source.Revision}
	if root := c.builder.Live[c.Root]; root != nil && root.Source == out.source.Ref {
		revisions = append(revisions, root.AppliedRevisions(out.source)...)
	}
	return revisions
}

// earlier returns the names of what a clone's source was at before a merged change, the best first.
func (c *comparison) earlier(out *checkout) []string {
	revisions := []string{c.Since}
	if out.source == nil || c.Baseline == nil {
		return revisions
	}
	holders := []model.Ref{out.source.Ref}
	if root := c.builder.Live[c.Root]; root != nil && root.Source == out.source.Ref {
		holders = []model.Ref{c.Root, root.Source}
	}
	for _, holder := range holders {
		if at := slices.IndexFunc(c.Baseline.Objects, func(o model.BaselineObject) bool { return o.Ref == holder }); at >= 0 {
			revisions = append(revisions, c.Baseline.Objects[at].Revision)
		}
	}
	return revisions
}

// checkIdentity is for a clone that lacks the applied commit. One that holds it may well be of a mirror or a fork.
func (c *comparison) checkIdentity(ctx context.Context, out *checkout) error {
	if out.source == nil {
		return nil
	}
	remotes, err := out.RemoteURLs(ctx)
	if err != nil {
		return unverifiable{err}
	}
	other := fmt.Sprintf("%s is a clone of another repository than %s", out.Root(), out.source.Ref)
	if out.source.Is(model.KindGitRepository) && len(remotes) > 0 {
		if hasRemote(remotes, out.source) {
			return nil
		}
		return fmt.Errorf("%s: it lacks the applied commit, and its remote is %s, not %s", other, remotes[0], out.source.Address().URL)
	}
	root := c.builder.Live[c.Root]
	if root == nil || root.Source != out.source.Ref || out.Source != "" {
		return nil
	}
	tree, err := out.Merged(ctx, "")
	if err != nil {
		return unverifiable{err}
	}
	if _, err := tree.Stat(source.Clean(root.Path)); err != nil {
		return fmt.Errorf("%s: it has neither the applied commit nor the root's path %s", other, root.Path)
	}
	return nil
}
