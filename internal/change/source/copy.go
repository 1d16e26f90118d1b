package source

import (
	"fmt"
	"io/fs"
	"path"
)

// Sub returns what lies in a folder, as a tree of its own. Its entries keep their origins.
func (t *Tree) Sub(folder string) (*Tree, error) {
	folder = Clean(folder)
	switch e, err := t.Stat(folder); {
	case err != nil:
		return nil, err
	case !e.Folder:
		return nil, fmt.Errorf("%s is not a folder: %w", e.Origin, fs.ErrNotExist)
	case folder == ".":
		return t, nil
	}
	sub := NewTree()
	return sub, sub.copy(t, folder, ".", nil)
}

// copy does what cp -r does. It passes over what skip names, and all within that.
func (t *Tree) copy(source *Tree, from, to string, skip func(name string) bool) error {
	if err := t.Put(to, source.entries[from]); err != nil {
		return err
	}
	for _, name := range source.children[from] {
		if skip == nil || !skip(name) {
			if err := t.copy(source, name, path.Join(to, path.Base(name)), skip); err != nil {
				return err
			}
		}
	}
	return nil
}

// Put is Add as a disk would take it: a file replaces only a file, and a folder that is there stays.
func (t *Tree) Put(name string, e Entry) error {
	for above := name; ; above = path.Dir(above) {
		switch there, exists := t.entries[above]; {
		case !exists:
			continue
		case there.Folder != (e.Folder || above != name):
			return Faultf("%s cannot be both a file and a folder", above)
		case there.Folder && there.Err != nil:
			return nil // What else it holds is still not known.
		case above == name && there.Folder && e.Err == nil && len(t.children[name]) > 0:
			return nil
		}
		return t.Add(name, e)
	}
}
