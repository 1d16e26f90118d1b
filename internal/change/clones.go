package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxverify/kubectl-fluxverify/internal/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/flux/profile"
	"github.com/fluxverify/kubectl-fluxverify/internal/gitrepo"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

// Clone is a local clone, and the source that it stands for.
type Clone struct {
	*gitrepo.Repository
	// Source is NAMESPACE/NAME, or empty for the root's source and all that are like it.
	Source string
}

// checkout is a clone's files before and after the change.
type checkout struct {
	Clone
	// source is nil if the cluster lacks it.
	source *FluxObject
	// base is the commit of before. Both are unset if the clone lacks it.
	base          string
	before, after *gitrepo.Tree
	changed       build.Files
	used          bool
}

type checkouts []*checkout

func (all checkouts) close() {
	for _, c := range all {
		for _, tree := range []*gitrepo.Tree{c.before, c.after} {
			if tree != nil {
				_ = tree.Close() // It is in the temporary folder, and the verdict does not depend on it.
			}
		}
	}
}

// of returns the checkout that stands for a source, or nil. A name comes before a likeness.
func (all checkouts) of(source model.Ref, manifest *unstructured.Unstructured) *checkout {
	at := slices.IndexFunc(all, func(c *checkout) bool { return c.Source == source.Namespace+"/"+source.Name })
	if at < 0 {
		at = slices.IndexFunc(all, func(c *checkout) bool { return c.Source == "" && (c.source.Ref == source || c.isLike(manifest)) })
	}
	if at < 0 {
		return nil
	}
	all[at].used = true
	return all[at]
}

func (c *checkout) isLike(source *unstructured.Unstructured) bool {
	ref := func(o *unstructured.Unstructured) map[string]string {
		return Field[map[string]string](o, "spec", "ref")
	}
	return gitrepo.SameURL(String(source, "spec", "url"), String(c.source.Manifest, "spec", "url")) && reflect.DeepEqual(ref(source), ref(c.source.Manifest))
}

// trees returns build.Input's Tree for one side of the change.
func (all checkouts) trees(side func(*checkout) *gitrepo.Tree) func(build.ID, *unstructured.Unstructured) string {
	return func(source build.ID, manifest *unstructured.Unstructured) string {
		if c := all.of(model.Ref(source), manifest); c != nil && side(c) != nil {
			return side(c).Dir()
		}
		return ""
	}
}

// checkOut copies both sides of the change out of a clone.
func (c *Comparison) checkOut(ctx context.Context, clone Clone) error {
	out := &checkout{Clone: clone, source: c.sourceOf(ctx, clone)}
	if clone.Source == "" && out.source == nil {
		return errors.New("the cluster has no root sync with a source for the clone to stand for; name the root with --sync, or the source with --repo NAMESPACE/NAME=DIR")
	}
	c.checkouts = append(c.checkouts, out)
	applied, earlier := c.revisionsOf(out)
	current := out.firstHeld(ctx, applied)

	var err error
	head := c.Head
	if head == "" {
		out.base = current
		out.after, err = out.CopyWorkingTree(ctx)
	} else {
		if out.base = out.firstHeld(ctx, earlier); !out.Has(ctx, head) {
			// The commits are another clone's.
			head, out.base = cmp.Or(current, "HEAD"), cmp.Or(out.base, current)
		}
		out.after, err = out.CopyCommit(ctx, head)
	}
	if err == nil && current == "" {
		err = c.checkIdentity(ctx, out)
	}
	if err != nil {
		return err
	}
	if out.base == "" {
		if commits := commitsOf(slices.Concat(earlier, applied)); len(commits) > 0 {
			c.Skip("what was there before, so everything counts as changed: %s", out.Lacks(ctx, commits[0]))
		}
		out.changed, err = build.ChangedFiles("", out.after.Dir())
		return err
	}
	if c.Head == "" && out.IsBehind(ctx, out.base) {
		c.Skip("a merge with %.7s, which is applied and which HEAD lacks: its commits count as undone", out.base)
	}
	if out.before, err = out.CopyCommit(ctx, out.base); err != nil {
		return err
	}
	c.readTrailers(ctx, out, cmp.Or(head, "HEAD"))
	out.changed, err = build.ChangedFiles(out.before.Dir(), out.after.Dir())
	return err
}

// sourceOf takes a bare clone for the root's source, unless it is plainly that of another, such as a tenant's.
func (c *Comparison) sourceOf(ctx context.Context, clone Clone) *FluxObject {
	sources := slices.DeleteFunc(Sorted(c.Live), func(o *FluxObject) bool {
		return o.Is(model.KindKustomization) || !slices.ContainsFunc(model.SyncKinds, o.Is) || (clone.Source != "" && o.Namespace+"/"+o.Name != clone.Source)
	})
	if clone.Source != "" {
		return cmp.Or(sources...)
	}
	var ofRoot *FluxObject
	if root := c.Live[c.Root]; root != nil && c.Live[root.Source] != nil {
		ofRoot = c.Live[root.Source]
		sources = slices.Insert(sources, 0, ofRoot)
	}
	remotes, _ := clone.RemoteURLs(ctx) // checkIdentity reports that.
	for _, o := range sources {
		if hasRemote(remotes, o) || clone.firstHeld(ctx, []string{o.Revision, o.OriginRevision}) != "" {
			return o
		}
	}
	return ofRoot
}

func hasRemote(remotes []string, source *FluxObject) bool {
	return slices.ContainsFunc(remotes, func(remote string) bool { return gitrepo.SameURL(remote, String(source.Manifest, "spec", "url")) })
}

// revisionsOf returns the names of what is applied from a clone, and of what was before the change, the best first.
func (c *Comparison) revisionsOf(out *checkout) (applied, earlier []string) {
	if c.Since != "" {
		earlier = append(earlier, c.Since)
	}
	if out.source == nil {
		return nil, earlier
	}
	holders := []model.Ref{out.source.Ref}
	if root := c.Live[c.Root]; root != nil && root.Source == out.source.Ref {
		// A revision that is applied, and whose health checks have yet to pass, comes last in Applied.
		applied, holders = root.Applied(out.source.FluxObject), []model.Ref{c.Root, root.Source}
		slices.Reverse(applied)
	}
	for _, holder := range holders {
		if c.Baseline == nil {
			break
		}
		if at := slices.IndexFunc(c.Baseline.Objects, func(o model.BaselineObject) bool { return o.Ref == holder }); at >= 0 {
			earlier = append(earlier, c.Baseline.Objects[at].Revision)
		}
	}
	return append(applied, out.source.OriginRevision, out.source.Revision), earlier
}

func commitsOf(revisions []string) (commits []string) {
	for _, revision := range revisions {
		if parsed, err := profile.ParseRevision(revision); err == nil {
			commits = append(commits, parsed.Digest())
		}
	}
	return commits
}

func (c Clone) firstHeld(ctx context.Context, revisions []string) string {
	for _, commit := range commitsOf(revisions) {
		if c.Has(ctx, commit) {
			return commit
		}
	}
	return ""
}

// checkIdentity is for a clone that lacks the applied commit. One that holds it may well be of a mirror or a fork.
func (c *Comparison) checkIdentity(ctx context.Context, out *checkout) error {
	if out.source == nil {
		return nil
	}
	remotes, err := out.RemoteURLs(ctx)
	if err != nil {
		return err
	}
	url, other := String(out.source.Manifest, "spec", "url"), fmt.Sprintf("%s is a clone of another repository than %s", out.Root(), out.source.Ref)
	if out.source.Is(model.KindGitRepository) && len(remotes) > 0 {
		if hasRemote(remotes, out.source) {
			return nil
		}
		return fmt.Errorf("%s: it lacks the applied commit, and its remote is %s, not %s", other, remotes[0], url)
	}
	if root := c.Live[c.Root]; root != nil && root.Source == out.source.Ref {
		if _, err := os.Stat(filepath.Join(out.after.Dir(), filepath.Clean("/"+root.Path))); err != nil {
			return fmt.Errorf("%s: it has neither the applied commit nor the root's path %s", other, root.Path)
		}
	}
	return nil
}

func (c *Comparison) readTrailers(ctx context.Context, out *checkout, head string) {
	trailers, err := out.IgnoreTrailers(ctx, out.base, head)
	if err != nil {
		c.Skip("the trailers of the commits: %v", err)
	}
	for _, trailer := range trailers {
		// A cluster-scoped object may be written with an empty namespace.
		pattern := strings.Replace(trailer.Value, "//", "/", 1)
		if _, err := path.Match(pattern, ""); err != nil || !slices.Contains([]int{1, 2}, strings.Count(pattern, "/")) {
			c.Skip("the trailer %q of %.7s, which is not of the form KIND/NAMESPACE/NAME or KIND/NAME", trailer.Value, trailer.Commit)
		} else {
			c.Summary.Trailers = append(c.Summary.Trailers, pattern)
		}
	}
}
