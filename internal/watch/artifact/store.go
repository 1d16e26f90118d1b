// Package artifact keeps the artifacts that a watcher reads its changes from. source-controller
// deletes each soon after the next, so the earlier side of a change must be fetched before it is needed.
package artifact

import (
	"cmp"
	"context"
	_ "crypto/sha256" // The digest package links no algorithm itself.
	_ "crypto/sha512"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/fluxverify/kubectl-fluxverify/internal/change/source"
	"github.com/fluxverify/kubectl-fluxverify/internal/change/source/remote"
	"github.com/fluxverify/kubectl-fluxverify/internal/model"
)

const (
	fetchTimeout = 30 * time.Second
	// maxBytes bounds the files of all artifacts together, and maxOutlined the count of those in a state file.
	maxBytes    = 128 << 20
	maxOutlined = 20_000
	// maxRetries is how many artifacts that were not served are asked for again at once. After a restart, source-controller serves none.
	maxRetries = 16
)

// Store holds files in memory only, as they may have a Secret's values. An outline is all that may be saved of them.
type Store struct {
	fetch     Fetch
	namespace string
	// entries are by the artifact's digest.
	entries map[string]*entry
}

type entry struct {
	// tree is nil until it has been fetched.
	tree    *source.Tree
	size    int64
	outline []model.OutlinedFile
	// lost is set if another try would be of no use.
	lost bool
	// misses is how often it was not served.
	misses int
}

// NewStore takes Flux's namespace, and what Outlines returned before a restart.
func NewStore(fetch Fetch, namespace string, outlines map[string][]model.OutlinedFile) *Store {
	s := &Store{fetch: fetch, namespace: namespace, entries: map[string]*entry{}}
	for key, outline := range outlines {
		s.entries[key] = &entry{outline: outline}
	}
	return s
}

// Keep fetches what it lacks of some artifacts, in their order, and forgets all others. Those that were not
// served come last, and take turns. It stops at a failure that may pass, which the rest would likely share.
func (s *Store) Keep(ctx context.Context, artifacts []model.Artifact) (failures error) {
	maps.DeleteFunc(s.entries, func(key string, _ *entry) bool {
		return !slices.ContainsFunc(artifacts, func(a model.Artifact) bool { return a.Digest == key })
	})
	for _, a := range artifacts {
		if s.entries[a.Digest] == nil {
			s.entries[a.Digest] = &entry{}
		}
	}
	byMisses := func(a, b model.Artifact) int {
		return cmp.Compare(s.entries[a.Digest].misses, s.entries[b.Digest].misses)
	}
	retries := 0
	for _, a := range slices.SortedStableFunc(slices.Values(artifacts), byMisses) {
		e := s.entries[a.Digest]
		if e.tree != nil || e.lost || (e.misses > 0 && retries == maxRetries) {
			continue
		} else if e.misses > 0 {
			retries++
		}
		if err := s.fill(ctx, e, a); err != nil {
			if failures = errors.Join(failures, fmt.Errorf("%s: %w", a.URL, err)); !e.lost {
				break
			}
		}
	}
	return failures
}

func (s *Store) fill(ctx context.Context, e *entry, a model.Artifact) error {
	service, file, err := locate(a.URL, s.namespace)
	want := digest.Digest(a.Digest)
	if err = errors.Join(err, want.Validate()); err != nil {
		e.lost = true
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	archive, err := s.fetch(ctx, service, file)
	switch {
	// A source-controller that has restarted serves it again soon, and one that has collected it never does.
	case errors.Is(err, fs.ErrNotExist):
		e.misses++
		return nil
	case err != nil:
		return err
	case want.Algorithm().FromBytes(archive) != want:
		err = fmt.Errorf("its content does not have the digest %s", want)
	default:
		err = s.unpack(e, archive)
	}
	e.lost = err != nil
	return err
}

func (s *Store) unpack(e *entry, archive []byte) error {
	tree, err := remote.Extract(archive)
	if err != nil {
		return err
	}
	var size, held int64
	for _, file := range tree.Walk(".") {
		size += file.Size
	}
	for _, other := range s.entries {
		held += other.size
	}
	if held+size > maxBytes {
		return fmt.Errorf("the artifacts together are over the limit of %d MiB", maxBytes>>20)
	}
	e.tree, e.size, e.outline = tree, size, outlineOf(tree)
	return nil
}

// Outlines returns what may be saved, by digest.
func (s *Store) Outlines() map[string][]model.OutlinedFile {
	outlines, files := map[string][]model.OutlinedFile{}, 0
	for _, key := range slices.Sorted(maps.Keys(s.entries)) {
		if outline := s.entries[key].outline; outline != nil && files+len(outline) <= maxOutlined {
			outlines[key], files = outline, files+len(outline)
		}
	}
	return outlines
}

// Change is a source's files before and after a change.
type Change struct {
	Before, After *source.Tree
	// Outlined is set if the files of Before that differ are only outlines. All objects in them then seem changed.
	Outlined bool
}

// Change returns false unless both sides are at hand. A zero base is that of a new source.
func (s *Store) Change(base, head model.Artifact) (Change, bool) {
	before, after := s.entries[base.Digest], s.entries[head.Digest]
	switch {
	case after == nil || after.tree == nil:
		return Change{}, false
	case base == model.Artifact{}:
		return Change{Before: source.NewTree(), After: after.tree}, true
	case before == nil || (before.tree == nil && before.outline == nil):
		return Change{}, false
	case before.tree != nil:
		return Change{Before: before.tree, After: after.tree}, true
	default:
		tree, err := fromOutline(before.outline, after.tree)
		return Change{Before: tree, After: after.tree, Outlined: true}, err == nil
	}
}

// Covers reports whether each file of a tree is on one side of the change, as when two sources leave out the same of one repository.
func (c Change) Covers(tree *source.Tree) bool {
	for name := range tree.Walk(".") {
		_, errBefore := c.Before.Stat(name)
		if _, errAfter := c.After.Stat(name); errBefore != nil && errAfter != nil {
			return false
		}
	}
	return true
}
