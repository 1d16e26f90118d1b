package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The causes that callers can tell apart with errors.Is.
var (
	ErrNotClone        = errors.New("not a Git clone")
	ErrUnknownRevision = errors.New("no such commit")
	ErrShallow         = errors.New("the clone is shallow")
	ErrIncomplete      = errors.New("the clone lacks files")
	ErrTooLarge        = errors.New("the tree is too large")
)

const deepen = "run git fetch --unshallow, or give actions/checkout fetch-depth: 0"

var (
	commitHash   = regexp.MustCompile(`^[0-9a-fA-F]{7,64}$`)
	abbreviation = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)
)

// Repository is a local clone with a working tree.
type Repository struct{ root string }

// Find returns the clone that a folder is in.
func Find(ctx context.Context, folder string) (*Repository, error) {
	root, err := run(ctx, folder, "rev-parse", "--show-toplevel")
	if exitedWith(err, 128) {
		// Git's words tell a plain folder from a missing one, a bare clone and another user's.
		return nil, fmt.Errorf("%s is %w: %w", folder, ErrNotClone, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot run git in %s: %w", folder, err)
	}
	return &Repository{root: root}, nil
}

// Root returns the top folder of the working tree.
func (r *Repository) Root() string { return r.root }

// Resolve returns the full hash of the commit that a revision such as HEAD~1 names.
func (r *Repository) Resolve(ctx context.Context, revision string) (string, error) {
	// Two steps, because a suffix would become part of a revision such as :/text.
	hash, err := run(ctx, r.root, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
	if err == nil && commitHash.MatchString(hash) {
		if hash, err = run(ctx, r.root, "rev-parse", "--verify", "--quiet", hash+"^{commit}"); err == nil {
			return hash, nil
		}
	}
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case r.isShallow(ctx):
		return "", fmt.Errorf("%s: %w in %s, and %w; %s", revision, ErrUnknownRevision, r.root, ErrShallow, deepen)
	}
	return "", fmt.Errorf("%s: %w in %s; check the name, or fetch it first", revision, ErrUnknownRevision, r.root)
}

// Has reports whether the clone holds the commit with a hash.
func (r *Repository) Has(ctx context.Context, hash string) bool {
	if !abbreviation.MatchString(hash) {
		return false
	}
	// A branch may have a name that looks like a hash.
	found, err := r.Resolve(ctx, hash)
	return err == nil && strings.HasPrefix(found, strings.ToLower(hash))
}

// RemoteURLs returns the addresses of all remotes, without passwords or tokens.
func (r *Repository) RemoteURLs(ctx context.Context) ([]string, error) {
	// The first has them as they were written, and the second after url.insteadOf.
	written, err := run(ctx, r.root, "config", "--get-regexp", `^remote\..*\.(push)?url$`)
	if err != nil && !exitedWith(err, 1) {
		return nil, err
	}
	rewritten, err := run(ctx, r.root, "remote", "--verbose")
	if err != nil {
		return nil, err
	}
	var urls []string
	for line := range strings.Lines(written) {
		_, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		urls = append(urls, withoutCredentials(url))
	}
	for line := range strings.Lines(rewritten) {
		_, rest, _ := strings.Cut(line, "\t")
		if url, _, found := strings.Cut(rest, " (fetch)"); found {
			urls = append(urls, withoutCredentials(url))
		}
	}
	slices.Sort(urls)
	return slices.Compact(urls), nil
}

// Trailer is a Fluxverify-Ignore trailer.
type Trailer struct{ Commit, Value string }

// IgnoreTrailers returns the trailers of the commits that until has and since lacks, oldest first.
func (r *Repository) IgnoreTrailers(ctx context.Context, since, until string) ([]Trailer, error) {
	from, err := r.Resolve(ctx, since)
	if err != nil {
		return nil, err
	}
	to, err := r.Resolve(ctx, until)
	if err != nil {
		return nil, err
	}
	if _, err := run(ctx, r.root, "merge-base", from, to); err != nil && r.isShallow(ctx) {
		return nil, fmt.Errorf("%w, and lacks the commits between %s and %s; %s", ErrShallow, since, until, deepen)
	}
	// Unlike log, rev-list heeds no setting that would run a program.
	const format = "--format=%(trailers:key=Fluxverify-Ignore,unfold)"
	out, err := run(ctx, r.root, "rev-list", "--reverse", format, from+".."+to, "--")
	if err != nil {
		return nil, err
	}
	var trailers []Trailer
	var commit string
	for line := range strings.Lines(out) {
		if hash, isHeader := strings.CutPrefix(line, "commit "); isHeader {
			commit = strings.TrimSpace(hash)
		} else if _, value, _ := strings.Cut(line, ":"); strings.TrimSpace(value) != "" {
			trailers = append(trailers, Trailer{commit, strings.TrimSpace(value)})
		}
	}
	return trailers, nil
}

func (r *Repository) isShallow(ctx context.Context) bool {
	shallow, _ := run(ctx, r.root, "rev-parse", "--is-shallow-repository")
	return shallow == "true"
}

// Lacks explains why the clone does not hold a commit.
func (r *Repository) Lacks(ctx context.Context, hash string) string {
	if r.isShallow(ctx) {
		return fmt.Sprintf("%v, and lacks %s; %s", ErrShallow, hash, deepen)
	}
	return fmt.Sprintf("the clone lacks %s; fetch it first", hash)
}

// IsBehind reports whether HEAD is known to lack a commit among its ancestors.
func (r *Repository) IsBehind(ctx context.Context, hash string) bool {
	_, err := run(ctx, r.root, "merge-base", "--is-ancestor", hash, "HEAD")
	return exitedWith(err, 1) && !r.isShallow(ctx)
}
