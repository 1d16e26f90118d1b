package build

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Folder builds a folder on disk as a Flux Kustomization with no options would,
// and returns a stream of JSON objects. If the folder is in a clone, no file
// outside the clone is read.
func Folder(ctx context.Context, folder string) ([]byte, error) {
	source, name, err := openDisk(folder)
	if err != nil {
		return nil, err
	}
	files, err := load(ctx, source, name, &unstructured.Unstructured{})
	if err != nil {
		return nil, err
	}
	manifests, err := files.build(ctx)
	var stream []byte
	for _, m := range manifests {
		stream = append(append(stream, m.json...), '\n')
	}
	return stream, err
}

// disk reads files as they are asked for. With no source to say how it is
// packed, ignored files are hidden only from the scan of a folder.
type disk struct {
	root string
	// given is the folder as the user named it, and start is its name under the root.
	given, start string
	ignore       ignoreRules
}

func openDisk(folder string) (*disk, string, error) {
	resolved, err := filepath.Abs(folder)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, "", err
	}
	d := &disk{root: resolved, given: filepath.ToSlash(folder), start: "."}
	for !isClone(d.root) && filepath.Dir(d.root) != d.root {
		d.root, d.start = filepath.Dir(d.root), path.Join(filepath.Base(d.root), d.start)
	}
	if isClone(d.root) && d.start != "." {
		above := "."
		for name := range strings.SplitSeq(d.start, "/") {
			if err := d.ignore.load(d, above); err != nil {
				return nil, "", err
			}
			above = path.Join(above, name)
		}
	}
	return d, d.start, nil
}

func isClone(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

func (d *disk) stat(name string) (entry, error) {
	relative, err := filepath.Rel(d.start, name)
	if err != nil {
		return entry{}, err
	}
	e := entry{origin: path.Join(d.given, filepath.ToSlash(relative))}
	if e.disk, err = filepath.EvalSymlinks(filepath.Join(d.root, name)); err != nil {
		return e, err
	}
	if inside, err := filepath.Rel(d.root, e.disk); err != nil || !filepath.IsLocal(inside) {
		return e, failure(e.origin, "it is a symbolic link out of the tree")
	}
	info, err := os.Stat(e.disk)
	if err != nil {
		return e, err
	}
	if e.folder = info.IsDir(); !e.folder && !info.Mode().IsRegular() {
		return e, failure(e.origin, "it is not a regular file")
	}
	return e, nil
}

func (d *disk) list(folder string) ([]string, error) {
	if err := d.ignore.load(d, folder); err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(os.DirFS(d.root), folder)
	matcher := d.ignore.matcher()
	var names []string
	for _, e := range entries {
		name := path.Join(folder, e.Name())
		// A later pattern may take a file back from an ignored folder, so such a folder is still scanned.
		scanned := e.IsDir() && e.Name() != ".git" && len(kustomizationFiles(d, name)) == 0
		if scanned || (e.IsDir() || e.Type().IsRegular()) && !matcher.Match(strings.Split(name, "/"), e.IsDir()) {
			names = append(names, name)
		}
	}
	return names, err
}
