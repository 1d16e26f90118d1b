package build

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// files is what a build may read. Names are clean, relative and slash-separated.
type files interface {
	// stat returns fs.ErrNotExist for a name that is not there.
	stat(name string) (entry, error)
	// list returns the sorted names in a folder, as far as Flux would see them.
	list(folder string) ([]string, error)
}

// entry is a file or a folder.
type entry struct {
	// origin is its name in its own tree, and disk is its local path.
	origin, disk string
	folder       bool
	// gap stands in for content that no tree has.
	gap string
}

func (e entry) read() ([]byte, error) {
	file, err := os.Open(e.disk)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(content) > maxBytes {
		return nil, overLimit(e.origin, "the file is over the limit of %d MiB", maxBytes>>20)
	}
	return content, err
}

// artifact is what source-controller would pack, as an index into trees. What
// the index lacks cannot be read, and no tree is copied or changed.
type artifact struct {
	entries  map[string]entry
	children map[string][]string
}

func newArtifact() *artifact {
	return &artifact{entries: map[string]entry{".": {origin: ".", folder: true}}, children: map[string][]string{}}
}

// readTree indexes a folder. Like an artifact, it has no symbolic links.
func readTree(root string) (*artifact, error) {
	tree := newArtifact()
	return tree, fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case strings.Count(name, "/") > maxDepth:
			return tooDeep(name)
		case d.IsDir() || d.Type().IsRegular():
			return tree.add(name, entry{origin: name, disk: filepath.Join(root, filepath.FromSlash(name)), folder: d.IsDir()})
		}
		return nil
	})
}

func tooDeep(name string) error {
	top, _, _ := strings.Cut(name, "/")
	return overLimit(top, "folders are nested deeper than the limit of %d", maxDepth)
}

// add puts an entry at a name, with the folders above it.
func (a *artifact) add(name string, e entry) error {
	if _, exists := a.entries[name]; !exists {
		if len(a.entries) > maxFiles {
			return overLimit("", "the source is over the limit of %d files", maxFiles)
		}
		if strings.Count(name, "/") > maxDepth {
			return tooDeep(name)
		}
		parent := path.Dir(name)
		if !a.entries[parent].folder {
			if err := a.add(parent, entry{origin: path.Dir(e.origin), folder: true}); err != nil {
				return err
			}
		}
		a.children[parent] = append(a.children[parent], name)
	}
	a.entries[name] = e
	return nil
}

// copy adds a file or folder of another artifact, with all that is in it.
func (a *artifact) copy(source *artifact, from, to string) error {
	e, exists := source.entries[from]
	if !exists {
		return failure("", "%s is not in the source that it is copied from", from)
	}
	if err := a.add(to, e); err != nil {
		return err
	}
	for _, child := range source.children[from] {
		if err := a.copy(source, child, path.Join(to, path.Base(child))); err != nil {
			return err
		}
	}
	return nil
}

func (a *artifact) stat(name string) (entry, error) {
	for above := name; ; above = path.Dir(above) {
		e, exists := a.entries[above]
		switch {
		case e.gap != "":
			return e, Gap{File: above, Message: e.gap}
		case exists && above == name:
			return e, nil
		case exists:
			return entry{}, fs.ErrNotExist
		}
	}
}

func (a *artifact) list(folder string) ([]string, error) {
	return slices.Sorted(slices.Values(a.children[folder])), nil
}

func (a *artifact) names() []string { return slices.Sorted(maps.Keys(a.entries)) }

// within cleans a path of a spec as Flux does: it cannot climb out of the root.
func within(name string) string { return path.Join(".", path.Clean("/"+name)) }

// isIn reports whether a name is a folder or lies under it.
func isIn(folder, name string) bool {
	return folder == "." || name == folder || strings.HasPrefix(name, folder+"/")
}
