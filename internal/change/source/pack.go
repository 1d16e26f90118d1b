package source

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
)

// PackGit returns the artifact that source-controller makes of a checkout. includes has the artifact of
// each of spec.Include. One that is nil becomes a folder whose Err is ErrNoClone.
func PackGit(checkout *Tree, spec sourcev1.GitRepositorySpec, includes []*Tree) (*Tree, error) {
	if len(includes) != len(spec.Include) {
		return nil, fmt.Errorf("there are %d artifacts for %d includes", len(includes), len(spec.Include))
	}
	tree, err := checkOut(checkout, spec)
	if err != nil {
		return nil, err
	}
	for i, include := range spec.Include {
		if err := tree.include(include, includes[i]); err != nil {
			return nil, err
		}
	}
	return Pack(tree, spec.Ignore)
}

// checkOut returns what source-controller has on its disk. That is the tree itself only if nothing will be added to it.
func checkOut(all *Tree, spec sourcev1.GitRepositorySpec) (*Tree, error) {
	isLeftEmpty := func(e Entry) bool { return !spec.RecurseSubmodules && errors.Is(e.Err, ErrSubmodule) }
	asItIs := len(spec.SparseCheckout) == 0 && len(spec.Include) == 0
	for _, e := range all.entries {
		asItIs = asItIs && !isLeftEmpty(e)
	}
	if asItIs {
		return all, nil
	}
	tree := NewTree()
	for name, e := range all.Walk(".") {
		// go-git compares strings, so apps brings apps-base too.
		brings := func(prefix string) bool { return strings.HasPrefix(name, strings.TrimPrefix(prefix, "./")) }
		if len(spec.SparseCheckout) > 0 && !slices.ContainsFunc(spec.SparseCheckout, brings) {
			continue
		}
		if isLeftEmpty(e) {
			e = Entry{Origin: e.Origin, Folder: true}
		}
		if err := tree.Add(name, e); err != nil {
			return nil, err
		}
	}
	for _, folder := range spec.SparseCheckout {
		if _, err := tree.Stat(Clean(folder)); errors.Is(err, fs.ErrNotExist) {
			return nil, Faultf("the sparseCheckout folder %q is not in the repository", folder)
		}
	}
	return tree, nil
}

// include moves a part of another artifact into place. As in any move, only a file can take the place of another.
func (t *Tree) include(include sourcev1.GitRepositoryInclude, artifact *Tree) error {
	repository, from, to := include.GitRepositoryRef.Name, Clean(include.GetFromPath()), Clean(include.GetToPath())
	e, err := Entry{}, fmt.Errorf("it is included from %s, of which %w", repository, ErrNoClone)
	if artifact != nil {
		e, err = artifact.Stat(from)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Faultf("cannot include %s: it has no %q", repository, from)
	}
	there, exists := t.entries[to]
	if exists && (there.Folder || err == nil && e.Folder) {
		return Faultf("cannot include %s: %q is already in the repository", repository, to)
	}
	if err != nil {
		return t.Put(to, Entry{Origin: to, Folder: !exists, Digest: e.Digest, Err: err})
	}
	return t.copy(artifact, from, to, nil)
}
