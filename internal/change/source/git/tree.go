package git

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
)

// The modes of what is not a file.
const (
	modeFolder    = "040000"
	modeSymlink   = "120000"
	modeSubmodule = "160000"
)

// Tree returns the files of a commit, byte for byte as they were committed. They can be read until Close.
// Two commits with the same files have the same tree.
func (c *Clone) Tree(ctx context.Context, commit string) (*source.Tree, error) {
	if !isFullHash(commit) {
		var err error
		if commit, err = c.Resolve(ctx, commit); err != nil {
			return nil, err
		}
	}
	return c.store.treeOfCommit(ctx, strings.ToLower(commit))
}

func (s *store) treeOfCommit(ctx context.Context, commit string) (*source.Tree, error) {
	// A commit that cannot be read may yet be fetched.
	return s.trees.DoKeeping(ctx, commit, func() (*source.Tree, error) {
		content, err := s.objects.read(commit, "commit")
		if err != nil {
			return nil, err
		}
		header, _, _ := strings.Cut(string(content), "\n")
		id := strings.TrimPrefix(header, "tree ")
		if !isFullHash(id) {
			return nil, fmt.Errorf("the commit %s is malformed", commit)
		}
		return s.tree(ctx, id)
	}, func(error) bool { return false })
}

func (s *store) tree(ctx context.Context, id string) (*source.Tree, error) {
	return s.trees.Do(ctx, id, func() (*source.Tree, error) {
		list, err := s.list(ctx, id, ErrIncomplete)
		if isRefusal(err) {
			// A partial clone may lack folders too.
			if lack := s.fetchObjects(ctx, id); lack != nil {
				return nil, fmt.Errorf("%w: %w", lack, err)
			}
			list, err = s.list(ctx, id, ErrIncomplete)
		}
		if err == nil && len(list.missing) > 0 {
			// What cannot be had matters only to a build that reads it.
			lack := s.fetchObjects(ctx, list.missing...)
			if lack == nil {
				lack = ErrIncomplete
			}
			list, err = s.list(ctx, id, lack)
		}
		if err != nil {
			return nil, err
		}
		return list.tree, nil
	})
}

// listing is a tree as it is being read.
type listing struct {
	tree    *source.Tree
	objects *objectReader
	records int
	// missing are the blobs that the store lacks, and lack stands in for them.
	missing []string
	lack    error
}

func (s *store) list(ctx context.Context, id string, lack error) (*listing, error) {
	list := &listing{tree: source.NewTree(), objects: &s.objects, lack: lack}
	return list, s.git.records(ctx, list.add, "ls-tree", "-r", "-t", "-z", "--long", id)
}

func (l *listing) add(record string) error {
	header, name, _ := strings.Cut(record, "\t")
	fields := strings.Fields(header) // mode, type, hash and size
	if len(fields) != 4 || name == "." || source.Clean(name) != name {
		return fmt.Errorf("the tree has a file with the unsafe name %q", name)
	}
	// Links and empty folders count too, since a few objects can hold any number of them.
	if l.records++; l.records > source.MaxFiles {
		return fmt.Errorf("the source is over the limit of %d files", source.MaxFiles)
	}
	switch mode, id := fields[0], fields[2]; mode {
	case modeFolder:
		return nil // A checkout has only the folders that hold something.
	case modeSymlink:
		return l.tree.Add(path.Dir(name), source.Entry{Origin: path.Dir(name), Folder: true})
	case modeSubmodule:
		return l.tree.Add(name, source.Entry{Origin: name, Folder: true, Digest: id, Err: source.ErrSubmodule})
	default:
		size, err := strconv.ParseInt(fields[3], 10, 64)
		if err != nil {
			l.missing = append(l.missing, id)
			return l.tree.Add(name, source.Entry{Origin: name, Digest: id, Err: l.lack})
		}
		objects := l.objects
		return l.tree.Add(name, source.Entry{Origin: name, Size: size, Digest: id, Read: func() ([]byte, error) { return objects.read(id, "blob") }})
	}
}
