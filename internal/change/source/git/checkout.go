package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/format/giturl"
)

// DefaultBranch returns the commit of the default branch of the clone's remote. If the remote cannot be asked, that is as the clone last saw it.
func (c *Clone) DefaultBranch(ctx context.Context) (string, error) {
	if len(c.store.upstreams) == 0 {
		return "", errNoRemote
	}
	u := c.store.upstreams[0]
	listed, err := u.list(ctx, true)
	if head := listed["HEAD"]; err == nil && head != "" {
		return head, c.Obtain(ctx, head)
	} else if err != nil {
		var unread error
		if listed, unread = c.knownRefs(ctx, u.name); unread != nil {
			return "", unread
		}
	}
	// Only git clone notes which branch is the default, and CI jobs often fetch instead.
	if commit := cmp.Or(listed[branchPrefix+"HEAD"], listed[branchPrefix+"main"], listed[branchPrefix+"master"]); commit != "" {
		return commit, c.Obtain(ctx, commit)
	}
	return "", fmt.Errorf("cannot tell the default branch of %s: %w", u.name, cmp.Or(err, errors.New("it has none")))
}

// Checkout returns what a GitRepository would fetch, and the revision that it would report. An empty address stands for
// the clone's own repository. A ref that the repository says it does not have is a source.Fault.
func (c *Clone) Checkout(ctx context.Context, url string, ref *sourcev1.GitRepositoryRef) (*source.Tree, string, error) {
	from, err := c.repository(ctx, url)
	if err != nil {
		return nil, "", err
	}
	name, commit, err := from.choose(ctx, *cmp.Or(ref, &sourcev1.GitRepositoryRef{}))
	if err != nil {
		return nil, "", from.explain(err)
	}
	revision := "sha1:" + commit
	if len(commit) == 64 {
		revision = "sha256:" + commit
	}
	if name != "" {
		revision = name + "@" + revision
	}
	tree, err := from.tree(ctx, commit)
	return tree, revision, err
}

// CheckoutBase is Checkout for a remote base of kustomize, whose ref is a commit, a tag, a branch or a full name, and by default HEAD.
func (c *Clone) CheckoutBase(ctx context.Context, url, ref string) (*source.Tree, error) {
	from, err := c.repository(ctx, url)
	if err != nil {
		return nil, err
	}
	if isFullHash(ref) {
		return from.tree(ctx, strings.ToLower(ref))
	}
	ref = cmp.Or(ref, "HEAD")
	for _, all := range []bool{false, true} {
		listed, err := from.list(ctx, all)
		if err != nil {
			return nil, from.explain(err)
		}
		if commit := cmp.Or(listed[ref], listed["refs/"+ref], listed[tagPrefix+ref], listed[branchPrefix+ref]); commit != "" {
			return from.tree(ctx, commit)
		}
	}
	return nil, from.explain(from.lacks("ref %q", ref))
}

// repository is what a GitRepository names.
type repository struct {
	address string
	store   *store
	list    func(ctx context.Context, all bool) (refs, error)
	fetch   func(ctx context.Context, hash string) error
	// unasked is why the repository itself is not asked. What the clone lacks may then be there all the same.
	unasked error
}

func (c *Clone) repository(ctx context.Context, url string) (*repository, error) {
	address := cmp.Or(giturl.WithoutCredentials(url), "the clone's repository")
	local := func(remote string, why error) *repository {
		return &repository{
			address: address, store: c.store, unasked: why,
			list:  func(ctx context.Context, _ bool) (refs, error) { return c.knownRefs(ctx, remote) },
			fetch: func(context.Context, string) error { return why },
		}
	}
	at := slices.IndexFunc(c.store.upstreams, func(u *upstream) bool {
		return url == "" || slices.ContainsFunc(c.config.urls(u.name), func(own string) bool { return giturl.Same(own, url) })
	})
	var u *upstream
	switch {
	case at >= 0 && c.guard == nil:
		return local(c.store.upstreams[at].name, source.ErrFetchDisabled), nil
	case at >= 0:
		u = c.store.upstreams[at]
	case url == "":
		return local("", errNoRemote), nil
	default:
		var err error
		if u, err = c.foreign.Do(ctx, url, func() (*upstream, error) { return c.foreignUpstream(ctx, url) }); err != nil {
			return nil, fmt.Errorf("cannot fetch from %s: %w", address, err)
		}
	}
	return &repository{address: address, store: u.store, list: u.list, fetch: u.obtain}, nil
}

func (r *repository) tree(ctx context.Context, commit string) (*source.Tree, error) {
	if err := r.obtain(ctx, commit); err != nil {
		return nil, r.explain(err)
	}
	return r.store.treeOfCommit(ctx, commit)
}

func (r *repository) explain(err error) error {
	if _, isFault := errors.AsType[source.Fault](err); isFault {
		return err
	}
	return fmt.Errorf("cannot fetch from %s: %w", r.address, err)
}

func (r *repository) lacks(format string, args ...any) error {
	if r.unasked != nil {
		return fmt.Errorf("the clone has no %s, and %w", fmt.Sprintf(format, args...), r.unasked)
	}
	return source.Faultf("%s has no %s", r.address, fmt.Sprintf(format, args...))
}

func (r *repository) obtain(ctx context.Context, commit string) error {
	if r.store.find(ctx, commit) != "" {
		return nil
	}
	err := r.fetch(ctx, commit)
	if err != nil && (r.unasked != nil || errors.Is(err, errNotOnRemote)) {
		return r.lacks("commit %s", commit)
	}
	return err
}

// choose follows the code of source-controller, where a tag comes before a range although its manual says otherwise.
func (r *repository) choose(ctx context.Context, ref sourcev1.GitRepositoryRef) (name, commit string, err error) {
	if ref.Commit != "" {
		if !isFullHash(ref.Commit) {
			return "", "", source.Faultf("the commit %q is not a full hash", ref.Commit)
		}
		return cmp.Or(ref.Name, ref.Branch), strings.ToLower(ref.Commit), nil
	}
	listed, err := r.list(ctx, ref.Name != "" && !strings.HasPrefix(ref.Name, branchPrefix) && !strings.HasPrefix(ref.Name, tagPrefix))
	if err != nil {
		return "", "", err
	}
	var kind string
	switch {
	case ref.Name != "":
		kind, name, commit = "ref", ref.Name, listed[strings.TrimSuffix(ref.Name, peeledSuffix)]
	case ref.Tag != "":
		kind, name, commit = "tag", ref.Tag, listed[tagPrefix+ref.Tag]
	case ref.SemVer != "":
		return r.chooseVersion(ctx, listed, ref.SemVer)
	default:
		name = cmp.Or(ref.Branch, "master")
		kind, commit = "branch", listed[branchPrefix+name]
	}
	if commit == "" {
		return "", "", r.lacks("%s %q", kind, name)
	}
	return name, commit, nil
}

func (r *repository) chooseVersion(ctx context.Context, listed refs, versions string) (tag, commit string, err error) {
	wanted, err := semver.NewConstraint(versions)
	if err != nil {
		return "", "", source.Faultf("%q is not a range of versions", versions)
	}
	tags := listed.highest(wanted)
	if len(tags) == 0 {
		return "", "", r.lacks("tag in the range %q", versions)
	}
	// Of equal versions, the latest commit wins.
	var commits []string
	for _, tag := range tags {
		if err := r.obtain(ctx, listed[tagPrefix+tag]); err != nil {
			return "", "", err
		}
		commits = append(commits, listed[tagPrefix+tag])
	}
	latest, err := r.store.walk(ctx, slices.Concat([]string{"rev-list", "--no-walk=sorted"}, commits, []string{"--"})...)
	if err != nil {
		return "", "", err
	}
	commit, _, _ = strings.Cut(latest, "\n")
	return tags[max(0, slices.Index(commits, commit))], commit, nil
}
