package source

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
)

// The limits of a tree.
const (
	MaxFiles    = 200_000
	MaxDepth    = 64
	MaxFileSize = 64 << 20
)

// Entry is a file or a folder.
type Entry struct {
	// Origin is its name in the source that it came from, which is where a user finds it.
	Origin string
	Folder bool
	Size   int64
	// Digest is the same for two files only if their content is. Sources of different kinds have different digests.
	Digest string
	// Read returns a file's content, which must not be changed. It is safe for concurrent use.
	Read func() ([]byte, error)
	// Err stands in for content that could not be had, such as a submodule. It is returned for all that lies within.
	Err error
}

// NewFile returns the entry of content that is in memory.
func NewFile(origin string, content []byte) Entry {
	sum := sha256.Sum256(content)
	return Entry{Origin: origin, Size: int64(len(content)), Digest: hex.EncodeToString(sum[:]), Read: func() ([]byte, error) { return content, nil }}
}

// Tree is the files of an artifact, which has no symbolic links. Names are clean, relative and slash-separated,
// and need not be UTF-8. Once it is filled, a tree is only read, which is safe for concurrent use.
type Tree struct {
	entries  map[string]Entry
	children map[string][]string
}

// NewTree returns an empty tree.
func NewTree() *Tree {
	return &Tree{entries: map[string]Entry{".": {Origin: ".", Folder: true}}, children: map[string][]string{}}
}

// TreeOf returns a tree of files that are in memory.
func TreeOf[Content ~string | ~[]byte](files map[string]Content) (*Tree, error) {
	tree := NewTree()
	for name, content := range files {
		if err := tree.Add(Clean(name), NewFile(Clean(name), []byte(content))); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// Add puts an entry at a name, with the folders above it.
func (t *Tree) Add(name string, e Entry) error {
	if _, exists := t.entries[name]; !exists {
		if len(t.entries) > MaxFiles {
			return fmt.Errorf("the source is over the limit of %d files", MaxFiles)
		}
		if strings.Count(name, "/") > MaxDepth {
			top, _, _ := strings.Cut(name, "/")
			return fmt.Errorf("folders in %s are nested deeper than the limit of %d", top, MaxDepth)
		}
		parent := path.Dir(name)
		if !t.entries[parent].Folder {
			if err := t.Add(parent, Entry{Origin: path.Dir(e.Origin), Folder: true}); err != nil {
				return err
			}
		}
		t.children[parent] = append(t.children[parent], name)
	}
	t.entries[name] = e
	return nil
}

// Stat returns fs.ErrNotExist for a name that is not there, and the Err of an entry at or above it.
func (t *Tree) Stat(name string) (Entry, error) {
	for above := Clean(name); ; above = path.Dir(above) {
		switch e, exists := t.entries[above]; {
		case e.Err != nil:
			return e, fmt.Errorf("%s: %w", above, e.Err)
		case exists && above == name:
			return e, nil
		case exists:
			return Entry{}, fs.ErrNotExist
		}
	}
}

// List returns the sorted names of what is directly in a folder.
func (t *Tree) List(folder string) []string { return slices.Sorted(slices.Values(t.children[folder])) }

// ReadFile returns a file's content, which must not be changed.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	switch e, err := t.Stat(name); {
	case err != nil:
		return nil, err
	case e.Folder:
		return nil, fmt.Errorf("%s is a folder: %w", e.Origin, fs.ErrNotExist)
	case e.Size > MaxFileSize:
		return nil, fmt.Errorf("%s is over the limit of %d MiB", e.Origin, MaxFileSize>>20)
	default:
		return e.Read()
	}
}

// Walk yields an entry and all that lies within it, in order.
func (t *Tree) Walk(name string) iter.Seq2[string, Entry] {
	return func(yield func(string, Entry) bool) { t.walk(name, yield) }
}

func (t *Tree) walk(name string, yield func(string, Entry) bool) bool {
	if e, exists := t.entries[name]; exists && !yield(name, e) {
		return false
	}
	return !slices.ContainsFunc(t.List(name), func(child string) bool { return !t.walk(child, yield) })
}

// Digest is the same for two trees only if they hold the same at or within a name.
func (t *Tree) Digest(name string) string {
	hash := sha256.New()
	for name, e := range t.Walk(name) {
		fmt.Fprintf(hash, "%q %t %s\n", name, e.Folder, e.Digest)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Changed returns the sorted names of the files that one of two trees lacks, or has with other content.
func Changed(before, after *Tree) []string {
	changed := map[string]bool{}
	for _, pair := range [][2]*Tree{{before, after}, {after, before}} {
		for name, e := range pair[0].entries {
			if other, exists := pair[1].entries[name]; (!e.Folder || e.Err != nil) && (!exists || other.Digest != e.Digest) {
				changed[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

// Clean reads a path in a spec as Flux does: it cannot climb out of the root.
func Clean(name string) string { return path.Join(".", path.Clean("/"+name)) }

// Within reports whether a name is a folder, or lies under it.
func Within(folder, name string) bool {
	return folder == "." || name == folder || strings.HasPrefix(name, folder+"/")
}
