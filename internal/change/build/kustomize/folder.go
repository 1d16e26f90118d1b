package kustomize

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/fluxcd/pkg/sourceignore"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/build"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/build/sandbox"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// Folder builds a folder on disk as a Flux Kustomization with no options would, and returns a stream
// of JSON objects. It fetches nothing. If the folder is in a clone, no file outside the clone is read.
func Folder(ctx context.Context, folder string) ([]byte, error) {
	from, err := openDisk(folder)
	if err != nil {
		return nil, err
	}
	pool := sandbox.NewPool()
	defer pool.Close()
	b := NewBuilder(pool)
	local := fmt.Errorf("only local files are read: %w", source.ErrFetchDisabled)
	files, err := b.load(ctx, from, Input{
		Download: func(context.Context, string) ([]byte, error) { return nil, local },
		Clone:    func(context.Context, string, string) (*source.Tree, error) { return nil, local },
	}, settings{Path: from.start})
	if err != nil {
		return nil, err
	}
	out, err := b.run(ctx, files)
	switch {
	case err != nil:
		return nil, err
	case len(out.Faults) > 0:
		return nil, out.Faults[0]
	case len(out.Gaps) > 0:
		return nil, out.Gaps[0]
	}
	var stream []byte
	for _, m := range out.Manifests {
		stream = append(append(stream, m.JSON...), '\n')
	}
	return stream, nil
}

// disk reads files as they are asked for. With no source to say how it is
// packed, ignored files are hidden only from the scan of a folder.
type disk struct {
	root string
	// given is the folder as the user named it, and start is its name under the root.
	given, start string
	// scanned has what is at start, once it has been listed.
	scanned *source.Tree
}

func openDisk(folder string) (*disk, error) {
	resolved, err := filepath.Abs(folder)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, err
	}
	d := &disk{root: resolved, given: filepath.ToSlash(folder), start: "."}
	for !isClone(d.root) && filepath.Dir(d.root) != d.root {
		d.root, d.start = filepath.Dir(d.root), path.Join(filepath.Base(d.root), d.start)
	}
	return d, nil
}

func isClone(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

func (d *disk) Stat(name string) (source.Entry, error) {
	relative, err := filepath.Rel(d.start, name)
	if err != nil {
		return source.Entry{}, err
	}
	e := source.Entry{Origin: path.Join(d.given, filepath.ToSlash(relative))}
	resolved, err := filepath.EvalSymlinks(filepath.Join(d.root, name))
	if err != nil {
		return e, err
	}
	if inside, err := filepath.Rel(d.root, resolved); err != nil || !filepath.IsLocal(inside) {
		return e, build.Failure(e.Origin, "it is a symbolic link out of the tree")
	}
	info, err := os.Stat(resolved)
	if err != nil {
		return e, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return e, build.Failure(e.Origin, "it is not a regular file")
	}
	// For one build, a file's name tells it from the others.
	e.Folder, e.Size, e.Digest, e.Read = info.IsDir(), info.Size(), resolved, func() ([]byte, error) { return os.ReadFile(resolved) }
	return e, nil
}

func (d *disk) ReadFile(name string) ([]byte, error) {
	e, err := d.Stat(name)
	if err != nil {
		return nil, err
	}
	return e.Read()
}

func (d *disk) list(folder string) (_ []string, err error) {
	if d.scanned == nil {
		if d.scanned, err = d.scan(); err != nil {
			return nil, err
		}
	}
	return d.scanned.List(folder), nil
}

// scan packs the folder, by its own .sourceignore files and those above it in its clone.
func (d *disk) scan() (*source.Tree, error) {
	all := source.NewTree()
	for above := d.start; above != "." && isClone(d.root); {
		above = path.Dir(above)
		name := path.Join(above, sourceignore.IgnoreFile)
		if e, err := d.Stat(name); err == nil {
			if err := all.Add(name, e); err != nil {
				return nil, err
			}
		}
	}
	err := filepath.WalkDir(filepath.Join(d.root, d.start), func(name string, found fs.DirEntry, err error) error {
		switch {
		case err != nil || !found.IsDir() && !found.Type().IsRegular():
			return err
		case found.IsDir() && found.Name() == ".git":
			return fs.SkipDir
		}
		if name, err = filepath.Rel(d.root, name); err != nil {
			return err
		}
		e, err := d.Stat(filepath.ToSlash(name))
		if err != nil {
			return err
		}
		return all.Add(filepath.ToSlash(name), e)
	})
	if err != nil {
		return nil, err
	}
	return source.Pack(all, nil)
}
