package source

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// The limits of all the steps of one generated artifact.
const (
	maxCopies  = 5 * MaxFiles
	maxWritten = 256 << 20
)

// The strategies of a copy, beside the default of overwriting.
const (
	strategyMerge   = "Merge"
	strategyExtract = "Extract"
)

const globMarks = "*?[]"

// staging is an artifact as source-watcher's builder fills it.
type staging struct {
	tree *Tree
	// copies counts the entries that were visited, and written the bytes that were merged or extracted.
	copies  int
	written int64
}

func (s *staging) apply(c CopyOperation, input *Tree, pattern string) error {
	to, isInArtifact := strings.CutPrefix(c.To, "@artifact/")
	if to = path.Clean(to); !isInArtifact || Clean(to) != to {
		return Faultf("%s is not within @artifact/", c.To)
	}
	for _, exclude := range c.Exclude {
		if _, err := doublestar.Match(exclude, "."); err != nil {
			return Faultf("the exclusion %q is not a pattern", exclude)
		}
	}
	if strings.ContainsAny(pattern, globMarks) {
		return s.copyMatches(c, input, pattern, to)
	}
	from := path.Clean(pattern)
	e, err := input.Stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist) || Clean(from) != from:
		return Faultf("%s does not exist", c.From)
	case err != nil:
		return err
	case !e.Folder && c.excludes(from, "."):
		return nil
	case c.Strategy == strategyExtract && (e.Folder || !isTarball(from)):
		return Faultf("%s cannot be extracted, as it is not a .tar.gz or .tgz file", c.From)
	case c.Strategy == strategyExtract:
		return s.extract(input, from, to)
	case e.Folder || strings.HasSuffix(c.To, "/") || s.tree.entries[to].Folder:
		to = path.Join(to, path.Base(from))
	}
	return s.copy(c, input, from, to, from)
}

func (s *staging) copyMatches(c CopyOperation, input *Tree, pattern, to string) error {
	if _, err := path.Match(pattern, ""); err != nil {
		return Faultf("%s is not a pattern", c.From)
	}
	// As upstream, ** is only a * unless tarballs are extracted. A folder that matches is copied whole.
	glob := input.glob
	if c.Strategy == strategyExtract {
		glob = input.globAtAnyDepth
		s.copies += len(input.entries)
	}
	matches, err := glob(pattern)
	if err != nil {
		return err
	} else if len(matches) == 0 {
		return Faultf("%s matches no file", c.From)
	}
	base := literalFolder(pattern)
	if matches = slices.DeleteFunc(matches, func(name string) bool { return c.excludes(name, base) }); len(matches) == 0 {
		return Faultf("all that %s matches is excluded", c.From)
	}
	for _, from := range matches {
		target := from
		if folder, isContent := strings.CutSuffix(pattern, "/**"); isContent {
			target = strings.TrimPrefix(from, folder+"/")
		}
		if c.Strategy != strategyExtract {
			err = s.copy(c, input, from, path.Join(to, target), base)
		} else if isTarball(from) {
			err = s.extract(input, from, to)
		}
		if err != nil {
			return err
		}
	}
	return s.checkLimits()
}

// copy merges only a file that is named or matched itself. One within a folder overwrites.
func (s *staging) copy(c CopyOperation, input *Tree, from, to, base string) error {
	s.copies++
	if err := s.checkLimits(); err != nil {
		return err
	}
	if _, err := s.tree.Stat(to); c.Strategy == strategyMerge && !input.entries[from].Folder && err == nil {
		return s.merge(input, from, to)
	}
	return s.tree.copy(input, from, to, func(name string) bool {
		s.copies++
		return c.excludes(name, base)
	})
}

func (s *staging) checkLimits() error {
	if s.copies > maxCopies || s.written > maxWritten {
		return fmt.Errorf("the generator is over the limit of %d copies, or %d MiB merged and extracted", maxCopies, maxWritten>>20)
	}
	return nil
}

// excludes tries a name from the root of its source and from the folder that is copied, and by its last part.
func (c CopyOperation) excludes(name, base string) bool {
	return slices.ContainsFunc(c.Exclude, func(pattern string) bool {
		relative, isWithin := strings.CutPrefix(name, base+"/")
		return doublestar.MatchUnvalidated(pattern, name) || isWithin && doublestar.MatchUnvalidated(pattern, relative) ||
			!strings.Contains(pattern, "/") && doublestar.MatchUnvalidated(pattern, path.Base(name))
	})
}

// literalFolder returns the part of a pattern before the first name that has a wildcard.
func literalFolder(pattern string) string {
	return path.Dir(pattern[:strings.IndexAny(pattern, globMarks)])
}

// glob is fs.Glob, but that it fails on a folder whose content is not known.
func (t *Tree) glob(pattern string) ([]string, error) {
	folder, last := path.Split(pattern)
	if folder = strings.TrimSuffix(folder, "/"); folder == "" && !path.IsAbs(pattern) {
		folder = "."
	}
	folders := []string{folder}
	if strings.ContainsAny(folder, `*?[\`) {
		var err error
		if folders, err = t.glob(folder); err != nil {
			return nil, err
		}
	}
	var matches []string
	for _, folder := range folders {
		if e, err := t.Stat(folder); e.Folder && err != nil {
			return nil, err
		}
		for _, name := range t.List(folder) {
			if matched, _ := path.Match(last, path.Base(name)); matched {
				matches = append(matches, name)
			}
		}
	}
	return matches, nil
}

func (t *Tree) globAtAnyDepth(pattern string) ([]string, error) {
	base, _ := doublestar.SplitPattern(pattern)
	if e, err := t.Stat(base); e.Err != nil {
		return nil, err
	}
	var matches []string
	for name, e := range t.Walk(base) {
		if e.Folder && e.Err != nil {
			return nil, fmt.Errorf("%s: %w", name, e.Err)
		} else if name != "." && doublestar.MatchUnvalidated(pattern, name) {
			matches = append(matches, name)
		}
	}
	return matches, nil
}
