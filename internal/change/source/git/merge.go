package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// Merged returns what Git would commit of the working tree, untracked files included, once it is merged onto a commit.
// Line ends, encodings and filters are as Git stores them. With no commit there is no merge. A bare clone gives its HEAD.
// The working tree is read once, so an edit during a run does not count.
func (c *Clone) Merged(ctx context.Context, onto string) (*source.Tree, error) {
	tree, err := c.working.Do(ctx, struct{}{}, func() (string, error) { return c.writeTree(ctx) })
	if err != nil {
		return nil, fmt.Errorf("cannot read the working tree of %s: %w", c.root, err)
	}
	if onto != "" {
		if tree, err = c.merge(ctx, tree, onto); err != nil {
			return nil, fmt.Errorf("cannot merge the change onto %.12s: %w", onto, err)
		}
	}
	return c.store.tree(ctx, tree)
}

// writeTree does git add --all on a copy of the index, so only the files that were touched are read.
func (c *Clone) writeTree(ctx context.Context) (string, error) {
	if c.bare {
		return c.git.run(ctx, "rev-parse", "--verify", "HEAD^{tree}")
	}
	dir, err := os.MkdirTemp(c.store.dir, "index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	index := filepath.Join(dir, "index")
	if err := copyIfExists(c.index, index); err != nil {
		return "", err
	}
	git := c.git.withEnv("GIT_INDEX_FILE=" + index)
	// A split index and the filter of Git LFS would write to the clone.
	options := []string{"-c", "core.splitIndex=false", "-c", "lfs.storage=" + filepath.Join(dir, "lfs"), "-c", "core.safecrlf=false", "-c", "add.ignoreErrors=false"}
	var unmerged []string
	if err := git.records(ctx, func(record string) error {
		_, name, _ := strings.Cut(record, "\t")
		unmerged = append(unmerged, name)
		return nil
	}, "ls-files", "--unmerged", "-z"); err != nil {
		return "", err
	}
	if len(unmerged) > 0 {
		return "", conflict(unmerged, "resolve it first")
	}
	if _, err := git.run(ctx, append(options, "add", "--all", "--sparse")...); err != nil {
		return "", err
	}
	return git.run(ctx, append(options, "write-tree", "--missing-ok")...)
}

func (c *Clone) merge(ctx context.Context, tree, onto string) (string, error) {
	base, err := c.Resolve(ctx, onto)
	if err != nil {
		return "", err
	}
	commit, err := c.commit(ctx, tree)
	if err != nil {
		return "", err
	}
	if upToDate, err := c.store.descends(ctx, commit, base); upToDate || err != nil {
		return tree, err
	}
	if err := c.git.require(ctx, 38, "merging a branch that is behind"); err != nil {
		return "", err
	}
	// As on a forge, the merge is made in a bare repository, so that no merge driver runs.
	git := c.store.git
	if u := c.store.promisor(); u != nil && !u.disabled {
		git = u.git // It fetches the files that it must compare.
	}
	if err := c.store.fetching.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer c.store.fetching.Release(1)
	ctx, stop := c.store.limit(ctx)
	defer stop()
	out, err := git.run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, commit)
	records := strings.Split(strings.TrimRight(out, "\x00"), "\x00")
	if exitedWith(err, 1) && isFullHash(records[0]) {
		return "", conflict(records[1:], "bring the branch up to date")
	}
	return records[0], err
}

// commit makes the commit that git commit would, in the store.
func (c *Clone) commit(ctx context.Context, tree string) (string, error) {
	head, err := c.Resolve(ctx, "HEAD")
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "-m", "The working tree", "-p", head}
	if merging := c.resolve(ctx, "MERGE_HEAD"); merging != "" {
		args = append(args, "-p", merging)
	}
	return c.store.git.withEnv("GIT_AUTHOR_NAME=fluxverify", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=fluxverify", "GIT_COMMITTER_EMAIL=").run(ctx, append(args, tree)...)
}

func conflict(files []string, advice string) error {
	const shown = 10
	files = slices.Compact(files)
	if len(files) > shown {
		files = append(files[:shown], fmt.Sprintf("and %d more", len(files)-shown))
	}
	return fmt.Errorf("%w in %s; %s", ErrConflict, strings.Join(files, ", "), advice)
}
