package gitrepo

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// The limits of a copy.
const (
	maxFiles = 200_000
	maxBytes = 1 << 30
	maxDepth = 64
)

// Tree is a copy of a clone's files in a temporary folder. As in the artifact
// that Flux makes, it has no symbolic links, and no submodules.
type Tree struct{ dir string }

// Dir returns the folder.
func (t *Tree) Dir() string { return t.dir }

// Close removes the folder.
func (t *Tree) Close() error { return os.RemoveAll(t.dir) }

// newTree returns a tree that fill has written, or leaves nothing behind.
func newTree(fill func(*Tree) error) (*Tree, error) {
	dir, err := os.MkdirTemp("", "fluxverify-tree-")
	if err != nil {
		return nil, err
	}
	tree := &Tree{dir: dir}
	if err := fill(tree); err != nil {
		return nil, errors.Join(err, tree.Close())
	}
	return tree, nil
}

// write takes a name that was admitted. With no links in the folder, that cannot lead out of it.
func (t *Tree) write(name string, content io.Reader, size int64) error {
	target := filepath.Join(t.dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, content, size)
	return errors.Join(err, file.Close())
}

// budget counts a tree against the limits before any of it is written.
type budget struct{ files, bytes int64 }

func (b *budget) admit(name string, size int64) error {
	b.files++
	b.bytes += size
	switch {
	case strings.Count(name, "/") > maxDepth:
		top, _, _ := strings.Cut(name, "/")
		return fmt.Errorf("%w: folders in %s are nested deeper than the limit of %d", ErrTooLarge, top, maxDepth)
	case !filepath.IsLocal(name):
		return fmt.Errorf("the tree has a file with the unsafe name %q", name)
	case b.files > maxFiles:
		return fmt.Errorf("%w: it is over the limit of %d files", ErrTooLarge, maxFiles)
	case b.bytes > maxBytes:
		return fmt.Errorf("%w: it is over the limit of %d MiB", ErrTooLarge, maxBytes>>20)
	}
	return nil
}
