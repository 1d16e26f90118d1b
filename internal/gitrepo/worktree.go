package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// CopyWorkingTree copies the files as they stand: tracked ones, and untracked ones that Git does not ignore.
func (r *Repository) CopyWorkingTree(ctx context.Context) (*Tree, error) {
	files := workingFiles{root: r.root, folders: map[string]bool{".": true}, sizes: map[string]int64{}}
	// ls-files reads no content and does not refresh the index, unlike status and stash.
	git := command(ctx, r.root, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
	if err := records(git, files.add); err != nil {
		return nil, fmt.Errorf("cannot read the working tree of %s: %w", r.root, err)
	}
	return newTree(func(tree *Tree) error {
		for name, size := range files.sizes {
			if err := ctx.Err(); err != nil {
				return err
			}
			file, err := os.Open(files.path(name))
			if err != nil {
				return err
			}
			if err := errors.Join(tree.write(name, file, size), file.Close()); err != nil {
				return fmt.Errorf("cannot copy %s: %w", name, err)
			}
		}
		return nil
	})
}

type workingFiles struct {
	root   string
	budget budget
	// folders has whether a name is a real folder, with no link on the way to it.
	folders map[string]bool
	sizes   map[string]int64
}

func (w *workingFiles) path(name string) string {
	return filepath.Join(w.root, filepath.FromSlash(name))
}

func (w *workingFiles) add(record string) error {
	tag, name, _ := strings.Cut(record, " ")
	if strings.Count(name, "/") > maxDepth {
		return w.budget.admit(name, 0)
	}
	info, err := os.Lstat(w.path(name))
	gone := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || !w.isFolder(path.Dir(name))
	switch {
	case gone && tag == "S":
		// It would look as if the change deleted it.
		return fmt.Errorf("%w, such as %s; run git sparse-checkout disable", ErrIncomplete, name)
	case gone:
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return nil
	}
	w.sizes[name] = info.Size()
	return w.budget.admit(name, info.Size())
}

// isFolder is false for a tracked folder that a link has replaced.
func (w *workingFiles) isFolder(name string) bool {
	is, known := w.folders[name]
	if !known {
		info, err := os.Lstat(w.path(name))
		is = err == nil && info.IsDir() && w.isFolder(path.Dir(name))
		w.folders[name] = is
	}
	return is
}
